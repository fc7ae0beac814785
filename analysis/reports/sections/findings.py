"""The findings of the study report: for each main test, its numbers, one sentence, its limits and a figure.

A finding claims only what its Holm-corrected p-value and its chance level support.
"""

from collections.abc import Iterator
from functools import partial

from analysis.comparisons.measures import MEASURES
from analysis.comparisons.paired_values import ComparisonKey
from analysis.comparisons.permutations import PRECISION_ORDER, ClusterOrdering
from analysis.dataset.task_questions import describe_pooled_timing
from analysis.inference.contrasts import Contrast, Outcome
from analysis.interactions.task_metrics import CENSORED_MEASURES
from analysis.measure_names import TOP_VS_TOP, UNIT_BY_TASK_MEASURE, MeasureUnit
from analysis.outcomes.censoring import has_unequal_limits
from analysis.reports.conclusions import (
    describe_conclusion,
    describe_p_value,
    format_amount,
    format_margin,
    is_significant,
    limit_to_topics,
)
from analysis.reports.labels import StudyLabels
from analysis.reports.main_tests import MainTest, iter_main_entries, select_arms
from analysis.reports.rendering import charts
from analysis.reports.rendering.blocks import KeyResult, ReportFigure, format_difference, format_measure
from analysis.reports.rendering.columns import format_confidence_interval, get_test_status
from analysis.results import AnalysisResults
from analysis.stats.significance import MIN_PARTICIPANTS, Estimate
from clusterstudy.common.formatting import format_count, format_list

_MEASURES_THAT_REWARD_MARKING = ("finds", "seconds_to_first", "recall")


def build_key_results(analysis: AnalysisResults) -> list[KeyResult]:
    labels = StudyLabels(analysis.sample.study)
    results = []
    for number, entry in enumerate(iter_main_entries(analysis), 1):
        if isinstance(entry, MainTest):
            results.append(_build_key_result(analysis, entry, f"result_{number}"))
        elif analysis.sample.started_sessions:
            title = labels.format_primary_test(entry)
            sentence = f"{title}: too few to say, since these tables hold nothing for it."
            results.append(KeyResult(title, "Primary", sentence))
    return results


def iter_further_findings(analysis: AnalysisResults) -> Iterator[str]:
    """Describe the best clusters against those of random clusterings, if that was tested."""
    k = analysis.levels[0]
    comparison = analysis.comparisons.get(ComparisonKey("top_vs_random", ClusterOrdering(PRECISION_ORDER), k))
    if not comparison or comparison.by_participant.p is None:
        return
    estimate = comparison.by_participant
    clusters = "the best cluster" if k == 1 else f"the best {k} clusters"
    sides = (f"{clusters}, picked with hindsight,", "the best of random clusters of the same sizes")
    conclusion = limit_to_topics(describe_conclusion(estimate, "precision", "Precision", sides), estimate)
    statistics = (
        f"{_describe_difference(estimate, 'precision')}; corrected {describe_p_value(estimate.holm_p)}"
    )
    yield f"{get_test_status(estimate)}. {conclusion}. Difference: {statistics}."


def _build_key_result(analysis: AnalysisResults, test: MainTest, figure_name: str) -> KeyResult:
    title = f"{test.title}: {test.compared}"
    status = get_test_status(test.estimate)
    sentence = f"{_describe_result(analysis, test)}."
    if test.estimate.difference is None:
        return KeyResult(title, status, sentence)
    means = test.estimate_means(analysis)
    figure = ReportFigure(
        figure_name,
        f"{title}. The two means and their difference, with any 95% confidence intervals.",
        partial(
            charts.draw_means_and_difference,
            means=dict(zip(test.labels, means, strict=True)),
            estimate=test.estimate,
            quantity=test.quantity,
            unit=test.unit,
            has_signed_means=test.has_signed_means,
            has_chance_level=_has_chance_level(test),
        ),
    )
    format_mean = format_amount if test.has_signed_means else _format_level
    values = [
        (label, format_mean(side.mean, test.unit)) for label, side in zip(test.labels, means, strict=True)
    ]
    values += _iter_statistics(test)
    return KeyResult(title, status, sentence, values, list(_iter_caveats(analysis, test)), figure)


