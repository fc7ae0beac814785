"""The wording of a test's result, which must agree with the interval that is printed beside it."""

from analysis.measure_names import MeasureUnit
from analysis.reports.rendering.blocks import format_difference, format_p_value
from analysis.stats.significance import ALPHA, Estimate
from clusterstudy.common.formatting import format_count

_UNIT_SUFFIXES: dict[MeasureUnit, str] = {
    "precision": " points",
    "documents": " documents",
    "ndcg": "",
    "seconds": " s",
    "answer": "",
}


def is_significant(p_value: float | None) -> bool:
    return p_value is not None and p_value <= ALPHA


def describe_p_value(p_value: float | None) -> str:
    text = format_p_value(p_value).text
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def format_amount(difference: float | None, unit: MeasureUnit) -> str:
    return format_difference(difference, unit).text + _UNIT_SUFFIXES[unit]


def format_margin(margin: float, unit: MeasureUnit) -> str:
    number = f"{margin * (100 if unit == 'precision' else 1):g}"
    suffix = _UNIT_SUFFIXES[unit]
    return number + (suffix.removesuffix("s") if number == "1" and unit != "seconds" else suffix)


def describe_conclusion(estimate: Estimate, unit: MeasureUnit, subject: str, sides: tuple[str, str]) -> str:
    """State the results of the difference test and the equivalence test, without a full stop.

    The interval is an uncorrected t interval, so it can disagree with a corrected or a sign-flip p-value.
    The sentence then gives both, and the reason.
    """
    side_a, side_b = sides
    direction = "higher" if (estimate.difference or 0) > 0 else "lower"
    claim = f"{subject} was {direction} for {side_a} than for {side_b}"
    bounds = [bound for bound in (estimate.low, estimate.high) if bound is not None]
    includes_zero = bool(bounds) and min(bounds) <= 0 <= max(bounds)
    largest_difference = max(map(abs, bounds), default=0)
    equivalence = _describe_equivalence(estimate, unit, largest_difference)

    if is_significant(estimate.holm_p):
        if includes_zero:
            claim += " by the sign-flip test, although the approximate t interval includes zero"
    elif bounds and not includes_zero:
        if is_significant(estimate.p):
            claim += (
                ", but not significantly after the correction for multiple tests, which the interval omits"
            )
        else:
            claim += " by the approximate t interval, but not significantly by the sign-flip test"
    elif equivalence:
        return f"{subject} differed between {side_a} and {side_b} by {equivalence}"
    else:
        claim = f"{subject} did not clearly differ between {side_a} and {side_b}"
        if bounds:
            lower, higher = (_format_size(abs(bound), unit) for bound in bounds)
            claim += f", though the interval allows the former to be up to {lower} lower or {higher} higher"
    return f"{claim}, and the difference was {equivalence}" if equivalence else claim


def limit_to_topics(conclusion: str, estimate: Estimate) -> str:
    """Without a mixed model, a test on shared topics does not generalise to other topics."""
    if not estimate.shared_topics or estimate.test == "mixed_model":
        return conclusion
    topics = (
        "this one topic"
        if estimate.shared_topics == 1
        else f"these {format_count(estimate.shared_topics, 'topic')}"
    )
    return f"{conclusion} (for {topics} only)"


def _describe_equivalence(estimate: Estimate, unit: MeasureUnit, largest_difference: float) -> str:
    if estimate.margin is None or not is_significant(estimate.holm_equivalence_p):
        return ""
    text = f"less than the equivalence margin of {format_margin(estimate.margin, unit)}"
    if largest_difference > estimate.margin:
        text += " (a test that uses the narrower 90% interval)"
    return text


def _format_size(size: float, unit: MeasureUnit) -> str:
    return format_amount(size, unit).removeprefix("+")
