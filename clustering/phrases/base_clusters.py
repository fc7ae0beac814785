"""Scoring, selection and merging of base clusters (Zamir, 1999, section 3.4).

A base cluster is a phrase together with all the documents that contain it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from clustering.features.term_weighting import TermWeights
from clustering.features.token_matrix import MAX_SENTENCE_WORDS, TokenisedResults
from clustering.features.vectors import SCORE_DECIMALS
from clustering.phrases.extraction import PhraseOccurrences, extract_frequent_phrases
from clusterstudy.common.arrays import BoolArray, FloatArray, IntArray

DEFAULT_BASE_CLUSTER_COUNT = 500
DEFAULT_DROP_PERCENT = 20

_SINGLE_WORD_FACTOR = 0.5
_MAX_EFFECTIVE_LENGTH = 6
_FIXED_POINT_SCALE = 2.0**44
"""Resolves weights far more finely than `SCORE_DECIMALS`, and leaves 19 bits for the sum over a phrase."""
_MAX_THRESHOLD_DENOMINATOR = 10**6
"""Keeps the product of a size and the threshold's numerator within 64 bits."""


@dataclass(frozen=True)
class BaseClusters:
    """Base clusters in descending order of score."""

    phrase_term_ids: list[tuple[int, ...]]
    scores: FloatArray
    """Shape (base_cluster_count,)."""
    incidence_matrix: NDArray[np.float32]
    """Shape (base_cluster_count, document_count). Binary, but float32 for fast matrix products."""
    format_phrase: Callable[[int], str]
    """Returns the display text of the base cluster with a given index."""

    @cached_property
    def _intersection_sizes(self) -> NDArray[np.float32]:
        intersection_sizes: NDArray[np.float32] = self.incidence_matrix @ self.incidence_matrix.T
        return intersection_sizes

    def build_adjacency_matrix(self, overlap_threshold: float) -> BoolArray:
        """Build the base cluster graph.

        Parameters
        ----------
        overlap_threshold : float
            Two base clusters are adjacent if their intersection exceeds this proportion of each.

        Returns
        -------
        ndarray of shape (base_cluster_count, base_cluster_count)
        """
        # Rational arithmetic, so that an overlap of exactly 3 in 5 does not exceed 0.6.
        threshold = Fraction(str(overlap_threshold)).limit_denominator(_MAX_THRESHOLD_DENOMINATOR)
        sizes = self._intersection_sizes.diagonal().astype(np.int64)
        size_limits = sizes * threshold.numerator // threshold.denominator
        exceeds_limit = self._intersection_sizes > size_limits.astype(np.float32)
        adjacency: BoolArray = exceeds_limit & exceeds_limit.T
        return adjacency

    def merge_connected_components(self, overlap_threshold: float) -> list[tuple[float, list[int]]]:
        """Return the total score and base cluster indices of each connected component, best first."""
        component_ids = _label_connected_components(self.build_adjacency_matrix(overlap_threshold))
        indices_by_component: dict[int, list[int]] = {}
        for index, component_id in enumerate(component_ids.tolist()):
            indices_by_component.setdefault(component_id, []).append(index)
        scores = np.bincount(component_ids, self.scores).round(SCORE_DECIMALS).tolist()
        components = [
            (scores[component_id], indices) for component_id, indices in indices_by_component.items()
        ]
        return sorted(components, key=lambda component: -component[0])


def _label_connected_components(adjacency: BoolArray) -> IntArray:
    """Label each vertex with the lowest vertex of its component. Sets the diagonal of `adjacency`."""
    labels: IntArray = np.arange(len(adjacency))
    if not len(labels):
        return labels
    np.fill_diagonal(adjacency, True)
    edge_sources, edge_targets = np.divmod(np.flatnonzero(adjacency), len(labels))
    first_edges = edge_sources.searchsorted(labels)
    # Label propagation: each vertex takes the lowest label among its neighbours, until none changes.
    while True:
        lowest_labels = np.minimum.reduceat(labels[edge_targets], first_edges)
        if lowest_labels.sum() == labels.sum():
            return labels
        labels = lowest_labels[lowest_labels]  # Pointer jumping


def compute_length_factor(effective_lengths: IntArray) -> FloatArray:
    """Return the score factor for each phrase length, counted without stopped terms."""
    return np.where(
        effective_lengths == 1, _SINGLE_WORD_FACTOR, np.minimum(effective_lengths, _MAX_EFFECTIVE_LENGTH)
    )


