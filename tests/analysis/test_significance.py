import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from analysis.stats.significance import (
    Estimate,
    apply_holm_correction,
    compute_group_means,
    compute_sign_flip_p_value,
    compute_sign_test_p_value,
    compute_wilcoxon_p_value,
    create_rng,
    run_paired_test,
    run_permutation_test,
    run_welch_test,
)


def test_wilcoxon_enumerates_signs_with_mid_ranks():
    # Ranks 1.5, 1.5, 3 and 4, the first negative. Of 16 sign patterns, 3 reach W+ >= 8.5 and 3 mirror them.
    assert compute_wilcoxon_p_value(np.array([-0.1, 0.1, 0.0, 0.2, 0.3])) == 6 / 16


def test_wilcoxon_is_exact_at_15_pairs():
    assert compute_wilcoxon_p_value(np.ones(15)) == 2 / 2**15


def test_wilcoxon_is_asymptotic_at_16_pairs():
    # W+ = 136 against a mean of 68. The variance is 374 less (16**3 - 16) / 48 for the tie, which is 17**2.
    assert compute_wilcoxon_p_value(np.ones(16)) == pytest.approx(math.erfc(4 / math.sqrt(2)))


@settings(max_examples=30)
@given(st.lists(st.integers(-4, 4).filter(bool), min_size=2, max_size=8))
def test_exact_wilcoxon_matches_scipy(differences):
    expected = stats.wilcoxon(differences, method=stats.PermutationMethod(n_resamples=np.inf)).pvalue
    assert compute_wilcoxon_p_value(np.array(differences, dtype=float)) == pytest.approx(expected)


def test_all_ties_give_p_value_of_one():
    assert compute_wilcoxon_p_value(np.zeros(20)) == 1
    assert compute_sign_test_p_value(0, 0) == 1


def test_sign_test_matches_kural_table_9_4():
    # 14 to 2: twice (1 + 16 + 120) of the 2**16 patterns.
    assert compute_sign_test_p_value(14, 2) == pytest.approx(2 * 137 / 2**16)


@settings(max_examples=20)
@given(st.lists(st.integers(-9, 9), min_size=2, max_size=8))
def test_sign_flip_test_matches_scipy(tenths):
    expected = stats.permutation_test([tenths], np.sum, permutation_type="samples", n_resamples=np.inf).pvalue
    assert compute_sign_flip_p_value(np.array(tenths) / 10, create_rng(0)) == pytest.approx(expected)


def test_sampled_sign_flips_approximate_sign_test():
    p_value = compute_sign_flip_p_value(np.array([0.1] * 26 + [-0.1] * 14), create_rng(0))
    assert p_value == pytest.approx(compute_sign_test_p_value(26, 14), abs=0.01)


def test_participant_means_skip_absent_indices():
    assert list(compute_group_means(np.array([1.0, 3, 5, 10]), np.array([0, 0, 0, 4]))) == [3, 10]


def test_paired_test_matches_r_on_sleep_data():
    # Student's sleep data. R's t.test gives 1.58, from 0.7001 to 2.4599.
    gains = np.array([1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4])

    estimate = run_paired_test(gains, create_rng(0), margin=2.4599)

    assert estimate.difference == pytest.approx(1.58, abs=1e-4)
    assert (estimate.low, estimate.high) == pytest.approx((0.7001, 2.4599), abs=1e-4)
    assert estimate.effect_size == pytest.approx(1.58 / 1.23, abs=1e-4)
    # With nine gains and a tie, 2 of the 2**9 sign patterns are as extreme.
    assert estimate.p == pytest.approx(2 / 512, abs=1e-4)
    # A margin at the end of the 95% interval leaves 2.5% beyond it.
    assert estimate.equivalence_p == pytest.approx(0.025, abs=1e-4)


def test_welch_test_matches_r_on_sleep_data():
    # R's Welch test gives p = 0.07939, from -3.3655 to 0.2055. The pooled standard deviation is 1.8986.
    a = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2])
    b = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])

    estimate = run_welch_test(a, b, margin=3.3655)

    assert estimate.p == pytest.approx(0.07939, abs=1e-4)
    assert (estimate.low, estimate.high) == pytest.approx((-3.3655, 0.2055), abs=1e-4)
    assert estimate.effect_size == pytest.approx(-1.58 / 1.8986 * 68 / 71, abs=1e-4)
    assert estimate.equivalence_p == pytest.approx(0.025, abs=1e-4)


def test_zero_variance_gives_only_p_value():
    estimate = run_paired_test(np.full(8, 0.25), create_rng(0), margin=0.5)
    assert estimate.p == 2 / 256
    assert estimate.low is None
    assert estimate.effect_size is None
    assert estimate.equivalence_p is None


def test_holm_correction_counts_missing_p_values():
    family = [Estimate(p=p) for p in (0.04, 0.01, None, 0.011)]
    apply_holm_correction(family)
    # 4 x 0.01, then 3 x 0.011 raised to the previous value, then 2 x 0.04.
    assert [estimate.holm_p for estimate in family] == pytest.approx([0.08, 0.04, None, 0.04])


def test_permutation_test_avoids_pseudoreplication():
    # Seven of ten participants choose well, which is not significant (sign test, 0.34), five times each.
    values = np.repeat([1.0] * 7 + [-1.0] * 3, 5)
    null_distributions = [np.array([-1.0, 1.0])] * 50

    independent = run_permutation_test(values, null_distributions, np.arange(50), create_rng(0))
    grouped = run_permutation_test(values, null_distributions, np.arange(50) // 5, create_rng(0))

    assert independent < 0.01
    assert grouped > 0.15


def test_studentised_test_is_robust_to_heterogeneity():
    # Every participant picks an extreme cluster: 24 the best, and 16 the worst (sign test, 0.27).
    values = np.array([1.0] * 24 + [-1.0] * 16)
    null_distributions = [np.array([-1.0, *[0] * 8, 1])] * 40

    p = run_permutation_test(values, null_distributions, np.arange(40), create_rng(0))

    # Unstudentised, the sum 8 would be 8 / sqrt(40 x 0.2) = 2.8 standard deviations from 0, with p < 0.01.
    assert p > 0.15
