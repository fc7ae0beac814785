"""Suffix tree clustering, STC (Zamir, 1999, chapter 3)."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from clustering.base import Algorithm
from clustering.clusters import Cluster, ClusterFeatures, Term
from clustering.features.term_weighting import TermWeightingParameters, TermWeights
from clustering.features.token_matrix import MAX_SENTENCE_WORDS, TokenisedResults
from clustering.features.vectors import build_document_vectors, compute_centroids, compute_cosine_similarities
from clustering.phrases.base_clusters import (
    DEFAULT_BASE_CLUSTER_COUNT,
    DEFAULT_DROP_PERCENT,
    BaseClusters,
    find_top_phrases,
)
from clustering.phrases.labels import format_label
from clustering.phrases.selection import select_display_phrases
from clustering.results import Results
from clusterstudy.common.arrays import BoolArray


class BaseClusterMerger(TermWeightingParameters, Algorithm):
    """Base class of the algorithms that merge overlapping base clusters into connected components."""

    clusters: int = Field(15, ge=1, le=500, description="Maximum number of clusters.")
    alpha: float = Field(
        0.6,
        ge=0,
        le=1,
        description="Merge threshold: base clusters merge if their overlap exceeds this fraction of each.",
    )
    phrases: int = Field(
        DEFAULT_BASE_CLUSTER_COUNT,
        ge=1,
        le=2_000,
        description="Number of top-scoring base clusters to merge.",
    )
    drop_percent: int = Field(
        DEFAULT_DROP_PERCENT,
        ge=0,
        le=99,
        description="Percentage of lowest-scoring base clusters that is discarded first.",
    )
    overlap: bool = Field(
        True, description="Allow overlapping clusters. Otherwise, a result stays only in its nearest cluster."
    )

    @abstractmethod
    def find_base_clusters(self, results: Results, term_weights: TermWeights) -> BaseClusters: ...

    def find_clusters(self, results: Results) -> Sequence[Cluster]:
        tokens = results.tokens
        term_weights = self.compute_term_weights(tokens, results.background)
        base_clusters = self.find_base_clusters(results, term_weights)
        components = base_clusters.merge_connected_components(self.alpha)[: self.clusters]
        if not components:
            return []

        incidence = base_clusters.incidence_matrix  # (base_cluster_count, document_count)
        component_matrix = np.zeros((len(components), len(incidence)), np.float32)
        for row, (_, base_indices) in enumerate(components):
            component_matrix[row, base_indices] = 1
        # Shape (cluster_count, document_count): how many of the cluster's phrases the document contains.
        phrase_counts = component_matrix @ incidence
        if not self.overlap:
            phrase_counts[~_mark_nearest_clusters(tokens, term_weights, phrase_counts)] = 0
        # Shape (cluster_count, base_cluster_count): the document frequency of the phrase in the cluster.
        cluster_dfs = ((phrase_counts > 0) @ incidence.T).astype(int).tolist()
        result_df = incidence.sum(axis=1).astype(int).tolist()
        document_orders = (-phrase_counts).argsort(axis=1, kind="stable")
        sizes = np.count_nonzero(phrase_counts, axis=1).tolist()

        # A term below `min_df` is in no base cluster, so leaving it out keeps the set small.
        is_frequent = tokens.document_frequencies >= term_weights.min_df
        stopped_ids = set(np.flatnonzero(term_weights.is_stopped & is_frequent).tolist())
        query_ids = tokens.extract_term_ids(results.query)

        clusters = []
        for (score, base_indices), document_order, size, cluster_df in zip(
            components, document_orders, sizes, cluster_dfs, strict=True
        ):
            present_indices = [index for index in base_indices if cluster_df[index]]
            phrases = [base_clusters.phrase_term_ids[index] for index in present_indices]
            selected = select_display_phrases(
                phrases, [cluster_df[index] for index in present_indices], size, stopped_ids, query_ids
            )
            displayed_indices = [present_indices[offset] for offset in selected]
            terms = [
                Term(base_clusters.format_phrase(index), cluster_df[index], result_df[index])
                for index in displayed_indices
            ]
            members = document_order[:size].tolist()
            features = ClusterFeatures(phrase_term_ids=phrases, is_stopped=term_weights.is_stopped)
            clusters.append(Cluster(members, terms, format_label(terms), score, features=features))
        return clusters


def _mark_nearest_clusters(
    tokens: TokenisedResults, term_weights: TermWeights, phrase_counts: NDArray[np.float32]
) -> BoolArray:
    """Mark, among the clusters that contain each document, the one with the nearest centroid.

    `phrase_counts` and the returned mask have shape (cluster_count, document_count).
    """
    vectors = build_document_vectors(tokens, term_weights.tfidf)
    centroids = compute_centroids(vectors, [row.nonzero()[0].tolist() for row in phrase_counts])
    similarity = compute_cosine_similarities(vectors, centroids).T
    nearest_clusters = np.where(phrase_counts > 0, similarity, -1).argmax(axis=0)
    is_nearest: BoolArray = nearest_clusters == np.arange(len(phrase_counts))[:, None]
    return is_nearest


class STC(BaseClusterMerger):
    """Suffix tree clustering (Zamir, 1999): overlapping clusters of results that share phrases."""

    max_results: ClassVar[int] = 20_000

    max_words: int = Field(
        MAX_SENTENCE_WORDS,
        ge=1,
        le=MAX_SENTENCE_WORDS,
        description="Maximum phrase length in words. 1 gives STC without phrases.",
    )
    trim: bool = Field(True, description="Exclude phrases that start or end with a stop word.")

    def find_base_clusters(self, results: Results, term_weights: TermWeights) -> BaseClusters:
        phrases, top_phrase_ids, scores = find_top_phrases(
            results.tokens,
            term_weights,
            max_length=self.max_words,
            trim=self.trim,
            drop_percent=self.drop_percent,
            max_count=self.phrases,
        )
        return BaseClusters(
            phrases.get_term_ids(top_phrase_ids),
            scores,
            phrases.build_incidence_matrix(top_phrase_ids),
            lambda index: phrases.format_phrase(top_phrase_ids[index]),
        )