def select_top_base_clusters(
    scores: FloatArray,
    sizes: IntArray,
    get_terms: Callable[[IntArray], list[tuple[str, ...]]],
    drop_percent: int,
    max_count: int,
) -> IntArray:
    """Select the top-scoring base clusters. Ties are broken by descending size, then alphabetically.

    Parameters
    ----------
    scores, sizes : ndarray of shape (candidate_count,)
    get_terms : callable
        Maps candidate indices to their terms.
    drop_percent : int
        The percentage of the candidates with a nonzero score that is discarded, lowest first.
    max_count : int

    Returns
    -------
    ndarray of shape (selected_count,)
        Candidate indices, in descending order of score. None has a score of 0.
    """
    scores = scores.round(SCORE_DECIMALS)
    nonzero_count = int(np.count_nonzero(scores))
    selected_count = min(max_count, nonzero_count - nonzero_count * drop_percent // 100)
    if not selected_count:
        return np.zeros(0, np.int64)
    min_score = np.partition(scores, -selected_count)[-selected_count]
    indices = np.flatnonzero(scores >= min_score)
    sort_keys = zip(
        (-scores[indices]).tolist(),
        (-sizes[indices]).tolist(),
        get_terms(indices),
        indices.tolist(),
        strict=True,
    )
    return np.array([key[-1] for key in sorted(sort_keys)[:selected_count]])


def find_top_phrases(
    tokens: TokenisedResults,
    term_weights: TermWeights,
    *,
    max_length: int = MAX_SENTENCE_WORDS,
    trim: bool = True,
    drop_percent: int = DEFAULT_DROP_PERCENT,
    max_count: int = DEFAULT_BASE_CLUSTER_COUNT,
) -> tuple[PhraseOccurrences, IntArray, FloatArray]:
    """Find the top-scoring maximal phrases. With `trim`, none starts or ends with a stop word.

    Returns
    -------
    phrases : PhraseOccurrences
        All frequent phrases.
    top_phrase_ids, scores : ndarray of shape (selected_count,)
        In descending order of score.
    """
    can_delimit = ~term_weights.in_stoplist if trim else np.ones(len(tokens.vocabulary), bool)
    phrases = extract_frequent_phrases(tokens, term_weights.min_df, max_length, can_delimit)
    is_maximal = _mark_maximal_phrases(phrases, phrases.has_masked_last_term(can_delimit))
    scores = np.where(is_maximal, _score_phrases(phrases, term_weights), 0)

    def get_terms(phrase_ids: IntArray) -> list[tuple[str, ...]]:
        return [
            tuple(map(tokens.vocabulary.__getitem__, term_ids))
            for term_ids in phrases.get_term_ids(phrase_ids)
        ]

    top_phrase_ids = select_top_base_clusters(
        scores, phrases.document_frequencies, get_terms, drop_percent, max_count
    )
    return phrases, top_phrase_ids, scores[top_phrase_ids]


def _score_phrases(phrases: PhraseOccurrences, term_weights: TermWeights) -> FloatArray:
    """Return each phrase's length factor times the sum of tf-idf over its terms and documents."""
    # In fixed point, the difference of two prefix sums is exact even if they have overflowed.
    fixed_point_weights = (term_weights.tfidf * _FIXED_POINT_SCALE).round().astype(np.int64)
    prefix_sums = np.append(0, fixed_point_weights[phrases.tokens.term_counts.index_by_position].cumsum())
    # One element for each pair of a phrase and a document that contains it.
    starts = phrases.start_positions[phrases.is_first_in_document]
    phrase_ids = phrases.phrase_ids[phrases.is_first_in_document]
    pair_weights = prefix_sums[starts + phrases.lengths[phrase_ids]] - prefix_sums[starts]

    totals = np.bincount(phrase_ids, pair_weights, len(phrases.lengths))
    effective_lengths = phrases.count_masked_terms(~term_weights.is_stopped)
    scores: FloatArray = compute_length_factor(effective_lengths) * totals / _FIXED_POINT_SCALE
    return scores


def _mark_maximal_phrases(phrases: PhraseOccurrences, is_candidate: BoolArray) -> BoolArray:
    """Mark the candidates that no other candidate extends to the right in all of their documents.

    `is_candidate` and the returned mask have shape (phrase_count,).
    """
    phrase_count = len(is_candidate)
    is_candidate_occurrence = is_candidate[phrases.phrase_ids]
    # Sort by (start, phrase id). Ids increase with length, so an occurrence precedes its shortest extension.
    keys = (
        phrases.start_positions[is_candidate_occurrence] * phrase_count
        + phrases.phrase_ids[is_candidate_occurrence]
    )
    starts, phrase_ids = np.divmod(np.sort(keys), max(phrase_count, 1))
    document_frequencies = phrases.document_frequencies[phrase_ids]
    is_subsumed = (starts[1:] == starts[:-1]) & (document_frequencies[1:] == document_frequencies[:-1])
    is_maximal = is_candidate.copy()
    is_maximal[phrase_ids[:-1][is_subsumed]] = False
    return is_maximal
