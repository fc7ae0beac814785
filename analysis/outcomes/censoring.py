"""A common horizon for censored times, without which restricted means are not comparable."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from analysis.inference.observations import Observations


def has_unequal_limits(observations: Observations, factor_name: str) -> bool:
    """Whether the sets of censoring times differ between the levels of a factor."""
    censoring_times = observations.censoring_times
    if censoring_times is None:
        return False
    factor = observations.factors[factor_name]
    time_sets = {
        frozenset(censoring_times[factor.build_mask(label)].tolist()) for label in factor.used_labels
    }
    return len(time_sets) > 1


def find_horizon(observations: Observations, contrasted_factors: Iterable[str]) -> float:
    """Return the smallest censoring time if the arms or the versions differ in theirs, else infinity."""
    assert observations.censoring_times is not None
    if any(has_unequal_limits(observations, name) for name in (*contrasted_factors, "version")):
        return float(observations.censoring_times.min())
    return np.inf


def truncate_times(observations: Observations, horizon: float) -> Observations:
    """Censor every time above `horizon` at `horizon`."""
    return replace(
        observations,
        values=np.minimum(observations.values, horizon),
        is_censored=observations.is_censored | (observations.values > horizon),
    )
