"""Ranked clusters, and the result sets and reading orders they imply (Kural, 1999, chapters 9 and 10).

The first two axes of an array are (search_count, alternative_count). Alternative 0 is the observed ranking.
The others are equally likely under the null hypothesis: permuted ranks, or random clusterings. An axis of
length 1 is broadcast.
"""

from functools import cached_property
from typing import NamedTuple, override

import numpy as np
from numpy.typing import NDArray
from scipy import special

from analysis.comparisons.batches import SearchBatch
from clusterstudy.common.arrays import BoolArray, FloatArray, IntArray

_MIN_RANKS_FOR_LAST_CLUSTER = 3
"""With fewer distinct ranks, as in 1, 2, 2, 2, a ranking identifies only the best cluster."""


class Ratio(NamedTuple):
    """Fractions of shape (search_count, alternative_count), kept undivided for exact comparison."""

    numerator: FloatArray
    denominator: FloatArray

    @property
    def value(self) -> FloatArray:
        """The quotient, or NaN where the denominator is 0."""
        return self.numerator / np.where(self.denominator > 0, self.denominator, np.nan)

    def reverse_alternatives(self) -> Ratio:
        return Ratio(self.numerator[:, ::-1], self.denominator[:, ::-1])

    def compute_null_mean(self) -> Ratio:
        """Average over all alternatives except the observed one."""
        mean = self.value[:, 1:].mean(axis=1, keepdims=True)
        return Ratio(mean, np.ones_like(mean))


class RankedClusters:
    """The real clusters of a batch, with alternative rankings.

    Parameters
    ----------
    batch : SearchBatch
    ranks : ndarray of shape (search_count, alternative_count, cluster_count)
        1 is best, and 0 is unranked.
    k : int or None
        The number of best or worst ranks to use. None for a measure of the full ranking.
    """

    def __init__(self, batch: SearchBatch, ranks: IntArray, k: int | None) -> None:
        self.batch = batch
        self.ranks = ranks
        self.k = k or 1

    @cached_property
    def membership(self) -> BoolArray:
        """Of shape (search_count, clustering_count, cluster_count, result_count)."""
        return self.batch.membership[:, None]

    @cached_property
    def top_precision(self) -> Ratio:
        """The precision of the union of the clusters with the k best ranks."""
        is_top = (self.ranks > 0) & (self.ranks <= self.k)
        return self._compute_precision(self._count_containing_clusters(is_top) > 0)

    @cached_property
    def cutoff(self) -> IntArray:
        """The number of results in the top clusters."""
        return self.top_precision.denominator.astype(np.int64)

    @cached_property
    def has_last_cluster(self) -> BoolArray:
        """Whether a ranking identifies a last cluster, of shape (search_count, alternative_count, 1)."""
        is_complete = self.ranks.all(axis=2, keepdims=True)
        min_rank_count = min(_MIN_RANKS_FOR_LAST_CLUSTER, self.batch.cluster_count)
        has_last: BoolArray = is_complete & (self.ranks.max(axis=2, keepdims=True) >= min_rank_count)
        return has_last

    def select_last_clusters(self, k: int) -> BoolArray:
        """Return a mask of the clusters with the `k` worst ranks, in the shape of `ranks`."""
        worst_ranks = self.ranks.max(axis=2, keepdims=True)
        is_last: BoolArray = self.has_last_cluster & (self.ranks > worst_ranks - k)
        return is_last

    @cached_property
    def last_precision(self) -> Ratio:
        """The precision of the union of the clusters with the k worst ranks."""
        is_last = self.select_last_clusters(self.k)
        return self._compute_precision(self._count_containing_clusters(is_last) > 0)

    @cached_property
    def retained_mask(self) -> BoolArray:
        """The results outside the last cluster, of shape (search_count, alternative_count, result_count)."""
        is_excluded = self._count_containing_clusters(self.select_last_clusters(1)) > 0
        is_retained: BoolArray = self.has_last_cluster & ~is_excluded
        return is_retained

    @cached_property
    def precision_after_exclusion(self) -> Ratio:
        """The precision at `cutoff` of the ranked list without the last cluster."""
        ranks_after_exclusion = self.retained_mask.cumsum(axis=2, dtype=np.int32)
        return self._compute_precision(self.retained_mask & (ranks_after_exclusion <= self.cutoff[..., None]))

    def compute_list_top_precision(self, cutoffs: IntArray) -> Ratio:
        return _compute_precision_at_cutoff(self.batch.relevant, cutoffs)

    def compute_list_bottom_precision(self, cutoffs: FloatArray) -> Ratio:
        return _compute_precision_at_cutoff(self.batch.relevant[:, ::-1], cutoffs.astype(np.int64))

    @cached_property
    def reading_order(self) -> IntArray:
        """Result indices cluster by cluster, of shape (search_count, alternative_count, result_count).

        Each cluster is read in list order. Unranked clusters follow, and then unclustered results.
        """
        cluster_count = self.batch.cluster_count
        unranked_keys = cluster_count + 1 + np.arange(cluster_count)
        unclustered_key = np.int16(2 * cluster_count + 1)
        cluster_keys = np.where(self.ranks > 0, self.ranks, unranked_keys).astype(np.int16)
        # A result is read with the first cluster that contains it.
        result_keys = np.full((*self.ranks.shape[:2], self.batch.result_count), unclustered_key)
        for index in range(cluster_count):
            member_keys = np.where(
                self.membership[:, :, index], cluster_keys[:, :, index, None], unclustered_key
            )
            np.minimum(result_keys, member_keys, out=result_keys)
        return result_keys.argsort(axis=2, kind="stable")

    @property
    def list_order(self) -> IntArray:
        """Result indices in ranked-list order, of shape (1, 1, result_count)."""
        return np.arange(self.batch.result_count)[None, None]

    def compute_depth_to_half_recall(self, order: IntArray) -> Ratio:
        """Count the results read in `order` to reach 50% recall. Undefined if no result is relevant."""
        relevant = np.take_along_axis(self.batch.relevant[:, None], order, axis=2)
        cumulative_counts = relevant.cumsum(axis=2, dtype=np.int32)
        relevant_counts = cumulative_counts[..., -1]
        depths = 1.0 + (2 * cumulative_counts < relevant_counts[..., None]).sum(axis=2)
        return Ratio(depths, (relevant_counts > 0).astype(np.float64))

    def compute_ndcg(self, order: IntArray) -> Ratio:
        """Compute Järvelin and Kekäläinen's nDCG of `order` as trec_eval does, with the grade as the gain."""
        grades = self.batch.grades[:, None]
        discounts = 1 / np.log2(np.arange(self.batch.result_count) + 2)
        dcg = np.take_along_axis(grades, order, axis=2) @ discounts
        ideal_dcg = -np.sort(-grades) @ discounts
        return Ratio(dcg, ideal_dcg)

    @cached_property
    def _float_membership(self) -> NDArray[np.float32]:
        return self.membership.astype(np.float32)

    def _count_containing_clusters(self, cluster_mask: BoolArray) -> NDArray[np.float32]:
        """Count the selected clusters that contain each result, by a matrix product.

        Parameters
        ----------
        cluster_mask : ndarray of shape (search_count, alternative_count, cluster_count)

        Returns
        -------
        ndarray of shape (search_count, alternative_count, result_count)
        """
        search_count, clustering_count, cluster_count, result_count = self.membership.shape
        selected = cluster_mask.astype(np.float32).reshape(search_count, clustering_count, -1, cluster_count)
        counts: NDArray[np.float32] = selected @ self._float_membership
        return counts.reshape(search_count, -1, result_count)

    def _compute_precision(self, weights: BoolArray | FloatArray) -> Ratio:
        """`weights` has shape (search_count, alternative_count, result_count)."""
        relevant = self.batch.relevant
        sums = weights.astype(np.float64) @ np.stack([relevant, np.ones(relevant.shape)], axis=2)
        return Ratio(sums[..., 0], sums[..., 1])


