"""Inter-rater agreement and internal consistency. A coefficient is None where it is undefined."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from analysis.stats.significance import ALPHA
from clusterstudy.common.arrays import FLOAT_TOLERANCE, BoolArray, FloatArray, IntArray


class Agreement(NamedTuple):
    observed: float
    expected: float

    @property
    def chance_corrected(self) -> float | None:
        return (self.observed - self.expected) / (1 - self.expected) if self.expected < 1 else None


def compute_cohens_agreement(labels_a: BoolArray, labels_b: BoolArray) -> Agreement:
    """Compute the agreement of two raters. Its `chance_corrected` is Cohen's kappa (Cohen, 1960).

    Parameters
    ----------
    labels_a, labels_b : ndarray of shape (item_count,)
    """
    observed = (labels_a == labels_b).mean()
    expected = labels_a.mean() * labels_b.mean() + (~labels_a).mean() * (~labels_b).mean()
    return Agreement(float(observed), float(expected))


def compute_krippendorffs_agreement(positive_counts: IntArray, negative_counts: IntArray) -> Agreement:
    """Compute the agreement of any number of raters. Its `chance_corrected` is Krippendorff's alpha.

    Parameters
    ----------
    positive_counts, negative_counts : ndarray of shape (item_count,)
        The numbers of binary labels. Every item needs at least two labels.
    """
    label_counts = positive_counts + negative_counts
    total = label_counts.sum()
    observed_disagreement = (2 * positive_counts * negative_counts / (label_counts - 1)).sum() / total
    expected_disagreement = 2 * positive_counts.sum() * negative_counts.sum() / (total * (total - 1))
    return Agreement(float(1 - observed_disagreement), float(1 - expected_disagreement))


def compute_cronbachs_alpha(scores: FloatArray) -> tuple[float, float, float] | None:
    """Compute Cronbach's alpha, with Feldt's (1965) confidence interval.

    Parameters
    ----------
    scores : ndarray of shape (participant_count, item_count)

    Returns
    -------
    tuple of (alpha, low, high), or None
    """
    participant_count, item_count = scores.shape
    if min(participant_count, item_count) < 2:
        return None
    total_variance = scores.sum(axis=1).var()
    if total_variance < FLOAT_TOLERANCE:
        return None
    alpha = item_count / (item_count - 1) * (1 - scores.var(axis=0).sum() / total_variance)
    numerator_df = participant_count - 1
    denominator_df = numerator_df * (item_count - 1)
    quantiles = stats.f.ppf(np.array([1 - ALPHA / 2, ALPHA / 2]), numerator_df, denominator_df)
    low, high = 1 - (1 - alpha) * quantiles
    return float(alpha), float(low), float(high)
