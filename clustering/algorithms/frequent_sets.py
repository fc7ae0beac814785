"""STC with frequent itemsets of words instead of phrases (Zamir, 1999, section 4.6.2)."""

import math
from typing import NamedTuple

import numpy as np

from clustering.algorithms.stc import BaseClusterMerger
from clustering.features.term_weighting import TermWeights
from clustering.features.token_matrix import TokenisedResults
from clustering.features.vectors import build_sparse_matrix, convert_mask_to_sparse
from clustering.phrases.base_clusters import BaseClusters, compute_length_factor, select_top_base_clusters
from clustering.results import Results
from clusterstudy.common.arrays import BoolArray, FloatArray, IntArray

MAX_ITEMSETS_PER_SIZE = 10_000
"""Bounds time and memory, since the number of itemsets can be exponential in the number of terms."""
_MIN_SUPPORT_PERCENTS = (2, 3, 4)
"""The minimum supports that are tried first, as percentages of the results."""
_NEAR_DUPLICATE_JACCARD_THRESHOLD = 0.9
_JACCARD_TOLERANCE = 1e-9
_ITEMSET_BATCH_SIZE = 100_000
_MAX_DISPLAYED_WORDS = 5


class _Itemsets(NamedTuple):
    """Itemsets of equal size."""

    term_columns: IntArray
    """Shape (itemset_count, itemset_size)."""
    incidence_matrix: BoolArray
    """Shape (itemset_count, document_count)."""


class _TooManyItemsetsError(Exception):
    """Itemset k of the oversized level is row `parent_rows[k]` of the last level plus `added_columns[k]`."""

    def __init__(self, parent_incidence: BoolArray, parent_rows: IntArray, added_columns: IntArray) -> None:
        super().__init__()
        self.parent_incidence = parent_incidence
        self.parent_rows = parent_rows
        self.added_columns = added_columns


class FrequentSets(BaseClusterMerger):
    """Frequent sets (Zamir, 1999): STC with unordered sets of words as base clusters."""

    def find_base_clusters(self, results: Results, term_weights: TermWeights) -> BaseClusters:
        tokens = results.tokens
        document_count = len(results)
        min_supports = [
            max(term_weights.min_df, math.ceil(percent * document_count / 100))
            for percent in _MIN_SUPPORT_PERCENTS
        ]
        # The columns of `tfidf` are the frequent terms, in alphabetical order.
        term_ids = np.flatnonzero(~term_weights.is_stopped & (tokens.document_frequencies >= min_supports[0]))
        term_ids = term_ids[tokens.alphabetical_ranks[term_ids].argsort()]
        vocabulary_tfidf = build_sparse_matrix(
            term_weights.tfidf,
            tokens.term_counts.document_indices,
            tokens.term_counts.term_ids,
            (document_count, len(tokens.vocabulary)),
        )
        tfidf = vocabulary_tfidf[:, term_ids].toarray()
        levels, representatives = _find_frequent_itemsets(tfidf > 0, min_supports)

        columns_by_itemset = [columns for level in levels for columns in level.term_columns.tolist()]
        # The empty arrays give the shape when there are no itemsets.
        incidence = np.concatenate(
            [np.zeros((0, document_count), bool), *(level.incidence_matrix for level in levels)]
        )
        scores = np.concatenate([np.zeros(0), *(_score_itemsets(level, tfidf) for level in levels)])

        def get_terms(rows: IntArray) -> list[tuple[str, ...]]:
            return [
                tuple(tokens.vocabulary[term_id] for term_id in term_ids[columns_by_itemset[row]])
                for row in rows
            ]

        top_rows = select_top_base_clusters(
            scores, incidence.sum(axis=1), get_terms, self.drop_percent, self.phrases
        )
        itemsets = [tuple(term_ids[columns_by_itemset[row]].tolist()) for row in top_rows]
        return BaseClusters(
            itemsets,
            scores[top_rows],
            incidence[top_rows][:, representatives].astype(np.float32),
            lambda index: _format_itemset(tokens, itemsets[index]),
        )


def _format_itemset(tokens: TokenisedResults, term_ids: tuple[int, ...]) -> str:
    words = [tokens.format_term(term_id) for term_id in term_ids[:_MAX_DISPLAYED_WORDS]]
    if len(term_ids) > _MAX_DISPLAYED_WORDS:
        words.append("…")
    return " + ".join(words)


def _score_itemsets(itemsets: _Itemsets, tfidf: FloatArray) -> FloatArray:
    """Score itemsets as STC scores phrases. `tfidf` has shape (document_count, term_count)."""
    term_totals = itemsets.incidence_matrix @ tfidf  # (itemset_count, term_count)
    totals: FloatArray = np.take_along_axis(term_totals, itemsets.term_columns, axis=1).sum(axis=1)
    return totals * compute_length_factor(np.array(itemsets.term_columns.shape[1]))


