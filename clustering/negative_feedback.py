"""Negative relevance feedback from rejected clusters, as proposed by Kural (1999)."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from clustering.features.term_selection import build_incidence_matrix, compute_term_selection_value
from clustering.results import Results
from clusterstudy.common.arrays import argsort_descending
from search.text import GAP

_MAX_NEGATIVE_TERMS = 10
_NEGATIVE_FEEDBACK_WEIGHT = 0.5
"""The largest penalty, as a proportion of the range of the retrieval scores."""


def rerank_with_negative_feedback(
    results: Results, scores: Sequence[float], removed: Collection[int]
) -> list[int]:
    """Rerank the remaining results, penalising the terms that best characterise the removed ones.

    Parameters
    ----------
    results : Results
    scores : sequence of float
        The retrieval score of each result.
    removed : collection of int
        The indices of the rejected results.

    Returns
    -------
    list of int
        The indices of the remaining results, in their new order.
    """
    remaining = [index for index in range(len(results)) if index not in removed]
    query_terms = set(results.query_terms)
    df_by_term = Counter(term for index in removed for term in results.term_sets[index] - query_terms - {GAP})
    terms = sorted(term for term, df in df_by_term.items() if df > 1 and results.analyser.is_topical(term))
    if not (terms and remaining):
        return remaining

    incidence = build_incidence_matrix(results, terms)[remaining]
    removed_df = np.array([df_by_term[term] for term in terms], float)
    remaining_df = incidence.sum(axis=0)
    selection_values = compute_term_selection_value(removed_df, len(removed), remaining_df, len(remaining))
    term_weights = np.maximum(selection_values, 0)
    term_weights[argsort_descending(term_weights)[_MAX_NEGATIVE_TERMS:]] = 0
    penalties = _NEGATIVE_FEEDBACK_WEIGHT * incidence @ term_weights / (term_weights.sum() or 1)

    # A web engine's scores need not decrease with rank. Make them monotonic, so that only penalties reorder.
    monotonic_scores = np.minimum.accumulate(scores)[remaining]
    normalised_scores = (monotonic_scores - monotonic_scores.min()) / (np.ptp(monotonic_scores) or 1)
    return [remaining[row] for row in argsort_descending(normalised_scores - penalties)]
