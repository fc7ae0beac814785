"""The mixed model equations that remain after the larger nested chain is eliminated, in dense or sparse form.

H = I + sum of g_k Z_k Z_k' is the covariance in units of the residual variance, and g holds the variance
ratios. F is the design with the values as its last column, Z the indicators of the remaining factors, G their
diagonal matrix of ratios, and M = [Z F]' inv(H_chain) [Z F]. Derivatives are by g, with the chain's factors
first.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import SuperLU, splu

from analysis.stats.nested_chain import SECOND_DERIVATIVE_INDICES, NestedChain
from clusterstudy.common.arrays import FloatArray, IntArray

MAX_DENSE_LEVEL_COUNT = 300
# Finite-difference steps, relative to the distance from a ratio to the nearest singularity of log det H.
_GRADIENT_STEP = 1e-5
_HESSIAN_STEP = 3e-3


class Derivatives(NamedTuple):
    """An array, and its derivatives with one and two leading axes of length factor_count."""

    value: FloatArray
    gradient: FloatArray
    hessian: FloatArray


class MixedEquations(ABC):
    """The two functions of the ratios on which the likelihood depends: log det H and F' inv(H) F."""

    has_analytic_hessian: bool

    def __init__(self, columns: FloatArray, chain: Sequence[IntArray], others: Sequence[IntArray]) -> None:
        row_count, self._fixed_count = columns.shape
        level_counts = np.array([factor.max() + 1 for factor in others], dtype=np.int64)
        self._chain_length = len(chain)
        self._level_count = int(level_counts.sum())
        self._size = self._level_count + self._fixed_count
        self._level_factors = np.repeat(np.arange(len(others)), level_counts)
        self._membership = np.eye(len(others))[:, self._level_factors]  # (other_count, level_count)
        self.max_level_sizes = np.array([np.bincount(factor).max() for factor in [*chain, *others]])

        width = len(others) + self._fixed_count
        data = np.ones((row_count, width))
        data[:, len(others) :] = columns
        indices = np.empty((row_count, width), dtype=np.int64)
        indices[:, len(others) :] = np.arange(self._level_count, self._size)
        for index, factor in enumerate(others):
            indices[:, index] = factor + level_counts[:index].sum()
        matrix = sparse.csr_array((data.ravel(), indices.ravel(), np.arange(row_count + 1) * width))
        self._chain = NestedChain(matrix, *chain)
        self._prepare_terms(self._chain.terms)

    @abstractmethod
    def _prepare_terms(self, terms: sparse.csr_array) -> None:
        """Store the chain's terms in the form that `evaluate` needs."""

    @abstractmethod
    def evaluate(self, ratios: FloatArray, *, needs_hessian: bool = False) -> tuple[Derivatives, Derivatives]:
        """Return log det H and F' inv(H) F at positive `ratios`.

        The Hessian of log det H is NaN unless `needs_hessian` or `has_analytic_hessian`.
        """

    def _get_level_ratios(self, ratios: FloatArray) -> FloatArray:
        return ratios[self._chain_length :][self._level_factors]

    def _compute_cross_products(
        self, matrices: Any, solve: Callable[[FloatArray], FloatArray], ratios: FloatArray
    ) -> Derivatives:
        """Compute F' inv(H) F as the minimum over U of E' M E + U' inv(G) U, where E = [-U; I].

        `matrices` stacks M and its five derivatives, with shape (6 * size, size).
        `solve` applies inv(M_ZZ + inv(G)).
        """
        level_count = self._level_count
        chain_length = self._chain_length
        level_ratios = self._get_level_ratios(ratios)[:, None]
        contrasts = np.eye(self._size, self._fixed_count, -level_count)
        effects = solve((matrices @ contrasts)[:level_count])
        contrasts[:level_count] = -effects
        products = (matrices @ contrasts).reshape(6, self._size, self._fixed_count)
        chain_forms = contrasts.T @ products
        scores = effects / level_ratios  # Z' inv(H) F
        factor_scores = self._membership[:, :, None] * scores
        factor_forms = scores.T @ factor_scores

        # The derivative of U by ratio k is solve(sources[k]).
        sources = np.concatenate([products[1 : 1 + chain_length, :level_count], factor_scores / level_ratios])
        sources = np.hstack(list(sources))
        coupling = (sources.T @ solve(sources)).reshape(len(ratios), self._fixed_count, len(ratios), -1)
        hessian = -coupling.transpose(0, 2, 1, 3) - coupling.transpose(2, 0, 1, 3)
        hessian[:chain_length, :chain_length] += chain_forms[
            SECOND_DERIVATIVE_INDICES[:chain_length, :chain_length]
        ]
        for index, form in enumerate(factor_forms, chain_length):
            hessian[index, index] += 2 * form / ratios[index]
        gradient = np.concatenate([chain_forms[1 : 1 + chain_length], -factor_forms])
        return Derivatives(chain_forms[0] + effects.T @ scores, gradient, hessian)


