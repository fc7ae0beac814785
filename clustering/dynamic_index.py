"""The dynamic index of Grouper II: unmerged base clusters as index phrases (Zamir, 1999, chapter 6)."""

from typing import NamedTuple

import numpy as np

from clustering.algorithms.stc import BaseClusterMerger
from clustering.features.vectors import SCORE_DECIMALS
from clustering.phrases.base_clusters import BaseClusters
from clustering.results import Results
from clusterstudy.common.arrays import BoolArray

MAX_INDEX_PHRASES = 35
_TARGET_COVERAGE_PERCENT = 80
_OVERLAP_THRESHOLDS = tuple(tenths / 10 for tenths in range(1, 10))


class IndexPhrase(NamedTuple):
    phrase: str
    members: list[int]
    score: float


def build_dynamic_index(results: Results, algorithm: BaseClusterMerger) -> list[IndexPhrase]:
    """Return the index phrases in alphabetical order."""
    term_weights = algorithm.compute_term_weights(results.tokens, results.background)
    base_clusters = algorithm.find_base_clusters(results, term_weights)
    index_phrases = (
        IndexPhrase(
            base_clusters.format_phrase(index),
            np.flatnonzero(base_clusters.incidence_matrix[index]).tolist(),
            float(base_clusters.scores[index]),
        )
        for index in select_index_phrases(base_clusters)
    )
    return sorted(index_phrases, key=lambda index_phrase: index_phrase.phrase.casefold())


def select_index_phrases(base_clusters: BaseClusters) -> list[int]:
    """Return the indices of the base clusters that form the dynamic index.

    Each overlap threshold gives one candidate set. Candidates are compared by their coverage of the result
    list, up to the target, and then by total score.
    """
    document_count = base_clusters.incidence_matrix.shape[1]

    def score_candidate(indices: list[int]) -> tuple[int, float]:
        covered_count = int(base_clusters.incidence_matrix[indices].any(axis=0).sum())
        capped_coverage = min(100 * covered_count, _TARGET_COVERAGE_PERCENT * document_count)
        total_score = round(float(base_clusters.scores[indices].sum()), SCORE_DECIMALS)
        return capped_coverage, total_score

    candidates = (
        find_greedy_independent_set(base_clusters.build_adjacency_matrix(threshold))
        for threshold in _OVERLAP_THRESHOLDS
    )
    return max(candidates, key=score_candidate)


def find_greedy_independent_set(adjacency: BoolArray) -> list[int]:
    """Select, in index order, each vertex that is adjacent to no vertex selected before it.

    Parameters
    ----------
    adjacency : ndarray of shape (base_cluster_count, base_cluster_count)

    Returns
    -------
    list of int
        At most `MAX_INDEX_PHRASES` vertices.
    """
    selected: list[int] = []
    is_available = np.ones(len(adjacency), bool)
    while is_available.any() and len(selected) < MAX_INDEX_PHRASES:
        vertex = int(is_available.argmax())
        selected.append(vertex)
        is_available &= ~adjacency[vertex]
        is_available[vertex] = False
    return selected
