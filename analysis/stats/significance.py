"""Two-sided significance tests, equivalence tests, confidence intervals and effect sizes."""

import math
import warnings
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from scipy import stats

from clusterstudy.common.arrays import FLOAT_TOLERANCE, FloatArray, IntArray

ALPHA = 0.05
MIN_PARTICIPANTS = 6
"""With fewer, the smallest possible p-value of a sign-flip test exceeds ALPHA."""
MAX_EXACT_PAIRS = 15
"""Up to this many nonzero differences, every sign pattern is enumerated."""
TIE_DECIMALS = 9
"""Statistics that agree to this many decimal places differ only by rounding error, and are tied."""

_TIE_TOLERANCE = 1e-9
# The resample count shrinks for large samples, so that a test draws about _MAX_RESAMPLED_VALUES at most.
_MAX_RESAMPLES = 9_999
_MIN_RESAMPLES = 1_999
_MAX_RESAMPLED_VALUES = 10_000_000
_MAX_BATCH_VALUES = 1_000_000
"""Bounds the memory of one batch of resamples."""


@dataclass
class Estimate:
    """A difference and its tests. An undefined statistic is None.

    The field names are keys of the JSON report.
    """

    participants: int = 0
    difference: float | None = None
    low: float | None = None
    """With `high`, the 1 - ALPHA confidence interval of `difference`."""
    high: float | None = None
    effect_size: float | None = None
    p: float | None = None
    equivalence_p: float | None = None
    chance_difference: float | None = None
    chance_p: float | None = None
    holm_p: float | None = None
    holm_equivalence_p: float | None = None
    holm_chance_p: float | None = None
    primary: bool = False
    unit: str = "participant"
    """What `participants` counts."""
    test: Literal["", "sign_flip", "welch", "mixed_model"] = ""
    formula: str = ""
    """The mixed model, in lme4's syntax."""
    standard_error: float | None = None
    degrees_of_freedom: float | None = None
    margin: float | None = None
    """The margin of `equivalence_p`, in the unit of `difference`."""
    untested_reason: str = ""
    """Why `p` is None."""
    shared_topics: int = 0
    """The number of topics, if participants share any. Without a mixed model, `p` holds only for these."""
    pooled_versions: tuple[str, ...] = ()
    """The versions that are pooled, if they differ in a setting."""
    partial_searches: int = 0
    """The number of tasks whose engine returned a partial list."""
    censored: int = 0
    """The number of censored times."""


class SignCounts(NamedTuple):
    wins: int
    ties: int
    losses: int

    @classmethod
    def from_differences(cls, differences: FloatArray) -> Self:
        wins = int((differences > 0).sum())
        losses = int((differences < 0).sum())
        return cls(wins, len(differences) - wins - losses, losses)

    @property
    def p_value(self) -> float:
        return compute_sign_test_p_value(self.wins, self.losses)


def create_rng(seed: int, *stream_labels: object) -> np.random.Generator:
    """Create an independent random stream per statistic, so that adding one never changes another.

    The `repr` of `stream_labels` is part of the seed, so changing a label or its type changes p-values.
    """
    return np.random.default_rng([seed, zlib.crc32(repr(stream_labels).encode())])


def compute_group_means(values: FloatArray, group_indices: IntArray) -> FloatArray:
    """Average `values` within groups, such as participants.

    Parameters
    ----------
    values, group_indices : ndarray of shape (observation_count,)

    Returns
    -------
    ndarray of shape (group_count,)
        In index order, omitting the indices that have no observation.
    """
    counts = np.bincount(group_indices)
    sums = np.bincount(group_indices, weights=values)
    means: FloatArray = sums[counts > 0] / counts[counts > 0]
    return means


def run_paired_test(
    differences: FloatArray, rng: np.random.Generator, margin: float | None = None
) -> Estimate:
    """Run a sign-flip test, with a t interval and Cohen's d as the effect size.

    Parameters
    ----------
    differences : ndarray of shape (participant_count,)
        The mean difference of each participant.
    rng : numpy.random.Generator
    margin : float, optional
        The margin of an additional equivalence test.
    """
    estimate = Estimate(participants=len(differences))
    if len(differences):
        estimate.difference = float(differences.mean())
    if len(differences) < MIN_PARTICIPANTS:
        return estimate
    estimate.test = "sign_flip"
    estimate.p = compute_sign_flip_p_value(differences, rng)
    standard_deviation = differences.std(ddof=1)
    if standard_deviation > FLOAT_TOLERANCE:
        estimate.effect_size = float(differences.mean() / standard_deviation)
        _add_t_tests(estimate, stats.ttest_1samp, differences, 0.0, margin)
    return estimate


def run_welch_test(a: FloatArray, b: FloatArray, margin: float | None = None) -> Estimate:
    """Run Welch's t-test on two independent groups, with Hedges's g as the effect size.

    Parameters
    ----------
    a, b : ndarray of shape (group_size,)
        The participant means of each group.
    margin : float, optional
        The margin of an additional equivalence test.
    """
    estimate = Estimate(participants=len(a) + len(b))
    if len(a) and len(b):
        estimate.difference = float(a.mean() - b.mean())
    if min(len(a), len(b)) < MIN_PARTICIPANTS:
        return estimate
    degrees_of_freedom = len(a) + len(b) - 2
    pooled_sd = math.sqrt((len(a) * a.var() + len(b) * b.var()) / degrees_of_freedom)
    if pooled_sd > FLOAT_TOLERANCE:
        bias_correction = 1 - 3 / (4 * degrees_of_freedom - 1)
        estimate.effect_size = float((a.mean() - b.mean()) / pooled_sd * bias_correction)
        estimate.test = "welch"
        estimate.p = _add_t_tests(estimate, partial(stats.ttest_ind, equal_var=False), a, b, margin)
    return estimate


