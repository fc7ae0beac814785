"""Ranking measures of a result list that is read best cluster first (Zamir, 1999, section 4.3.1).

Each function scores a batch of clusterings of one result list. Ranks start at 1.
"""

import numpy as np

from clusterstudy.common.arrays import BoolArray, FloatArray, IntArray

RECALL_LEVELS = np.arange(11)
"""The 11 standard recall levels, in tenths."""
MAX_SEARCH_LENGTH_TARGET = 10
"""Search length is reported for targets of 1 to this many relevant results."""


def compute_relevant_ranks(clusters: BoolArray, relevant: BoolArray) -> tuple[IntArray, IntArray, IntArray]:
    """Rank the relevant results, reading clusters by descending precision and unclustered results last.

    Parameters
    ----------
    clusters : ndarray of shape (clustering_count, cluster_count, result_count)
    relevant : ndarray of shape (result_count,)

    Returns
    -------
    ranks_without_duplicates : ndarray of shape (clustering_count, relevant_count)
        The ranks if a result that was read in an earlier cluster is skipped.
    ranks_with_duplicates : ndarray of shape (clustering_count, relevant_count)
        The ranks if such a result occupies a rank again, as a non-relevant one.
    best_cluster_sizes : ndarray of shape (clustering_count,)
        `result_count` for a clustering without clusters.
    """
    cluster_sizes = clusters.sum(axis=2)
    relevant_counts = clusters[..., relevant].sum(axis=2)
    precision = np.where(cluster_sizes, relevant_counts / np.maximum(cluster_sizes, 1), -1)
    first_members = clusters.argmax(axis=2)  # These break ties.
    cluster_order = np.lexsort((first_members, -precision))
    sorted_clusters = clusters[np.arange(len(clusters))[:, None], cluster_order]
    unclustered = ~clusters.any(axis=1, keepdims=True)

    # Both masks have shape (clustering_count, cluster_count + 1, result_count).
    is_read = np.concatenate([sorted_clusters, unclustered], axis=1)
    is_first_occurrence = is_read.copy()
    is_first_occurrence[:, 1:] &= ~np.logical_or.accumulate(is_read, axis=1)[:, :-1]

    relevant_indices = np.flatnonzero(is_first_occurrence & relevant).reshape(len(is_read), -1)
    best_cluster_sizes = is_read[:, 0].sum(axis=1)
    return (
        _compute_ranks(relevant_indices, is_first_occurrence),
        _compute_ranks(relevant_indices, is_read),
        np.where(best_cluster_sizes, best_cluster_sizes, len(relevant)),
    )


def _compute_ranks(flat_indices: IntArray, mask: BoolArray) -> IntArray:
    """Count the true elements of `mask[i]` up to and including each flat index in `flat_indices[i]`."""
    true_indices = np.flatnonzero(mask)
    row_offsets = np.arange(len(mask))[:, None] * mask[0].size
    ranks: IntArray = true_indices.searchsorted(flat_indices, "right") - true_indices.searchsorted(
        row_offsets
    )
    return ranks


def compute_average_precision(ranks: IntArray, total_relevant: int, cutoffs: IntArray) -> FloatArray:
    """Compute average precision (AP) at each rank cutoff.

    Parameters
    ----------
    ranks : ndarray of shape (clustering_count, relevant_count)
        The ascending ranks of the relevant results.
    total_relevant : int
        The number of relevant documents, retrieved or not.
    cutoffs : ndarray of shape (cutoff_count,) or (clustering_count, cutoff_count)

    Returns
    -------
    ndarray of shape (clustering_count, cutoff_count)
    """
    is_within_cutoff = ranks[:, None] <= cutoffs[..., None]
    precision_sums: FloatArray = (_compute_precision_at_ranks(ranks)[:, None] * is_within_cutoff).sum(axis=2)
    return precision_sums / total_relevant


def compute_interpolated_precision(ranks: IntArray, total_relevant: int) -> FloatArray:
    """Compute 11-point interpolated precision, which is 0 at a recall level that is never reached.

    Parameters
    ----------
    ranks : ndarray of shape (clustering_count, relevant_count)
        The ascending ranks of the relevant results.
    total_relevant : int
        The number of relevant documents, retrieved or not.

    Returns
    -------
    ndarray of shape (clustering_count, 22)
        The first 11 columns round each recall level up to a number of documents. The last 11 round it to
        the nearest, as trec_eval does.
    """
    padded_precision = np.hstack([_compute_precision_at_ranks(ranks), np.zeros((len(ranks), 1))])
    interpolated = np.maximum.accumulate(padded_precision[:, ::-1], axis=1)[:, ::-1]
    rounded_up = (RECALL_LEVELS * total_relevant + 9) // 10
    rounded_to_nearest = (RECALL_LEVELS * total_relevant + 5) // 10
    required_counts = np.append(rounded_up, rounded_to_nearest)
    return interpolated[:, np.clip(required_counts - 1, 0, ranks.shape[1])]


def compute_search_lengths(ranks: IntArray) -> FloatArray:
    """Compute search length: the number of non-relevant results read before the n-th relevant one.

    Parameters
    ----------
    ranks : ndarray of shape (clustering_count, relevant_count)
        The ascending ranks of the relevant results.

    Returns
    -------
    ndarray of shape (clustering_count, MAX_SEARCH_LENGTH_TARGET)
        NaN where n exceeds `relevant_count`.
    """
    lengths = np.full((len(ranks), MAX_SEARCH_LENGTH_TARGET), np.nan)
    target_count = min(ranks.shape[1], MAX_SEARCH_LENGTH_TARGET)
    lengths[:, :target_count] = ranks[:, :target_count] - np.arange(1, target_count + 1)
    return lengths


def _compute_precision_at_ranks(ranks: IntArray) -> FloatArray:
    return np.arange(1, ranks.shape[1] + 1) / ranks
