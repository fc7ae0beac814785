"""Writes the part of a replication package that comes from the analysis."""

import shlex
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path

from jinja2 import StrictUndefined, Template

from analysis.reports.observation_rows import OBSERVATION_COLUMNS, iter_observation_rows
from analysis.reports.replication.expected_results import EXPECTED_RESULT_COLUMNS, list_expected_results
from analysis.reports.sections.statistical_methods import describe_governing_version
from analysis.reports.study_report import Report
from analysis.results import AnalysisResults
from clusterstudy.common.csv_output import write_csv
from clusterstudy.common.errors import InputError

DATA_DIRECTORY_NAME = "data"
CODES_FILENAME = "codes.csv"
_SCRIPT_FILENAME = "reproduce.R"


def write_replication_files(report: Report, output_directory: Path, *, has_codes: bool) -> None:
    """Write the observations, the expected results, the R script and the README."""
    analysis = report.analysis
    results = list_expected_results(analysis)
    if not any(result.role == "result" for result in results):
        reasons = dict.fromkeys(
            result.estimate.untested_reason for result in results if result.role == "untested"
        )
        raise InputError(
            "A replication package needs a primary or main result with an estimate, and the report has none: "
            f"{'; '.join(filter(None, reasons)) or 'there are no analysed rankings or contrasts'}."
        )
    result_rows = (result.to_row(number) for number, result in enumerate(results, 1))
    write_table(
        output_directory / "expected_results.csv", EXPECTED_RESULT_COLUMNS, result_rows, report.watermark
    )
    write_table(
        output_directory / "observations.csv",
        OBSERVATION_COLUMNS,
        iter_observation_rows(analysis),
        report.watermark,
    )
    (output_directory / _SCRIPT_FILENAME).write_text(_read_template(_SCRIPT_FILENAME), encoding="utf-8")
    readme = Template(_read_template("README.md"), undefined=StrictUndefined, trim_blocks=True).render(
        report=report,
        has_plan=bool(analysis.primary_tests),
        has_codes=has_codes,
        governing_version=describe_governing_version(analysis.sample),
        command=_format_command(analysis, has_codes=has_codes),
    )
    (output_directory / "README.md").write_text(readme + "\n", encoding="utf-8")


def _read_template(filename: str) -> str:
    return (files("templates") / "replication" / filename).read_text(encoding="utf-8")


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]], watermark: str) -> None:
    """Write a table as the report's files are written: with a byte order mark, and any watermark."""
    if watermark:
        columns = [*columns, "data"]
        rows = ([*row, watermark] for row in rows)
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        write_csv(stream, columns, rows)


def _format_command(analysis: AnalysisResults, *, has_codes: bool) -> str:
    """Format the command that repeats `analysis` in the unpacked package."""
    sample = analysis.sample
    options = [f"--kind={sample.kind}", f"--seed={analysis.seed}", *(f"--k={k}" for k in analysis.levels)]
    options += [f"--study-version={version}" for version in sample.versions]
    options += [f"--condition={condition}" for condition in sample.conditions]
    if sample.requested_max_relevant_percent is not None:
        options.append(f"--max-relevant={sample.requested_max_relevant_percent}")
    if analysis.thesis_tests:
        options.append("--thesis-tests")
    if has_codes:
        options.append(f"--codes={CODES_FILENAME}")
    # A table may give a condition any name, and a line break would end the README's code block.
    return " ".join(shlex.join(["clusterstudy", "analyse", DATA_DIRECTORY_NAME, *options]).splitlines())