class DenseEquations(MixedEquations):
    """Few remaining levels: all derivatives are analytic."""

    has_analytic_hessian = True

    def _prepare_terms(self, terms: sparse.csr_array) -> None:
        # A dense product is faster unless most elements are zero.
        self._terms = terms.toarray() if 8 * terms.nnz > terms.shape[0] * terms.shape[1] else terms

    def evaluate(self, ratios: FloatArray, *, needs_hessian: bool = False) -> tuple[Derivatives, Derivatives]:
        level_count = self._level_count
        chain_length = self._chain_length
        weights, chain_parts = self._chain.compute_weights(*ratios[:chain_length])
        matrices = np.ascontiguousarray(weights @ self._terms).reshape(6, self._size, self._size)
        blocks = matrices[:, :level_count, :level_count]
        level_ratios = self._get_level_ratios(ratios)
        inverse, log_determinant = _compute_inverse(blocks[0] + np.diag(1 / level_ratios))

        products = inverse @ blocks[: 1 + chain_length]
        precision = products[0] / level_ratios[:, None]  # Z' inv(H) Z
        traces = chain_parts + np.einsum("kij,ij->k", blocks, inverse)
        gradient = np.concatenate([traces[1 : 1 + chain_length], self._membership @ precision.diagonal()])
        hessian = np.empty((len(ratios), len(ratios)))
        hessian[:chain_length, :chain_length] = traces[
            SECOND_DERIVATIVE_INDICES[:chain_length, :chain_length]
        ]
        hessian[:chain_length, :chain_length] -= np.einsum("aij,bji->ab", products[1:], products[1:])
        mixed = (np.einsum("aij,ij->ai", products[1:], inverse) / level_ratios**2) @ self._membership.T
        hessian[:chain_length, chain_length:] = mixed
        hessian[chain_length:, :chain_length] = mixed.T
        hessian[chain_length:, chain_length:] = (
            -self._membership @ (precision * precision.T) @ self._membership.T
        )
        value = chain_parts[0] + log_determinant + np.log(level_ratios).sum()
        cross_products = self._compute_cross_products(
            matrices.reshape(-1, self._size), inverse.__matmul__, ratios
        )
        return Derivatives(value, gradient, hessian), cross_products


def _compute_inverse(matrix: FloatArray) -> tuple[FloatArray, float]:
    """Return the inverse and the log determinant of a positive definite matrix."""
    if not matrix.size:
        return matrix, 0.0
    factor = np.linalg.cholesky(matrix)
    inverse_factor, _ = lapack.dtrtri(factor, lower=True)
    return inverse_factor.T @ inverse_factor, 2 * np.log(factor.diagonal()).sum()


def _compute_lu(matrix: sparse.csc_array, ordering: Literal["NATURAL", "MMD_AT_PLUS_A"]) -> SuperLU:
    return splu(matrix, ordering, diag_pivot_thresh=0, relax=1, panel_size=4, options={"SymmetricMode": True})


