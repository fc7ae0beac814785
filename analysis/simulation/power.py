"""The power of a ranking comparison if participants share no topics, estimated by simulation."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from scipy import optimize, stats

from analysis.comparisons.batches import build_batches
from analysis.comparisons.measures import MEASURES, format_label_with_level
from analysis.comparisons.paired_values import ComparisonKey, compute_paired_values
from analysis.comparisons.permutations import PARTICIPANT_ORDER, ClusterOrdering
from analysis.dataset.loader import load_study_data
from analysis.measure_names import TOP_VS_LIST, TOP_VS_TOP
from analysis.plan import MAX_LEVEL, PRIMARY_MEASURE_CHOICES, Plan, Primary
from analysis.reports.rendering.blocks import (
    ReportColumn,
    ReportFigure,
    ReportTable,
    format_difference,
    format_percent,
)
from analysis.reports.rendering.drawing import MUTED_COLOUR, PRIMARY_COLOUR, SECONDARY_COLOUR
from analysis.sample import Sample
from analysis.simulation.behaviour import Behaviour
from analysis.simulation.power_options import MAX_EFFECT_SIZE
from analysis.simulation.search_generator import (
    BootstrapSearchGenerator,
    KuralSearchGenerator,
    SearchGenerator,
    simulate_searches,
)
from analysis.stats.significance import ALPHA, MIN_PARTICIPANTS, compute_group_means
from clusterstudy.common.arrays import FloatArray, IntArray
from clusterstudy.common.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PowerBaseline = Literal["chance", "zero", "condition"]

MAX_PARTICIPANTS = 100_000
"""The upper bound of the search for a sample size."""
_SIMULATED_SESSION_COUNT = 20_000
_MIN_PILOT_SEARCHES = 10
_MAX_ABSOLUTE_SKILL = 2.0
"""Individual skills are clipped to [-1, 1], so a mean beyond that still increases the effect."""
_SKILL_TOLERANCE = 2e-3
"""Skills are reported to two decimal places."""
_MAX_NONCENTRALITY = 30
"""Power is effectively 1 here, and the cap keeps extreme values out of the noncentral t distribution."""
_MIN_STANDARD_DEVIATION = 1e-9
"""Prevents a division by zero if all participants have the same mean."""
_TABLE_ROW_COUNT = 12
"""Approximate, since the step between sample sizes is rounded to one significant digit."""

_UNIT_SUFFIXES = {"precision": " points", "documents": " documents", "answer": " standard deviations"}
_BASELINE_PHRASES = {
    "chance": "beyond chance",
    "zero": "between a and b",
    "condition": "between two conditions",
}


@dataclass(frozen=True)
class PowerCurve:
    """Statistical power as a function of sample size. The field names are keys of `power --json`."""

    comparison: str
    k: int | None
    against: PowerBaseline
    difference: float
    """The true effect: a proportion for precision, and otherwise in the unit of the comparison."""
    skill: float | None
    """The mean skill that gives `difference`. In a contrast, that of the first of the two groups."""
    standard_deviation: float
    """The standard deviation of the participant means."""
    analysed_share: float
    """The proportion of recruited participants who remain after attrition and exclusions."""
    alpha: float
    target: float

    def power(self, participants: IntArray) -> FloatArray:
        """Compute the power of the two-sided t-test, from the noncentral t distribution.

        Parameters
        ----------
        participants : int or ndarray of int
            The total number of recruited participants.

        Returns
        -------
        ndarray of the same shape as `participants`
            0 where a group would have fewer than `MIN_PARTICIPANTS`.
        """
        group_count = 2 if self.against == "condition" else 1
        group_sizes = np.maximum(participants * self.analysed_share / group_count, 2)
        degrees_of_freedom = group_count * (group_sizes - 1)
        noncentrality = abs(self.difference) / self.standard_deviation * np.sqrt(group_sizes / group_count)
        critical_values = stats.t.isf(self.alpha / 2, degrees_of_freedom)
        power = stats.nct.sf(
            critical_values, degrees_of_freedom, np.minimum(noncentrality, _MAX_NONCENTRALITY)
        )
        return np.where(group_sizes >= MIN_PARTICIPANTS, power, 0)

    @property
    def needed(self) -> int | None:
        """The smallest sample size that reaches `target`, or None if it exceeds `MAX_PARTICIPANTS`."""
        sizes = range(MAX_PARTICIPANTS + 1)
        min_size = bisect_left(sizes, True, key=lambda size: bool(self.power(np.array(size)) >= self.target))
        return min_size if min_size in sizes else None

    @property
    def sample_sizes(self) -> IntArray:
        """Round sample sizes for the table, up to about twice `needed`."""
        max_size = max(2 * self.needed, 20) if self.needed else MAX_PARTICIPANTS
        step = max(1, int(float(f"{max_size / _TABLE_ROW_COUNT:.1g}")))
        return np.arange(step, max_size + step, step)

    def format_summary(self) -> str:
        unit = MEASURES[self.comparison].unit if self.comparison in MEASURES else "answer"
        sample_size = f"{self.needed:,}" if self.needed else f"more than {MAX_PARTICIPANTS:,}"
        effect = format_difference(self.difference, unit).text + _UNIT_SUFFIXES.get(unit, "")
        label = format_label_with_level(self.comparison, self.k)
        summary = (
            f"Recruit {sample_size} participants in all, for {self.target:.0%} power at "
            f"alpha = {self.alpha:.3g} to find {effect} {_BASELINE_PHRASES[self.against]} in {label}. "
            f"About {self.analysed_share:.0%} of them will be analysed."
        )
        if self.skill is not None:
            summary += f" That effect takes a mean skill of {self.skill:.2f}."
        return summary

    def build_table(self) -> ReportTable:
        points = zip(self.sample_sizes.tolist(), self.power(self.sample_sizes), strict=True)
        return ReportTable(
            "power",
            "Power",
            [
                {
                    ReportColumn("participants", "Participants"): size,
                    ReportColumn("power", "Power"): format_percent(power),
                }
                for size, power in points
            ],
        )

    def build_figure(self) -> ReportFigure:
        return ReportFigure("power", self.format_summary(), partial(_draw_power_curve, curve=self))


def power_curve(  # noqa: PLR0913 (public API)
    comparison: str = TOP_VS_LIST,
    *,
    difference: float | None = None,
    k: int = 1,
    against: PowerBaseline | None = None,
    behaviour: Behaviour | None = None,
    pilot: Path | str | None = None,
    tests: int = 1,
    target: float = 0.8,
    seed: int = 0,
) -> PowerCurve:
    """Estimate the statistical power of a comparison by simulating participants.

    Parameters
    ----------
    comparison : str
        Any comparison that can be a primary test.
    difference : float, optional
        The true effect: a proportion for precision, and otherwise in the unit of the comparison. By default,
        the effect that `behaviour.skill` gives. Required for top_vs_top and for `against="condition"`.
    k : int
        The number of best or worst ranks that the comparison uses.
    against : {"chance", "zero", "condition"}, optional
        What a - b is tested against. By default, "zero" for top_vs_top and otherwise "chance".
    behaviour : Behaviour, optional
        The model of the participants.
    pilot : path, optional
        The exported tables of a pilot study, whose searches are resampled. By default, searches are
        generated to resemble Kural's (1999).
    tests : int
        The number of primary tests in the Holm correction.
    target : float
        The required power, between 0 and 1.
    seed : int
        Seeds the simulation.

    Returns
    -------
    PowerCurve

    Raises
    ------
    InputError
        If a parameter is invalid, or no skill gives `difference`.
    """
    against = against or ("zero" if comparison == TOP_VS_TOP else "chance")
    _validate_design(comparison, against, difference)
    if not 1 <= k <= MAX_LEVEL:
        raise InputError(f"k must be in 1..{MAX_LEVEL}, got {k}.")
    _validate_ranges(tests, target)
    behaviour = behaviour or Behaviour()
    search_generator, max_relevant_percent = _create_search_generator(pilot)
    simulation = PowerSimulation(
        comparison=comparison,
        k=k,
        is_chance_adjusted=against == "chance",
        behaviour=behaviour,
        search_generator=search_generator,
        max_relevant_percent=max_relevant_percent,
        seed=seed,
        is_between_subjects=against == "condition",
    )
    skill = behaviour.skill
    if difference is not None:
        improvement_sign = MEASURES[comparison].improvement_sign
        if against != "zero" and improvement_sign:
            difference = math.copysign(difference, improvement_sign)
        skill = simulation.solve_for_skill(difference)
    groups = simulation.simulate_groups(skill)
    pooled_variance = np.mean([means.var() for means in groups])
    return PowerCurve(
        comparison=comparison,
        k=simulation.comparison_key.k,
        against=against,
        difference=float(groups[0].mean()) if difference is None else difference,
        skill=skill,
        standard_deviation=max(float(np.sqrt(pooled_variance)), _MIN_STANDARD_DEVIATION),
        analysed_share=len(groups[0]) / simulation.participant_count,
        alpha=ALPHA / tests,  # The threshold that the Holm correction applies to the smallest p-value.
        target=target,
    )


def _validate_design(comparison: str, against: str, difference: float | None) -> None:
    if comparison not in PRIMARY_MEASURE_CHOICES:
        raise InputError(
            f'comparison must be one of {", ".join(PRIMARY_MEASURE_CHOICES)}, got "{comparison}".'
        )
    if against not in get_args(PowerBaseline):
        raise InputError(f'against must be one of {", ".join(get_args(PowerBaseline))}, got "{against}".')
    if comparison == TOP_VS_TOP and against == "condition":
        raise InputError(f'against must be chance or zero for comparison {TOP_VS_TOP}, got "{against}".')
    if difference is None and comparison == TOP_VS_TOP:
        raise InputError(f'difference is required if comparison is "{comparison}".')
    if difference is None and against == "condition":
        raise InputError(f'difference is required if against is "{against}".')


def _validate_ranges(tests: int, target: float) -> None:
    if tests < 1:
        raise InputError(f"tests must be at least 1, got {tests}.")
    if not 0 < target < 1:
        raise InputError(f"target must be between 0 and 1 (exclusive), got {target}.")


def compute_answer_power_curve(
    effect_size: float, behaviour: Behaviour, tests: int, target: float
) -> PowerCurve:
    """Compute the power to detect `effect_size` (Cohen's d) between two conditions on a numeric answer."""
    _validate_ranges(tests, target)
    if not 0 < abs(effect_size) < MAX_EFFECT_SIZE:
        raise InputError(
            f"The effect size must be above 0 and below {MAX_EFFECT_SIZE}, got {effect_size:g}. "
            "A medium effect is 0.5."
        )
    return PowerCurve(
        comparison="an answer",
        k=None,
        against="condition",
        difference=effect_size,
        skill=None,
        standard_deviation=1,
        analysed_share=1 - behaviour.dropout,
        alpha=ALPHA / tests,
        target=target,
    )


def simulate_search_sd(
    primary: Primary, behaviour: Behaviour, seed: int, *, is_chance_adjusted: bool
) -> float:
    """Return the standard deviation of a comparison over single searches that resemble Kural's (1999)."""
    search_generator, max_relevant_percent = _create_search_generator(None)
    simulation = PowerSimulation(
        comparison=primary.comparison,
        k=primary.k,
        is_chance_adjusted=is_chance_adjusted,
        behaviour=behaviour.model_copy(update={"sessions": 1, "dropout": 0}),
        search_generator=search_generator,
        max_relevant_percent=max_relevant_percent,
        seed=seed,
    )
    [values] = simulation.simulate_groups(behaviour.skill)
    return max(float(values.std()), _MIN_STANDARD_DEVIATION)


@dataclass(frozen=True)
class PowerSimulation:
    """One comparison in a large simulated population, which gives its effect and variance."""

    comparison: str
    k: int
    is_chance_adjusted: bool
    behaviour: Behaviour
    search_generator: SearchGenerator
    max_relevant_percent: int
    seed: int
    is_between_subjects: bool = False
    session_count: int = _SIMULATED_SESSION_COUNT

    @property
    def comparison_key(self) -> ComparisonKey:
        representations = ("D", "E") if self.comparison == TOP_VS_TOP else ("D",)
        k = self.k if MEASURES[self.comparison].has_levels else None
        return ComparisonKey(self.comparison, ClusterOrdering(PARTICIPANT_ORDER, representations), k)

    @property
    def participant_count(self) -> int:
        return self.session_count // self.behaviour.sessions

    def simulate_groups(self, skill: float) -> list[FloatArray]:
        """Return the participants' mean differences: one array per condition.

        A second condition or representation has the reflection of `skill` about `behaviour.skill`.
        """
        reflected_skill = 2 * self.behaviour.skill - skill
        if self.comparison == TOP_VS_TOP:
            return [self._simulate_participant_means({"D": skill, "E": reflected_skill})]
        groups = [self._simulate_participant_means({"D": skill})]
        if self.is_between_subjects:
            groups.append(self._simulate_participant_means({"D": reflected_skill}))
        return groups

    def solve_for_skill(self, difference: float) -> float:
        """Find the mean skill whose effect is `difference`, by Brent's method."""
        compute_effect = cache(self._compute_effect)
        min_effect, max_effect = sorted(
            [compute_effect(-_MAX_ABSOLUTE_SKILL), compute_effect(_MAX_ABSOLUTE_SKILL)]
        )
        if not min_effect <= difference <= max_effect:
            unit = MEASURES[self.comparison].unit
            raise InputError(
                f"difference must be between {format_difference(min_effect, unit).text} and "
                f"{format_difference(max_effect, unit).text}{_UNIT_SUFFIXES.get(unit, '')}, the range "
                f"that any skill can give, got {format_difference(difference, unit).text}."
            )
        root = optimize.brentq(
            lambda skill: compute_effect(skill) - difference,
            -_MAX_ABSOLUTE_SKILL,
            _MAX_ABSOLUTE_SKILL,
            xtol=_SKILL_TOLERANCE,
        )
        return float(root)

    def _compute_effect(self, skill: float) -> float:
        group_means = [float(means.mean()) for means in self.simulate_groups(skill)]
        if len(group_means) == 1:
            return group_means[0]
        return group_means[0] - group_means[1]

    def _simulate_participant_means(self, mean_skills: dict[str, float]) -> FloatArray:
        batches, participant_indices = simulate_searches(
            self.search_generator,
            self.behaviour,
            self.participant_count,
            mean_skills,
            self.max_relevant_percent,
            self.seed,
        )
        [(_, pairs, _)] = compute_paired_values(batches, [self.comparison_key], self.seed)
        if not len(pairs.search_indices):
            raise InputError(f"comparison {self.comparison} is undefined for every simulated search.")
        values = pairs.chance_adjusted_differences if self.is_chance_adjusted else pairs.differences
        return compute_group_means(values, participant_indices[pairs.search_indices])


def _create_search_generator(pilot: Path | str | None) -> tuple[SearchGenerator, int]:
    """Return the generator, and the `max_relevant_percent` that applies to its searches."""
    if not pilot:
        return KuralSearchGenerator(), Plan().max_relevant_percent
    sample = Sample(load_study_data(Path(pilot)))
    if len(sample.searches) < _MIN_PILOT_SEARCHES:
        raise InputError(
            f"pilot must have at least {_MIN_PILOT_SEARCHES} analysable searches, "
            f"got {len(sample.searches)} in {pilot}."
        )
    batches = build_batches(sample.searches, representations=(), seed=0)
    return BootstrapSearchGenerator(batches), sample.max_relevant_percent


def _draw_power_curve(figure: Figure, curve: PowerCurve) -> None:
    figure.set_size_inches(5.5, 3.4)
    axes = figure.subplots()
    sizes = np.unique(np.linspace(0, curve.sample_sizes[-1], 200).astype(np.int64))
    axes.plot(sizes, 100 * curve.power(sizes), color=PRIMARY_COLOUR)
    axes.axhline(100 * curve.target, color=MUTED_COLOUR, lw=0.8, ls="--")
    if curve.needed:
        point = (curve.needed, 100 * curve.target)
        axes.plot(*point, "o", color=SECONDARY_COLOUR)
        axes.annotate(f"{curve.needed:,} participants", point, (6, -14), textcoords="offset points")
    axes.set(xlim=(0, sizes[-1]), ylim=(0, 101), xlabel="Participants recruited", ylabel="Power, %")