def _find_frequent_itemsets(
    incidence: BoolArray, min_supports: list[int]
) -> tuple[list[_Itemsets], IntArray]:
    """Mine maximal frequent itemsets, raising the minimum support until no level is oversized.

    After `min_supports` is exhausted, near-duplicate documents are removed. If there are none, the minimum
    support is incremented.

    Parameters
    ----------
    incidence : ndarray of shape (document_count, term_count)
    min_supports : list of int
        In ascending order.

    Returns
    -------
    levels : list of _Itemsets
        One for each itemset size.
    representatives : ndarray of shape (document_count,)
        The document that replaces each removed near-duplicate. Other documents represent themselves.
    """
    document_indices = np.arange(len(incidence))
    representatives = document_indices
    min_support = min_supports[0]
    while True:
        try:
            return _find_maximal_itemsets(incidence, min_support), representatives
        except _TooManyItemsetsError as error:
            if min_support < min_supports[-1]:
                min_support = next(support for support in min_supports if support > min_support)
                continue
            originals = _find_near_duplicates(
                incidence, error.parent_incidence, error.parent_rows, error.added_columns
            )
            is_original = originals == document_indices
            if is_original.all():
                min_support += 1
            else:
                incidence = incidence & is_original[:, None]
                representatives = originals[representatives]


def _find_maximal_itemsets(incidence: BoolArray, min_support: int) -> list[_Itemsets]:
    """Extend itemsets level by level (Apriori: Agrawal and Srikant, 1994), and keep the maximal ones."""
    float_incidence = incidence.astype(np.float32)
    levels = []
    itemsets = _Itemsets(np.zeros((1, 0), np.int64), np.ones((1, len(incidence)), bool))  # The empty set
    while len(itemsets.term_columns):
        # Shape (itemset_count, term_count): whether the union of the itemset and the term is frequent.
        is_frequent = itemsets.incidence_matrix.astype(np.float32) @ float_incidence >= min_support
        itemset_size = itemsets.term_columns.shape[1]
        if itemset_size:
            is_maximal = is_frequent.sum(axis=1) == itemset_size
            levels.append(_Itemsets(itemsets.term_columns[is_maximal], itemsets.incidence_matrix[is_maximal]))
        # Adding only later columns generates each itemset once.
        last_columns = itemsets.term_columns.max(axis=1, initial=-1, keepdims=True)
        parent_rows, added_columns = (
            is_frequent & (np.arange(is_frequent.shape[1]) > last_columns)
        ).nonzero()
        if len(parent_rows) > MAX_ITEMSETS_PER_SIZE:
            raise _TooManyItemsetsError(itemsets.incidence_matrix, parent_rows, added_columns)
        itemsets = _Itemsets(
            np.c_[itemsets.term_columns[parent_rows], added_columns],
            itemsets.incidence_matrix[parent_rows] & incidence.T[added_columns],
        )
    return levels


def _find_near_duplicates(
    incidence: BoolArray, parent_incidence: BoolArray, parent_rows: IntArray, added_columns: IntArray
) -> IntArray:
    """Map each document to its earliest near-duplicate, by the Jaccard similarity of their itemsets.

    Parameters
    ----------
    incidence : ndarray of shape (document_count, term_count)
    parent_incidence : ndarray of shape (parent_count, document_count)
    parent_rows, added_columns : ndarray of shape (itemset_count,)
        The itemsets, as in `_TooManyItemsetsError`.

    Returns
    -------
    ndarray of shape (document_count,)
        A document with no earlier near-duplicate maps to itself.
    """
    document_count = len(incidence)
    documents_by_parent = convert_mask_to_sparse(parent_incidence)
    documents_by_term = convert_mask_to_sparse(incidence.T)
    intersection_sizes = np.zeros((document_count, document_count))
    for start in range(0, len(parent_rows), _ITEMSET_BATCH_SIZE):
        batch = slice(start, start + _ITEMSET_BATCH_SIZE)
        batch_incidence = documents_by_parent[parent_rows[batch]] * documents_by_term[added_columns[batch]]
        intersection_sizes += (batch_incidence.T @ batch_incidence).toarray()
    itemset_counts = intersection_sizes.diagonal()
    union_sizes = itemset_counts + itemset_counts[:, None] - intersection_sizes
    is_near_duplicate = (intersection_sizes > 0) & (
        intersection_sizes >= _NEAR_DUPLICATE_JACCARD_THRESHOLD * union_sizes - _JACCARD_TOLERANCE
    )
    originals: IntArray = (is_near_duplicate | np.eye(document_count, dtype=bool)).argmax(axis=1)
    # Follow chains of near-duplicates to their earliest document.
    for index, original in enumerate(originals):
        originals[index] = originals[original]
    return originals
