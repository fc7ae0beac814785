"""Columns and cell formatters that several tables share."""

from collections.abc import Iterable
from statistics import fmean

from analysis.measure_names import MeasureUnit
from analysis.reports.rendering.blocks import (
    UNDEFINED_TEXT,
    ReportCell,
    ReportColumn,
    ReportRow,
    format_difference,
    format_number_cell,
    format_p_value,
    join_cells,
)
from analysis.stats.significance import Estimate

# What a row is about.
CLUSTER = ReportColumn("cluster", "Cluster")
COMPARISON = ReportColumn("comparison", "Comparison")
LEVEL = ReportColumn("k", "k")
ORDER = ReportColumn("order", "Order")
OUTCOME = ReportColumn("outcome", "Outcome")
PARTICIPANT = ReportColumn("participant", "Participant")
REPRESENTATION = ReportColumn("representation", "Representation")
SEARCH = ReportColumn("search", "Search")
TOPIC = ReportColumn("topic", "Topic")

# Counts and descriptive statistics.
CLUSTER_COUNT = ReportColumn("clusters", "Clusters")
PARTICIPANT_COUNT = ReportColumn("people", "Participants")
RELEVANT = ReportColumn("relevant", "Relevant")
RESULT_COUNT = ReportColumn("results", "Results")
SEARCH_COUNT = ReportColumn("searches", "Searches")
SESSION_COUNT = ReportColumn("sessions", "Sessions")
PROPORTION = ReportColumn("share", "Share")
MEAN = ReportColumn("mean", "Mean")
MEDIAN = ReportColumn("median", "Median")
MINIMUM = ReportColumn("least", "Least")
MAXIMUM = ReportColumn("most", "Most")

# The two sides of a comparison, and its tests.
SIDE_A = ReportColumn("a", "a")
SIDE_B = ReportColumn("b", "b")
DIFFERENCE = ReportColumn("a_minus_b", "a − b")
CONFIDENCE_INTERVAL = ReportColumn("interval", "95% interval")
CHANCE_LEVEL = ReportColumn("by_chance", "By chance")
WIN_TIE_LOSS = ReportColumn("win_tie_loss", "W/T/L")
TEST_STATUS = ReportColumn("test", "Test")
METHOD = ReportColumn("method", "Method")
P_VALUE = ReportColumn("p", "p")
P_VALUE_WITH_HOLM = ReportColumn("p", "p (Holm)")
EQUIVALENCE_P_VALUE = ReportColumn("equivalence_p", "Equivalence p (Holm)")
SIGN_P_VALUE = ReportColumn("sign_p", "Sign p")
WILCOXON_P_VALUE = ReportColumn("wilcoxon_p", "Wilcoxon p")

UNIT_LABELS: dict[MeasureUnit, str] = {
    "precision": "percentage points",
    "documents": "documents",
    "ndcg": "nDCG",
    "answer": "",
}
_METHOD_LABELS = {"mixed_model": "Mixed", "sign_flip": "Sign-flip", "welch": "Welch"}
_METHOD_NOTES = {
    "mixed_model": "Mixed: estimates of a linear mixed model, whose formula is in the Methods section.",
    "sign_flip": "Sign-flip: a permutation test of participant means, with an approximate t interval.",
    "welch": "Welch: Welch's test of participant means, with Hedges's g.",
}


def format_confidence_interval(estimate: Estimate, unit: MeasureUnit) -> ReportCell:
    return join_cells(
        "{} to {}", low=format_difference(estimate.low, unit), high=format_difference(estimate.high, unit)
    )


def format_p_value_with_holm(estimate: Estimate, field_name: str) -> ReportCell:
    """Format the p-value in `field_name`, followed by its Holm-corrected value in parentheses."""
    keys = (field_name, f"holm_{field_name}")
    return join_cells("{} ({})", **{key: format_p_value(getattr(estimate, key)) for key in keys})


def build_estimate_columns(estimate: Estimate, unit: MeasureUnit) -> ReportRow:
    return {
        DIFFERENCE: format_difference(estimate.difference, unit),
        CONFIDENCE_INTERVAL: format_confidence_interval(estimate, unit),
        ReportColumn("effect_size", "Effect size"): format_number_cell(estimate.effect_size, "+z.2f"),
        P_VALUE_WITH_HOLM: format_p_value_with_holm(estimate, "p"),
    }


def build_chance_columns(estimate: Estimate, unit: MeasureUnit) -> ReportRow:
    return {
        CHANCE_LEVEL: format_difference(estimate.chance_difference, unit),
        ReportColumn("chance_p", "Chance p (Holm)"): format_p_value_with_holm(estimate, "chance_p"),
        EQUIVALENCE_P_VALUE: format_p_value_with_holm(estimate, "equivalence_p"),
    }


def get_test_status(estimate: Estimate) -> str:
    return "Primary" if estimate.primary else "Exploratory"


def format_method(estimate: Estimate) -> ReportCell:
    return ReportCell(_METHOD_LABELS.get(estimate.test, UNDEFINED_TEXT), estimate.test)


def describe_methods(estimates: Iterable[Estimate]) -> str:
    """Return a table note on the tests that `estimates` used."""
    estimates = list(estimates)
    used_tests = {estimate.test for estimate in estimates}
    notes = [note for test, note in _METHOD_NOTES.items() if test in used_tests]
    if any(estimate.shared_topics and estimate.test in ("sign_flip", "welch") for estimate in estimates):
        notes.append("Without a mixed model, a test on shared topics holds only for those topics.")
    if any(estimate.p is not None for estimate in estimates):
        notes.append("Intervals are not corrected for multiple tests.")
    return " ".join(notes)


def describe_point_unit(units: Iterable[MeasureUnit]) -> str:
    return "Proportions differ by percentage points." if "precision" in units else ""


def format_win_tie_loss(wins: float, ties: float, losses: float, key_prefix: str = "") -> ReportCell:
    counts = {"wins": wins, "ties": ties, "losses": losses}
    cells = {key_prefix + key: ReportCell(f"{count:.0f}", count) for key, count in counts.items()}
    return join_cells("{}/{}/{}", **cells)


def compute_optional_mean(values: Iterable[float | None]) -> float | None:
    """Return the mean of the values that are not None, or None if there are none."""
    defined_values = [value for value in values if value is not None]
    return fmean(defined_values) if defined_values else None