def _format_level(value: float | None, unit: MeasureUnit) -> str:
    return format_measure(value, unit).text + (" s" if unit == "seconds" else "")


def _has_chance_level(test: MainTest) -> bool:
    """Two representations are exchangeable by chance, so their chance level is the test's own zero."""
    return test.estimate.chance_difference is not None and test.outcome.name != TOP_VS_TOP


def _describe_difference(estimate: Estimate, unit: MeasureUnit) -> str:
    text = format_amount(estimate.difference, unit)
    if estimate.low is None:
        return text
    return f"{text}, 95% interval {format_confidence_interval(estimate, unit).text}"


def _iter_statistics(test: MainTest) -> Iterator[tuple[str, str]]:
    estimate = test.estimate
    yield "Difference", format_amount(estimate.difference, test.unit)
    if estimate.low is not None:
        yield "95% interval", format_confidence_interval(estimate, test.unit).text
    if estimate.p is None:
        return
    yield "Test", f"corrected {describe_p_value(estimate.holm_p)}"
    if estimate.holm_equivalence_p is not None and estimate.margin is not None:
        conclusion = "shown" if is_significant(estimate.holm_equivalence_p) else "not shown"
        margin = format_margin(estimate.margin, test.unit)
        p_value = describe_p_value(estimate.holm_equivalence_p)
        yield "Equivalence", f"{conclusion} within ±{margin}, corrected {p_value}"
    if _has_chance_level(test):
        chance_level = format_difference(estimate.chance_difference, test.unit).text
        if estimate.holm_chance_p is not None:
            chance_level += f", corrected {describe_p_value(estimate.holm_chance_p)}"
        yield "By chance", chance_level


def _describe_result(analysis: AnalysisResults, test: MainTest) -> str:
    if test.estimate.p is None:
        return _describe_untested_result(analysis, test)
    conclusion = describe_conclusion(test.estimate, test.unit, test.subject, test.descriptions)
    if _has_chance_level(test) and test.estimate.holm_chance_p is not None:
        conclusion += f"; {_describe_chance_test(test)}"
    return limit_to_topics(conclusion, test.estimate)


def _describe_untested_result(analysis: AnalysisResults, test: MainTest) -> str:
    if test.outcome.family == "task" and analysis.interaction_analysis.needs_adjudication(test.outcome.name):
        return f"{test.subject} is not tested until the relevance of every marked document is settled"
    title = f"{test.title} ({test.compared})"
    sample_size = test.estimate.participants
    sample_description = format_count(sample_size, test.estimate.unit)
    if isinstance(test.source, Contrast) and test.source.factor:
        sample_size = min(test.source.participants_a, test.source.participants_b)
        sample_description = f"{test.source.participants_a} and {test.source.participants_b} participants"
    if sample_size < MIN_PARTICIPANTS:
        return f"{title}: too few to say, with {sample_description} where a test needs {MIN_PARTICIPANTS}"
    return f"{title}: there is no test, since {test.estimate.untested_reason}"


def _describe_chance_test(test: MainTest) -> str:
    """Name the chance level as the reference of this clause, since that of the interval is zero."""
    estimate = test.estimate
    is_beyond_chance = is_significant(estimate.holm_chance_p)
    if isinstance(test.source, Contrast):
        conclusion = "the two differ" if is_beyond_chance else "there is no clear evidence that they differ"
        return f"with each one's chance level subtracted, {conclusion}"
    improvement_sign = MEASURES[test.outcome.name].improvement_sign
    if not is_beyond_chance:
        conclusion = "there is no clear evidence that participants chose better or worse than chance"
    elif not improvement_sign:
        conclusion = "participants' choices made a difference"
    else:
        adjusted_difference = (estimate.difference or 0) - (estimate.chance_difference or 0)
        direction = "better" if adjusted_difference * improvement_sign > 0 else "worse"
        conclusion = f"participants chose {direction} than chance"
    return f"in a separate test against random ranks, {conclusion}"


