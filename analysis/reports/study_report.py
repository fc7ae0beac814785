"""`analyse`: the report on the exported tables of one study."""

from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any

from analysis.comparisons.permutations import PARTICIPANT_ORDER
from analysis.comparisons.within_subjects import Comparison
from analysis.dataset.fingerprint import compute_data_hash
from analysis.dataset.loader import load_study_data
from analysis.inference.contrasts import Contrast, OmnibusTest
from analysis.measure_names import KURAL_MEASURES
from analysis.plan import MAX_LEVEL
from analysis.reports.rendering.base_report import BaseReport
from analysis.reports.sections import findings, notes
from analysis.reports.sections.cluster_choices import build_cluster_choices_section
from analysis.reports.sections.contrasts import build_contrasts_section
from analysis.reports.sections.design_effects import build_design_effects_section
from analysis.reports.sections.interactions import build_interactions_section
from analysis.reports.sections.judgements import build_judgements_section
from analysis.reports.sections.kural_comparison import build_kural_comparison_section
from analysis.reports.sections.main_results import build_comparisons_section, build_main_results_section
from analysis.reports.sections.methods import build_methods_paragraphs
from analysis.reports.sections.observations import build_observations_section
from analysis.reports.sections.participants import build_participants_section
from analysis.reports.sections.predictors import build_predictors_section
from analysis.reports.sections.questionnaires import build_questionnaires_section
from analysis.reports.sections.topics import build_topics_section
from analysis.results import AnalysisResults
from analysis.sample import Sample
from clusterstudy.common.constants import PARTICIPANT_KINDS
from clusterstudy.common.errors import InputError

SECTION_BUILDERS = (
    build_main_results_section,
    build_topics_section,
    build_participants_section,
    build_contrasts_section,
    build_interactions_section,
    build_kural_comparison_section,
    build_comparisons_section,
    build_cluster_choices_section,
    build_predictors_section,
    build_design_effects_section,
    build_judgements_section,
    build_questionnaires_section,
    build_observations_section,
)

_WARNING_BY_PARTICIPANT_KIND = {
    "simulated": (
        "These participants are simulated. Every figure reflects the simulation's parameters, and is no "
        "evidence about human behaviour."
    ),
    "preview": "These sessions are researchers' previews, and not the study's data.",
}


class Report(BaseReport):
    """The report that `analyse` returns.

    Attributes
    ----------
    comparisons : list of Comparison
        The four comparisons of Kural (1999), for each representation and k.
    further_comparisons : list of Comparison
        All other within-subjects comparisons.
    contrasts : list of Contrast
        The contrasts between two arms: conditions, interfaces, representations or task blocks.
    omnibus_tests : list of OmnibusTest
        The F tests of three or more arms.
    searches, analysed : int
        The number of searches before and after exclusions.
    left_out : dict of str to int
        The number of excluded searches, by reason.
    kind : str
        The kind of participant that was analysed.
    max_relevant_percent : int
        The percentage of relevant results above which a search was excluded.
    """

    def __init__(self, analysis: AnalysisResults) -> None:
        sample = analysis.sample
        self.analysis = analysis
        self.comparisons: list[Comparison] = []
        self.further_comparisons: list[Comparison] = []
        for comparison in analysis.comparisons.values():
            if comparison.name in KURAL_MEASURES and comparison.order == PARTICIPANT_ORDER:
                self.comparisons.append(comparison)
            else:
                self.further_comparisons.append(comparison)
        self.contrasts = analysis.contrasts
        self.omnibus_tests = analysis.omnibus_tests
        self.searches = len(sample.exclusion_reasons)
        self.analysed = len(sample.searches)
        self.left_out = sample.exclusion_counts
        self.kind = sample.kind
        self.max_relevant_percent = sample.max_relevant_percent
        versions = sample.used_versions
        key_results = findings.build_key_results(analysis)
        super().__init__(
            title=f"Results: {versions[-1].document['title']}" if versions else "Results",
            warning=_WARNING_BY_PARTICIPANT_KIND.get(sample.kind, ""),
            watermark=sample.kind if sample.kind in _WARNING_BY_PARTICIPANT_KIND else "",
            summary=notes.build_summary(analysis),
            key_results=key_results,
            findings=[
                *(result.format_finding() for result in key_results),
                *findings.iter_further_findings(analysis),
            ],
            notes=list(notes.iter_notes(analysis)),
            is_collapsed=True,
            sections=[build_section(analysis) for build_section in SECTION_BUILDERS],
            methods=build_methods_paragraphs(analysis),
            seed=analysis.seed,
            data_hash=compute_data_hash(sample.study),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "comparisons": [_serialise_record(comparison) for comparison in self.comparisons],
            "further_comparisons": [_serialise_record(comparison) for comparison in self.further_comparisons],
            "contrasts": [_serialise_record(contrast) for contrast in self.contrasts],
            "omnibus_tests": [_serialise_record(test) for test in self.omnibus_tests],
            "searches": self.searches,
            "analysed": self.analysed,
            "left_out": self.left_out,
            "kind": self.kind,
            "max_relevant_percent": self.max_relevant_percent,
            **super().to_json(),
        }


def _serialise_record(record: Comparison | Contrast | OmnibusTest) -> dict[str, Any]:
    """Convert tuples to lists, so that the result equals the parsed output of `analyse --json`."""
    return asdict(
        record,
        dict_factory=lambda items: {
            key: list(value) if isinstance(value, tuple) else value for key, value in items
        },
    )


def analyse(  # noqa: PLR0913 (public API)
    folder: Path | str,
    *,
    levels: Collection[int] = (1, 2),
    codes: Path | str | None = None,
    kind: str | None = None,
    versions: Collection[str] = (),
    conditions: Collection[str] = (),
    max_relevant_percent: int | None = None,
    thesis_tests: bool = False,
    seed: int = 0,
) -> Report:
    """Analyse the exported tables of a study.

    Parameters
    ----------
    folder : Path or str
        The directory that contains the CSV tables.
    levels : collection of int
        The values of k: how many top or bottom ranks a comparison includes.
    codes : Path or str, optional
        A CSV file with the researcher's codes for free-text answers.
    kind : str, optional
        The kind of participant to analyse: "real", "simulated" or "preview". Kinds are never pooled. By
        default, real participants are analysed if there are any.
    versions, conditions : collection of str
        Analyse only the sessions of these study versions and conditions. Empty means all.
    max_relevant_percent : int, optional
        Exclude searches with a higher percentage of relevant results. Defaults to the analysis plan's value.
    thesis_tests : bool
        Give the sign and Wilcoxon tests over searches even if searches share participants or topics.
    seed : int
        The seed of the permutation tests and random clusterings.

    Returns
    -------
    Report

    Raises
    ------
    InputError
        If an argument or a table is invalid.
    """
    if not levels or not all(1 <= k <= MAX_LEVEL for k in levels):
        raise InputError(
            f"levels must contain at least one k, each from 1 to {MAX_LEVEL}, got {list(levels)}."
        )
    if kind not in (None, *PARTICIPANT_KINDS):
        raise InputError(f'kind must be one of {", ".join(PARTICIPANT_KINDS)}, got "{kind}".')
    study = load_study_data(Path(folder), Path(codes) if codes else None)
    sample = Sample(study, kind, versions, conditions, max_relevant_percent)
    return Report(AnalysisResults(sample, levels, seed, thesis_tests=thesis_tests))
