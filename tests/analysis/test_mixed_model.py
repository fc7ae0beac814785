"""The mixed model against lmerTest, and against closed forms."""

import numpy as np
import pytest
from scipy import stats

from analysis.stats import mixed_equations
from analysis.stats.mixed_model import fit_mixed_model
from tests.support.lmertest import fit_with_lmertest, generate_dataset

pytestmark = pytest.mark.filterwarnings("error")

THREE_DIGITS = 5e-4
CROSSED = (0.8, None, 0.7, None)
BETWEEN = {"is_between": True, "deviations": (0.8, 0.5, 0.7, None)}
DESIGNS = {
    "within": {},
    "within_missing": {"missing_rate": 0.3},
    "within_three_arms": {"arm_count": 3},
    "within_three_arms_missing": {"arm_count": 3, "task_count": 9, "missing_rate": 0.25},
    "within_covariates": {"covariate_count": 2, "missing_rate": 0.1},
    "within_binary": {"is_binary": True},
    "within_two_tasks": {"task_count": 2, "deviations": (0.8, 0.5, 0.7, None)},
    "more_topics_than_participants": {"topic_count": 36, "participant_count": 10, "task_count": 12},
    "between": BETWEEN,
    "between_missing": {**BETWEEN, "missing_rate": 0.4},
    "between_four_arms": {**BETWEEN, "arm_count": 4},
    "between_binary": {**BETWEEN, "is_binary": True, "arm_count": 3},
    "between_one_task": {"task_count": 1, "participant_count": 96, "deviations": (0.8, 0.5, None, None)},
    "zero_variances": {"deviations": (0, 0, 0, 0)},
    "zero_interactions": {"deviations": (0.8, 0, 0.7, 0), "arm_count": 3},
    "zero_main_effects": {"deviations": (0, 0.5, 0, 0.5), "missing_rate": 0.2},
    "large_variances": {"deviations": (10, 3, 8, 2)},
    "three_topics": {"topic_count": 3, "task_count": 3, "arm_count": 3, "deviations": (0.8, 0.8, 0.7, None)},
    "ranking": {"arm_count": 1, "topic_count": 6, "task_count": 3, "deviations": CROSSED},
    "ranking_missing": {"arm_count": 1, "topic_count": 36, "missing_rate": 0.4, "deviations": CROSSED},
    "ranking_one_task": {"arm_count": 1, "task_count": 1, "deviations": (0.8, None, None, None)},
    "participants_only": {"deviations": (None, None, 0.7, 0.5), "missing_rate": 0.3},
    "interactions_only": {"deviations": (None, 0.5, None, 0.5), "covariate_count": 1},
    "typed_queries": {"has_typed_queries": True, "topic_count": 100, "participant_count": 40},
    "sparse": {
        "has_typed_queries": True,
        "topic_count": 900,
        "participant_count": 400,
        "task_count": 2,
        "deviations": CROSSED,
    },
    "sparse_within": {
        "has_typed_queries": True,
        "topic_count": 500,
        "participant_count": 130,
        "task_count": 4,
    },
}
DATASETS = {name: generate_dataset(seed, **options) for seed, (name, options) in enumerate(DESIGNS.items())}


def fit_dataset(dataset):
    return fit_mixed_model(dataset.values, dataset.design, dataset.factors)


def compute_t_tests(fit):
    tests = np.array([fit.compute_t_test(row) for row in np.eye(len(fit.coefficients))])
    return np.column_stack([tests, 2 * stats.t.sf(np.abs(tests[:, 0] / tests[:, 1]), tests[:, 2])])


@pytest.fixture(scope="module")
def lmer_fits():
    return dict(zip(DATASETS, fit_with_lmertest(DATASETS.values(), has_tight_tolerance=True), strict=True))