def _add_t_tests(
    estimate: Estimate, t_test: Callable[..., Any], a: FloatArray, b: FloatArray | float, margin: float | None
) -> float:
    """Set the confidence interval and `equivalence_p` of `estimate`, and return the two-sided p-value."""
    # SciPy warns if one group has zero variance.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        result = t_test(a, b)
        estimate.low, estimate.high = map(float, result.confidence_interval(1 - ALPHA))
        estimate.degrees_of_freedom = float(result.df)
        estimate.standard_error = (estimate.high - estimate.low) / (
            2 * float(stats.t.isf(ALPHA / 2, result.df))
        )
        if margin:
            # Equivalence test by two one-sided tests, TOST (Schuirmann, 1987).
            lower_test = t_test(a + margin, b, alternative="greater")
            upper_test = t_test(a - margin, b, alternative="less")
            estimate.equivalence_p = float(max(lower_test.pvalue, upper_test.pvalue))
    return float(result.pvalue)


def apply_holm_correction(family: Iterable[Estimate]) -> None:
    """Apply the step-down Holm correction (Holm, 1979) to each kind of p-value, setting the `holm_` fields.

    An estimate without a p-value still counts toward the size of `family`.
    """
    family = list(family)
    for field_name in ("p", "equivalence_p", "chance_p"):
        tested = [estimate for estimate in family if getattr(estimate, field_name) is not None]
        adjusted_p = 0.0
        for index, estimate in enumerate(sorted(tested, key=attrgetter(field_name))):
            scaled_p = (len(family) - index) * getattr(estimate, field_name)
            adjusted_p = max(adjusted_p, min(1.0, scaled_p))
            setattr(estimate, f"holm_{field_name}", adjusted_p)


def compute_sign_flip_p_value(differences: FloatArray, rng: np.random.Generator) -> float:
    """Return the two-sided p-value of the sign-flip permutation test on the sum of `differences`."""
    differences = differences[np.abs(differences) > FLOAT_TOLERANCE]
    if len(differences) <= MAX_EXACT_PAIRS:
        # SciPy's permutation_test is far slower for these 32,768 sums.
        null_sums = np.zeros(1)
        for difference in differences:
            null_sums = np.concatenate([null_sums + difference, null_sums - difference])
        return float(np.mean(np.abs(null_sums) >= abs(differences.sum()) - _TIE_TOLERANCE))
    result = stats.monte_carlo_test(
        data=np.ones(len(differences)),
        rvs=lambda size: 1 - 2 * np.asarray(rng.integers(2, size=size, dtype=bool)).view(np.int8),
        statistic=lambda signs, axis: np.abs(signs @ differences).round(TIE_DECIMALS),
        vectorized=True,
        n_resamples=_choose_resample_count(len(differences)),
        batch=max(1, _MAX_BATCH_VALUES // len(differences)),
        alternative="greater",
    )
    return float(result.pvalue)


def compute_wilcoxon_p_value(differences: FloatArray) -> float:
    """Return the p-value of the Wilcoxon signed-rank test, with zeros dropped and mid-ranks for ties.

    It is exact up to `MAX_EXACT_PAIRS`, and uses the normal approximation above that.
    """
    differences = differences[differences != 0]
    if len(differences) > MAX_EXACT_PAIRS:
        return float(stats.wilcoxon(differences, correction=False, method="asymptotic").pvalue)
    # SciPy's exact distribution ignores ties. At this size the sign-flip test draws no random numbers.
    signed_ranks = np.sign(differences) * stats.rankdata(np.abs(differences))
    return compute_sign_flip_p_value(signed_ranks, create_rng(0))


def compute_sign_test_p_value(wins: int, losses: int) -> float:
    return float(stats.binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0


def run_permutation_test(
    values: FloatArray,
    null_distributions: Sequence[FloatArray],
    participant_indices: IntArray,
    rng: np.random.Generator,
) -> float:
    """Run a two-sided Monte Carlo permutation test of the participant means against their chance level.

    The p-value is exact if every participant ranks at random. It is studentised, so the test also keeps its
    level if participants differ, and only their mean is at chance (Janssen, 1997).

    Parameters
    ----------
    values : ndarray of shape (search_count,)
        The observed value of each search.
    null_distributions : sequence of search_count one-dimensional arrays
        The values that are equally likely for each search under the null hypothesis.
    participant_indices : ndarray of shape (search_count,)
    rng : numpy.random.Generator
    """
    # Draw 0 is the observed data. Counting it keeps the test valid (Phipson and Smyth, 2010).
    draw_count = 1 + _choose_resample_count(len(values))
    sums = np.zeros(draw_count)
    sums_of_squares = np.zeros(draw_count)
    order = participant_indices.argsort(kind="stable")
    participant_starts = np.flatnonzero(np.diff(participant_indices[order])) + 1
    for search_indices in np.split(order, participant_starts):
        mean_deviations = np.zeros(draw_count)
        for search_index in search_indices:
            null_values = null_distributions[search_index]
            deviations = null_values.take(rng.integers(len(null_values), size=draw_count))
            deviations[0] = values[search_index]
            deviations -= null_values.mean()
            mean_deviations += deviations
        mean_deviations /= len(search_indices)
        sums += mean_deviations
        sums_of_squares += mean_deviations**2
    statistics = np.abs(sums) / np.sqrt(np.maximum(sums_of_squares, FLOAT_TOLERANCE))
    return float(np.mean(statistics >= statistics[0] - _TIE_TOLERANCE))


def _choose_resample_count(value_count: int) -> int:
    return max(_MIN_RESAMPLES, min(_MAX_RESAMPLES, _MAX_RESAMPLED_VALUES // max(value_count, 1)))
