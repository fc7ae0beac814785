"""The participants and topics that a test needs, for any outcome and design."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from analysis.comparisons.measures import MEASURES
from analysis.inference.design import MIN_RANDOM_TOPICS
from analysis.measure_names import TOP_VS_TOP, UNIT_BY_TASK_MEASURE, MeasureUnit
from analysis.plan import Primary
from analysis.simulation.design_power import compute_power, uses_mixed_model
from analysis.simulation.layout import DesignKind, Layout, PlannedTest
from analysis.simulation.pilot import Pilot, PilotEstimate
from analysis.simulation.power import MAX_PARTICIPANTS, simulate_search_sd
from analysis.simulation.power_options import (
    DEFAULT_EFFECT_SIZE,
    DEFAULT_PROPORTIONS,
    MAX_TOPICS,
    PowerOptions,
    Variances,
    get_family,
)
from analysis.stats.significance import ALPHA, MIN_PARTICIPANTS
from clusterstudy.common.errors import InputError

_TABLE_TOPIC_COUNTS = (6, 12, 24, 48)
_TABLE_ROW_COUNT = 8
"""Approximate, since the step between sample sizes is rounded to one significant digit."""
_UNREACHABLE_TABLE_SIZE = 200
"""The largest sample size in a table in which no topic count reaches the target."""


@dataclass(frozen=True)
class SampleSizeAnalysis:
    """The power of one test as a function of the numbers of recruited participants and of topics."""

    label: str
    layout: Layout
    unit: MeasureUnit | None
    """None if `difference` and `variances` are standardised."""
    difference: float
    variances: Variances
    variance_source: str
    analysed_share: float
    alpha: float
    target: float
    quota: int | None
    _powers: dict[tuple[int, int], float] = field(default_factory=dict, compare=False, repr=False)

    def compute_power(self, participant_count: int, topic_count: int | None = None) -> float:
        """`topic_count` defaults to that of the layout."""
        key = (participant_count, self.layout.topic_count if topic_count is None else topic_count)
        if key not in self._powers:
            self._powers[key] = compute_power(
                self.layout.replace_topics(key[1]),
                self.variances,
                self.difference,
                participant_count * self.analysed_share,
                self.alpha,
            )
        return self._powers[key]

    def find_participant_count(self, topic_count: int | None = None) -> int | None:
        """Return the smallest sample size that reaches `target`, or None if none does."""
        return _find_minimum(
            lambda size: self.compute_power(size, topic_count) >= self.target,
            MIN_PARTICIPANTS,
            MAX_PARTICIPANTS,
        )

    @property
    def needed(self) -> int | None:
        return self.find_participant_count()

    @property
    def max_power(self) -> float:
        """The limit that the topics impose, however many participants are recruited."""
        return self.compute_power(MAX_PARTICIPANTS)

    @cached_property
    def quota_power(self) -> float | None:
        """`quota` counts completed participants, so `analysed_share` does not apply."""
        if self.quota is None:
            return None
        return compute_power(self.layout, self.variances, self.difference, self.quota, self.alpha)

    @property
    def uses_mixed_model(self) -> bool:
        return uses_mixed_model(self.layout, (self.needed or MAX_PARTICIPANTS) * self.analysed_share)

    @cached_property
    def min_topics(self) -> int | None:
        """The fewest rotated topics with which some sample size reaches `target`, up to `MAX_TOPICS`."""
        if not self.layout.topic_count:
            return None
        return _find_minimum(
            lambda count: self.compute_power(MAX_PARTICIPANTS, count) >= self.target,
            min(self._min_rotated_topics, MAX_TOPICS),
            MAX_TOPICS,
        )

    @cached_property
    def topic_counts(self) -> list[int]:
        """The columns of the table. 0 stands for the participants' own topics."""
        if not self.layout.topic_count:
            return [0]
        counts = {count for count in _TABLE_TOPIC_COUNTS if count >= self._min_rotated_topics}
        if self.min_topics and self.min_topics > max(counts, default=0) // 2:
            counts.add(min(2 * self.min_topics, MAX_TOPICS))
        return sorted({*counts, self.layout.topic_count})

    @cached_property
    def sample_sizes(self) -> list[int]:
        """The rows of the table: round numbers up to about twice the required size."""
        needed = self.needed or next(filter(None, map(self.find_participant_count, self.topic_counts)), None)
        max_size = max(2 * needed, 20) if needed else _UNREACHABLE_TABLE_SIZE
        step = int(float(f"{max_size / _TABLE_ROW_COUNT:.1g}"))
        return list(range(step, max_size + step, step))

    @property
    def effect_size(self) -> float:
        return abs(self.difference) / _compute_standardiser(self.layout, self.variances)

    @property
    def _min_rotated_topics(self) -> int:
        """No participant repeats a topic."""
        return max(MIN_RANDOM_TOPICS, self.layout.task_count)


