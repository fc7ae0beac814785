"""The power analysis of a study document's primary tests."""

from contextlib import nullcontext
from functools import lru_cache, partial
from typing import NamedTuple

from analysis.simulation.layout import PlannedTest
from analysis.simulation.power_options import PowerOptions
from clusterstudy.common.errors import InputError
from study.definition.yaml_loader import YamlSource
from study.export import package
from study.export.scope import ExportScope
from study.models import Study
from study.server.processes import run_in_subprocess
from study.services.exports import ANALYSIS_INPUT_FILENAMES
from study.versions.planned_tests import list_planned_tests
from study.versions.validation import validate_study_document


class PowerResult(NamedTuple):
    """Only text, so that unpickling it loads no SciPy."""

    label: str
    summary: str
    assumptions: str
    table_note: str
    headings: list[str]
    rows: list[list[str]]


def plan_power_analysis(
    source: YamlSource, options: PowerOptions, primary_number: int | None = None
) -> tuple[list[PlannedTest], PowerOptions]:
    """Return the tests of all primary tests, or of the one at `primary_number`, which counts from 1.

    The returned options count all of them in the Holm correction, unless `options.tests` is set.
    They also have the document's quota.
    """
    document = validate_study_document(source)
    primaries = document.base.analysis.primary
    if not primaries:
        raise InputError(f"{source.name} has no primary tests. List them under analysis.primary.")
    if primary_number and primary_number > len(primaries):
        raise InputError(f"primary must be in 1..{len(primaries)}, got {primary_number}.")
    max_sessions = max(condition.sessions for condition in document.conditions.values())
    if options.behaviour.sessions > max_sessions:
        raise InputError(
            f"sessions must be at most {max_sessions}, as in {source.name}, got {options.behaviour.sessions}."
        )
    tests_by_primary = [
        list_planned_tests(primary, document.conditions, options.completed_sessions) for primary in primaries
    ]
    all_tests = [test for tests in tests_by_primary for test in tests]
    options = options.model_copy(
        update={"tests": options.tests or len(all_tests), "quota": document.base.quota}
    )
    return tests_by_primary[primary_number - 1] if primary_number else all_tests, options


def analyse_draft_power(
    study: Study, source: YamlSource, options: PowerOptions, primary_number: int | None, *, use_pilot: bool
) -> list[PowerResult]:
    """With `use_pilot`, the variances come from the study's real participants so far."""
    tests, options = plan_power_analysis(source, options, primary_number)
    if not use_pilot:
        return _analyse_without_pilot(tuple(tests), options)
    analyse = partial(_analyse_tests, tuple(tests), options, study)
    return run_in_subprocess(partial(package.retry_after_erasure, study, analyse))


@lru_cache(maxsize=32)
def _analyse_without_pilot(tests: tuple[PlannedTest, ...], options: PowerOptions) -> list[PowerResult]:
    return run_in_subprocess(partial(_analyse_tests, tests, options, None))


def _analyse_tests(
    tests: tuple[PlannedTest, ...], options: PowerOptions, pilot_study: Study | None
) -> list[PowerResult]:
    # Lazy imports, so that a web worker never loads SciPy.
    from analysis.simulation.sample_size import analyse_sample_sizes
    from analysis.simulation.sample_size_report import build_table, format_assumptions, format_summary

    with (
        package.write_temporary_export(ExportScope(pilot_study), ANALYSIS_INPUT_FILENAMES)
        if pilot_study
        else nullcontext() as pilot_directory
    ):
        analyses = analyse_sample_sizes(tests, options, pilot_directory)
    results = []
    for analysis in analyses:
        table = build_table(analysis).format_for_display()
        texts = (analysis.label, format_summary(analysis), format_assumptions(analysis))
        results.append(PowerResult(*texts, table.note, table.headings, table.rows_by_group[""]))
    return results
