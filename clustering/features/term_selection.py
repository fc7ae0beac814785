"""Selection of the terms on which C3M clusters, and of those that describe a cluster.

See Kural (1999), chapters 5 and 6. `df` stands for document frequency.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice

import numpy as np
from more_itertools import roundrobin, unique_everseen

from clustering.results import Results
from clusterstudy.common.arrays import BoolArray, FloatArray, argsort_descending
from search.text import GAP, PHRASE_JOINER


def compute_relevance_weight(
    target_df: FloatArray, target_size: int | FloatArray, other_df: FloatArray, other_size: int | FloatArray
) -> FloatArray:
    """Compute the Robertson-Sparck Jones relevance weight, w: a smoothed log odds ratio.

    Parameters
    ----------
    target_df : ndarray of shape (..., term_count)
        The document frequency of each term in the target set, such as a cluster.
    target_size : int or ndarray
        The number of documents in the target set. An array must broadcast against `target_df`.
    other_df : ndarray of shape (..., term_count)
        The document frequency of each term in the remaining documents.
    other_size : int or ndarray
        The number of remaining documents.

    Returns
    -------
    ndarray of shape (..., term_count)
    """
    numerator = (target_df + 0.5) * (other_size - other_df + 0.5)
    denominator = (target_size - target_df + 0.5) * (other_df + 0.5)
    return np.log10(numerator / denominator)


def compute_term_selection_value(
    target_df: FloatArray, target_size: int | FloatArray, other_df: FloatArray, other_size: int | FloatArray
) -> FloatArray:
    """Compute Robertson's term selection value, TSV = w(p - q).

    Parameters
    ----------
    target_df, target_size, other_df, other_size
        As for `compute_relevance_weight`.

    Returns
    -------
    ndarray of shape (..., term_count)
        Positive only where both factors are: the product of two negative factors is negated.
    """
    weight = compute_relevance_weight(target_df, target_size, other_df, other_size)
    proportion_difference = target_df / target_size - other_df / np.maximum(other_size, 1)
    sign = np.where((weight < 0) & (proportion_difference < 0), -1.0, 1.0)
    selection_values: FloatArray = sign * weight * proportion_difference
    return selection_values


def select_terms(
    results: Results, *, min_df: int, max_df: int, max_terms: int | None, round_robin: bool = False
) -> list[str]:
    """Return, in alphabetical order, the top `max_terms` terms with a document frequency in min_df..max_df.

    Terms are ranked by their selection value against `results.background` or, without a background, by
    document frequency.
    """
    df_by_term = Counter(chain.from_iterable(results.term_sets))
    terms = sorted([term for term, df in df_by_term.items() if min_df <= df <= max_df and term != GAP])
    if results.background is None:
        # Filler words would rank highest by document frequency alone.
        terms = list(filter(results.analyser.is_topical, terms))
    if max_terms is None or len(terms) <= max_terms:
        return terms

    result_df = np.array([df_by_term[term] for term in terms], dtype=np.float64)
    if results.background is None:
        scores = result_df
    else:
        # Results from another source are not in the background, so its counts may be the smaller ones.
        other_df = np.maximum(np.array(results.background.document_frequencies(terms)) - result_df, 0)
        other_size = np.maximum(results.background.size - len(results), other_df)
        scores = compute_term_selection_value(result_df, len(results), other_df, other_size)
    ranked_terms = [terms[index] for index in argsort_descending(scores)]
    if round_robin:
        return sorted(_select_terms_round_robin(results, ranked_terms, max_terms))
    return sorted(ranked_terms[:max_terms])


def _select_terms_round_robin(results: Results, ranked_terms: list[str], max_terms: int) -> list[str]:
    """Take each result's next best term in every round. A term that is already selected adds nothing."""
    rank_by_term = {term: rank for rank, term in enumerate(ranked_terms)}
    ranked_terms_by_result = [
        sorted(term_set & rank_by_term.keys(), key=rank_by_term.__getitem__) for term_set in results.term_sets
    ]
    return list(islice(unique_everseen(roundrobin(*ranked_terms_by_result)), max_terms))


def build_incidence_matrix(results: Results, terms: Sequence[str]) -> FloatArray:
    """Build the binary document-term matrix.

    Parameters
    ----------
    results : Results
    terms : sequence of str

    Returns
    -------
    ndarray of shape (document_count, term_count)
    """
    column_by_term = {term: column for column, term in enumerate(terms)}
    selected_terms = set(terms)
    term_count = len(terms)
    flat_indices = [
        row * term_count + column_by_term[term]
        for row, term_set in enumerate(results.term_sets)
        for term in term_set & selected_terms
    ]
    incidence = np.zeros((len(results), term_count))
    incidence.ravel()[flat_indices] = 1
    return incidence


def build_term_frequency_matrix(results: Results, terms: Sequence[str]) -> FloatArray:
    """Build the document-term matrix of term frequencies, of shape (document_count, term_count)."""
    counters = [Counter(text.terms) for text in results.texts]
    return np.array([[counter[term] for term in terms] for counter in counters], dtype=np.float64)


def select_cluster_terms(
    membership: BoolArray, incidence: FloatArray, terms: Sequence[str], max_terms: int
) -> list[dict[str, tuple[int, int]]]:
    """Select each cluster's top terms by positive TSV, and then drop those selected for several clusters.

    Parameters
    ----------
    membership : ndarray of shape (cluster_count, document_count)
    incidence : ndarray of shape (document_count, term_count)
    terms : sequence of str
        The term of each column of `incidence`.
    max_terms : int

    Returns
    -------
    list of dict
        For each cluster, a mapping from term to (cluster_df, result_df), in descending order of TSV.
    """
    sizes = membership.sum(axis=1, keepdims=True, dtype=np.float64)
    cluster_df = membership @ incidence  # (cluster_count, term_count)
    result_df = incidence.sum(axis=0)
    selection_values = compute_term_selection_value(
        cluster_df, sizes, result_df - cluster_df, len(incidence) - sizes
    )
    columns_by_cluster = [
        [column for column in argsort_descending(row)[:max_terms] if row[column] > 0]
        for row in selection_values
    ]
    selection_counts = Counter(chain.from_iterable(columns_by_cluster))
    result_counts = result_df.astype(int).tolist()
    return [
        {
            terms[column]: (cluster_counts[column], result_counts[column])
            for column in columns
            if selection_counts[column] == 1
        }
        for columns, cluster_counts in zip(columns_by_cluster, cluster_df.astype(int).tolist(), strict=True)
    ]


def find_surface_forms(results: Results, terms: set[str]) -> dict[str, str]:
    """Return the most frequent surface form of each term. Ties go to lower case, then alphabetically."""
    counts = Counter(
        [
            (term, text.surface_forms[position] or term)
            for text in results.texts
            for position, term in enumerate(text.terms)
            if term in terms
        ]
    )
    ranked_pairs = sorted(counts, key=lambda pair: (-counts[pair], not pair[1].islower(), pair[1]))
    # In reverse, so that the top-ranked form of each term overwrites the others.
    return {term: form.replace(PHRASE_JOINER, " ") for term, form in reversed(ranked_pairs)}
