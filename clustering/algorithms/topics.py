"""Average-linkage clustering with an adaptive threshold, on lexical and on embedding similarity."""

from importlib import import_module
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from clustering.algorithms.baselines import MaxClusterCount, select_largest_clusters
from clustering.base import Algorithm
from clustering.clusters import Cluster
from clustering.features.embeddings import DEFAULT_EMBEDDING_MODEL, load_embedder
from clustering.features.similarity import (
    SimilarityMatrix,
    compute_dot_products,
    compute_second_order_similarity,
)
from clustering.features.vectors import l2_normalise
from clustering.results import Results
from clusterstudy.common.arrays import FloatArray

# Quantiles of the pairwise similarities of a result list.
_UNRELATED_QUANTILE = 0.1
_CLOSELY_RELATED_QUANTILE = 0.8
_SIMILARITY_TOLERANCE = 1e-6
"""Keeps pairs that are exactly at the upper quantile above the threshold, despite float32 rounding."""
_THRESHOLD_COUNT = 12
_MIN_CLUSTERED_PROPORTION = 0.8
_MEAN_CENTRING_FACTOR = 0.6
"""The proportion of the mean embedding that is subtracted. Full centring would split a dominant subtopic."""


class Topics(Algorithm):
    """Average linkage on second-order cosine similarity, with an automatic number of clusters."""

    max_results: ClassVar[int] = 3_000

    clusters: MaxClusterCount = 10
    margin: float = Field(
        0.18,
        gt=0,
        le=1,
        description="Required similarity above that of unrelated results. Higher values give finer clusters.",
    )

    def prepare(self) -> None:
        import_module("scipy.cluster.hierarchy")

    def compute_similarity(self, results: Results) -> SimilarityMatrix:
        return compute_second_order_similarity(results)

    def find_clusters(self, results: Results) -> list[Cluster]:
        from scipy.cluster.hierarchy import fcluster, linkage
        from scipy.spatial.distance import squareform

        if len(results) < 2:
            return []
        similarity = self.compute_similarity(results)
        pair_similarities = squareform(similarity, checks=False)
        dendrogram = linkage(np.maximum(1 - pair_similarities, 0), "average")
        # A long list has more subtopics than `clusters`. Lower the threshold, to get broader clusters, until
        # few enough results are in the clusters that would be dropped.
        max_dropped_count = (1 - _MIN_CLUSTERED_PROPORTION) * len(results)
        for threshold in self._compute_thresholds(pair_similarities):
            assignments = fcluster(dendrogram, 1 - threshold, "distance")
            sizes = np.bincount(assignments)
            dropped_count = np.sort(sizes[sizes > 1])[: -self.clusters].sum()
            if dropped_count <= max_dropped_count:
                break
        groups = []
        for cluster_id in np.flatnonzero(sizes > 1):
            members = np.flatnonzero(assignments == cluster_id)
            centrality = similarity[members][:, members].sum(axis=1)
            groups.append(members[(-centrality).argsort(kind="stable")].tolist())
        return select_largest_clusters(groups, self.clusters)

    def _compute_thresholds(self, pair_similarities: NDArray[np.floating]) -> FloatArray:
        """Return the similarities at which to try cutting the dendrogram, in descending order.

        Abstracts share many words and snippets few, so the thresholds are relative to the quantiles of
        `pair_similarities`, which has shape (pair_count,).
        """
        quantile_indices = [
            int(quantile * len(pair_similarities))
            for quantile in (_UNRELATED_QUANTILE, _CLOSELY_RELATED_QUANTILE)
        ]
        unrelated, closely_related = np.partition(pair_similarities, quantile_indices)[quantile_indices]
        above_unrelated = unrelated + self.margin * (1 + unrelated)
        highest = max(self.margin, min(above_unrelated, closely_related - _SIMILARITY_TOLERANCE))
        lowest = max(self.margin, min(unrelated, highest))
        return np.unique(np.linspace(lowest, highest, _THRESHOLD_COUNT))[::-1]


class Semantic(Topics):
    """As `topics`, blended with sentence embeddings, which also relate results that share no word."""

    margin: float = Field(0.15, gt=0, le=1, description=Topics.model_fields["margin"].description)
    meaning: float = Field(
        0.55, ge=0, le=1, description="Weight of embedding similarity. Lexical similarity has the remainder."
    )
    model: str = Field(
        DEFAULT_EMBEDDING_MODEL,
        min_length=1,
        max_length=300,
        description="A model name on the Hugging Face hub, or a local directory.",
    )

    def prepare(self) -> None:
        super().prepare()
        load_embedder(self.model)

    def compute_similarity(self, results: Results) -> SimilarityMatrix:
        embeddings = results.stored_embeddings(self.model)
        if embeddings is None:
            # Embed documents rather than passages, to match stored embeddings, which precede any query.
            embeddings = load_embedder(self.model).embed(results.documents)
        has_text = np.array(
            [bool(document.title.strip() or document.abstract.strip()) for document in results.documents]
        )
        centred = embeddings - _MEAN_CENTRING_FACTOR * embeddings.mean(axis=0)
        centred[~has_text] = 0
        embedding_similarity = compute_dot_products(l2_normalise(centred.astype(np.float64)))
        lexical_similarity = compute_second_order_similarity(results)
        similarity: SimilarityMatrix = (
            self.meaning * embedding_similarity + (1 - self.meaning) * lexical_similarity
        )
        return similarity