def _iter_caveats(analysis: AnalysisResults, test: MainTest) -> Iterator[str]:
    estimate = test.estimate
    if test.outcome.family == "task" and isinstance(test.source, Contrast):
        yield from _iter_task_caveats(analysis, test, test.source)
    if test.outcome in analysis.questions:
        yield from _iter_answer_caveats(analysis, test.outcome)
    if estimate.pooled_versions:
        yield f"This pools versions {format_list(estimate.pooled_versions)}, whose settings differ."
    if estimate.partial_searches:
        searches = format_count(estimate.partial_searches, "search", "searches")
        yield f"It rests on {searches} for which the engine returned a partial list."
    if estimate.test == "mixed_model":
        yield f"Means are estimated by a mixed model over {estimate.shared_topics} topics."


def _iter_task_caveats(analysis: AnalysisResults, test: MainTest, contrast: Contrast) -> Iterator[str]:
    if test.outcome.name in CENSORED_MEASURES:
        yield _describe_censoring(analysis, test)
    observations = analysis.observations[test.outcome]
    is_contrasted = observations.factors[contrast.factor].build_mask(contrast.group_a, contrast.group_b)
    if test.outcome in analysis.horizons:
        yield (
            "Time limits differed between arms or versions, so times are truncated at "
            f"{analysis.horizons[test.outcome]:g} s, the smallest, and a later find is censored too."
        )
    elif has_unequal_limits(observations.select_rows(is_contrasted), contrast.factor):
        yield "The arms had different time limits, which may itself cause a difference."
    if test.outcome.name in _MEASURES_THAT_REWARD_MARKING:
        yield _describe_marks(analysis, test, contrast)


def _iter_answer_caveats(analysis: AnalysisResults, outcome: Outcome) -> Iterator[str]:
    question = analysis.questions[outcome]
    if outcome.name == question.id:
        step_ids = {other.step for other in analysis.sample.study.questions if other.id == question.id}
        yield f"This is the answer {describe_pooled_timing(analysis.contexts.layouts, step_ids)}."
    if question.value_range:
        yield f"The scale runs {question.value_range}."


def _describe_censoring(analysis: AnalysisResults, test: MainTest) -> str:
    counts = (
        f"{side.is_censored.sum():,} of {len(side):,} for {description}"
        for side, description in zip(test.select_sides(analysis), test.descriptions, strict=True)
    )
    return f"These are restricted mean times: tasks with no find are censored ({' and '.join(counts)})."


def _describe_marks(analysis: AnalysisResults, test: MainTest, contrast: Contrast) -> str:
    """Give the measures that penalise marking results blindly, as means over each arm's tasks."""

    def format_arm_means(measure: str) -> list[str]:
        unit = UNIT_BY_TASK_MEASURE[measure]
        observations = analysis.observations.get(Outcome("task", measure, unit))
        if observations is None:
            return []
        arms = select_arms(observations, contrast)
        return [format_measure(arm.values.mean(), unit).text if len(arm) else "undefined" for arm in arms]

    false_marks = format_arm_means("false_marks")
    if not false_marks:
        return "Every mark counts as a find, since the needs were the participants' own."
    precisions = format_arm_means("precision")
    if not precisions:
        return "No document was marked."
    arm_a, arm_b = test.descriptions
    return (
        f"In unadjusted means, precision was {precisions[0]} for {arm_a} and {precisions[1]} for {arm_b}, "
        f"with {false_marks[0]} and {false_marks[1]} false marks per task."
    )