class PrecisionRankedClusters(RankedClusters):
    """Clusters ranked by descending precision.

    Every clustering has a best cluster, so the alternatives are random clusterings, not permuted ranks. With
    `representation`, the cluster to exclude is the one that the participant ranked last in it.
    """

    def __init__(self, batch: SearchBatch, k: int | None, representation: str | None = None) -> None:
        super().__init__(batch, batch.ranks_by_precision, k)
        self._representation = representation

    @cached_property
    @override
    def membership(self) -> BoolArray:
        return self.batch.build_real_and_random_clusterings()

    @cached_property
    @override
    def retained_mask(self) -> BoolArray:
        if self._representation is None:
            return super().retained_mask
        participant_ranks = self.batch.rankings[self._representation][:, None]
        return RankedClusters(self.batch, participant_ranks, self.k).retained_mask

    @cached_property
    @override
    def top_precision(self) -> Ratio:
        totals, _ = self._totals_over_tie_breaks
        return totals

    @cached_property
    @override
    def cutoff(self) -> IntArray:
        """The mean number of results in the top clusters over all tie-breaks, rounded half up."""
        totals, tie_break_counts = self._totals_over_tie_breaks
        return np.floor(totals.denominator / tie_break_counts + 0.5).astype(np.int64)

    @cached_property
    def _totals_over_tie_breaks(self) -> tuple[Ratio, FloatArray]:
        """The top k clusters' relevant and total counts summed over all tie-breaks, and the tie-break count.

        A tie-break is one way to complete the top k from the clusters that tie at the boundary rank.
        """
        k = min(self.k, self.batch.cluster_count)
        binomials = special.comb(np.arange(self.batch.cluster_count + 1)[:, None], np.arange(k + 1)).round()

        # Shape (search_count, alternative_count, 1).
        boundary_ranks = np.where(self.ranks <= k, self.ranks, 0).max(axis=2, keepdims=True)
        is_tied = self.ranks == boundary_ranks
        tied_counts = is_tied.sum(axis=2, keepdims=True)
        slot_counts = k - boundary_ranks + 1
        tie_break_counts = binomials[tied_counts, slot_counts]

        # Shape (search_count, alternative_count, result_count).
        containing_counts = self._count_containing_clusters(is_tied).astype(np.int64)
        omission_counts = binomials[tied_counts - containing_counts, slot_counts]
        is_above_boundary = self._count_containing_clusters(self.ranks < boundary_ranks) > 0
        inclusion_counts = tie_break_counts - np.where(is_above_boundary, 0, omission_counts)
        return self._compute_precision(inclusion_counts), tie_break_counts[..., 0]


def _compute_precision_at_cutoff(relevant: BoolArray, cutoffs: IntArray) -> Ratio:
    """Compute the precision of the first `cutoffs` results.

    Parameters
    ----------
    relevant : ndarray of shape (search_count, result_count)
    cutoffs : ndarray of shape (search_count, alternative_count)
    """
    cumulative_counts = np.pad(relevant.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
    return Ratio(np.take_along_axis(cumulative_counts, cutoffs, axis=1), cutoffs.astype(np.float64))
