"""The baseline algorithms with which Zamir (1999, chapter 4) compared STC."""

import math
import random
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from more_itertools import chunked
from pydantic import Field

from clustering.algorithms.linkage import merge_by_average_linkage
from clustering.base import Algorithm
from clustering.clusters import Cluster
from clustering.features.term_weighting import TermWeightingParameters, compute_idf
from clustering.features.vectors import (
    DEFAULT_TERMS_PER_DOCUMENT,
    SCORE_DECIMALS,
    build_unit_vectors,
    compute_centroids,
    compute_cosine_similarities,
    keep_top_terms,
    sum_vectors_by_group,
)
from clustering.phrases.base_clusters import find_top_phrases
from clustering.results import Results
from clusterstudy.common.arrays import FloatArray, IntArray

if TYPE_CHECKING:
    from clustering.features.vectors import SparseMatrix

type MemberLists = list[list[int]]

MaxClusterCount = Annotated[int, Field(ge=1, le=100, description="Maximum number of clusters.")]
RandomSeed = Annotated[int, Field(ge=0, le=2**32, description="Seed of the random number generator.")]
MinSimilarity = Annotated[
    float, Field(ge=0, le=1, description="Minimum average cosine similarity at which two clusters merge.")
]

_MIN_CLUSTER_SIZE = 2
_OVERLAP_SIMILARITY_RATIO = 0.8


def select_largest_clusters(groups: Iterable[Sequence[int]], max_count: int) -> list[Cluster]:
    """Drop singletons, and sort by descending size. Ties go to the cluster with the best-ranked member."""
    member_lists = [list(group) for group in groups if len(group) >= _MIN_CLUSTER_SIZE]
    member_lists.sort(key=lambda members: (-len(members), min(members)))
    return [Cluster(members) for members in member_lists[:max_count]]


class VectorSpaceAlgorithm(TermWeightingParameters, Algorithm):
    """Base class of the algorithms that compare tf-idf vectors by cosine similarity."""

    clusters: MaxClusterCount = 10
    words: int = Field(
        DEFAULT_TERMS_PER_DOCUMENT,
        ge=1,
        le=10_000,
        description="Number of highest-weighted terms kept in each result's vector.",
    )
    phrases: bool = Field(False, description="Add STC's top-scoring phrases as features.")

    @abstractmethod
    def cluster_vectors(
        self, vectors: SparseMatrix, cluster_count: int, alphabetical_ranks: IntArray
    ) -> MemberLists:
        """Group the rows of `vectors`.

        Parameters
        ----------
        vectors : sparse array of shape (document_count, feature_count)
            Unit vectors. No row is zero.
        cluster_count : int
            The target number of clusters, at most `document_count`.
        alphabetical_ranks : ndarray of shape (feature_count,)
            The sort key of each feature.

        Returns
        -------
        list of list of int
            The row indices of each cluster.
        """

    def prepare(self) -> None:
        import_module("scipy.sparse")

    def find_clusters(self, results: Results) -> list[Cluster]:
        vectors = self.build_vectors(results)
        nonzero_rows = np.flatnonzero(np.diff(vectors.indptr))
        if not len(nonzero_rows):
            return []
        phrase_ranks = np.arange(len(results.tokens.vocabulary), vectors.shape[1])
        alphabetical_ranks = np.append(results.tokens.alphabetical_ranks, phrase_ranks)
        cluster_count = min(self.clusters, len(nonzero_rows))
        groups = self.cluster_vectors(vectors[nonzero_rows], cluster_count, alphabetical_ranks)
        return select_largest_clusters((nonzero_rows[group].tolist() for group in groups), self.clusters)

    def build_vectors(self, results: Results) -> SparseMatrix:
        """Return unit vectors of shape (document_count, feature_count). Phrase columns follow the terms."""
        tokens = results.tokens
        term_weights = self.compute_term_weights(tokens, results.background)
        values = keep_top_terms(tokens, term_weights.tfidf, self.words)
        rows = tokens.term_counts.document_indices
        columns = tokens.term_counts.term_ids
        feature_count = len(tokens.vocabulary)
        if self.phrases:
            phrases, top_phrase_ids, _ = find_top_phrases(tokens, term_weights)
            # One element for each pair of a phrase and a document that contains it.
            first_occurrences = np.flatnonzero(phrases.is_first_in_document)
            frequencies = np.diff(first_occurrences, append=len(phrases.start_positions))
            phrase_ids = phrases.phrase_ids[first_occurrences]
            idf = compute_idf(phrases.document_frequencies, len(results))
            tfidf = (1 + np.log(frequencies)) * idf[phrase_ids]
            is_feature = np.isin(phrase_ids, top_phrase_ids[phrases.lengths[top_phrase_ids] > 1])
            values = np.append(values, np.where(is_feature, tfidf, 0))
            rows = np.append(rows, tokens.document_indices[phrases.start_positions[first_occurrences]])
            columns = np.append(columns, feature_count + phrase_ids)
            feature_count += len(phrases.lengths)
        return build_unit_vectors(values, rows, columns, (len(results), feature_count))


