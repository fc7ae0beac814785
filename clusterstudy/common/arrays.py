"""Array type aliases, and sorting that is insensitive to floating-point rounding error."""

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.int64]
type BoolArray = NDArray[np.bool_]

FLOAT_TOLERANCE = 1e-12
"""The largest absolute difference at which two floats count as tied."""


def argsort_descending(values: FloatArray) -> list[int]:
    """Return the indices that sort `values` in descending order.

    Parameters
    ----------
    values : ndarray of shape (value_count,)

    Returns
    -------
    list of int
        The sort is stable, and consecutive values within `FLOAT_TOLERANCE` are tied.
    """
    order = (-values).argsort(kind="stable")
    sorted_values = values[order]
    differences = sorted_values[:-1] - sorted_values[1:]
    has_near_ties = ((differences > 0) & (differences <= FLOAT_TOLERANCE)).any()
    if has_near_ties:
        tie_group_ids = np.append(0, (differences > FLOAT_TOLERANCE).cumsum())
        order = order[np.lexsort((order, tie_group_ids))]
    indices: list[int] = order.tolist()
    return indices


def find_run_starts(values: IntArray) -> BoolArray:
    """Mark the first element of each run of equal values.

    Parameters
    ----------
    values : ndarray of shape (value_count,)

    Returns
    -------
    ndarray of bool, shape (value_count,)
    """
    is_run_start = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_run_start[1:])
    return is_run_start
