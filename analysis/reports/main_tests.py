"""The tests that a report leads with, in one form for comparisons of rankings and contrasts of arms."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from analysis.comparisons.measures import MEASURES, format_side_description
from analysis.comparisons.paired_values import ComparisonKey
from analysis.inference.contrasts import Contrast, OmnibusTest, Outcome, estimate_mean
from analysis.inference.observations import Observations
from analysis.measure_names import GAIN_PREFIX, TASK_MEASURES, TOP_VS_LIST, TOP_VS_TOP, MeasureUnit
from analysis.plan import Primary
from analysis.reports.labels import TASK_MEASURE_TITLES, StudyLabels, format_arm, to_sentence_case
from analysis.reports.rendering.charts import MeanWithInterval
from analysis.results import AnalysisResults, ComparisonSet
from analysis.stats.significance import Estimate, create_rng

_QUANTITY_BY_UNIT = {"precision": "precision", "documents": "the number of results read", "ndcg": "nDCG"}
_SIDE_LABELS = {
    TOP_VS_LIST: ("{top}", "top of the list"),
    "last_vs_list": ("{last}", "bottom of the list"),
    "excluded_vs_list": ("without the last cluster", "plain list"),
    "excluded_vs_top": ("without the last cluster", "{top}"),
    "reading_vs_list": ("cluster by cluster", "down the list"),
    "ndcg_vs_list": ("cluster by cluster", "down the list"),
}
_NO_DATA = "the sample has no data for it"


@dataclass(frozen=True)
class MainTest:
    """Side a against side b."""

    source: ComparisonKey | Contrast
    outcome: Outcome
    title: str
    compared: str
    """The cluster ordering, or the two arms."""
    subject: str
    """With `descriptions`, it fills in "SUBJECT was higher for A than for B"."""
    descriptions: tuple[str, str]
    labels: tuple[str, str]
    """Short forms of `descriptions`."""
    quantity: str
    """What the means of the sides measure."""
    estimate: Estimate

    @property
    def unit(self) -> MeasureUnit:
        return self.outcome.unit

    @property
    def has_signed_means(self) -> bool:
        return isinstance(self.source, Contrast) and has_signed_means(self.source, self.outcome)

    def find_estimate(self, comparison_set: ComparisonSet) -> Estimate:
        """Return the same test in `comparison_set`, whose sample may differ."""
        if isinstance(self.source, Contrast):
            key = _get_contrast_key(self.source)
            estimates = [
                contrast.by_participant
                for contrast in comparison_set.contrasts
                if _get_contrast_key(contrast) == key
            ]
        else:
            comparison = comparison_set.comparisons[self.source]
            estimates = [comparison.by_participant] if comparison.n else []
        return estimates[0] if estimates else Estimate(untested_reason=_NO_DATA)

    def select_sides(self, analysis: ComparisonSet) -> tuple[Observations, Observations]:
        """Return the observations of side a and of side b."""
        if isinstance(self.source, ComparisonKey):
            pairs = analysis.paired_values[self.source]
            searches = analysis.search_rows.select_rows(pairs.search_indices)
            return replace(searches, values=pairs.a), replace(searches, values=pairs.b)
        observations = analysis.observations[self.outcome]
        if self.source.factor:
            return select_arms(observations, self.source)
        baselines = np.array(analysis.baselines[self.outcome])
        return (
            replace(observations, values=baselines + observations.values),
            replace(observations, values=baselines),
        )

    def estimate_means(self, analysis: ComparisonSet) -> tuple[MeanWithInterval, MeanWithInterval]:
        contrast = self.source
        if not isinstance(contrast, Contrast):
            return estimate_paired_means(*self.select_sides(analysis), self.estimate)
        means = (
            MeanWithInterval(contrast.mean_a, contrast.interval_a),
            MeanWithInterval(contrast.mean_b, contrast.interval_b),
        )
        if contrast.factor:
            return means
        # The test of a gain has no intervals for the answers before and after.
        side_a, side_b = self.select_sides(analysis)
        return _add_interval(side_a, contrast.mean_a), _add_interval(side_b, contrast.mean_b)


def iter_main_tests(analysis: AnalysisResults) -> Iterator[MainTest]:
    return (entry for entry in iter_main_entries(analysis) if isinstance(entry, MainTest))


def iter_main_entries(analysis: AnalysisResults) -> Iterator[MainTest | Primary]:
    """Yield the main tests and the primary tests without data, in the order of the plan."""
    labels = StudyLabels(analysis.sample.study)
    for source in analysis.main_sources:
        if isinstance(source, Primary):
            yield source
        elif isinstance(source, Contrast):
            yield _build_contrast_test(source, find_outcome(analysis, source), labels)
        else:
            yield _build_comparison_test(source, analysis.get_estimate(source))


def find_outcome(analysis: ComparisonSet, test: Contrast | OmnibusTest) -> Outcome:
    """Match the unit too, if it is known, since a question may have the id of a measure."""
    outcomes = [outcome for outcome in analysis.observations if outcome.measure == test.measure]
    if isinstance(test, Contrast):
        return next(outcome for outcome in outcomes if outcome.unit == test.unit)
    return outcomes[0]


def format_outcome_title(outcome: Outcome, labels: StudyLabels) -> str:
    title = labels.format_outcome(outcome.name, outcome.k, is_question=outcome.family in ("answer", "gain"))
    return title if outcome.variant == 1 else f"{title} (variant {outcome.variant})"


def has_signed_means(contrast: Contrast, outcome: Outcome) -> bool:
    """Whether the mean of each arm is itself a difference."""
    return outcome.family in ("ranking", "gain") and bool(contrast.factor)


def select_arms(observations: Observations, contrast: Contrast) -> tuple[Observations, Observations]:
    factor = observations.factors[contrast.factor]
    return (
        observations.select_rows(factor.build_mask(contrast.group_a)),
        observations.select_rows(factor.build_mask(contrast.group_b)),
    )


def estimate_paired_means(
    side_a: Observations, side_b: Observations, estimate: Estimate
) -> tuple[MeanWithInterval, MeanWithInterval]:
    """Estimate the means of two sides of the same tasks, so that they differ by `estimate.difference`.

    A mixed model weights the tasks by the variances of its own response, so separate estimates of a and b
    miss the estimate of a - b slightly. Each takes half of that gap, which is 0 for participant means.
    """
    estimate_a = _estimate_side(side_a)
    estimate_b = _estimate_side(side_b)
    if estimate.difference is None or estimate_a.difference is None or estimate_b.difference is None:
        return MeanWithInterval(None), MeanWithInterval(None)
    midpoint = (estimate_a.difference + estimate_b.difference) / 2
    return (
        _move_interval(estimate_a, midpoint + estimate.difference / 2),
        _move_interval(estimate_b, midpoint - estimate.difference / 2),
    )


def _estimate_side(side: Observations) -> Estimate:
    # The seed affects only the p-value, which is not used.
    return estimate_mean(side, create_rng(0))


def _add_interval(side: Observations, mean: float | None) -> MeanWithInterval:
    return MeanWithInterval(None) if mean is None else _move_interval(_estimate_side(side), mean)


def _move_interval(estimate: Estimate, mean: float) -> MeanWithInterval:
    if estimate.low is None or estimate.high is None:
        return MeanWithInterval(mean)
    half_width = (estimate.high - estimate.low) / 2
    return MeanWithInterval(mean, (mean - half_width, mean + half_width))


def _get_contrast_key(contrast: Contrast) -> tuple[str, ...]:
    return contrast.measure, contrast.unit, contrast.factor, contrast.group_a, contrast.group_b


def _describe_sides(name: str, k: int | None) -> tuple[str, str]:
    measure = MEASURES[name]
    return format_side_description(measure.description_a, k), format_side_description(
        measure.description_b, k
    )


def _build_comparison_test(key: ComparisonKey, estimate: Estimate) -> MainTest:
    measure = MEASURES[key.name]
    quantity = _QUANTITY_BY_UNIT[measure.unit]
    if key.name == TOP_VS_TOP:
        subject = f"The precision of {format_side_description('{top}', key.k)}"
        label_a, label_b = (f"Rep-{representation}" for representation in key.ordering.representations)
        descriptions = (label_a, label_b)
    else:
        subject = f"With {key.ordering.label}, {quantity}"
        label_a, label_b = (
            to_sentence_case(format_side_description(label, key.k).removeprefix("the "))
            for label in _SIDE_LABELS[key.name]
        )
        descriptions = _describe_sides(key.name, key.k)
    return MainTest(
        source=key,
        outcome=Outcome("ranking", key.name, measure.unit, key.k),
        title=measure.title,
        compared=key.label,
        subject=subject,
        descriptions=descriptions,
        labels=(label_a, label_b),
        quantity=quantity if measure.unit == "ndcg" else to_sentence_case(quantity.removeprefix("the ")),
        estimate=estimate,
    )


def _build_contrast_test(contrast: Contrast, outcome: Outcome, labels: StudyLabels) -> MainTest:
    descriptions = (format_arm(contrast.group_a), format_arm(contrast.group_b))
    side_labels = (contrast.group_a, contrast.group_b)
    if outcome.family == "ranking":
        side_a, side_b = _describe_sides(outcome.name, outcome.k)
        subject = f"The lead in {_QUANTITY_BY_UNIT[outcome.unit]} of {side_a} over {side_b}"
        quantity = f"Lead in {_QUANTITY_BY_UNIT[outcome.unit]}"
    elif outcome.family == "task":
        subject = TASK_MEASURES[outcome.name]
        quantity = TASK_MEASURE_TITLES[outcome.name]
    elif contrast.factor:
        subject = labels.describe_answer(outcome.name)
        quantity = "Mean gain" if outcome.family == "gain" else "Mean answer"
    else:
        subject = labels.describe_answer(outcome.name.removeprefix(GAIN_PREFIX))
        quantity = "Mean answer"
        descriptions = ("the post-test", "the pre-test")
        side_labels = ("Post-test", "Pre-test")
    return MainTest(
        source=contrast,
        outcome=outcome,
        title=format_outcome_title(outcome, labels),
        compared=f"{contrast.group_a} against {contrast.group_b}",
        subject=subject,
        descriptions=descriptions,
        labels=side_labels,
        quantity=quantity,
        estimate=contrast.by_participant,
    )