def analyse_sample_sizes(
    tests: Sequence[PlannedTest], options: PowerOptions, pilot_directory: Path | None = None
) -> list[SampleSizeAnalysis]:
    """Analyse each of `tests`. Unless `options.tests` is set, they are the family of the Holm correction."""
    scales = {_get_scale(test.primary) for test in tests}
    if len(scales) > 1 and (options.difference or options.sd):
        raise InputError(
            "difference and sd apply to one outcome, but the tests have several: "
            f"{', '.join(sorted(scales))}. Select one primary test, or give an effect size."
        )
    pilot = Pilot(pilot_directory) if pilot_directory else None
    alpha = ALPHA / (options.tests or len(tests))
    return [_analyse_test(test, options, pilot, alpha) for test in tests]


def _analyse_test(
    test: PlannedTest, options: PowerOptions, pilot: Pilot | None, alpha: float
) -> SampleSizeAnalysis:
    primary = test.primary
    family = get_family(primary)
    kind = test.layout.kind if test.layout else options.design
    is_chance_adjusted = options.against == "chance" and primary.comparison != TOP_VS_TOP
    estimate = (
        pilot.estimate_variances(primary, kind, is_chance_adjusted=is_chance_adjusted) if pilot else None
    )
    layout = _choose_layout(test, options, estimate)
    is_chance_adjusted &= family == "ranking" and layout.kind == "one"

    unit = _get_unit(primary)
    points_per_unit = 100 if unit == "precision" else 1
    sd = None
    if options.sd:
        sd = options.sd / points_per_unit
    elif estimate:
        sd = math.sqrt(sum(estimate.variances))
    elif family == "ranking" and options.difference:
        sd = simulate_search_sd(
            primary, options.behaviour, options.seed, is_chance_adjusted=is_chance_adjusted
        )
    elif options.difference:
        raise InputError(
            f"A difference in {primary.outcome_name} needs sd, the standard deviation of one observation, "
            "or a pilot. Otherwise, give an effect size."
        )
    proportions = estimate.variances if estimate else DEFAULT_PROPORTIONS[family]
    variances = proportions.replace_proportions(dict(options.variance)).scale_to((sd or 1) ** 2)
    if options.difference:
        difference = options.difference / points_per_unit
    else:
        difference = (options.effect_size or DEFAULT_EFFECT_SIZE) * _compute_standardiser(layout, variances)

    source = estimate.description if estimate else "the defaults"
    label = test.label or primary.name
    if layout.kind == "one":
        label += " against chance" if is_chance_adjusted else " against zero"
    return SampleSizeAnalysis(
        label=label + (f", k = {primary.level}" if primary.level else ""),
        layout=layout,
        unit=unit if sd else None,
        difference=difference,
        variances=variances,
        variance_source=f"your values and {source}" if options.variance else source,
        analysed_share=1 - options.behaviour.dropout,
        alpha=alpha,
        target=options.target / 100,
        quota=options.quota,
    )


def _choose_layout(test: PlannedTest, options: PowerOptions, pilot: PilotEstimate | None) -> Layout:
    """Options take precedence over the study document, and that over the pilot."""
    layout = test.layout
    if layout is None:
        default_kind: DesignKind = "one" if get_family(test.primary) in ("ranking", "gain") else "between"
        kind = options.design or (pilot.kind if pilot else default_kind)
        task_count = options.tasks or (pilot.task_count if pilot else 1)
        topic_count = pilot.topic_count if pilot else 0
        layout = Layout.from_design(kind, task_count * options.completed_sessions, topic_count)
    return layout if options.topics is None else layout.replace_topics(options.topics)


def _compute_standardiser(layout: Layout, variances: Variances) -> float:
    """Return the SD of one observation or, within participants, of a difference between two of them."""
    if layout.kind != "within":
        return math.sqrt(sum(variances))
    shared_variance = variances.participant + (variances.topic if layout.has_arms_in_one_task else 0)
    return math.sqrt(2 * (sum(variances) - shared_variance))


def _get_unit(primary: Primary) -> MeasureUnit:
    if primary.question:
        return "answer"
    return UNIT_BY_TASK_MEASURE[primary.measure] if primary.measure else MEASURES[primary.comparison].unit


def _get_scale(primary: Primary) -> str:
    """Ranking comparisons in one unit are on the same scale. Any other outcome has its own."""
    return f"rankings ({_get_unit(primary)})" if get_family(primary) == "ranking" else primary.outcome_name


def _find_minimum(is_sufficient: Callable[[int], bool], low: int, high: int) -> int | None:
    """Search by doubling and then by bisection, since small designs are the cheapest to evaluate."""
    upper = low
    while not is_sufficient(upper):
        if upper == high:
            return None
        low = upper + 1
        upper = min(2 * upper, high)
    return low + bisect_left(range(low, upper), True, key=is_sufficient)
