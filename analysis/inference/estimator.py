"""The estimator of every outcome: a mixed model if topics are shared, and otherwise participant means."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import stats

from analysis.inference.design import ExperimentalDesign
from analysis.inference.observations import combine_codes
from analysis.stats.mixed_model import FTest, MixedModelFit, fit_mixed_model
from analysis.stats.significance import (
    ALPHA,
    MIN_PARTICIPANTS,
    TIE_DECIMALS,
    Estimate,
    SignCounts,
    compute_group_means,
    run_paired_test,
    run_welch_test,
)
from clusterstudy.common.arrays import FLOAT_TOLERANCE, BoolArray, FloatArray

TOO_FEW_PARTICIPANTS = f"a test needs {MIN_PARTICIPANTS} participants"
NO_VARIATION = "the values do not vary"
NO_SAMPLING_ERROR = "the difference has no variance from which to estimate its error"

_ZERO_ERROR_TOLERANCE = 1e-3
"""Below this many standard deviations of the random intercepts, a residual or standard error counts as 0."""


class ArmSummary(NamedTuple):
    participants: int
    mean: float | None = None
    """Under a mixed model, it is adjusted for topics, participants and covariates."""
    low: float | None = None
    high: float | None = None


class ArmDifference(NamedTuple):
    arm_a: ArmSummary
    arm_b: ArmSummary
    estimate: Estimate
    sign_counts: SignCounts | None
    """Within participants: how many had a higher, equal and lower mean in arm a."""
    left_out_count: int
    """The participants who have a value, but do not fit a paired test or an unpaired one."""


@dataclass
class Estimator:
    """Tests on one design. Its model is fitted once, however many contrasts are tested."""

    design: ExperimentalDesign

    def estimate_mean(self, rng: np.random.Generator, margin: float | None = None) -> Estimate:
        """Test the mean against zero and, if topics are shared, against its chance level.

        Without shared topics, `chance_p` is left to the permutation test of the rankings.
        """
        design = self.design
        is_modelled = design.needs_mixed_model and design.participant_count >= MIN_PARTICIPANTS

        def run_test(values: FloatArray, test_margin: float | None) -> Estimate:
            if is_modelled:
                return self._test_coefficients(values, np.ones(1), test_margin)
            return run_paired_test(compute_group_means(values, design.participants), rng, test_margin)

        estimate = run_test(design.values, margin)
        estimate.participants = design.participant_count
        if design.has_shared_topics and design.chance_values is not None:
            _add_chance_test(estimate, run_test(self._chance_adjusted_values, None))
        elif design.chance_values is not None and len(design.values):
            estimate.chance_difference = float(
                compute_group_means(design.chance_values, design.participants).mean()
            )
        return self._complete_estimate(estimate, margin, design.participant_count)

    def estimate_difference(
        self, arm_a: int, arm_b: int, rng: np.random.Generator, margin: float | None = None
    ) -> ArmDifference:
        """Test arm `arm_a` minus arm `arm_b` against zero, and against its chance level if it has one."""
        design = self.design
        masks = (design.arms == arm_a, design.arms == arm_b)
        ids_a, ids_b = (np.unique(design.participants[mask]) for mask in masks)
        common_ids = np.intersect1d(ids_a, ids_b)
        all_ids = np.union1d(ids_a, ids_b)
        is_paired = 2 * len(common_ids) > min(len(ids_a), len(ids_b))
        is_modelled = design.needs_mixed_model and min(len(ids_a), len(ids_b)) >= MIN_PARTICIPANTS
        # Only the mixed model can combine paired and unpaired participants.
        comparable_ids = common_ids if is_paired else np.setdiff1d(all_ids, common_ids)
        is_comparable = np.isin(design.participants, comparable_ids)
        means_a, means_b = (
            self._compute_participant_means(design.values, mask & is_comparable) for mask in masks
        )
        arm_weights = np.eye(design.arm_count)

        def run_test(values: FloatArray, test_margin: float | None) -> Estimate:
            if is_modelled:
                return self._test_coefficients(values, arm_weights[arm_a] - arm_weights[arm_b], test_margin)
            group_a, group_b = (
                self._compute_participant_means(values, mask & is_comparable) for mask in masks
            )
            if is_paired:
                return run_paired_test(group_a - group_b, rng, test_margin)
            return run_welch_test(group_a, group_b, test_margin)

        estimate = run_test(design.values, margin)
        estimate.participants = len(all_ids if is_modelled else comparable_ids)
        if design.chance_values is not None:
            # Different cluster sizes shift the difference even if both arms rank equally well.
            _add_chance_test(estimate, run_test(self._chance_adjusted_values, None))
        if is_modelled:
            summary_a = self._summarise_modelled_arm(arm_weights[arm_a], len(ids_a))
            summary_b = self._summarise_modelled_arm(arm_weights[arm_b], len(ids_b))
        else:
            summary_a = _summarise_participant_means(means_a)
            summary_b = _summarise_participant_means(means_b)
        self._complete_estimate(estimate, margin, min(summary_a.participants, summary_b.participants))
        sign_counts = (
            SignCounts.from_differences((means_a - means_b).round(TIE_DECIMALS)) if is_paired else None
        )
        return ArmDifference(
            summary_a, summary_b, estimate, sign_counts, len(all_ids) - estimate.participants
        )

    def run_omnibus_test(self) -> FTest | None:
        """Test whether all arms have the same mean. Return None with too few participants or no variation.

        Separate groups without a mixed model get Welch's ANOVA. Repeated measures get the F test of the
        participant means, with a random intercept for participants.
        """
        design = self.design
        groups = [
            self._compute_participant_means(design.values, design.arms == arm)
            for arm in range(design.arm_count)
        ]
        if min(map(len, groups)) < MIN_PARTICIPANTS:
            return None
        if not design.needs_mixed_model and sum(map(len, groups)) == design.participant_count:
            return _run_welch_anova(groups)
        fit = self._fit if design.needs_mixed_model else _fit_repeated_measures(design)
        if fit is None:
            return None
        differences_from_first = np.eye(design.arm_count)[1:] - np.eye(design.arm_count)[0]
        weights = _pad_weights(differences_from_first, fit)
        if any(_is_zero_error(fit.compute_t_test(row).standard_error, fit) for row in weights):
            return None
        return fit.compute_f_test(weights)

    @cached_property
    def _fit(self) -> MixedModelFit | None:
        return self.design.fit_model(self.design.values)

    @cached_property
    def _chance_adjusted_values(self) -> FloatArray:
        assert self.design.chance_values is not None
        return self.design.values - self.design.chance_values

    @cached_property
    def _chance_adjusted_fit(self) -> MixedModelFit | None:
        return self.design.fit_model(self._chance_adjusted_values)

    def _compute_participant_means(self, values: FloatArray, mask: BoolArray) -> FloatArray:
        return compute_group_means(values[mask], self.design.participants[mask])

    def _test_coefficients(
        self, values: FloatArray, arm_weights: FloatArray, margin: float | None
    ) -> Estimate:
        """Run a t test with Satterthwaite's degrees of freedom on a weighted sum of the arms' means."""
        fit = self._fit if values is self.design.values else self._chance_adjusted_fit
        if fit is None:
            return Estimate(difference=float(arm_weights @ compute_group_means(values, self.design.arms)))
        difference, standard_error, degrees_of_freedom = fit.compute_t_test(_pad_weights(arm_weights, fit))
        if _is_zero_error(standard_error, fit):
            return Estimate(difference=difference)
        half_width = float(stats.t.isf(ALPHA / 2, degrees_of_freedom)) * standard_error
        estimate = Estimate(
            difference=difference,
            low=difference - half_width,
            high=difference + half_width,
            # Standardised by the sum of all variance components (Westfall, Kenny and Judd, 2014).
            effect_size=difference / math.sqrt(fit.variances.sum() + fit.residual_variance),
            p=2 * float(stats.t.sf(abs(difference) / standard_error, degrees_of_freedom)),
            test="mixed_model",
            formula=self.design.formula,
            standard_error=standard_error,
            degrees_of_freedom=degrees_of_freedom,
        )
        if margin:
            # The larger p-value of the two one-sided tests is that of the nearer bound.
            estimate.equivalence_p = float(
                stats.t.sf((margin - abs(difference)) / standard_error, degrees_of_freedom)
            )
        return estimate

    def _summarise_modelled_arm(self, arm_weights: FloatArray, participant_count: int) -> ArmSummary:
        estimate = self._test_coefficients(self.design.values, arm_weights, None)
        return ArmSummary(participant_count, estimate.difference, estimate.low, estimate.high)

    def _complete_estimate(self, estimate: Estimate, margin: float | None, min_group_size: int) -> Estimate:
        estimate.margin = margin
        if self.design.has_shared_topics:
            estimate.shared_topics = self.design.topic_count
        if estimate.p is None and min_group_size < MIN_PARTICIPANTS:
            estimate.untested_reason = TOO_FEW_PARTICIPANTS
        elif estimate.p is None:
            is_constant = np.ptp(self.design.values) <= FLOAT_TOLERANCE
            estimate.untested_reason = NO_VARIATION if is_constant else NO_SAMPLING_ERROR
        return estimate


def _is_zero_error(standard_error: float, fit: MixedModelFit) -> bool:
    """Whether the random intercepts explain all variation, and cancel in the tested difference."""
    tolerance = _ZERO_ERROR_TOLERANCE * math.sqrt(fit.variances.sum())
    # The optimiser can stop just above a residual variance of 0, and the values can be rounding error.
    is_exact_fit = math.sqrt(fit.residual_variance) < tolerance
    return (is_exact_fit and standard_error < tolerance) or standard_error <= FLOAT_TOLERANCE


def _pad_weights(arm_weights: FloatArray, fit: MixedModelFit) -> FloatArray:
    """Append zero weights for the covariates to the last axis of `arm_weights`."""
    covariate_count = len(fit.coefficients) - arm_weights.shape[-1]
    return np.concatenate([arm_weights, np.zeros((*arm_weights.shape[:-1], covariate_count))], axis=-1)


def _add_chance_test(estimate: Estimate, chance_adjusted: Estimate) -> None:
    if estimate.difference is not None and chance_adjusted.difference is not None:
        estimate.chance_difference = estimate.difference - chance_adjusted.difference
        estimate.chance_p = chance_adjusted.p


def _summarise_participant_means(means: FloatArray) -> ArmSummary:
    if len(means) < MIN_PARTICIPANTS:
        return ArmSummary(len(means), float(means.mean()) if len(means) else None)
    mean = float(means.mean())
    half_width = float(stats.t.isf(ALPHA / 2, len(means) - 1) * means.std(ddof=1)) / math.sqrt(len(means))
    return ArmSummary(len(means), mean, mean - half_width, mean + half_width)


def _run_welch_anova(groups: list[FloatArray]) -> FTest | None:
    """SciPy's `f_oneway` does not return the degrees of freedom, which a report must state (Welch, 1951)."""
    sizes = np.array([len(group) for group in groups])
    variances = np.array([group.var(ddof=1) for group in groups])
    if variances.min() <= FLOAT_TOLERANCE:
        return None
    weights = sizes / variances
    denominator_df = (len(groups) ** 2 - 1) / (3 * ((1 - weights / weights.sum()) ** 2 / (sizes - 1)).sum())
    result = stats.f_oneway(*groups, equal_var=False)
    return FTest(float(result.statistic), len(groups) - 1, float(denominator_df), float(result.pvalue))


def _fit_repeated_measures(design: ExperimentalDesign) -> MixedModelFit | None:
    cells = combine_codes(design.participants, design.arms)
    _, first_indices = np.unique(cells, return_index=True)
    arm_indicators = np.eye(design.arm_count)[design.arms[first_indices]]
    cell_means = compute_group_means(design.values, cells)
    return fit_mixed_model(cell_means, arm_indicators, [design.participants[first_indices]])
