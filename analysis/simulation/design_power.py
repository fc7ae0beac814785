"""The power of the test that the report runs on a layout, computed without simulating data."""

import math
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse, special, stats
from scipy.sparse.linalg import SuperLU, splu

from analysis.inference.design import MIN_TOPIC_REPEATS, ExperimentalDesign
from analysis.inference.observations import combine_codes, count_levels
from analysis.simulation.layout import Layout, ParticipantGroup
from analysis.simulation.power_options import Variances
from analysis.stats.significance import MIN_PARTICIPANTS
from clusterstudy.common.arrays import BoolArray, FloatArray, IntArray

_MAX_ROWS = 3_000
"""A larger sample is represented by a design of this size, whose participants stand for several each."""
_LOG2_POINT_COUNT = 8
_MAX_INFORMATION_TOPICS = 60
"""With more topics, the uncertainty of their variance barely affects power, and is costly to compute."""
_MIN_RESIDUAL_PROPORTION = 1e-6
"""Keeps the mixed model equations defined if a pilot has no residual variance."""


class PlannedDesign(NamedTuple):
    design: ExperimentalDesign
    """Its values are 0."""
    has_unshared_topic: BoolArray
    """Of shape (row_count,)."""


class SamplingDistribution(NamedTuple):
    """The distribution of an estimate, and of the standard error and degrees of freedom of its test."""

    standard_error: float
    estimated_errors: FloatArray
    """Equally likely values, of shape (point_count,)."""
    degrees_of_freedom: FloatArray


class VarianceParts(NamedTuple):
    """The parts of an estimate's sampling variance."""

    topic: float
    participant: float
    residual: float
    topic_uncertainty: float
    """The asymptotic variance of the REML estimate of `topic`, or 0 if it is not computed."""


class Stratum(NamedTuple):
    """A random factor, whose mean square has the expectation `part + noise_ratio * residual part`."""

    part: float
    degrees_of_freedom: float
    noise_ratio: float = 1
    main_effect_part: float | None = None
    """If the factor is topic:arm, how much the expected mean square of topic exceeds its own."""


def compute_power(
    layout: Layout, variances: Variances, difference: float, participant_count: float, alpha: float
) -> float:
    """Compute the two-sided power with `participant_count` analysed participants, or 0 if too few."""
    planned = _get_representative_design(layout, participant_count)
    if planned is None:
        return 0.0
    design = planned.design
    replication = participant_count / _count_recruited(layout, participant_count)
    arm_sizes = [len(np.unique(design.participants[design.arms == arm])) for arm in _list_tested_arms(layout)]
    if round(min(arm_sizes) * replication, 6) < MIN_PARTICIPANTS:
        return 0.0
    if not design.needs_mixed_model:
        return _compute_participant_means_power(design, variances, difference, replication, alpha)
    distribution = _compute_mixed_model_distribution(planned, variances, replication)
    # Given the estimated variances, the estimate is normal.
    thresholds = -special.stdtrit(distribution.degrees_of_freedom, alpha / 2) * distribution.estimated_errors
    tails = special.ndtr((np.array([[difference], [-difference]]) - thresholds) / distribution.standard_error)
    return float(tails.sum(axis=0).mean())


def uses_mixed_model(layout: Layout, participant_count: float) -> bool:
    planned = _get_representative_design(layout, participant_count)
    return planned is not None and planned.design.needs_mixed_model


def build_design(layout: Layout, participant_count: int, rng: np.random.Generator) -> PlannedDesign:
    """Assign participants as enrolment does: to the least-filled group, then to a least-filled cell."""
    group_count = len(layout.groups)
    topic_codes: dict[object, int] = {}
    rows = []
    for group_index, (group, group_rng) in enumerate(zip(layout.groups, rng.spawn(group_count), strict=True)):
        cells = list(product(group.schedules, range(len(group.rotated_topics) or 1)))
        cell_order: list[int] = []
        for participant in range(group_index, participant_count, group_count):
            cell_order = cell_order or group_rng.permutation(len(cells)).tolist()
            schedule, rotation = cells[cell_order.pop()]
            for arm, position, slot in schedule:
                topic: object = (participant, position) if slot is None else slot
                if isinstance(slot, int):
                    topic = group.rotated_topics[(rotation + slot) % len(group.rotated_topics)]
                topic_code = topic_codes.setdefault(topic, len(topic_codes))
                rows.append((participant, topic_code, arm, position, slot is None))
    participants, topics, arms, positions, has_unshared_topic = (
        np.array(rows, dtype=np.int64).reshape(-1, 5).T
    )
    design = ExperimentalDesign(
        values=np.zeros(len(rows)),
        participants=combine_codes(participants),
        topics=topics,
        arms=arms,
        positions=positions,
        settings=np.zeros(len(rows), dtype=np.int64),
    )
    return PlannedDesign(design, has_unshared_topic.astype(bool))


