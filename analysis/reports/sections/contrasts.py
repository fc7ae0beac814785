"""The tables of contrasts between arms, of gains and of omnibus tests."""

from collections.abc import Iterator, Sequence

from analysis.inference.contrasts import Contrast, Outcome
from analysis.outcomes.arms import ACROSS_TASKS_TABLE, GAINS_TABLE, OTHER_ARMS_TABLE
from analysis.reports.labels import StudyLabels
from analysis.reports.main_tests import find_outcome, format_outcome_title, has_signed_means
from analysis.reports.rendering import columns
from analysis.reports.rendering.blocks import (
    ReportCell,
    ReportColumn,
    ReportRow,
    ReportSection,
    ReportTable,
    format_difference,
    format_measure,
    format_number_cell,
    format_p_value,
    join_cells,
)
from analysis.results import AnalysisResults

_RANKING_NOTE = (
    "For rankings, a and b are each arm's mean difference in the comparison, and “Chance p” tests the "
    "contrast after each search's chance level is subtracted."
)
_TITLES = {
    "conditions": "Contrasts between conditions",
    ACROSS_TASKS_TABLE: "One representation against another, across tasks",
    "answers_by_condition": "Numeric answers, by condition",
    OTHER_ARMS_TABLE: "Other contrasts between arms",
    GAINS_TABLE: "Gains: the answer after a task (a) minus the answer before it (b)",
}
_FACTOR = ReportColumn("factor", "Factor")


def build_contrasts_section(analysis: AnalysisResults) -> ReportSection:
    tables = [
        build_contrast_table(
            analysis, name, title, [contrast for contrast in analysis.contrasts if contrast.table == name]
        )
        for name, title in _TITLES.items()
    ]
    omnibus_table = ReportTable(
        "omnibus",
        "Whether three or more arms differ",
        list(_iter_omnibus_rows(analysis)),
        "The F test of the mixed model if the outcome's contrasts use one. Otherwise, Welch's ANOVA for "
        "separate groups, or the F test of participant means with a random intercept for participants. "
        "These tests are exploratory and uncorrected.",
    )
    return ReportSection("Contrasts between arms", [*tables, omnibus_table])


def build_contrast_table(
    analysis: AnalysisResults, name: str, title: str, contrasts: Sequence[Contrast], note: str = ""
) -> ReportTable:
    labels = StudyLabels(analysis.sample.study)
    outcomes = [find_outcome(analysis, contrast) for contrast in contrasts]
    notes = [
        note,
        _RANKING_NOTE if any(outcome.family == "ranking" for outcome in outcomes) else "",
        columns.describe_point_unit(outcome.unit for outcome in outcomes),
        columns.describe_methods(contrast.by_participant for contrast in contrasts),
    ]
    rows = [
        _build_contrast_row(contrast, outcome, labels)
        for contrast, outcome in zip(contrasts, outcomes, strict=True)
    ]
    return ReportTable(name, title, rows, " ".join(filter(None, notes)), grouped_by=columns.OUTCOME)


def format_outcome_cell(outcome: Outcome, title: str) -> ReportCell:
    """In CSV and JSON, a question keeps the name that the exported tables give it."""
    return ReportCell(title, outcome.measure if outcome.family in ("answer", "gain") else title)


def _build_contrast_row(contrast: Contrast, outcome: Outcome, labels: StudyLabels) -> ReportRow:
    estimate = contrast.by_participant
    format_mean = format_difference if has_signed_means(contrast, outcome) else format_measure
    return {
        columns.OUTCOME: format_outcome_cell(outcome, format_outcome_title(outcome, labels)),
        **({_FACTOR: contrast.factor} if contrast.table == OTHER_ARMS_TABLE else {}),
        ReportColumn("groups", "Groups"): f"{contrast.group_a}, {contrast.group_b}",
        columns.TEST_STATUS: columns.get_test_status(estimate),
        columns.PARTICIPANT_COUNT: join_cells(
            "{}, {}",
            people_a=format_number_cell(contrast.participants_a, ".0f"),
            people_b=format_number_cell(contrast.participants_b, ".0f"),
        ),
        columns.SIDE_A: format_mean(contrast.mean_a, outcome.unit),
        columns.SIDE_B: format_mean(contrast.mean_b, outcome.unit),
        **columns.build_estimate_columns(estimate, outcome.unit),
        **columns.build_chance_columns(estimate, outcome.unit),
        columns.METHOD: columns.format_method(estimate),
    }


def _iter_omnibus_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    labels = StudyLabels(analysis.sample.study)
    for test in analysis.omnibus_tests:
        outcome = find_outcome(analysis, test)
        yield {
            columns.OUTCOME: format_outcome_cell(outcome, format_outcome_title(outcome, labels)),
            _FACTOR: test.factor,
            ReportColumn("arms", "Arms"): ", ".join(test.arms),
            ReportColumn("f", "F"): format_number_cell(test.statistic),
            ReportColumn("df", "Degrees of freedom"): join_cells(
                "{}, {}",
                numerator_df=format_number_cell(test.numerator_df, ".0f"),
                denominator_df=format_number_cell(test.denominator_df, ".1f"),
            ),
            columns.P_VALUE: format_p_value(test.p),
        }