def _merge_by_group_average(
    vectors: SparseMatrix, groups: MemberLists, cluster_count: int, min_similarity: float = 0
) -> MemberLists:
    groups = sorted(groups)
    group_sums = sum_vectors_by_group(vectors, groups)
    sizes = np.array([len(group) for group in groups])
    mean_similarity = (group_sums @ group_sums.T).toarray() / np.outer(sizes, sizes)
    return merge_by_average_linkage(mean_similarity, groups, cluster_count, min_similarity)


def _create_singletons(indices: Iterable[int]) -> MemberLists:
    return [[index] for index in indices]


class KMeans(VectorSpaceAlgorithm):
    """k-means with cosine similarity, initialised with randomly sampled results as centroids."""

    max_results: ClassVar[int] = 20_000

    passes: int = Field(3, ge=1, le=100, description="Number of assignment iterations.")
    overlap: bool = Field(
        False,
        description="In the last pass, also assign to each centroid with at least 0.8 of the best cosine.",
    )
    seed: RandomSeed = 0

    def initialise_clusters(self, vectors: SparseMatrix, cluster_count: int) -> MemberLists:
        return _create_singletons(random.Random(self.seed).sample(range(vectors.shape[0]), cluster_count))

    def cluster_vectors(
        self, vectors: SparseMatrix, cluster_count: int, alphabetical_ranks: IntArray
    ) -> MemberLists:
        groups = self.initialise_clusters(vectors, cluster_count)
        centroids = compute_centroids(vectors, groups)
        for pass_number in range(1, self.passes + 1):
            similarity = compute_cosine_similarities(vectors, centroids)  # (document_count, cluster_count)
            if self.overlap and pass_number == self.passes:
                thresholds = _OVERLAP_SIMILARITY_RATIO * similarity.max(axis=1, keepdims=True)
                membership = similarity >= thresholds.round(SCORE_DECIMALS)
            else:
                membership = similarity.argmax(axis=1)[:, None] == np.arange(len(centroids))
            groups = [column.nonzero()[0].tolist() for column in (membership & (similarity > 0)).T]
            # An empty cluster keeps its previous centroid.
            has_members = [[bool(group)] for group in groups]
            centroids = np.where(has_members, compute_centroids(vectors, groups), centroids)
        return groups


class Buckshot(KMeans):
    """Buckshot (Cutting and others, 1992): k-means initialised by group-average clustering of a sample."""

    def initialise_clusters(self, vectors: SparseMatrix, cluster_count: int) -> MemberLists:
        document_count = vectors.shape[0]
        sample_size = min(document_count, math.ceil(math.sqrt(cluster_count * document_count)))
        sample = random.Random(self.seed).sample(range(document_count), sample_size)
        return _merge_by_group_average(vectors, _create_singletons(sample), cluster_count)


class GroupAverage(VectorSpaceAlgorithm):
    """Group-average agglomerative clustering: the two most similar clusters are merged repeatedly."""

    min_similarity: MinSimilarity = 0.05

    def cluster_vectors(
        self, vectors: SparseMatrix, cluster_count: int, alphabetical_ranks: IntArray
    ) -> MemberLists:
        singletons = _create_singletons(range(vectors.shape[0]))
        return _merge_by_group_average(vectors, singletons, cluster_count, self.min_similarity)