def list_term_levels(design: ExperimentalDesign) -> list[IntArray]:
    """Return each row's level of each variance component, in the order of `Variances`."""
    return [
        design.topics,
        combine_codes(design.topics, design.arms),
        design.participants,
        combine_codes(design.participants, design.arms),
        np.arange(len(design.values)),
    ]


def _list_tested_arms(layout: Layout) -> list[int]:
    return [0] if layout.kind == "one" else [0, 1]


def _count_cells(group: ParticipantGroup) -> int:
    return len(group.schedules) * (len(group.rotated_topics) or 1)


def _count_recruited(layout: Layout, participant_count: float) -> int:
    """Return the size of the design that represents `participant_count`: a multiple of the group count."""
    group_count = len(layout.groups)
    # Two participants in each cell identify every variance that more of them would.
    # There must also be enough of them for a shared topic not to count as incidental.
    cell_count = math.lcm(*map(_count_cells, layout.groups))
    balanced_size = cell_count * max(2, math.ceil((MIN_TOPIC_REPEATS + 1) / cell_count))
    max_size = max(_MAX_ROWS // (group_count * max(map(len, layout.schedules))), MIN_PARTICIPANTS)
    return group_count * min(int(participant_count / group_count), balanced_size, max_size)


def _get_representative_design(layout: Layout, participant_count: float) -> PlannedDesign | None:
    size = _count_recruited(layout, participant_count)
    return _build_seeded_design(layout, size) if size > len(layout.groups) else None


@lru_cache(maxsize=256)
def _build_seeded_design(layout: Layout, participant_count: int) -> PlannedDesign:
    # With one seed, a larger design contains the smaller ones, so power does not fluctuate with the size.
    return build_design(layout, participant_count, np.random.default_rng(0))


def _compute_participant_means_power(
    design: ExperimentalDesign, variances: Variances, difference: float, replication: float, alpha: float
) -> float:
    """Use the noncentral t distribution, which the sign-flip test and Welch's test follow closely."""
    # Shape (participant_count, 2).
    row_counts = np.column_stack(
        [np.bincount(design.participants, design.arms == arm, design.participant_count) for arm in (0, 1)]
    )
    has_arm = row_counts > 0
    has_both = has_arm.all(axis=1)
    is_paired = 2 * has_both.sum() > has_arm.sum(axis=0).min()
    groups = [has_both] if is_paired else [mask for mask in (has_arm & ~has_both[:, None]).T if mask.any()]
    signs = np.select([design.arms == 0, design.arms == 1], [1, -1])
    weights = signs / np.maximum(row_counts[design.participants, np.minimum(design.arms, 1)], 1)

    sizes = np.array([group.sum() for group in groups]) * replication
    if sizes.min().round(6) < MIN_PARTICIPANTS:
        return 0.0
    squared_errors = [_compute_sample_variance(design, variances, weights, group) for group in groups] / sizes
    degrees_of_freedom = squared_errors.sum() ** 2 / (squared_errors**2 / (sizes - 1)).sum()
    noncentrality = abs(difference) / math.sqrt(squared_errors.sum())
    # The square of a noncentral t variable is noncentral F, which covers both tails.
    critical_value = special.stdtrit(degrees_of_freedom, alpha / 2) ** 2
    return float(stats.ncf.sf(critical_value, 1, degrees_of_freedom, min(noncentrality, 1e3) ** 2))


def _compute_sample_variance(
    design: ExperimentalDesign, variances: Variances, weights: FloatArray, is_member: BoolArray
) -> float:
    """Compute the expected sample variance of the members' weighted sums of their rows.

    What all members share, such as the effect of a single topic, does not contribute.
    """
    weights = weights * is_member[design.participants]
    member_count = int(is_member.sum())
    sum_of_squares = 0.0
    for variance, levels in zip(variances, list_term_levels(design), strict=True):
        by_participant = np.bincount(combine_codes(levels, design.participants), weights)
        overall = np.bincount(levels, weights)
        sum_of_squares += variance * (by_participant @ by_participant - overall @ overall / member_count)
    return max(sum_of_squares / max(member_count - 1, 1), _MIN_RESIDUAL_PROPORTION * sum(variances))


def _compute_mixed_model_distribution(
    planned: PlannedDesign, variances: Variances, replication: float
) -> SamplingDistribution:
    """Approximate REML by the analysis of variance, to which it is equal in a balanced design.

    The squared standard error is then MS(topics) + MS(participants) - MS(residual), up to a factor.
    """
    design = planned.design
    parts = _split_sampling_variance(planned, variances, replication)
    row_count = len(design.values) * replication
    topic_cells = count_levels(design.topics, design.arms)
    participant_cells = count_levels(design.participants, design.arms)
    # Topics that occur in one arm only lose a degree of freedom to each arm.
    topic_df = design.topic_count - (design.arm_count if topic_cells == design.topic_count else 1)
    participant_df = design.participant_count * replication - (
        design.arm_count if participant_cells == design.participant_count else 1
    )
    topic_df = max(topic_df, 1)
    strata = []
    residual_part = parts.residual
    residual_df = row_count
    if participant_cells < len(design.values):
        strata.append(Stratum(parts.participant, max(participant_df, 1)))
        residual_df -= participant_cells * replication - 1
    else:
        residual_part += parts.participant
    if topic_cells < len(design.values):
        # If participants see only some topics, the two are partly confounded, which adds noise.
        expected_mean_square = math.sqrt(topic_df * parts.topic_uncertainty / 2)
        noise_ratio = max((expected_mean_square - parts.topic) / residual_part, 1)
        main_effect_part = None
        if topic_cells > design.topic_count:
            main_effect_part = 2 * design.arm_count * variances.topic / design.topic_count
        strata.insert(0, Stratum(parts.topic, topic_df, noise_ratio, main_effect_part))
        residual_df -= topic_cells - 1
    else:
        residual_part += parts.topic
    # In a sparse design REML recovers information from between the levels, which this count ignores.
    return _sample_mean_squares(strata, residual_part, max(residual_df, row_count / 2))


def _split_sampling_variance(
    planned: PlannedDesign, variances: Variances, replication: float
) -> VarianceParts:
    """Split the variance of the generalised least squares estimate: topics, participants, residual.

    More participants average out every effect except those of the assigned topics.
    """
    design = planned.design
    row_count = len(design.values)
    residual_variance = max(variances.residual, _MIN_RESIDUAL_PROPORTION * sum(variances)) / replication
    topic_scales = np.where(planned.has_unshared_topic, 1 / replication, 1)
    participant_scales = np.full(row_count, 1 / replication)
    scales = (topic_scales, topic_scales, participant_scales, participant_scales)
    random_effects = [
        sparse.csc_array((np.sqrt(variance * scale), (np.arange(row_count), levels)))
        for variance, scale, levels in zip(variances, scales, list_term_levels(design), strict=False)
    ]
    fixed_effects = np.hstack([np.eye(design.arm_count)[design.arms], *design.covariates.values()])
    effects = sparse.hstack([sparse.csc_array(fixed_effects), *random_effects], format="csc")

    # Henderson's mixed model equations, with random effects of unit variance.
    is_random = np.arange(effects.shape[1]) >= fixed_effects.shape[1]
    equations = effects.T @ effects + sparse.diags_array(residual_variance * is_random)
    contrast = np.zeros(effects.shape[1])
    contrast[: min(design.arm_count, 2)] = (1, -1)[: design.arm_count]
    factors = splu(equations.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
    row_weights = effects @ factors.solve(contrast)
    parts = [float(((row_weights @ columns) ** 2).sum()) for columns in random_effects]
    topic_uncertainty = 0.0
    if design.topic_count <= _MAX_INFORMATION_TOPICS:
        topic_uncertainty = residual_variance**2 * _compute_topic_uncertainty(
            design, effects, factors, row_weights
        )
    residual_part = residual_variance * float(row_weights @ row_weights)
    return VarianceParts(sum(parts[:2]), sum(parts[2:]), residual_part, topic_uncertainty)


def _compute_topic_uncertainty(
    design: ExperimentalDesign, effects: sparse.csc_array, factors: SuperLU, row_weights: FloatArray
) -> float:
    """Apply the delta method to the expected REML information of topic and topic:arm.

    `factors` solves the mixed model equations of `effects`. The residual variance is the unit.
    """
    rows = np.arange(len(design.values))
    terms = [
        sparse.csc_array((np.ones(len(rows)), (rows, levels))) for levels in list_term_levels(design)[:2]
    ]
    # Shape (effect_count, level_count) for each term.
    products = [(effects.T @ term).toarray() for term in terms]
    solutions = [factors.solve(matrix) for matrix in products]
    information = np.zeros((2, 2))
    for first, second in product(range(2), repeat=2):
        projected = (terms[first].T @ terms[second]).toarray() - products[first].T @ solutions[second]
        information[first, second] = (projected**2).sum() / 2
    gradient = np.array([((row_weights @ term) ** 2).sum() for term in terms])
    # The two terms coincide in a test of one mean, and if each topic has one arm.
    return max(float(gradient @ np.linalg.pinv(information, rtol=1e-12) @ gradient), 0)


def _sample_mean_squares(
    strata: list[Stratum], residual_part: float, residual_df: float
) -> SamplingDistribution:
    """Evaluate the estimated variance at quasi-random quantiles of independent mean squares.

    A mean square below the residual one gives a variance of 0, and is pooled with it. With few topics
    that is frequent and changes the degrees of freedom, so the noncentral t distribution is inaccurate.
    """
    # Shape (stratum_count + 1, 1), with the residual last.
    parts, dfs, noise_ratios = np.array([stratum[:3] for stratum in (*strata, Stratum(0, residual_df))]).T[
        :, :, None
    ]
    quantiles = _get_quantile_points()[: len(dfs)]
    mean_squares = (parts / noise_ratios + residual_part) * special.chdtri(dfs, quantiles) / dfs
    if strata and strata[0].main_effect_part is not None:
        # If the variance of topic is estimated as 0, its mean square is pooled with that of topic:arm.
        expectation = (parts[0] + strata[0].main_effect_part) / noise_ratios[0] + residual_part
        main_squares = expectation * special.chdtri(dfs[0], _get_quantile_points()[-1]) / dfs[0]
        is_pooled = main_squares < mean_squares[0]
        mean_squares[0, is_pooled] = (mean_squares[0] + main_squares)[is_pooled] / 2
        dfs = np.repeat(dfs, len(is_pooled), axis=1)
        dfs[0, is_pooled] *= 2
    is_positive = mean_squares > mean_squares[-1]
    pooled_df = (dfs * ~is_positive).sum(axis=0)
    pooled = (dfs * mean_squares * ~is_positive).sum(axis=0) / pooled_df
    residual_term = (1 - (noise_ratios * is_positive).sum(axis=0)) * pooled
    terms = noise_ratios * mean_squares * is_positive
    estimated_variances = terms.sum(axis=0) + residual_term
    satterthwaite_df = estimated_variances**2 / ((terms**2 / dfs).sum(axis=0) + residual_term**2 / pooled_df)
    return SamplingDistribution(
        math.sqrt(parts.sum() + residual_part), np.sqrt(estimated_variances), satterthwaite_df
    )


@cache
def _get_quantile_points() -> FloatArray:
    """Return Sobol points, centred in their cells of the unit cube, of shape (4, point_count)."""
    points: FloatArray = stats.qmc.Sobol(4, scramble=False).random_base2(_LOG2_POINT_COUNT).T
    points += 0.5 / points.shape[1]
    return points
