"""External cluster validity measures: how well clusters recover known subtopics.

Each function scores a batch of clusterings of one result list. Unless a function states otherwise, every
document must belong to at least one subtopic.
"""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np
from more_itertools import roundrobin, take, unique_everseen
from numpy.typing import NDArray

from clusterstudy.common.arrays import BoolArray, FloatArray, IntArray

type ClusterMembers = Sequence[Sequence[int]]
"""One clustering: the result indices of each cluster."""


def compute_precision_factor(clusters: BoolArray, subtopics: BoolArray) -> FloatArray:
    """Compute the precision factor, or purity (Zamir, 1999).

    Parameters
    ----------
    clusters : ndarray of shape (clustering_count, cluster_count, document_count)
    subtopics : ndarray of shape (subtopic_count, document_count)

    Returns
    -------
    ndarray of shape (clustering_count,)
        The proportion of cluster members that belong to their cluster's most frequent subtopic, or 0 if no
        cluster has two members.
    """
    cluster_sizes = clusters.sum(axis=2)
    majority_counts = (clusters @ subtopics.T.astype(float)).max(axis=2)
    precision: FloatArray = majority_counts.sum(axis=1) / np.maximum(cluster_sizes.sum(axis=1), 1)
    precision[cluster_sizes.max(axis=1) < 2] = 0
    return precision


def compute_pairwise_accuracy(clusters: BoolArray, subtopics: BoolArray) -> FloatArray:
    """Compute pairwise accuracy (Zamir, 1999).

    A pair of documents in one cluster is a true positive if they share a subtopic, and otherwise a false
    positive. False positives and unclustered documents are penalised.

    Parameters
    ----------
    clusters : ndarray of shape (clustering_count, cluster_count, document_count)
    subtopics : ndarray of shape (subtopic_count, document_count)

    Returns
    -------
    ndarray of shape (clustering_count,)
        In [0, 1]. It is 0 if no cluster has two members.
    """
    cluster_sizes = clusters.sum(axis=2)
    pair_counts = _count_pairs(cluster_sizes)
    same_subtopic = _count_shared_groups(subtopics) > 0
    # This counts each pair twice, and each document once with itself.
    ordered_matches = ((clusters @ same_subtopic.astype(float)) * clusters).sum(axis=2)
    true_positives = (ordered_matches - cluster_sizes) / 2
    false_positives = pair_counts - true_positives
    unclustered_counts = (~clusters.any(axis=1)).sum(axis=1)
    score = (np.sqrt(true_positives) - np.sqrt(false_positives)).sum(axis=1) - unclustered_counts
    max_score = np.sqrt(pair_counts).sum(axis=1)
    accuracy: FloatArray = np.where(max_score, np.maximum(0, score / np.maximum(max_score, 1) + 1) / 2, 0)
    return accuracy


def compute_b_cubed(clusters: BoolArray, subtopics: BoolArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Compute extended B-cubed (Amigó et al., 2009), with each unclustered document as a singleton.

    Parameters
    ----------
    clusters : ndarray of shape (clustering_count, cluster_count, document_count)
    subtopics : ndarray of shape (subtopic_count, document_count)

    Returns
    -------
    precision, recall, f1 : ndarray of shape (clustering_count,)
    """
    shared_clusters = _count_shared_groups(clusters)
    shared_subtopics = _count_shared_groups(subtopics)
    document_indices = np.arange(len(shared_subtopics))
    shared_clusters[:, document_indices, document_indices] += ~clusters.any(axis=1)

    # Only pairs that share a subtopic contribute. They are sorted by their first document.
    first_indices, second_indices = np.nonzero(shared_subtopics)
    document_offsets = first_indices.searchsorted(document_indices)
    cluster_multiplicity = shared_clusters[:, first_indices, second_indices].astype(float)
    subtopic_multiplicity = shared_subtopics[first_indices, second_indices].astype(float)
    agreement = np.minimum(cluster_multiplicity, subtopic_multiplicity)  # (clustering_count, pair_count)

    def compute_document_mean(multiplicity: FloatArray, shared_counts: NDArray[np.float32]) -> FloatArray:
        totals = np.add.reduceat(agreement / np.maximum(multiplicity, 1), document_offsets, axis=1)
        neighbour_counts = (shared_counts > 0).sum(axis=-1)
        mean: FloatArray = (totals / neighbour_counts).mean(axis=1)
        return mean

    precision = compute_document_mean(cluster_multiplicity, shared_clusters)
    recall = compute_document_mean(subtopic_multiplicity, shared_subtopics)
    return precision, recall, 2 * precision * recall / (precision + recall)


def compute_adjusted_rand_index(clusters: BoolArray, subtopics: BoolArray) -> FloatArray:
    """Compute the adjusted Rand index (Hubert and Arabie, 1985).

    It is defined on partitions, so only a document's first cluster and first subtopic count.

    Parameters
    ----------
    clusters : ndarray of shape (clustering_count, cluster_count, document_count)
    subtopics : ndarray of shape (subtopic_count, document_count)

    Returns
    -------
    ndarray of shape (clustering_count,)
        NaN where the maximum index equals the expected index.
    """
    subtopic_partition = _keep_first_membership(subtopics)
    contingency = _keep_first_membership(clusters) @ subtopic_partition.T.astype(float)
    agreeing_pairs = _count_pairs(contingency).sum(axis=(1, 2))
    cluster_pairs = _count_pairs(contingency.sum(axis=2)).sum(axis=1)
    subtopic_pairs = _count_pairs(subtopic_partition.sum(axis=1).astype(float)).sum()
    pair_count = math.comb(subtopics.shape[1], 2)
    expected = cluster_pairs * subtopic_pairs / max(pair_count, 1)
    denominator = (cluster_pairs + subtopic_pairs) / 2 - expected
    rand_index: FloatArray = (agreeing_pairs - expected) / np.where(denominator > 0, denominator, np.nan)
    return rand_index


def compute_subtopic_recall(
    clusterings: Sequence[ClusterMembers], subtopics: BoolArray, depth: int
) -> FloatArray:
    """Compute subtopic recall at `depth` (Zhai et al., 2003).

    Results are taken from the clusters round-robin, and then from the ranked list.

    Parameters
    ----------
    clusterings : sequence of length clustering_count
    subtopics : ndarray of shape (subtopic_count, result_count)
        Has a column for every result, including those without a subtopic.
    depth : int

    Returns
    -------
    ndarray of shape (clustering_count,)
    """
    list_order = range(min(depth, subtopics.shape[1]))
    top_indices = [
        take(depth, unique_everseen(chain(roundrobin(*clustering), list_order))) for clustering in clusterings
    ]
    recall: FloatArray = subtopics[:, top_indices].any(axis=2).mean(axis=0)
    return recall


def _count_pairs(counts: FloatArray | IntArray) -> FloatArray:
    return counts * (counts - 1) / 2


def _count_shared_groups(membership: BoolArray) -> NDArray[np.float32]:
    """Map (..., group_count, document_count) to co-memberships (..., document_count, document_count)."""
    indicator = membership.astype(np.float32)  # Exact for these counts, and faster than float64.
    shared_counts: NDArray[np.float32] = indicator.swapaxes(-1, -2) @ indicator
    return shared_counts


def _keep_first_membership(membership: BoolArray) -> BoolArray:
    """Keep only each document's first group in an array of shape (..., group_count, document_count)."""
    partition: BoolArray = membership & (membership.cumsum(axis=-2) == 1)
    return partition
