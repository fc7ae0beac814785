"""A replication's results next to those published by Kural (1999)."""

from collections.abc import Iterator
from statistics import mode
from typing import NamedTuple

from analysis.comparisons.measures import MEASURES
from analysis.comparisons.paired_values import ComparisonKey
from analysis.comparisons.permutations import PARTICIPANT_ORDER, PRECISION_ORDER, SEED_ORDER, ClusterOrdering
from analysis.measure_names import TOP_VS_LIST, TOP_VS_TOP
from analysis.reports.rendering import columns
from analysis.reports.rendering.blocks import (
    ReportColumn,
    ReportRow,
    ReportSection,
    ReportTable,
    format_difference,
    format_number_cell,
    format_p_value,
    join_cells,
)
from analysis.reports.rendering.columns import format_win_tie_loss
from analysis.reports.sections.main_results import describe_thesis_tests
from analysis.reports.sections.procedure import iter_steps_of_type
from analysis.results import AnalysisResults

_KURAL_RESULT_COUNT = 50


class KuralResult(NamedTuple):
    table_reference: str
    wins_ties_losses: tuple[int, int, int]
    means: tuple[float, float] | tuple[None, None] = (None, None)
    wilcoxon_p: float | None = None


def _index_by_level(
    measure_name: str, ordering: ClusterOrdering, *results: KuralResult
) -> dict[ComparisonKey, KuralResult]:
    """Assign `results` to k = 1, 2, ... in order."""
    return {ComparisonKey(measure_name, ordering, k): result for k, result in enumerate(results, 1)}


_REP_A_ORDERING = ClusterOrdering(PARTICIPANT_ORDER, ("A",))
_REP_D_ORDERING = ClusterOrdering(PARTICIPANT_ORDER, ("D",))
_SEED_ORDERING = ClusterOrdering(SEED_ORDER)
_PRECISION_ORDERING = ClusterOrdering(PRECISION_ORDER)

KURAL_RESULTS = {
    "D": {
        **_index_by_level(
            TOP_VS_LIST,
            _REP_D_ORDERING,
            KuralResult("10-13", (21, 12, 22), (0.50, 0.55), 0.10),
            KuralResult("10-13", (23, 12, 20), (0.47, 0.49), 0.92),
        ),
        **_index_by_level(
            "last_vs_list",
            _REP_D_ORDERING,
            KuralResult("10-15", (15, 12, 24), (0.33, 0.40), 0.034),
            KuralResult("10-15", (17, 9, 25), (0.36, 0.37)),
        ),
        **_index_by_level(
            "excluded_vs_list",
            _REP_D_ORDERING,
            KuralResult("10-16", (16, 22, 13)),
            KuralResult("10-16", (18, 19, 14)),
        ),
        **_index_by_level(
            "excluded_vs_top",
            _REP_D_ORDERING,
            KuralResult("10-18", (24, 15, 12), wilcoxon_p=0.024),
            KuralResult("10-18", (19, 9, 23)),
        ),
        **_index_by_level(
            TOP_VS_TOP,
            ClusterOrdering(PARTICIPANT_ORDER, ("D", "E")),
            KuralResult("10-11", (17, 25, 13)),
            KuralResult("10-11", (22, 21, 12)),
        ),
        **_index_by_level(
            TOP_VS_LIST,
            _PRECISION_ORDERING,
            KuralResult("10-19", (33, 13, 9)),
            KuralResult("10-19", (39, 8, 8)),
        ),
        **_index_by_level(
            "top_vs_excluded",
            ClusterOrdering(PRECISION_ORDER, ("D",)),
            KuralResult("10-20", (28, 12, 11)),
            KuralResult("10-20", (34, 8, 9)),
        ),
        **_index_by_level("top_vs_random", _PRECISION_ORDERING, KuralResult("In the text", (25, 0, 30))),
    },
    "A": {
        **_index_by_level(
            TOP_VS_LIST, _REP_A_ORDERING, KuralResult("9-4", (9, 5, 6)), KuralResult("9-5", (7, 6, 7))
        ),
        **_index_by_level(
            TOP_VS_LIST, _SEED_ORDERING, KuralResult("9-4", (9, 3, 8)), KuralResult("9-5", (13, 1, 6))
        ),
        **_index_by_level(
            TOP_VS_LIST, _PRECISION_ORDERING, KuralResult("9-4", (14, 4, 2)), KuralResult("9-5", (14, 6, 0))
        ),
        # A shorter reading length is better, so a loss (a < b) favours the clusters.
        ComparisonKey("reading_vs_list", _REP_A_ORDERING, None): KuralResult("9-6", (8, 2, 10)),
        ComparisonKey("reading_vs_list", _SEED_ORDERING, None): KuralResult("9-6", (7, 0, 13)),
        ComparisonKey("reading_vs_list", _PRECISION_ORDERING, None): KuralResult("9-6", (3, 0, 17)),
    },
}
"""The published results, by the representation that each group of participants ranked."""


