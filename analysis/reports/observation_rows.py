"""The rows of observations.csv: every outcome of a study in one long table."""

from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np

from analysis.inference.contrasts import Contrast, Outcome
from analysis.inference.observations import Observations
from analysis.results import ComparisonSet

OBSERVATION_COLUMNS = (
    "participant",
    "session",
    "version",
    "task",
    "position",
    "topic",
    "arm",
    "measure",
    "value",
    "censored",
    "condition",
    "interface",
    "representation",
    "block",
    "settings",
)
CHANCE_ADJUSTED_SUFFIX = ":chance_adjusted"
"""After the name of a ranking measure, it names that measure minus its chance level."""

type ObservationRow = tuple[str | int | float, ...]
"""In the order of `OBSERVATION_COLUMNS`. A label that does not apply is "", and such a position is 0."""


def iter_observation_rows(analysis: ComparisonSet) -> Iterator[ObservationRow]:
    for outcome, observations in analysis.observations.items():
        yield from iter_outcome_rows(outcome, observations, find_arm_factor(outcome, analysis.contrasts))


def find_arm_factor(outcome: Outcome, contrasts: Sequence[Contrast]) -> str:
    """Return the factor of the primary contrast of `outcome`, else that of its first, else ""."""
    candidates = [
        contrast
        for contrast in contrasts
        if contrast.factor and (contrast.measure, contrast.unit) == (outcome.measure, outcome.unit)
    ]
    candidates.sort(key=lambda contrast: not contrast.by_participant.primary)
    return candidates[0].factor if candidates else ""


def iter_outcome_rows(
    outcome: Outcome, observations: Observations, arm_factor: str
) -> Iterator[ObservationRow]:
    """Yield the rows of one outcome. They are zipped from whole columns, since there can be millions."""
    row_count = len(observations)
    columns = {
        name: np.array(factor.labels, dtype=object)[factor.codes].tolist()
        for name, factor in observations.factors.items()
    }
    columns["arm"] = columns[arm_factor] if arm_factor else [""] * row_count
    columns["position"] = observations.positions.tolist()
    columns["censored"] = observations.is_censored.astype(int).tolist()
    values_by_measure = {outcome.measure: observations.values}
    if observations.chance_values is not None:
        chance_adjusted_values = observations.values - observations.chance_values
        values_by_measure[outcome.measure + CHANCE_ADJUSTED_SUFFIX] = chance_adjusted_values
    for measure, values in values_by_measure.items():
        columns["measure"] = repeat(measure, row_count)
        columns["value"] = values.tolist()
        yield from zip(*(columns[name] for name in OBSERVATION_COLUMNS), strict=True)
