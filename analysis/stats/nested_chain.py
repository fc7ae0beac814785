"""Closed-form elimination of one random intercept, or of two nested ones, from the mixed model equations.

With variance ratios g, the chain's covariance is H = I + g_inner Z_inner Z_inner' + g_outer Z_outer Z_outer'.
Its inverse depends on a level only through its row counts, so W' inv(H) W is a weighted sum of a few constant
matrices ("terms"), whatever the number of levels. A "cell" is a level of the inner factor, a "group" one of
the outer factor.
"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
from scipy import sparse

from clusterstudy.common.arrays import FloatArray, IntArray

# Derivatives are stacked in the order: value, inner, outer, inner-inner, inner-outer, outer-outer.
SECOND_DERIVATIVE_INDICES = np.array([[3, 4], [4, 5]])


def _compute_parents(inner: IntArray, outer: IntArray) -> IntArray:
    """Return one level of `outer` for each level of `inner`: the only one, if the factors are nested."""
    parents = np.zeros(inner.max() + 1, dtype=np.int64)
    parents[inner] = outer
    return parents


def choose_chain(factors: Sequence[IntArray]) -> list[int]:
    """Return the indices of the factor, or of the nested (inner, outer) pair, with the most levels."""
    chains = [[index] for index in range(len(factors))]
    for inner, outer in permutations(range(len(factors)), 2):
        if np.array_equal(_compute_parents(factors[inner], factors[outer])[factors[inner]], factors[outer]):
            chains.append([inner, outer])
    level_counts = [factor.max() + 1 for factor in factors]
    return max(chains, key=lambda chain: sum(level_counts[index] for index in chain))


def _sum_rows(matrix: sparse.csr_array, levels: IntArray) -> sparse.csr_array:
    """Sum the rows of `matrix` that have the same element of `levels`."""
    indicator = sparse.csc_array((np.ones(len(levels)), levels, np.arange(len(levels) + 1)))
    sums: sparse.csr_array = indicator.tocsr() @ matrix
    return sums


def _sum_outer_products(left: sparse.csr_array, right: sparse.csr_array, terms: IntArray) -> sparse.csr_array:
    """Sum outer(left[i], right[i]) over the rows i of each term, to shape (term_count, column_count ** 2)."""
    row_count, column_count = left.shape
    term_count = terms.max() + 1
    shifted_indices = left.indices + np.repeat(terms * column_count, np.diff(left.indptr))
    shifted = sparse.csc_array(
        (left.data, shifted_indices, left.indptr), (term_count * column_count, row_count)
    )
    product = shifted.tocsr() @ right
    offsets = np.repeat(np.tile(np.arange(column_count) * column_count, term_count), np.diff(product.indptr))
    indptr = product.indptr[::column_count].copy()
    return sparse.csr_array((product.data, offsets + product.indices, indptr), (term_count, column_count**2))


def _find_distinct_rows(matrix: IntArray) -> tuple[IntArray, IntArray]:
    """Return the distinct rows, and each row's index among them. `np.unique` with `axis` is much slower."""
    order = np.lexsort(matrix.T)
    sorted_rows = matrix[order]
    is_first = np.append(True, (sorted_rows[1:] != sorted_rows[:-1]).any(axis=1))
    indices = np.empty(len(matrix), dtype=np.int64)
    indices[order] = is_first.cumsum() - 1
    return sorted_rows[is_first], indices


def _enumerate_pairs(labels: IntArray) -> tuple[IntArray, IntArray]:
    """Return all index pairs (i, j) with labels[i] == labels[j]. `labels` is sorted."""
    starts = labels.searchsorted(labels)
    counts = np.bincount(labels)[labels]
    left = np.repeat(np.arange(len(labels)), counts)
    return left, np.arange(len(left)) + (starts + counts - counts.cumsum())[left]