class Fractionation(VectorSpaceAlgorithm):
    """Fractionation (Cutting and others, 1992): group-average clustering in buckets of similar results."""

    max_results: ClassVar[int] = 10_000

    min_similarity: MinSimilarity = 0.05

    def cluster_vectors(
        self, vectors: SparseMatrix, cluster_count: int, alphabetical_ranks: IntArray
    ) -> MemberLists:
        groups = _create_singletons(range(vectors.shape[0]))
        bucket_size = 2 * cluster_count
        while len(groups) > bucket_size:
            sorted_groups = _sort_by_top_feature(vectors, groups, alphabetical_ranks)
            groups = []
            for bucket in chunked(sorted_groups, bucket_size):
                groups += _merge_by_group_average(vectors, bucket, math.ceil(len(bucket) / 2))
        return _merge_by_group_average(vectors, groups, cluster_count, self.min_similarity)


def _sort_by_top_feature(
    vectors: SparseMatrix, groups: MemberLists, alphabetical_ranks: IntArray
) -> MemberLists:
    """Sort `groups` alphabetically by their highest-weighted feature, which makes similar ones adjacent."""
    group_sums = sum_vectors_by_group(vectors, groups).tocoo()
    feature_ranks = alphabetical_ranks[group_sums.col]
    # By group, then by descending weight, then alphabetically.
    order = np.lexsort((feature_ranks, -group_sums.data.round(SCORE_DECIMALS), group_sums.row))
    _, group_starts = np.unique(group_sums.row[order], return_index=True)
    top_feature_ranks = feature_ranks[order[group_starts]]
    return [group for _, group in sorted(zip(top_feature_ranks.tolist(), groups, strict=True))]


class SinglePass(VectorSpaceAlgorithm):
    """Single-pass clustering: each result joins the most similar existing cluster, or starts a new one."""

    threshold: float = Field(
        0.15, ge=0, le=1, description="Cosine similarity that a result must exceed to join a cluster."
    )

    def cluster_vectors(
        self, vectors: SparseMatrix, cluster_count: int, alphabetical_ranks: IntArray
    ) -> MemberLists:
        similarity: FloatArray = (vectors @ vectors.T).toarray()
        # A cluster's vector sum is represented by its dot product with every result and its squared norm.
        dot_products = np.zeros_like(similarity)  # (cluster, document)
        squared_norms = np.zeros(len(similarity))
        groups: MemberLists = []
        for index, similarity_row in enumerate(similarity):
            norms = np.sqrt(squared_norms[: len(groups)])
            cosines = (dot_products[: len(groups), index] / norms).round(SCORE_DECIMALS)
            if cosines.max(initial=0) > self.threshold:
                cluster_index = int(cosines.argmax())
            else:
                cluster_index = len(groups)
                groups.append([])
            groups[cluster_index].append(index)
            squared_norms[cluster_index] += 2 * dot_products[cluster_index, index] + 1
            dot_products[cluster_index] += similarity_row
        return groups


class Random(Algorithm):
    """Random assignment of results to clusters: the chance baseline."""

    max_results: ClassVar[int] = 20_000

    clusters: MaxClusterCount = 10
    largest_percent: int = Field(
        0,
        ge=0,
        le=99,
        description="Expected percentage of the results in one cluster. 0 makes all clusters equally likely.",
    )
    seed: RandomSeed = 0

    def find_clusters(self, results: Results) -> list[Cluster]:
        weights = [1.0] * self.clusters
        if self.largest_percent and self.clusters > 1:
            weights[0] = self.largest_percent * (self.clusters - 1) / (100 - self.largest_percent)
        rng = random.Random(self.seed)
        assignments = np.array(rng.choices(range(self.clusters), weights, k=len(results)))
        groups = (np.flatnonzero(assignments == index).tolist() for index in range(self.clusters))
        return select_largest_clusters(groups, self.clusters)
