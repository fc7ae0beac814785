"""JSON Lines, and JSON with an array of documents or an object that maps ids to documents."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

from search.files.delimited import normalise_column_name
from search.files.input_file import MAX_WHOLE_FILE_CHARACTERS
from search.files.json_lines import iter_json_objects
from search.formats.base import DocumentReader, RawRecord

_CONTAINER_KEYS = (
    "documents",
    "docs",
    "results",
    "records",
    "items",
    "data",
    "papers",
    "articles",
    "corpus",
    "entries",
)


class _BaseJsonReader(DocumentReader):
    def _extract_records(self, value: Any, location: str) -> Iterator[RawRecord]:
        """Yield the records in `value`, which is a document or a container of documents."""
        items = self._get_container_items(value)
        if items is None:
            yield self._build_record(value, location or "record 1")
            return
        prefix = f"{location}, " if location else ""
        for record_number, item in enumerate(items, 1):
            yield self._build_record(item, f"{prefix}record {record_number}")

    def _get_container_items(self, value: Any) -> list[Any] | None:
        """Return None if `value` is not a container."""
        if isinstance(value, list):
            return value
        if not isinstance(value, dict):
            return None
        if self.field_map.has_column_for(value, "id") and self._has_text_field(value):
            return None
        arrays = [
            member
            for key, member in value.items()
            if normalise_column_name(key) in _CONTAINER_KEYS and isinstance(member, list)
        ]
        if arrays and any(map(self._has_text_field, arrays[0])):
            return arrays[0]
        if value and all(map(self._has_text_field, value.values())):
            return [{"id": document_id, **fields} for document_id, fields in value.items()]
        return None

    def _build_record(self, value: object, location: str) -> RawRecord:
        if not isinstance(value, dict):
            raise self.file.create_error(
                'each document must be an object, as in {"id": "1", "title": "..."}.', location
            )
        return RawRecord(location, value)

    def _has_text_field(self, value: object) -> bool:
        return isinstance(value, dict) and self.field_map.has_column_for(value, "title", "abstract")


class JsonLinesReader(_BaseJsonReader):
    format_name = "JSON Lines"

    def can_read(self) -> bool:
        lines = [line.strip() for line in self.file.head.split("\n") if line.strip()]
        if not lines or not re.match(r'\{\s*"', lines[0]):
            return False
        return len(lines) == 1 or lines[0].endswith("}") or lines[1].startswith("{")

    def iter_records(self) -> Iterator[RawRecord]:
        document_schemas: set[tuple[str, ...]] = set()
        for location, fields in iter_json_objects(self.file):
            # Fast path: a line with the same keys as a previous document is not a container.
            if tuple(fields) in document_schemas:
                yield RawRecord(location, fields)
                continue
            for record in self._extract_records(fields, location):
                if record.fields is fields:
                    document_schemas.add(tuple(fields))
                yield record


class JsonReader(_BaseJsonReader):
    format_name = "JSON"

    def can_read(self) -> bool:
        return re.match(r'\s*(\[\s*[{\]]|\{\s*")', self.file.head) is not None

    def iter_records(self) -> Iterator[RawRecord]:
        text = self.file.read_text(MAX_WHOLE_FILE_CHARACTERS)
        try:
            value = from_json(text)
        except ValueError as error:
            raise self.file.create_error(f"this is not valid JSON ({error}).") from None
        return self._extract_records(value, "")
