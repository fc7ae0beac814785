"""The main results, their sensitivity analysis, and the tables of all within-subjects comparisons."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby

from analysis.comparisons.measures import MEASURES, format_side_description
from analysis.comparisons.paired_values import ComparisonKey, PairedValues
from analysis.comparisons.permutations import PARTICIPANT_ORDER
from analysis.comparisons.within_subjects import Comparison
from analysis.measure_names import TOP_VS_LIST, MeasureUnit
from analysis.reports.labels import StudyLabels
from analysis.reports.main_tests import MainTest, iter_main_entries, iter_main_tests
from analysis.reports.rendering import charts, columns
from analysis.reports.rendering.blocks import (
    CellContent,
    ReportCell,
    ReportColumn,
    ReportFigure,
    ReportRow,
    ReportSection,
    ReportTable,
    format_difference,
    format_measure,
    format_p_value,
)
from analysis.reports.rendering.columns import (
    UNIT_LABELS,
    build_chance_columns,
    build_estimate_columns,
    format_confidence_interval,
    format_win_tie_loss,
    get_test_status,
)
from analysis.reports.sections.contrasts import format_outcome_cell
from analysis.results import AnalysisResults
from analysis.stats.significance import Estimate
from clusterstudy.common.formatting import format_count

INTERPRETATION_NOTE = (
    "Relevance falls down a ranked list, so even a cluster picked at random tends to beat the list's "
    "bottom and lose to its top, and p can be small with no skill at all. “By chance” is a − b when the "
    "ranks are randomly permuted or, for the precision order, when the clusters themselves "
    "are random. Claims about participants' skill rest on it and on “Chance p”. A small “Equivalence p” "
    "shows that a − b lies within the equivalence margin. In brackets is each p after Holm's "
    "correction: the primary tests are one family, and the exploratory ones of each table are another."
)

_CONDITION = ReportColumn("condition", "Condition")
_CHANCE_DIFFERENCE = ReportColumn("a_minus_b_by_chance", "a − b by chance")


def build_main_results_section(analysis: AnalysisResults) -> ReportSection:
    estimates_by_group = _group_precision_estimates(analysis)
    forest_plot = ReportFigure(
        "differences",
        "The differences in precision, with uncorrected intervals. One that excludes zero "
        "points to a difference between a and b. It does not test the distance to the cross: “Chance p” "
        "does.",
        partial(
            charts.draw_forest_plot,
            estimates_by_group=estimates_by_group,
            equivalence_margin=analysis.equivalence_margin,
        ),
    )
    scatter_plots = [
        _build_paired_figure(
            analysis, TOP_VS_LIST, "precision_pairs", "Precision of the top clusters, %", scale=100
        ),
        _build_paired_figure(
            analysis, "reading_vs_list", "reading_pairs", "Results read by cluster", scale=1
        ),
    ]
    return ReportSection(
        "Main tests and their sensitivity to exclusions",
        [
            _build_primary_tests_table(analysis),
            *([forest_plot] if estimates_by_group else []),
            ReportTable(
                "exclusions",
                "With and without the exclusions",
                list(_iter_sensitivity_analysis_rows(analysis)),
                "“Completers only” drops the sessions that were left unfinished. “With the excluded” adds "
                "those that were screened out, excluded by the researcher or over the limit of relevant "
                "results. These p-values are not corrected.",
                grouped_by=columns.COMPARISON,
            ),
            *filter(None, scatter_plots),
        ],
        INTERPRETATION_NOTE if analysis.searches else "",
    )


def _group_precision_estimates(analysis: AnalysisResults) -> dict[str, dict[str, Estimate]]:
    """Select the rows of the forest plot, by group title and row label."""
    estimates_by_group: dict[str, dict[str, Estimate]] = {}
    for key, comparison in analysis.comparisons.items():
        measure = MEASURES[key.name]
        is_plotted = key.name == TOP_VS_LIST or key.ordering.order == PARTICIPANT_ORDER
        if comparison.n and measure.unit == "precision" and is_plotted:
            estimates_by_group.setdefault(measure.title, {})[key.label] = comparison.by_participant
    for contrast in analysis.main_contrasts:
        if (
            contrast.name in MEASURES
            and contrast.unit == "precision"
            and contrast.by_participant.difference is not None
        ):
            title = f"Contrast: {MEASURES[contrast.name].title.lower()}"
            estimates_by_group.setdefault(title, {})[contrast.label] = contrast.by_participant
    return estimates_by_group


def _build_primary_tests_table(analysis: AnalysisResults) -> ReportTable:
    labels = StudyLabels(analysis.sample.study)
    entries = list(iter_main_entries(analysis)) if analysis.primary_tests else []
    tests = [entry for entry in entries if isinstance(entry, MainTest)]
    # Tests without data count toward the Holm correction, so they are listed too.
    rows = [
        _build_primary_row(
            format_outcome_cell(entry.outcome, entry.title), entry.compared, entry.estimate, entry.unit
        )
        if isinstance(entry, MainTest)
        else _build_primary_row(
            "Without data", ReportCell(labels.format_primary_test(entry), entry.name), Estimate(), "answer"
        )
        for entry in (entries if tests else [])
    ]
    notes = [
        "These tests were named in the study's plan, and are corrected as one family. A difference is the "
        "first of two arms or representations minus the second, and otherwise the first side of the "
        "outcome minus the second.",
        columns.describe_point_unit(test.unit for test in tests),
        columns.describe_methods(test.estimate for test in tests),
    ]
    note = " ".join(filter(None, notes))
    # Grouping would change the plan's order if the tests of one outcome are not adjacent.
    titles = [
        title for title, _ in groupby(entry.title if isinstance(entry, MainTest) else "" for entry in entries)
    ]
    grouped_by = columns.OUTCOME if len(titles) == len(set(titles)) else ""
    return ReportTable("primary", "The primary tests", rows, note, grouped_by=grouped_by)


def _build_primary_row(
    outcome: CellContent, compared: CellContent, estimate: Estimate, unit: MeasureUnit
) -> ReportRow:
    return {
        columns.OUTCOME: outcome,
        ReportColumn("compared", "Compared"): compared,
        columns.PARTICIPANT_COUNT: estimate.participants,
        **build_estimate_columns(estimate, unit),
        **build_chance_columns(estimate, unit),
        columns.METHOD: columns.format_method(estimate),
    }


def _build_paired_figure(
    analysis: AnalysisResults, measure_name: str, figure_name: str, y_label: str, *, scale: int
) -> ReportFigure | None:
    panels = {
        key.label: pairs
        for key, pairs in analysis.paired_values.items()
        if key.name == measure_name and len(pairs.a)
    }
    if not panels:
        return None
    return ReportFigure(
        figure_name,
        f"{MEASURES[measure_name].title}. Each dot is a search, and a larger one several. On the line, a "
        "equals b.",
        partial(
            charts.draw_paired_scatter_plots,
            panels=panels,
            scale=scale,
            y_label=y_label,
            x_label="The same for the ranked list",
        ),
    )


def _iter_sensitivity_analysis_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    sample = analysis.sample
    comparison_sets = {
        "As analysed": analysis,
        "Completers only": analysis.run_sensitivity_analysis(replace(sample, completers_only=True)),
        "With the excluded": analysis.run_sensitivity_analysis(replace(sample, include_excluded=True)),
        "Without flagged sessions": analysis.run_sensitivity_analysis(replace(sample, exclude_flagged=True)),
    }
    for test in iter_main_tests(analysis):
        for sample_label, comparison_set in comparison_sets.items():
            yield _build_sensitivity_row(test, sample_label, test.find_estimate(comparison_set))


def _build_sensitivity_row(test: MainTest, sample_label: str, estimate: Estimate) -> ReportRow:
    return {
        columns.COMPARISON: f"{test.title}: {test.compared}",
        ReportColumn("sample", "Sample"): sample_label,
        columns.PARTICIPANT_COUNT: estimate.participants,
        columns.DIFFERENCE: format_difference(estimate.difference, test.unit),
        columns.CONFIDENCE_INTERVAL: format_confidence_interval(estimate, test.unit),
        columns.P_VALUE: format_p_value(estimate.p),
        columns.CHANCE_LEVEL: format_difference(estimate.chance_difference, test.unit),
        ReportColumn("chance_p", "Chance p"): format_p_value(estimate.chance_p),
        ReportColumn("untested_reason", "Untested, because"): estimate.untested_reason,
    }


def build_comparisons_section(analysis: AnalysisResults) -> ReportSection:
    if not analysis.searches:
        return ReportSection("Every comparison")
    tables = []
    for measure_name, measure in MEASURES.items():
        comparisons = {
            key: comparison for key, comparison in analysis.comparisons.items() if key.name == measure_name
        }
        if not any(comparison.n for comparison in comparisons.values()):
            continue
        side_a = format_side_description(measure.description_a, "k")
        side_b = format_side_description(measure.description_b, "k")
        tables += [
            ReportTable(
                measure_name,
                measure.title,
                [
                    _build_participant_level_row(key, comparison.by_participant)
                    for key, comparison in comparisons.items()
                ],
                f"a: {side_a}. b: {side_b}. Differences are in {UNIT_LABELS[measure.unit]}. "
                + columns.describe_methods(comparison.by_participant for comparison in comparisons.values()),
            ),
            ReportTable(
                f"{measure_name}_by_search",
                f"{measure.title}, by search",
                [
                    _build_search_level_row(key, comparison, analysis.paired_values[key])
                    for key, comparison in comparisons.items()
                ],
                "W/T/L counts the searches in which a was above, equal to and below b. The means are "
                f"unadjusted means over searches. {describe_thesis_tests(analysis)}",
            ),
        ]
    return ReportSection(
        "Every comparison",
        [
            *tables,
            ReportTable("pairs", "Each search's a and b", partial(_iter_paired_value_rows, analysis)),
        ],
    )


def describe_thesis_tests(analysis: AnalysisResults) -> str:
    if analysis.thesis_tests:
        return (
            "The sign and Wilcoxon tests of the thesis were requested. They ignore chance, and are too "
            "liberal if searches share a participant or a topic."
        )
    return (
        "The sign and Wilcoxon tests of the thesis ignore chance, and are given only if no two searches "
        "share a participant or a topic, unless they are requested."
    )


def _build_key_columns(key: ComparisonKey) -> ReportRow:
    cells: dict[str, CellContent] = {columns.ORDER: key.ordering.label}
    if key.k:
        cells[columns.LEVEL] = key.k
    return cells


def _format_sample_size(estimate: Estimate) -> ReportCell:
    """Format the number of units of analysis, naming the unit unless it is the participant."""
    if estimate.unit == "participant":
        text = f"{estimate.participants:,}"
    else:
        text = format_count(estimate.participants, estimate.unit)
    return ReportCell(text, {"count": estimate.participants, "unit": estimate.unit})


def _build_participant_level_row(key: ComparisonKey, estimate: Estimate) -> ReportRow:
    unit = MEASURES[key.name].unit
    return {
        **_build_key_columns(key),
        columns.TEST_STATUS: get_test_status(estimate),
        columns.PARTICIPANT_COUNT: _format_sample_size(estimate),
        **build_estimate_columns(estimate, unit),
        **build_chance_columns(estimate, unit),
        columns.METHOD: columns.format_method(estimate),
    }


def _build_search_level_row(key: ComparisonKey, comparison: Comparison, pairs: PairedValues) -> ReportRow:
    unit = MEASURES[key.name].unit
    expected_wins = float(pairs.chance_win_probabilities.sum())
    expected_losses = float(pairs.chance_loss_probabilities.sum())
    expected_ties = max(0, comparison.n - expected_wins - expected_losses)
    return {
        **_build_key_columns(key),
        columns.SEARCH_COUNT: comparison.n,
        columns.SIDE_A: format_measure(comparison.mean_a, unit),
        columns.SIDE_B: format_measure(comparison.mean_b, unit),
        columns.DIFFERENCE: format_difference(comparison.difference, unit),
        columns.CHANCE_LEVEL: format_difference(comparison.chance_difference, unit),
        columns.WIN_TIE_LOSS: format_win_tie_loss(comparison.wins, comparison.ties, comparison.losses),
        ReportColumn("chance_win_tie_loss", "W/T/L by chance"): format_win_tie_loss(
            expected_wins, expected_ties, expected_losses, "chance_"
        ),
        columns.WILCOXON_P_VALUE: format_p_value(comparison.wilcoxon_p if comparison.n else None),
        columns.SIGN_P_VALUE: format_p_value(comparison.sign_p if comparison.n else None),
    }


def _iter_paired_value_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    for key, pairs in analysis.paired_values.items():
        unit = MEASURES[key.name].unit
        key_cells: ReportRow = {
            columns.COMPARISON: key.name,
            columns.ORDER: key.ordering.label,
            columns.LEVEL: key.k,
        }
        arrays = (pairs.search_indices, pairs.a, pairs.b, pairs.chance_differences)
        for search_index, a, b, chance_difference in zip(*(array.tolist() for array in arrays), strict=True):
            search = analysis.searches[search_index]
            yield {
                **key_cells,
                columns.SEARCH: search.id,
                columns.PARTICIPANT: search.session.participant,
                _CONDITION: search.session.condition,
                columns.SIDE_A: format_measure(a, unit),
                columns.SIDE_B: format_measure(b, unit),
                _CHANCE_DIFFERENCE: format_difference(chance_difference, unit),
            }