class NestedChain:
    """The sufficient statistics of `columns` (W, of shape (row_count, column_count)) for one chain.

    Attributes
    ----------
    terms : sparse array of shape (term_count, column_count ** 2)
        Flattened matrices: W'W, one for each cell size, and one for each pair of cell sizes in each pattern.
        A pattern is a group's number of cells of each size.
    """

    def __init__(self, columns: sparse.csr_array, inner: IntArray, outer: IntArray | None = None) -> None:
        self._sizes, size_indices, self._cell_counts = np.unique(
            np.bincount(inner), return_inverse=True, return_counts=True
        )
        size_count = len(self._sizes)
        cell_sums = _sum_rows(columns, inner)
        terms = [
            _sum_outer_products(columns, columns, np.zeros_like(inner)),
            _sum_outer_products(cell_sums, cell_sums, size_indices),
        ]
        self._patterns = np.zeros((0, size_count), dtype=np.int64)
        self._group_counts = np.zeros(0, dtype=np.int64)
        pair_keys = np.zeros(0, dtype=np.int64)
        if outer is not None:
            # A unit is the cells of one size in one group, which all have the same weight.
            cell_keys = _compute_parents(inner, outer) * size_count + size_indices
            histograms = np.bincount(cell_keys, minlength=(outer.max() + 1) * size_count)
            self._patterns, pattern_indices = _find_distinct_rows(histograms.reshape(-1, size_count))
            self._group_counts = np.bincount(pattern_indices)
            unit_keys = np.flatnonzero(histograms)
            unit_sums = _sum_rows(cell_sums, (histograms > 0).cumsum()[cell_keys] - 1)
            groups, unit_sizes = np.divmod(unit_keys, size_count)
            left, right = _enumerate_pairs(groups)
            keys = (pattern_indices[groups[left]] * size_count + unit_sizes[left]) * size_count + unit_sizes[
                right
            ]
            pair_keys, pair_terms = np.unique(keys, return_inverse=True)
            terms.append(_sum_outer_products(unit_sums[left], unit_sums[right], pair_terms))
        self._pairs = np.unravel_index(pair_keys, (max(len(self._patterns), 1), size_count, size_count))
        self.terms: sparse.csr_array = sparse.vstack(terms, format="csr")

    def compute_weights(self, inner_ratio: float, outer_ratio: float = 0.0) -> tuple[FloatArray, FloatArray]:
        """Return the terms' weights (6, term_count) and log det H (6,), with their derivatives.

        By the Sherman-Morrison formula, inv(H) = I - sum over cells of g_inner w 1 1' - sum over groups of b
        u u'. Here w = 1 / (1 + g_inner n) for a cell of n rows, u holds each row's w, s = sum(u), z = 1 / (1
        + g_outer s) and b = g_outer z. The suffixes 1 and 2 are the first and second derivatives by g_inner.
        """
        w = 1 / (1 + inner_ratio * self._sizes)
        x = self._sizes * w
        s = self._patterns @ x
        s1 = -(self._patterns @ x**2)
        s2 = 2 * (self._patterns @ x**3)
        z = 1 / (1 + outer_ratio * s)
        b = outer_ratio * z
        b1 = -(b**2) * s1
        b2 = -2 * b * b1 * s1 - b**2 * s2

        group_parts = np.array([-np.log(z), b * s1, s * z, b * s2 + b1 * s1, s1 * z**2, -((s * z) ** 2)])
        log_determinant = group_parts @ self._group_counts
        log_determinant[[0, 1, 3]] += np.array([-np.log(w), x, -(x**2)]) @ self._cell_counts

        patterns, left, right = self._pairs
        pair_start = 1 + len(w)
        weights = np.zeros((6, pair_start + len(patterns)))
        weights[0, 0] = 1
        weights[[0, 1, 3], 1:pair_start] = [-inner_ratio * w, -(w**2), 2 * x * w**2]
        pair_weights = np.array([b, b1, z**2, b2, -2 * b * z**2 * s1, -2 * s * z**3])[:, patterns]
        # The product rule, for b times w[left] w[right], whose logarithmic derivative is -slope.
        slope = x[left] + x[right]
        pair_weights[3] += (
            pair_weights[0] * (slope**2 + x[left] ** 2 + x[right] ** 2) - 2 * slope * pair_weights[1]
        )
        pair_weights[4] -= slope * pair_weights[2]
        pair_weights[1] -= slope * pair_weights[0]
        weights[:, pair_start:] = -pair_weights * (w[left] * w[right])
        return weights, log_determinant
