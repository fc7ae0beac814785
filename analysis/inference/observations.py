"""The observations of one outcome, in columns."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from clusterstudy.common.arrays import BoolArray, FloatArray, IntArray


class ObservationContext(NamedTuple):
    """Who produced an observation, and under which treatment. A label that does not apply is empty."""

    participant: str
    session: str
    version: str = ""
    settings: str = ""
    """The earliest version that has the same settings as `version`."""
    task: str = ""
    """The id of the task's search."""
    topic: str = ""
    """The assigned topic or, without one, the normalised query."""
    condition: str = ""
    interface: str = ""
    representation: str = ""
    block: str = ""
    position: int = 0
    """The position of the task among the participant's tasks, from 1."""
    is_partial: bool = False
    """Whether the engine returned a partial list for the task."""


FACTOR_NAMES = tuple(name for name in ObservationContext._fields if name not in ("position", "is_partial"))


class Factor(NamedTuple):
    """A categorical column: row i has the label `labels[codes[i]]`. A label may have no row."""

    codes: IntArray
    labels: Sequence[str]

    @classmethod
    def from_labels(cls, row_labels: Sequence[str]) -> Self:
        return cls(encode_labels(row_labels), list(dict.fromkeys(row_labels)))

    @property
    def used_labels(self) -> list[str]:
        """The non-empty labels that have a row."""
        return [self.labels[code] for code in np.unique(self.codes).tolist() if self.labels[code]]

    def build_mask(self, *labels: str) -> BoolArray:
        """Return which rows have one of `labels`."""
        is_selected = np.array([label in labels for label in self.labels], dtype=bool)
        mask: BoolArray = is_selected[self.codes]
        return mask


@dataclass(frozen=True)
class Observations:
    """Every array has shape (row_count,)."""

    values: FloatArray
    factors: Mapping[str, Factor]
    """By the names in `FACTOR_NAMES`."""
    positions: IntArray
    is_partial: BoolArray
    is_censored: BoolArray
    chance_values: FloatArray | None = None
    """The expected value of each row under random choice, if the outcome has a chance level."""
    censoring_times: FloatArray | None = None
    """For a task measure, each task's time limit or, without one, the longest task time."""

    @classmethod
    def from_contexts(
        cls,
        contexts: Sequence[ObservationContext],
        values: Sequence[float] | FloatArray,
        is_censored: Sequence[bool] | None = None,
    ) -> Self:
        return cls(
            values=np.asarray(values, dtype=float),
            factors={
                name: Factor.from_labels([getattr(context, name) for context in contexts])
                for name in FACTOR_NAMES
            },
            positions=np.array([context.position for context in contexts], dtype=np.int64),
            is_partial=np.array([context.is_partial for context in contexts], dtype=bool),
            is_censored=np.array(is_censored or [False] * len(contexts), dtype=bool),
        )

    def __len__(self) -> int:
        return len(self.values)

    def select_rows(self, rows: IntArray | BoolArray) -> Observations:
        return Observations(
            values=self.values[rows],
            factors={
                name: Factor(factor.codes[rows], factor.labels) for name, factor in self.factors.items()
            },
            positions=self.positions[rows],
            is_partial=self.is_partial[rows],
            is_censored=self.is_censored[rows],
            chance_values=None if self.chance_values is None else self.chance_values[rows],
            censoring_times=None if self.censoring_times is None else self.censoring_times[rows],
        )

    def replace_factor(self, name: str, factor: Factor) -> Observations:
        return replace(self, factors={**self.factors, name: factor})


def encode_labels(labels: Iterable[Hashable]) -> IntArray:
    """Assign the distinct labels indices from 0, in order of first appearance."""
    indices: dict[Hashable, int] = {}
    return np.array([indices.setdefault(label, len(indices)) for label in labels], dtype=np.int64)


def combine_codes(*code_arrays: IntArray) -> IntArray:
    """Return consecutive codes from 0 for the distinct combinations of `code_arrays`, in sorted order."""
    combined = np.zeros(len(code_arrays[0]), dtype=np.int64)
    for codes in code_arrays:
        _, combined = np.unique(combined * (codes.max(initial=0) + 1) + codes, return_inverse=True)
    return combined


def count_levels(*code_arrays: IntArray) -> int:
    """Count the distinct combinations of `code_arrays`."""
    return int(combine_codes(*code_arrays).max(initial=-1)) + 1


def is_same_partition(first_codes: IntArray, second_codes: IntArray) -> bool:
    return count_levels(first_codes) == count_levels(second_codes) == count_levels(first_codes, second_codes)
