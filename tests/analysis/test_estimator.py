"""The design selects the model, and the estimator's results match arithmetic, SciPy and lmerTest."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from analysis.inference.contrasts import ArmComparison, Outcome, estimate_mean
from analysis.inference.design import ExperimentalDesign
from analysis.inference.estimator import NO_SAMPLING_ERROR, NO_VARIATION, TOO_FEW_PARTICIPANTS
from analysis.inference.observations import ObservationContext, Observations
from analysis.stats.significance import create_rng, run_paired_test
from tests.support.lmertest import Dataset, fit_with_lmertest

FINDS = Outcome("task", "finds", "documents")


def make_observations(values, participants, topics=None, arms=None, positions=None, settings=None):
    """Each row is one task."""
    row_count = len(values)
    labels = {"participant": participants, "session": participants, "task": range(row_count)}
    labels |= {"topic": topics, "interface": arms, "settings": settings, "version": settings}
    contexts = [
        ObservationContext(
            **{name: str(column[row]) for name, column in labels.items() if column is not None},
            position=1 if positions is None else positions[row],
        )
        for row in range(row_count)
    ]
    return Observations.from_contexts(contexts, values)


def compare_arms(*arguments, **columns):
    return ArmComparison(FINDS, make_observations(*arguments, **columns), "interface", seed=0)


def estimate_contrast(comparison, pair=("0", "1"), margin=None):
    return comparison.compute_contrast("interfaces", pair, margin).by_participant


def generate_noise(row_count):
    return np.random.default_rng(1).normal(size=row_count)


@pytest.mark.parametrize(
    ("topic_count", "test", "shared_topics"),
    [
        (1, "sign_flip", 1),
        (2, "sign_flip", 2),
        (3, "mixed_model", 3),
        (6, "mixed_model", 6),
        (12, "sign_flip", 0),
    ],
)
def test_topics_select_test(topic_count, test, shared_topics):
    observations = make_observations(generate_noise(12), range(12), np.arange(12) % topic_count)
    estimate = estimate_mean(observations, create_rng(0))
    assert estimate.test == test
    assert estimate.shared_topics == shared_topics


@pytest.mark.parametrize(
    ("topic_count", "test"), [(1, "welch"), (2, "welch"), (3, "mixed_model"), (24, "welch")]
)
def test_topics_select_test_between_participants(topic_count, test):
    rows = np.arange(24)
    assert (
        estimate_contrast(compare_arms(generate_noise(24), rows, rows % topic_count, rows // 12)).test == test
    )


def test_missing_topics_are_not_shared():
    assert estimate_mean(make_observations(generate_noise(12), range(12)), create_rng(0)).shared_topics == 0


def test_own_repeated_topic_is_not_shared():
    participants = np.arange(24) // 2
    observations = make_observations(generate_noise(24), participants, participants)
    assert estimate_mean(observations, create_rng(0)).test == "sign_flip"


def test_balanced_model_is_t_test_of_topic_means():
    topics = np.arange(24) % 4
    values = np.array([0.0, 3, 4, 9])[topics] + generate_noise(24)
    expected = stats.ttest_1samp([values[topics == topic].mean() for topic in range(4)], 0)

    estimate = estimate_mean(make_observations(values, range(24), topics), create_rng(0))

    assert estimate.formula == "value ~ 1 + (1|topic)"
    assert estimate.degrees_of_freedom == pytest.approx(3, rel=1e-4)
    assert estimate.p == pytest.approx(expected.pvalue, rel=1e-4)
    assert [estimate.low, estimate.high] == pytest.approx(list(expected.confidence_interval()), rel=1e-4)


def test_chance_test_uses_model_of_adjusted_values():
    topics = np.arange(24) % 4
    values = np.array([0.0, 3, 4, 9])[topics] + generate_noise(24)
    chance_values = np.array([-5.0, 1, -4, 2])[topics]
    adjusted_means = [(values - chance_values)[topics == topic].mean() for topic in range(4)]
    observations = replace(make_observations(values, range(24), topics), chance_values=chance_values)

    estimate = estimate_mean(observations, create_rng(0))

    assert estimate.chance_difference == pytest.approx(-1.5)
    assert estimate.chance_p == pytest.approx(stats.ttest_1samp(adjusted_means, 0).pvalue, rel=1e-4)


@pytest.mark.slow
def test_shared_topics_keep_false_positive_rate():
    rng = np.random.default_rng(0)
    topics = np.arange(36) % 6
    template = make_observations(np.zeros(36), range(36), topics)
    model_rejections = 0
    participant_rejections = 0
    for _ in range(200):
        values = rng.normal(size=6)[topics] + rng.normal(scale=0.5, size=36)
        model_rejections += estimate_mean(replace(template, values=values), rng).p < 0.05
        participant_rejections += stats.ttest_1samp(values, 0).pvalue < 0.05

    # 10 are expected. A binomial count with that mean is between 2 and 19 with probability 0.997.
    assert 2 <= model_rejections <= 19
    assert participant_rejections > 50


def test_equivalence_test_matches_topic_means():
    topics = np.arange(24) % 4
    values = np.array([-2.0, -1, 1, 3])[topics] + generate_noise(24) / 10
    means = [values[topics == topic].mean() for topic in range(4)]

    estimate = estimate_mean(make_observations(values, range(24), topics), create_rng(0), margin=4)

    expected = stats.ttest_1samp(means, 4, alternative="less")
    assert estimate.equivalence_p == pytest.approx(expected.pvalue, rel=1e-4)


PARTICIPANTS, POSITIONS = np.divmod(np.arange(48), 4)
ROTATED_TOPICS = (PARTICIPANTS // 2 + POSITIONS) % 4
ALTERNATING_ARMS = (PARTICIPANTS + POSITIONS) % 2


@pytest.mark.parametrize(
    ("columns", "expected_formula"),
    [
        ({}, "arm + (1|topic) + (1|topic:arm) + (1|participant) + (1|participant:arm)"),
        ({"arms": PARTICIPANTS % 2}, "arm + (1|topic) + (1|topic:arm) + (1|participant)"),
        ({"arms": ROTATED_TOPICS % 2}, "arm + (1|topic) + (1|participant) + (1|participant:arm)"),
        (
            {"arms": PARTICIPANTS % 2, "positions": POSITIONS + 1, "settings": PARTICIPANTS // 6},
            "arm + position + version + (1|topic) + (1|topic:arm) + (1|participant)",
        ),
        (
            {"arms": PARTICIPANTS % 2, "settings": PARTICIPANTS % 2},
            "arm + (1|topic) + (1|topic:arm) + (1|participant)",
        ),
    ],
    ids=["within", "between", "topics_nested_in_arms", "covariates", "version_confounded_with_arm"],
)
def test_formula_omits_unidentifiable_terms(columns, expected_formula):
    columns = {"topics": ROTATED_TOPICS, "arms": ALTERNATING_ARMS, **columns}
    comparison = compare_arms(generate_noise(48), PARTICIPANTS, **columns)
    assert comparison.estimator.design.formula == f"value ~ {expected_formula}"


def test_position_is_adjusted_for():
    # Arm 1 is mostly late, and only position has an effect.
    arms = (POSITIONS + (PARTICIPANTS % 3 == 0)) // 2 % 2
    values = 2.0 * POSITIONS + generate_noise(48) / 1_000
    assert values[arms == 1].mean() - values[arms == 0].mean() > 2

    estimate = estimate_contrast(compare_arms(values, PARTICIPANTS, ROTATED_TOPICS, arms, POSITIONS + 1))

    assert estimate.difference == pytest.approx(0, abs=0.01)


@pytest.mark.slow
def test_three_arms_match_lmertest():
    rng = np.random.default_rng(3)
    participants, positions = np.divmod(np.flatnonzero(rng.random(108) > 0.1), 6)
    topics = (participants // 3 + positions) % 6
    arms = (participants + positions) % 3
    factors = [topics, topics * 3 + arms, participants, participants * 3 + arms]
    values = 0.5 * arms + 0.2 * positions + rng.normal(size=len(arms))
    values += sum(rng.normal(size=factor.max() + 1)[factor] for factor in factors)
    design = np.column_stack([np.ones(len(arms)), arms == 1, arms == 2, positions])
    [expected] = fit_with_lmertest(
        [Dataset(values, design, factors, np.eye(4)[1:3])], has_tight_tolerance=True
    )

    comparison = compare_arms(values, participants, topics, arms, positions + 1)

    estimate = estimate_contrast(comparison, ("2", "0"))
    t_test = [estimate.difference, estimate.standard_error, estimate.degrees_of_freedom, estimate.p]
    assert t_test == pytest.approx(expected.t_tests[2], rel=1e-3)
    assert estimate.effect_size == pytest.approx(t_test[0] / sum(expected.variances) ** 0.5, rel=1e-3)
    omnibus = comparison.run_omnibus_test()
    f_test = [omnibus.statistic, omnibus.numerator_df, omnibus.denominator_df, omnibus.p]
    assert f_test == pytest.approx(expected.f_test, rel=1e-3)


def test_separate_groups_get_welch_anova():
    arms = np.arange(18) // 6
    # The means are 0, 1 and 2, and each variance is 1.2. With weights of 5, F = 5 / (1 + 4/15 / 4).
    omnibus = compare_arms(arms + np.tile([-1.0, 1], 9), range(18), arms=arms).run_omnibus_test()
    assert omnibus.statistic == pytest.approx(75 / 16)
    assert omnibus.denominator_df == pytest.approx(10)
    assert omnibus.p == pytest.approx(stats.f.sf(75 / 16, 2, 10))


def test_repeated_measures_get_anova():
    participants, arms = np.divmod(np.arange(24), 3)
    table = (3.0 * participants + arms + generate_noise(24)).reshape(8, 3)
    residuals = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    expected_statistic = 8 * table.mean(axis=0).var(ddof=1) / ((residuals**2).sum() / 14)

    omnibus = compare_arms(table.ravel(), participants, arms=arms).run_omnibus_test()

    assert omnibus.statistic == pytest.approx(expected_statistic, rel=1e-4)
    assert omnibus.denominator_df == pytest.approx(14, rel=1e-4)


def test_two_arms_have_no_omnibus_test():
    assert compare_arms(generate_noise(48), PARTICIPANTS, arms=ALTERNATING_ARMS).run_omnibus_test() is None


def test_arms_are_coded_by_label_not_appearance():
    arms = np.array(["b10", "b2", ""])[np.arange(18) // 6]
    comparison = compare_arms(np.arange(18.0), range(18), arms=arms)

    contrast = comparison.compute_contrast("arms", ("b2", "b10"), None)

    assert sorted(comparison.arms) == ["b10", "b2"]
    assert contrast.mean_a == 8.5
    assert contrast.by_participant.difference == 6


def test_rows_of_one_task_are_averaged():
    contexts = [ObservationContext("p", "s", task=task) for task in "112"]
    design = ExperimentalDesign.from_observations(Observations.from_contexts(contexts, [1, 2, 6]))
    assert design.values.tolist() == [1.5, 6]


def test_unshared_topics_use_participant_means():
    values = generate_noise(48)
    estimate = estimate_mean(make_observations(values, PARTICIPANTS, range(48)), create_rng(0))
    assert estimate.p == run_paired_test(values.reshape(12, 4).mean(axis=1), create_rng(0)).p


@pytest.mark.parametrize("row_count", [0, 1, 5])
def test_small_sample_is_not_tested(row_count):
    observations = make_observations(generate_noise(row_count), range(row_count), np.arange(row_count) % 3)
    estimate = estimate_mean(observations, create_rng(0))
    assert estimate.p is None
    assert estimate.untested_reason == TOO_FEW_PARTICIPANTS


def test_constant_values_are_not_modelled():
    estimate = estimate_contrast(compare_arms(np.ones(48), PARTICIPANTS, ROTATED_TOPICS, ALTERNATING_ARMS))
    assert estimate.difference == 0
    assert estimate.untested_reason == NO_VARIATION


@pytest.mark.parametrize("effect", [0, 1])
@pytest.mark.parametrize("levels", [ROTATED_TOPICS, PARTICIPANTS], ids=["topics", "participants"])
def test_difference_without_error_is_not_tested(levels, effect):
    # As when everybody fails one topic, and succeeds in the others.
    values = (levels > 0) + effect * (ALTERNATING_ARMS == 0) * 1.0

    estimate = estimate_contrast(compare_arms(values, PARTICIPANTS, ROTATED_TOPICS, ALTERNATING_ARMS))

    assert estimate.difference == pytest.approx(effect, abs=1e-6)
    assert estimate.untested_reason == NO_SAMPLING_ERROR


def test_differences_without_error_have_no_omnibus_test():
    participants, arms = np.divmod(np.arange(24), 3)
    assert compare_arms(participants + 1.0 * arms, participants, arms=arms).run_omnibus_test() is None


@pytest.mark.parametrize(
    ("topic_sizes", "unshared_topic_count", "is_shared"),
    [
        ([2, 2], 10, False),
        ([2, 2], 4, False),
        ([2, 2], 3, True),
        ([2] * 5, 90, False),
        ([2] * 6, 90, True),
        ([4], 20, False),
        ([4], 19, True),
    ],
)
def test_incidental_sharing_is_ignored(topic_sizes, unshared_topic_count, is_shared):
    sizes = [*topic_sizes, *[1] * unshared_topic_count]
    topics = np.repeat(np.arange(len(sizes)), sizes)
    observations = make_observations(generate_noise(len(topics)), range(len(topics)), topics)

    estimate = estimate_mean(observations, create_rng(0))

    assert estimate.test == ("mixed_model" if is_shared else "sign_flip")
    assert bool(estimate.shared_topics) == is_shared
    assert not ExperimentalDesign.from_observations(observations).has_independent_rows


@pytest.mark.parametrize("noise", [0, 1e-5])
def test_negligible_residual_variance_is_not_tested(noise):
    rows = np.arange(40)
    topics = np.where(rows < 12, rows // 2, rows)
    values = generate_noise(40)[topics] + 0.2 * (rows % 2) + noise * generate_noise(40)

    estimate = estimate_contrast(compare_arms(values, rows, topics, rows % 2))

    assert estimate.low is None
    assert estimate.untested_reason == NO_SAMPLING_ERROR
