"""A linear mixed model with random intercepts, fitted by REML, with Satterthwaite's degrees of freedom.

The tests are those of lmerTest (Kuznetsova, Brockhoff and Christensen, 2017): `contest1D` and `contestMD`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from analysis.stats.reml import RemlEstimate, estimate_reml
from clusterstudy.common.arrays import FloatArray, IntArray

# Residuals below this fraction of the largest value are rounding error.
_EXACT_FIT_TOLERANCE = 1e-12
# lmerTest's thresholds for linearly dependent hypotheses and for equal degrees of freedom.
_RANK_TOLERANCE = np.sqrt(np.finfo(float).eps)
_EQUAL_DF_TOLERANCE = 1e-8


class TTest(NamedTuple):
    """A linear combination of the coefficients."""

    estimate: float
    standard_error: float
    degrees_of_freedom: float


class FTest(NamedTuple):
    """The joint test that several linear combinations of the coefficients are zero."""

    statistic: float
    numerator_df: int
    denominator_df: float
    p: float


class MixedModelFit:
    """A fitted model.

    Attributes
    ----------
    coefficients : ndarray of shape (coefficient_count,)
    variances : ndarray of shape (factor_count,)
        The variance of each random intercept. An estimate on the boundary is exactly 0.
    residual_variance : float
        0 if the random effects fit the values exactly. The tests are then their limits.
    """

    def __init__(
        self, estimate: RemlEstimate, ols_coefficients: FloatArray, transform: FloatArray, scale: float
    ) -> None:
        """Convert `estimate`: a fit of OLS residuals / `scale` on design @ `transform`."""
        self.coefficients: FloatArray = ols_coefficients + scale * (transform @ estimate.coefficients)
        self.residual_variance = float(estimate.residual_variance * scale * scale)
        self.variances: FloatArray = estimate.variances * scale * scale
        self._estimate = estimate
        self._transform = transform
        self._scale = scale

    def compute_t_test(self, weights: FloatArray) -> TTest:
        """Estimate `weights @ coefficients`, for `weights` of shape (coefficient_count,)."""
        _validate_weights(weights)
        contrast = weights @ self._transform
        variance = contrast @ self._estimate.covariance @ contrast
        relative_gradient = self._estimate.covariance_gradient @ contrast @ contrast / variance
        return TTest(
            estimate=float(weights @ self.coefficients),
            standard_error=float(self._scale * np.sqrt(variance)),
            degrees_of_freedom=float(2 / (relative_gradient @ relative_gradient)),
        )

    def compute_f_test(self, weights: FloatArray) -> FTest:
        """Test `weights @ coefficients == 0`, for `weights` of shape (hypothesis_count, coefficient_count).

        As in lmerTest, `denominator_df` depends on which rows express the hypothesis.
        """
        _validate_weights(weights)
        contrasts = weights @ self._transform
        eigenvalues, vectors = np.linalg.eigh(contrasts @ self._estimate.covariance @ contrasts.T)
        independent_rows = vectors.T[eigenvalues > _RANK_TOLERANCE * eigenvalues[-1]] @ weights
        tests = [self.compute_t_test(row) for row in independent_rows]
        statistic = float(np.mean([(test.estimate / test.standard_error) ** 2 for test in tests]))
        denominator_df = _compute_denominator_df(np.array([test.degrees_of_freedom for test in tests]))
        return FTest(
            statistic, len(tests), denominator_df, float(special.fdtrc(len(tests), denominator_df, statistic))
        )


def _validate_weights(weights: FloatArray) -> None:
    if not np.any(weights):
        raise ValueError(f"weights must have a nonzero element, got {weights}.")


def _compute_denominator_df(degrees_of_freedom: FloatArray) -> float:
    """Match the mean of F to that of independent squared t statistics (Fai and Cornelius, 1996)."""
    if (np.abs(np.diff(degrees_of_freedom)) < _EQUAL_DF_TOLERANCE).all():
        return float(degrees_of_freedom.mean())
    if (degrees_of_freedom <= 2).any():
        return 2.0
    expectation = (degrees_of_freedom / (degrees_of_freedom - 2)).sum()
    return float(2 * expectation / (expectation - len(degrees_of_freedom)))


def _remove_unused_levels(factor: IntArray) -> IntArray:
    levels: IntArray = (np.bincount(factor) > 0).cumsum()[factor] - 1
    return levels


def fit_mixed_model(
    values: FloatArray, design: FloatArray, factors: Sequence[IntArray]
) -> MixedModelFit | None:
    """Fit `values` with fixed effects `design` and one random intercept for each of `factors`.

    Parameters
    ----------
    values : ndarray of shape (row_count,)
    design : ndarray of shape (row_count, coefficient_count)
        Must have full column rank.
    factors : sequence of ndarray of shape (row_count,)
        Level indices from 0. Each variance must be identifiable. With no factor, the fit is OLS.

    Returns
    -------
    MixedModelFit or None
        None if the fixed effects fit `values` exactly, or no residual degree of freedom remains.
    """
    row_count, coefficient_count = design.shape
    if not np.isfinite(values).all():
        raise ValueError(f"values must be finite, got {values[~np.isfinite(values)][0]}.")
    if row_count <= coefficient_count or not values.any():
        return None
    # An orthonormal design and standardised residuals make the iteration independent of units and offsets.
    magnitude = float(np.abs(values).max())
    scaled_values = values / magnitude
    basis, triangle = linalg.qr(design.astype(float), mode="economic")
    projection = scaled_values @ basis
    residuals = scaled_values - basis @ projection
    norm = float(np.linalg.norm(residuals))
    if norm <= _EXACT_FIT_TOLERANCE * np.sqrt(row_count):
        return None
    estimate = estimate_reml(residuals / norm, basis, [_remove_unused_levels(factor) for factor in factors])
    transform = np.linalg.inv(triangle)
    return MixedModelFit(estimate, magnitude * (transform @ projection), transform, magnitude * norm)