class SparseEquations(MixedEquations):
    """Many remaining levels: log det H is differentiated numerically, since its traces need the inverse."""

    has_analytic_hessian = False

    def _prepare_terms(self, terms: sparse.csr_array) -> None:
        level_count = self._level_count
        # The diagonal is always stored, for the identity to be added to it.
        all_keys = np.concatenate([terms.indices, np.arange(level_count) * (self._size + 1)])
        keys, key_indices = np.unique(all_keys, return_inverse=True)
        self._terms = sparse.csc_array(
            (terms.data, key_indices[: terms.nnz], terms.indptr), (len(keys), terms.shape[0])
        )
        rows, columns = np.divmod(keys, self._size)
        self._stacked_indices = np.tile(columns, 6)
        self._stacked_indptr = np.append(0, np.tile(np.bincount(rows, minlength=self._size), 6).cumsum())

        # The fill-reducing permutation depends only on the sparsity pattern, so it is computed once.
        entries = np.flatnonzero((rows < level_count) & (columns < level_count))
        rows = rows[entries]
        columns = columns[entries]
        pattern = sparse.csc_array((np.where(rows == columns, level_count, 1.0), (rows, columns)))
        self._permutation = _compute_lu(pattern, "MMD_AT_PLUS_A").perm_c.astype(np.int64)
        self._inverse_permutation = self._permutation.argsort()
        order = (self._permutation[columns] * level_count + self._permutation[rows]).argsort()
        self._block_terms = self._terms.tocsr()[entries[order]]
        self._block_rows = rows[order]
        self._block_diagonal = np.flatnonzero((rows == columns)[order])
        self._block_indices = self._permutation[self._block_rows].astype(np.int32)
        self._block_indptr = np.append(0, np.bincount(self._permutation[columns]).cumsum()).astype(np.int32)

    def _compute_factorisation(self, ratios: FloatArray) -> tuple[SuperLU, float]:
        """Return the LU factors of G M_ZZ + I, and log det H. Both exist at slightly negative ratios too."""
        weights, chain_parts = self._chain.compute_weights(*ratios[: self._chain_length])
        data = (self._block_terms @ weights[0]) * self._get_level_ratios(ratios)[self._block_rows]
        data[self._block_diagonal] += 1
        factors = _compute_lu(sparse.csc_array((data, self._block_indices, self._block_indptr)), "NATURAL")
        return factors, chain_parts[0] + np.log(np.abs(factors.U.diagonal())).sum()

    def _estimate_derivatives(self, ratios: FloatArray, value: float, *, needs_hessian: bool) -> Derivatives:
        steps = (_HESSIAN_STEP if needs_hessian else _GRADIENT_STEP) * (ratios + 1 / self.max_level_sizes)
        shifts = np.diag(steps)

        def compute_change(shift: FloatArray) -> float:
            return self._compute_factorisation(ratios + shift)[1] - value

        forward = np.array([compute_change(shift) for shift in shifts])
        if not needs_hessian:
            return Derivatives(np.array(value), forward / steps, np.full_like(shifts, np.nan))
        backward = np.array([compute_change(-shift) for shift in shifts])
        differences = np.diag(forward + backward)
        for pair in combinations(range(len(ratios)), 2):
            shift = shifts[list(pair)].sum(axis=0)
            joint = compute_change(shift) + compute_change(-shift)
            differences[pair, pair[::-1]] = (joint - differences[pair, pair].sum()) / 2
        return Derivatives(
            np.array(value), (forward - backward) / (2 * steps), differences / np.outer(steps, steps)
        )

    def evaluate(self, ratios: FloatArray, *, needs_hessian: bool = False) -> tuple[Derivatives, Derivatives]:
        factors, value = self._compute_factorisation(ratios)
        level_ratios = self._get_level_ratios(ratios)[:, None]

        def solve(right_side: FloatArray) -> FloatArray:
            solution: FloatArray = factors.solve((level_ratios * right_side)[self._inverse_permutation])
            return solution[self._permutation]

        weights, _ = self._chain.compute_weights(*ratios[: self._chain_length])
        data = (self._terms @ weights.T).T.ravel()
        matrices = sparse.csr_array(
            (data, self._stacked_indices, self._stacked_indptr), (6 * self._size, self._size)
        )
        log_determinant = self._estimate_derivatives(ratios, value, needs_hessian=needs_hessian)
        return log_determinant, self._compute_cross_products(matrices, solve, ratios)


def build_equations(
    columns: FloatArray, chain: Sequence[IntArray], others: Sequence[IntArray]
) -> MixedEquations:
    """Build the equations for F = `columns`, of shape (row_count, coefficient_count + 1)."""
    is_dense = sum(factor.max() + 1 for factor in others) <= MAX_DENSE_LEVEL_COUNT
    return DenseEquations(columns, chain, others) if is_dense else SparseEquations(columns, chain, others)
