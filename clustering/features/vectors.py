"""The vector space model: sparse unit vectors and cosine similarity (Zamir, 1999, section 2.5.1)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clustering.features.token_matrix import TokenisedResults
from clusterstudy.common.arrays import BoolArray, FloatArray, IntArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    type SparseMatrix = csr_array[np.float64, tuple[int, int]]


SCORE_DECIMALS = 9
"""Scores are rounded to this many decimals before comparison, so that rounding error cannot break a tie."""
DEFAULT_TERMS_PER_DOCUMENT = 64
"""Truncating vectors to their highest weights bounds the cost of long documents."""


def build_sparse_matrix(
    values: FloatArray, rows: IntArray, columns: IntArray, shape: tuple[int, int]
) -> SparseMatrix:
    """Build a CSR matrix from coordinates. `values`, `rows` and `columns` have shape (entry_count,)."""
    # Imported lazily, to save its memory in servers whose studies need no vectors.
    from scipy.sparse import csr_array

    return csr_array((values, (rows, columns)), shape=shape)


def build_unit_vectors(
    values: FloatArray, rows: IntArray, columns: IntArray, shape: tuple[int, int]
) -> SparseMatrix:
    """Build a CSR matrix from the positive entries, as `build_sparse_matrix`, and L2-normalise its rows."""
    is_positive = values > 0
    values = values[is_positive]
    rows = rows[is_positive]
    columns = columns[is_positive]
    norms = np.sqrt(np.bincount(rows, values**2))
    return build_sparse_matrix(values / norms[rows], rows, columns, shape)


def keep_top_terms(tokens: TokenisedResults, weights: FloatArray, max_terms: int) -> FloatArray:
    """Zero all but the `max_terms` highest weights of each document. Ties are broken alphabetically.

    Parameters
    ----------
    tokens : TokenisedResults
    weights : ndarray of shape (pair_count,)
        One for each element of `tokens.term_counts`.
    max_terms : int

    Returns
    -------
    ndarray of shape (pair_count,)
    """
    document_indices = tokens.term_counts.document_indices
    alphabetical_ranks = tokens.alphabetical_ranks[tokens.term_counts.term_ids]
    order = np.lexsort((alphabetical_ranks, -weights.round(SCORE_DECIMALS), document_indices))
    # `document_indices` is already sorted, so each document has the same span before and after ordering.
    ranks_in_document = np.arange(len(order)) - document_indices.searchsorted(document_indices)
    top_weights = weights.copy()
    top_weights[order[ranks_in_document >= max_terms]] = 0
    return top_weights


def sum_vectors_by_group(vectors: SparseMatrix, groups: Sequence[Sequence[int]]) -> SparseMatrix:
    """Sum the rows of `vectors` in each group. The result has shape (group_count, feature_count)."""
    rows = np.arange(len(groups)).repeat([len(group) for group in groups])
    members = np.array([member for group in groups for member in group], dtype=np.int64)
    membership = build_sparse_matrix(np.ones(len(rows)), rows, members, (len(groups), vectors.shape[0]))
    return membership @ vectors


def compute_centroids(vectors: SparseMatrix, groups: Sequence[Sequence[int]]) -> FloatArray:
    """Return the L2-normalised centroids, of shape (group_count, feature_count)."""
    return l2_normalise(sum_vectors_by_group(vectors, groups).toarray())


def l2_normalise[F: (np.float32, np.float64)](rows: NDArray[F]) -> NDArray[F]:
    """Scale each row of a matrix to unit length. A zero row is unchanged."""
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    return (rows / np.where(norms > 0, norms, 1)).astype(rows.dtype, copy=False)


def compute_dot_products(vectors: SparseMatrix, dense_vectors: FloatArray) -> FloatArray:
    """Return the dot products of all pairs of rows, of shape (len(vectors), len(dense_vectors))."""
    return np.asarray(vectors @ dense_vectors.T, np.float64)


def convert_mask_to_sparse(mask: BoolArray) -> SparseMatrix:
    rows, columns = mask.nonzero()
    return build_sparse_matrix(np.ones(len(rows)), rows, columns, (len(mask), mask.shape[1]))


def compute_cosine_similarities(vectors: SparseMatrix, centroids: FloatArray) -> FloatArray:
    """Compute the cosine similarity of each document to each centroid, rounded to `SCORE_DECIMALS`.

    Parameters
    ----------
    vectors : sparse array of shape (document_count, feature_count)
    centroids : ndarray of shape (cluster_count, feature_count)
        The rows of both arguments must be L2-normalised.

    Returns
    -------
    ndarray of shape (document_count, cluster_count)
    """
    return compute_dot_products(vectors, centroids).round(SCORE_DECIMALS)


def build_document_vectors(tokens: TokenisedResults, weights: FloatArray) -> SparseMatrix:
    """Return unit vectors of each document's top terms, of shape (document_count, vocabulary_size)."""
    return build_unit_vectors(
        keep_top_terms(tokens, weights, DEFAULT_TERMS_PER_DOCUMENT),
        tokens.term_counts.document_indices,
        tokens.term_counts.term_ids,
        (tokens.document_count, len(tokens.vocabulary)),
    )
