"""A hash of every field of a study's data. It does not depend on CSV dialect or row order.

The fields are found by introspection, so a new field needs no change here. Records are encoded by column,
since a Python call for each value would be too slow for a large study.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import fields, is_dataclass
from itertools import chain
from operator import attrgetter
from types import NoneType
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from analysis.dataset.csv_reader import is_missing
from analysis.dataset.records import (
    ClusterData,
    QuestionData,
    SearchData,
    SessionData,
    StudyData,
    VersionData,
)
from clusterstudy.common.arrays import FloatArray

type _Column = Sequence[Any]

# Floats are rounded, because a spreadsheet saves about nine digits. Durations are exported in milliseconds.
_MIN_DECIMALS = 3
_MIN_SIGNIFICANT_DIGITS = 3
_MAX_DECIMALS = 12
# With 0.5, short decimals such as 0.1875 would be on a rounding boundary, where their last bit would matter.
_ROUNDING_OFFSET = 2**0.5 - 1


def _serialise_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=to_jsonable_python)


def _normalise_codes(codes: Mapping[QuestionData, list[str]]) -> dict[QuestionData, list[str]]:
    return {question: sorted(values) for question, values in codes.items() if values}


def _normalise_missing(text: str) -> str:
    return "" if is_missing(text) else text


_NORMALISER_BY_FIELD: dict[tuple[type, str], Callable[[Any], object]] = {
    (SessionData, "codes"): _normalise_codes,
    # R saves an empty column as NA.
    (ClusterData, "seed"): _normalise_missing,
    (ClusterData, "term_counts"): _normalise_missing,
    # Study documents are not edited in a spreadsheet, so their floats are not rounded.
    (VersionData, "document"): _serialise_json,
    (VersionData, "conditions"): _serialise_json,
}
_ORDERED_MAPPING_FIELDS = {
    (StudyData, "questions"),
    (SessionData, "seconds_by_step"),
    (SearchData, "results"),
}
"""Their order is data. Any other mapping may be in row order, and is sorted by key."""


def compute_data_hash(study: StudyData) -> str:
    """Return the SHA-256 of `study`."""
    digest = hashlib.sha256()
    for chunk in _StudyEncoder(study).iter_chunks():
        digest.update(len(chunk).to_bytes(8))
        digest.update(chunk)
    return digest.hexdigest()


class _StudyEncoder:
    def __init__(self, study: StudyData) -> None:
        self._study = study
        self._tables = {
            name: records
            for name in _list_field_names(StudyData)
            if isinstance(records := getattr(study, name), list) and records and _is_entity(records[0])
        }
        """The lists of sessions, searches and tasks. Elsewhere, such a record is encoded as its id."""
        self._entity_types = {type(records[0]) for records in self._tables.values()}

    def iter_chunks(self) -> Iterator[bytes]:
        for name in _list_field_names(StudyData):
            if name in self._tables:
                yield name.encode()
                yield from self._encode_records(self._tables[name])
            else:
                yield from self._encode_field([self._study], name)

    def _encode_records(self, records: _Column) -> Iterator[bytes]:
        for name in _list_field_names(type(records[0])):
            yield from self._encode_field(records, name)

    def _encode_field(self, records: _Column, name: str) -> Iterator[bytes]:
        field_key = (type(records[0]), name)
        column = list(map(attrgetter(name), records))
        if field_key in _NORMALISER_BY_FIELD:
            column = list(map(_NORMALISER_BY_FIELD[field_key], column))
        yield name.encode()
        if field_key in _ORDERED_MAPPING_FIELDS:
            yield from self._encode_ordered_mappings(column)
        else:
            yield from self._encode_column(column)

    def _encode_column(self, column: _Column) -> Iterator[bytes]:
        value_types = set(map(type, column))
        if value_types <= {int, bool, NoneType}:
            yield b"integer"
            yield json.dumps(column, separators=(",", ":")).encode()
        elif all(issubclass(value_type, (int, float, np.number, NoneType)) for value_type in value_types):
            yield b"float"
            yield _encode_floats(np.array(column, dtype=float))
        elif len(value_types) == 1:
            yield from self._encode_uniform_column(column)
        else:
            yield from self._encode_mixed_column(column, value_types)

    def _encode_mixed_column(self, column: _Column, value_types: Set[type]) -> Iterator[bytes]:
        sorted_types = sorted(value_types, key=attrgetter("__name__"))
        yield b"mixed"
        yield _encode_integers(list(map(sorted_types.index, map(type, column))))
        for value_type in sorted_types:
            yield from self._encode_column([value for value in column if type(value) is value_type])

    def _encode_uniform_column(self, column: _Column) -> Iterator[bytes]:
        first = column[0]
        if isinstance(first, str):
            yield b"text"
            yield _encode_texts(column)
        elif type(first) in self._entity_types:
            yield from self._encode_column([record.id for record in column])
        elif _list_field_names(type(first)):
            yield from self._encode_records(column)
        elif isinstance(first, Mapping):
            yield from self._encode_unordered_mappings(column)
        elif isinstance(first, Set):
            yield from self._encode_unordered_mappings(list(map(dict.fromkeys, column)))
        elif isinstance(first, (list, tuple, np.ndarray)):
            yield b"sequence"
            yield _encode_integers(list(map(len, column)))
            yield from self._encode_column(list(chain.from_iterable(column)))
        else:
            # Such as a plan or a date. An unsupported type raises, instead of being ignored.
            yield from self._encode_column(list(map(_serialise_json, column)))

    def _encode_ordered_mappings(self, mappings: _Column) -> Iterator[bytes]:
        yield _encode_integers(list(map(len, mappings)))
        yield from self._encode_column(list(chain.from_iterable(mappings)))
        yield from self._encode_column(_list_values(mappings))

    def _encode_unordered_mappings(self, mappings: _Column) -> Iterator[bytes]:
        keys = list(chain.from_iterable(mappings))
        distinct_keys = set(keys)
        sorted_keys = sorted(distinct_keys, key=None if set(map(type, distinct_keys)) == {str} else repr)
        index_by_key = {key: index for index, key in enumerate(sorted_keys)}
        lengths = list(map(len, mappings))
        # These three arrays have shape (item_count,).
        key_indices = np.array(list(map(index_by_key.__getitem__, keys)), dtype=np.int64)
        mapping_indices = np.repeat(np.arange(len(mappings)), lengths)
        item_order = np.argsort(mapping_indices * len(sorted_keys) + key_indices)
        yield b"mapping"
        yield _encode_integers(lengths)
        yield from self._encode_column(sorted_keys)
        yield _encode_integers(key_indices[item_order])
        yield from self._encode_column(list(map(_list_values(mappings).__getitem__, item_order.tolist())))


def _is_entity(record: object) -> bool:
    """Whether `record` has an id and is compared by identity."""
    return hasattr(record, "id") and type(record).__eq__ is object.__eq__


def _list_field_names(record_type: type) -> list[str]:
    """Return the fields of a dataclass or named tuple, and nothing for another type."""
    if is_dataclass(record_type):
        return sorted(field.name for field in fields(record_type))
    return sorted(getattr(record_type, "_fields", ()))


def _list_values(mappings: _Column) -> list[Any]:
    return list(chain.from_iterable(mapping.values() for mapping in mappings))


def _encode_integers(integers: object) -> bytes:
    return np.asarray(integers, dtype="<i8").tobytes()


def _encode_texts(texts: _Column) -> bytes:
    """Line endings are normalised, since they are part of the CSV dialect."""
    if "\r" in "".join(texts):
        texts = [text.replace("\r\n", "\n").replace("\r", "\n") for text in texts]
    return json.dumps(texts).encode()


def _encode_floats(values: FloatArray) -> bytes:
    """Round and encode `values`, of shape (value_count,), in which NaN is a missing value."""
    is_nan = np.isnan(values)
    values = np.where(is_nan, 0, values)
    with np.errstate(divide="ignore", over="ignore"):
        decimals = _MIN_SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.abs(values)))
        scales = 10 ** np.clip(decimals, _MIN_DECIMALS, _MAX_DECIMALS).astype(np.int64)
        rounded = np.floor(values * scales + _ROUNDING_OFFSET) / scales
    return is_nan.tobytes() + bytes(rounded.astype("<f8").tobytes())
