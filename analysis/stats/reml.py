"""Minimisation of the REML deviance over the variance ratios, with the residual variance profiled out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis.stats.mixed_equations import build_equations
from analysis.stats.nested_chain import choose_chain
from clusterstudy.common.arrays import FloatArray, IntArray

# The equations divide by the ratios, so this lower bound represents zero.
_MIN_RATIO = 1e-10
# Added to the residual sum of squares (at most 1), per row of the largest level. If the random effects fit
# the values exactly, the deviance has no minimum. With this term it has one, which is the limit to within
# rounding error.
_RESIDUAL_FLOOR = 1e-11
_MAX_ITERATION_COUNT = 200
_MAX_AVERAGE_INFORMATION_COUNT = 15
_MAX_STEP = 3.0
_START_RATIO = 0.3
_MIN_EIGENVALUE = 1e-8  # lmerTest's threshold
# Decreases of the deviance that a step predicts. A numerical gradient is less precise.
_CONVERGENCE_TOLERANCE = 1e-11
_SPARSE_CONVERGENCE_TOLERANCE = 1e-7
_ROUNDING_TOLERANCE = 1e-5


class RemlEstimate(NamedTuple):
    """The optimum. Derivatives are by the parameter_count variance parameters that are not at zero."""

    variances: FloatArray  # (factor_count,)
    residual_variance: float
    coefficients: FloatArray  # (coefficient_count,)
    covariance: FloatArray  # (coefficient_count, coefficient_count)
    # (parameter_count, coefficient_count, coefficient_count), by uncorrelated parameters of variance 1
    covariance_gradient: FloatArray


class _Point(NamedTuple):
    """The deviance at `ratios`. Derivatives are by log(ratios + offsets), in which it is nearly convex."""

    ratios: FloatArray
    deviance: float
    gradient: FloatArray
    hessian: FloatArray
    average_information: FloatArray
    residual_variance: float
    coefficients: FloatArray
    covariance: FloatArray
    covariance_gradient: FloatArray


class _Deviance:
    def __init__(self, columns: FloatArray, chain: Sequence[IntArray], others: Sequence[IntArray]) -> None:
        self.equations = build_equations(columns, chain, others)
        self.offsets = np.array([(factor.max() + 1) / len(factor) for factor in [*chain, *others]])
        self._residual_df = len(columns) - columns.shape[1] + 1
        self.residual_floor = _RESIDUAL_FLOOR * self.equations.max_level_sizes.max()

    def evaluate(self, ratios: FloatArray, *, needs_hessian: bool = False) -> _Point:
        """Evaluate log det H + log det X' inv(H) X + residual_df log(residual sum of squares)."""
        determinant, products = self.equations.evaluate(ratios, needs_hessian=needs_hessian)
        inverse = np.linalg.inv(products.value[:-1, :-1])
        coefficients = inverse @ products.value[:-1, -1]
        contrast = np.append(-coefficients, 1)
        square_sum = max(contrast @ products.value @ contrast, 0) + self.residual_floor
        slopes = products.gradient @ contrast
        # The first and second derivatives of square_sum, divided by it.
        first = slopes @ contrast / square_sum
        second = (
            products.hessian @ contrast @ contrast - 2 * slopes[:, :-1] @ inverse @ slopes[:, :-1].T
        ) / square_sum
        design_slopes = inverse @ products.gradient[:, :-1, :-1]

        deviance = determinant.value + np.linalg.slogdet(products.value[:-1, :-1])[1]
        gradient = determinant.gradient + np.einsum("aii->a", design_slopes) + self._residual_df * first
        hessian = (
            determinant.hessian
            + np.einsum("abij,ij->ab", products.hessian[:, :, :-1, :-1], inverse)
            - np.einsum("aij,bji->ab", design_slopes, design_slopes)
            + self._residual_df * (second - first[:, None] * first)
        )
        scales = ratios + self.offsets
        scale_products = scales[:, None] * scales
        variance = square_sum / self._residual_df
        return _Point(
            ratios=ratios,
            deviance=float(deviance + self._residual_df * np.log(square_sum)),
            gradient=gradient * scales,
            hessian=hessian * scale_products + np.diag(gradient * scales),
            average_information=self._residual_df * (second / 2 - first[:, None] * first) * scale_products,
            residual_variance=variance,
            coefficients=coefficients,
            covariance=variance * inverse,
            covariance_gradient=(variance * scales)[:, None, None]
            * (first[:, None, None] * inverse - design_slopes @ inverse),
        )


def _compute_step(point: _Point, curvature: FloatArray) -> FloatArray:
    """Compute a Newton step in the ratios that their lower bound does not block."""
    is_at_bound = point.ratios <= _MIN_RATIO
    is_free = ~is_at_bound | (point.gradient < 0)
    while True:
        eigenvalues, vectors = np.linalg.eigh(curvature[is_free][:, is_free])
        slopes = point.gradient[is_free] @ vectors
        # Absolute eigenvalues give a descent direction where the deviance is not convex.
        divisors = np.maximum(np.maximum(np.abs(eigenvalues), _MIN_EIGENVALUE), np.abs(slopes) / _MAX_STEP)
        step = np.zeros(len(is_free))
        step[is_free] = -vectors @ (slopes / divisors)
        is_blocked = is_at_bound & (step < 0)
        if not is_blocked.any():
            return step
        is_free &= ~is_blocked


