import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from analysis.stats.reliability import (
    compute_cohens_agreement,
    compute_cronbachs_alpha,
    compute_krippendorffs_agreement,
)


def test_cohens_kappa_matches_scikit_learn():
    labels_a, extra_positives = np.random.default_rng(0).random((2, 200)) < [[0.3], [0.5]]
    labels_b = labels_a | extra_positives
    kappa = compute_cohens_agreement(labels_a, labels_b).chance_corrected
    assert kappa == pytest.approx(cohen_kappa_score(labels_a, labels_b))


def test_cohens_kappa_undefined_without_positives():
    assert compute_cohens_agreement(np.zeros(4, bool), np.zeros(4, bool)).chance_corrected is None


def test_krippendorffs_alpha_for_two_raters():
    # 6 positive and 14 negative labels, and 4 disagreements: 1 - 19 * 4 / (6 * 14).
    positive_counts = np.array([1, 2, 1, 0, 0, 1, 0, 0, 1, 0])
    agreement = compute_krippendorffs_agreement(positive_counts, 2 - positive_counts)
    assert agreement.chance_corrected == pytest.approx(1 - 76 / 84)


def test_cronbachs_alpha_matches_shrout_and_fleiss():
    # Their ICC(3,4) is 0.91, and its interval 0.676 to 0.986.
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    alpha, low, high = compute_cronbachs_alpha(np.array(ratings, float))
    assert alpha == pytest.approx(0.909, abs=0.001)
    assert low == pytest.approx(0.676, abs=0.001)
    assert high == pytest.approx(0.986, abs=0.001)


def test_cronbachs_alpha_undefined_without_variance():
    assert compute_cronbachs_alpha(np.ones((5, 3))) is None