def build_kural_comparison_section(analysis: AnalysisResults) -> ReportSection:
    return ReportSection(
        "Beside Kural (1999)",
        [
            ReportTable(
                "thesis",
                "This study and the thesis",
                list(_iter_kural_comparison_rows(analysis)) if _matches_kural_design(analysis) else [],
                "W/T/L counts the searches in which a was above, equal to and below b. Kural's "
                "participants searched Inspec for needs of their own. The thesis gives no chance level for "
                f"their choices. {describe_thesis_tests(analysis)}",
                grouped_by=columns.COMPARISON,
            )
        ],
    )


def _matches_kural_design(analysis: AnalysisResults) -> bool:
    """Whether the most common list length is that of the thesis, and no algorithm but C3M was used."""
    analysed_conditions = {search.session.condition for search in analysis.searches}
    algorithms = {
        step["algorithm"]
        for version in analysis.sample.used_versions
        for condition, config in version.conditions.items()
        if condition in analysed_conditions
        for step in iter_steps_of_type(config, "query")
    }
    result_counts = [len(search.results) for search in analysis.searches]
    return bool(result_counts) and mode(result_counts) == _KURAL_RESULT_COUNT and algorithms <= {"c3m"}


def _iter_kural_comparison_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    published_results = next(
        (
            results
            for representation, results in KURAL_RESULTS.items()
            if representation in analysis.representations
        ),
        {},
    )
    for key, published in published_results.items():
        comparison = analysis.comparisons.get(key)
        if not comparison or not comparison.n:
            continue
        measure = MEASURES[key.name]
        format_spec = ".0%" if measure.unit == "precision" else ".1f"
        published_a, published_b = (format_number_cell(mean, format_spec) for mean in published.means)
        yield {
            columns.COMPARISON: measure.title,
            columns.ORDER: key.label,
            columns.WIN_TIE_LOSS: format_win_tie_loss(comparison.wins, comparison.ties, comparison.losses),
            ReportColumn("means", "a, b"): join_cells(
                "{}, {}",
                a=format_number_cell(comparison.mean_a, format_spec),
                b=format_number_cell(comparison.mean_b, format_spec),
            ),
            columns.DIFFERENCE: format_difference(comparison.difference, measure.unit),
            columns.CHANCE_LEVEL: format_difference(comparison.chance_difference, measure.unit),
            columns.WILCOXON_P_VALUE: format_p_value(comparison.wilcoxon_p),
            ReportColumn("kural_win_tie_loss", "Kural: W/T/L"): format_win_tie_loss(
                *published.wins_ties_losses, "kural_"
            ),
            ReportColumn("kural_means", "Kural: a, b"): join_cells(
                "{}, {}", kural_a=published_a, kural_b=published_b
            ),
            ReportColumn("kural_wilcoxon_p", "Kural: Wilcoxon p"): format_number_cell(
                published.wilcoxon_p, "#.2g"
            ),
            ReportColumn("table", "Table"): published.table_reference,
        }
