"""Cluster centrality and cohesion, by the cosine similarity of tf-idf vectors without stop words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from clustering.clusters import Cluster
from clustering.features.term_weighting import TermWeightingParameters
from clustering.features.vectors import build_unit_vectors, compute_dot_products, sum_vectors_by_group
from clustering.results import Results
from clusterstudy.common.arrays import FLOAT_TOLERANCE, argsort_descending

if TYPE_CHECKING:
    from clustering.features.vectors import SparseMatrix

_UNFILTERED_WEIGHTING = TermWeightingParameters(min_documents=1, max_percent=100)


def _build_tfidf_vectors(results: Results) -> SparseMatrix:
    tokens = results.tokens
    return build_unit_vectors(
        _UNFILTERED_WEIGHTING.compute_term_weights(tokens).tfidf,
        tokens.term_counts.document_indices,
        tokens.term_counts.term_ids,
        (tokens.document_count, len(tokens.vocabulary)),
    )


def assign_missing_seeds(results: Results, clusters: Sequence[Cluster]) -> list[Cluster]:
    """Give each cluster without `coverage` a seed: the member nearest to its centroid.

    Coverage is then the cosine similarity to the seed, and the members are reordered by it.
    """
    if all(cluster.coverage is not None for cluster in clusters):
        return list(clusters)
    vectors = _build_tfidf_vectors(results)
    cluster_sums = sum_vectors_by_group(vectors, [cluster.members for cluster in clusters]).toarray()
    centrality = compute_dot_products(vectors, cluster_sums)  # (document_count, cluster_count)
    member_arrays = [np.sort(cluster.members) for cluster in clusters]
    seeds = [
        int(members[argsort_descending(centrality[members, column])[0]])
        for column, members in enumerate(member_arrays)
    ]
    seed_similarity = compute_dot_products(vectors, vectors[seeds].toarray())

    seeded_clusters = []
    for cluster, members, seed, coverage in zip(
        clusters, member_arrays, seeds, seed_similarity.T, strict=True
    ):
        if cluster.coverage is not None:
            seeded_clusters.append(cluster)
            continue
        non_seeds = members[members != seed]
        ordered_members = [seed, *non_seeds[argsort_descending(coverage[non_seeds])].tolist()]
        features = cluster.features._replace(original_order=cluster.members)
        seeded_clusters.append(
            replace(
                cluster,
                members=ordered_members,
                coverage=coverage[ordered_members].tolist(),
                features=features,
            )
        )
    return seeded_clusters


def clustering_potential(results: Results, clusters: Sequence[Cluster]) -> float | None:
    """Compute the clustering potential, clpot (Kural, 1999).

    Parameters
    ----------
    results : Results
    clusters : sequence of Cluster

    Returns
    -------
    float or None
        The mean cosine similarity of pairs within clusters, divided by that of all pairs. It is about 1 for
        random clusters, and None if no cluster has two members or no two results share a term.
    """
    if not any(len(cluster.members) > 1 for cluster in clusters):
        return None
    vectors = _build_tfidf_vectors(results)
    overall_mean = _compute_mean_pairwise_cosine(vectors, [range(len(results))])
    if overall_mean <= FLOAT_TOLERANCE:
        return None
    within_mean = _compute_mean_pairwise_cosine(vectors, [cluster.members for cluster in clusters])
    return max(0, within_mean) / overall_mean


def _compute_mean_pairwise_cosine(vectors: SparseMatrix, groups: Sequence[Sequence[int]]) -> float:
    # The squared norm of a sum of vectors is the sum of the dot products of all ordered pairs. That includes
    # each vector with itself, which contributes 1 unless it is zero.
    squared_norm_total = (sum_vectors_by_group(vectors, groups).data ** 2).sum()
    is_nonzero = np.diff(vectors.indptr) > 0
    self_similarity_total = sum(is_nonzero[list(group)].sum() for group in groups)
    pair_count = sum(len(group) * (len(group) - 1) for group in groups)
    return float((squared_norm_total - self_similarity_total) / pair_count)