@pytest.fixture(params=["dense", "sparse"])
def solver(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(mixed_equations, "MAX_DENSE_LEVEL_COUNT", 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
def test_matches_lmertest(name, lmer_fits):
    expected = lmer_fits[name]

    fit = fit_dataset(DATASETS[name])

    assert compute_t_tests(fit) == pytest.approx(expected.t_tests, rel=THREE_DIGITS)
    assert list(fit.compute_f_test(DATASETS[name].hypotheses)) == pytest.approx(
        expected.f_test, rel=THREE_DIGITS
    )
    assert [*fit.variances, fit.residual_variance] == pytest.approx(
        expected.variances, rel=THREE_DIGITS, abs=1e-5
    )


def test_constant_topics_have_no_residual_variance():
    _, design, factors, _ = DATASETS["within"]

    assert fit_mixed_model(np.sin(factors[0]), design, factors).residual_variance == 0


def test_no_factor_is_one_way_anova():
    values, design, _, hypotheses = DATASETS["within_three_arms_missing"]
    arms = design @ [0, 1, 2]
    expected = stats.f_oneway(*(values[arms == arm] for arm in range(3)))

    test = fit_mixed_model(values, design, []).compute_f_test(hypotheses)

    assert list(test) == pytest.approx([expected.statistic, 2, len(values) - 3, expected.pvalue])


def test_paired_design_is_paired_t_test():
    dataset = generate_dataset(1, task_count=2, deviations=(None, None, 2, None))
    is_second = dataset.design[:, 1] == 1
    expected = stats.ttest_rel(dataset.values[is_second], dataset.values[~is_second])

    test = fit_dataset(dataset).compute_f_test(dataset.hypotheses)

    assert list(test) == pytest.approx([expected.statistic**2, 1, 23, expected.pvalue], rel=1e-5)


@pytest.mark.usefixtures("solver")
def test_balanced_crossed_design_matches_anova():
    dataset = generate_dataset(2, topic_count=6, arm_count=1, deviations=CROSSED)
    table = np.empty((6, 24))
    table[tuple(dataset.factors)] = dataset.values
    topic_square = 24 * table.mean(axis=1).var(ddof=1)
    participant_square = 6 * table.mean(axis=0).var(ddof=1)
    error_square = (143 * table.var(ddof=1) - 5 * topic_square - 23 * participant_square) / 115
    total = topic_square + participant_square - error_square
    df = total**2 / (topic_square**2 / 5 + participant_square**2 / 23 + error_square**2 / 115)
    variances = [(topic_square - error_square) / 24, (participant_square - error_square) / 6]

    fit = fit_dataset(dataset)

    assert fit.variances == pytest.approx(variances, rel=THREE_DIGITS)
    assert list(fit.compute_t_test(np.ones(1))) == pytest.approx(
        [table.mean(), np.sqrt(total / 144), df], rel=THREE_DIGITS
    )


def test_zero_variance_gives_ols_degrees_of_freedom():
    values = np.array([1.0, 5, 2, 4, 0, 6])  # Each level's mean is 3.

    fit = fit_mixed_model(values, np.ones((6, 1)), [np.arange(6) // 2])

    assert fit.variances[0] == 0
    assert list(fit.compute_t_test(np.ones(1))) == pytest.approx([3, stats.sem(values), 5])


@pytest.mark.usefixtures("solver")
@pytest.mark.parametrize("participant_count", [8, 24, 2000])
@pytest.mark.parametrize("factor_count", [1, 2])
def test_constant_topics_give_t_test_on_topic_means(participant_count, factor_count):
    _, design, factors, _ = generate_dataset(
        3, 6, participant_count, 4, arm_count=1, deviations=CROSSED, missing_rate=0.2
    )
    means = np.array([1.0, 0, 3, -2, 1, 4])

    fit = fit_mixed_model(means[factors[0]], design, factors[:factor_count])

    assert list(fit.compute_t_test(np.ones(1))) == pytest.approx(
        [means.mean(), stats.sem(means), 5], rel=THREE_DIGITS
    )


@pytest.mark.parametrize("name", ["within_missing", "zero_interactions", "between_binary", "typed_queries"])
def test_sparse_solver_matches_dense(name, monkeypatch):
    expected = compute_t_tests(fit_dataset(DATASETS[name]))
    monkeypatch.setattr(mixed_equations, "MAX_DENSE_LEVEL_COUNT", 0)

    assert compute_t_tests(fit_dataset(DATASETS[name])) == pytest.approx(expected, rel=THREE_DIGITS)


@pytest.mark.parametrize(("scale", "offset"), [(1e-120, 0), (1e120, 0), (1, 1e8)])
def test_scale_and_offset_do_not_change_test(scale, offset):
    dataset = DATASETS["within_three_arms_missing"]
    expected = fit_dataset(dataset).compute_f_test(dataset.hypotheses)

    fit = fit_dataset(dataset._replace(values=scale * dataset.values + offset))

    assert fit.compute_f_test(dataset.hypotheses) == pytest.approx(expected, rel=1e-5)


def test_dependent_hypothesis_is_not_counted():
    fit = fit_dataset(DATASETS["within_three_arms"])

    assert fit.compute_f_test(np.array([[0.0, 1, 0], [0, 0, 1], [0, 1, -1]])).numerator_df == 2


@pytest.mark.parametrize("coefficients", [[0, 0], [0.1, 0], [1e6, 0.3]])
def test_exact_fit_returns_none(coefficients):
    _, design, factors, _ = DATASETS["within"]

    assert fit_mixed_model(design @ coefficients, design, factors) is None


def test_no_residual_degree_of_freedom_returns_none():
    assert fit_mixed_model(np.array([1.0, 2]), np.eye(2), []) is None


def test_nan_value_is_rejected():
    with pytest.raises(ValueError, match="values must be finite, got nan"):
        fit_mixed_model(np.array([1, np.nan, 2]), np.ones((3, 1)), [])


def test_zero_weights_are_rejected():
    with pytest.raises(ValueError, match="weights must have a nonzero element"):
        fit_dataset(DATASETS["within"]).compute_t_test(np.zeros(2))