def _search_line(deviance: _Deviance, point: _Point, step: FloatArray) -> _Point | None:
    """Return a point with a lower deviance along `step`, or None if rounding error hides the decrease."""
    scales = point.ratios + deviance.offsets
    distances = np.log((_MIN_RATIO + deviance.offsets) / scales)
    # The step is first projected on the bounds, which may not descend. It is then cut at the nearest bound.
    is_crossing = step < distances
    cut_length = (distances[is_crossing] / step[is_crossing]).min(initial=1.0)
    length = 1.0
    while True:
        is_at_bound = length * step <= distances * (1 - 1e-9)
        ratios = np.where(is_at_bound, _MIN_RATIO, point.ratios + scales * np.expm1(length * step))
        candidate = deviance.evaluate(ratios)
        is_negligible = -length * (point.gradient @ step) < _ROUNDING_TOLERANCE
        if candidate.deviance < point.deviance or (is_negligible and length == cut_length < 1):
            return candidate
        if is_negligible:
            return None
        length = cut_length if length > cut_length else length / 4


def _find_minimum(deviance: _Deviance, start: FloatArray) -> _Point:
    point = deviance.evaluate(start)
    is_exact = deviance.equations.has_analytic_hessian
    for iteration in range(_MAX_ITERATION_COUNT):
        # Average information (Gilmour, Thompson and Cullis, 1995) converges quickly if levels are many.
        needs_hessian = not is_exact and iteration >= _MAX_AVERAGE_INFORMATION_COUNT
        if needs_hessian:
            point = deviance.evaluate(point.ratios, needs_hessian=True)
        step = _compute_step(point, point.hessian if is_exact or needs_hessian else point.average_information)
        if -point.gradient @ step < (_CONVERGENCE_TOLERANCE if is_exact else _SPARSE_CONVERGENCE_TOLERANCE):
            break
        candidate = _search_line(deviance, point, step)
        if candidate is None:
            break
        point = candidate
    else:
        raise ArithmeticError(
            f"REML did not converge in {_MAX_ITERATION_COUNT} iterations, at ratios {point.ratios}."
        )
    return point if is_exact else deviance.evaluate(point.ratios, needs_hessian=True)


def estimate_reml(residuals: FloatArray, basis: FloatArray, factors: Sequence[IntArray]) -> RemlEstimate:
    """Fit the unit vector `residuals`, which is orthogonal to the design `basis`.

    `basis` is orthonormal, with shape (row_count, coefficient_count).
    """
    row_count, coefficient_count = basis.shape
    residual_df = row_count - coefficient_count
    # The logarithm of the profiled residual variance has asymptotic variance 2 / residual_df.
    residual_deviation = np.sqrt(2 / residual_df)
    if not factors:
        covariance = np.eye(coefficient_count) / residual_df
        gradient = residual_deviation * covariance[None]
        return RemlEstimate(np.zeros(0), 1 / residual_df, np.zeros(coefficient_count), covariance, gradient)

    chain = choose_chain(factors)
    others = [index for index in range(len(factors)) if index not in chain]
    deviance = _Deviance(
        np.column_stack([basis, residuals]),
        [factors[index] for index in chain],
        [factors[index] for index in others],
    )
    start = np.full(len(factors), _START_RATIO)
    point = _find_minimum(deviance, start)
    is_limit = point.residual_variance * residual_df < 2 * deviance.residual_floor
    if is_limit:
        # Rounding error in the sufficient statistics grows with row_count. No real residual remains for a
        # higher floor to distort.
        deviance.residual_floor *= row_count
        point = _find_minimum(deviance, start)

    # lmerTest differentiates by relative standard deviations. At zero, the covariance's derivative and the
    # mixed derivatives of the deviance vanish, so that parameter drops out. The result is invariant to the
    # others' scale.
    is_positive = point.ratios > _MIN_RATIO
    eigenvalues, vectors = np.linalg.eigh(point.hessian[is_positive][:, is_positive])
    is_identified = eigenvalues > _MIN_EIGENVALUE
    directions = vectors[:, is_identified] * np.sqrt(2 / eigenvalues[is_identified])
    ratio_gradient = np.einsum("ab,aij->bij", directions, point.covariance_gradient[is_positive])
    variances = np.empty(len(factors))
    variances[chain + others] = np.where(is_positive, point.ratios, 0) * point.residual_variance
    gradient = np.concatenate([ratio_gradient, residual_deviation * point.covariance[None]])
    residual_variance = 0.0 if is_limit else point.residual_variance
    return RemlEstimate(variances, residual_variance, point.coefficients, point.covariance, gradient)
