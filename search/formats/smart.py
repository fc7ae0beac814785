"""The SMART format of the classic test collections: ".I 1" starts a record, and ".T" or ".W" a field."""

import re
from collections.abc import Iterator

from search.formats.base import DocumentReader, RawRecord, split_into_records
from search.formats.normalisation import parse_citation

_RECORD_START_PATTERN = re.compile(r"\ufeff?[ \t]*\.I(?:[ \t]+(\S+))?\s*")
_FIELD_START_PATTERN = re.compile(r"[ \t]*\.([A-Z])\s*")
_SIGNATURE_PATTERN = re.compile(r"^[ \t]*\.I[ \t]+\S+\s*\n[ \t]*\.[A-Z]\b", re.MULTILINE)
_DETECTION_CHARACTERS = 2_000
_FIELD_NAMES_BY_TAG = {
    "T": "title",
    "W": "abstract",
    "A": "authors",
    "B": "source",
    "S": "source",
    "K": "keywords",
    "C": "categories",
    "N": "note",
    "X": "citations",
}


class SmartReader(DocumentReader):
    format_name = "SMART"
    is_bibliography = False

    def can_read(self) -> bool:
        return _SIGNATURE_PATTERN.search(self.file.head[:_DETECTION_CHARACTERS]) is not None

    def iter_records(self) -> Iterator[RawRecord]:
        for line_number, (id_line, *lines) in split_into_records(self.file, _RECORD_START_PATTERN.fullmatch):
            location = f"line {line_number}"
            id_tokens = id_line.split()
            if len(id_tokens) < 2:
                raise self.file.create_error('".I" must be followed by the id, as in ".I 12".', location)
            fields = {
                _FIELD_NAMES_BY_TAG.get(tag, tag): "\n".join(field_lines).strip()
                for tag, field_lines in self._group_lines_by_tag(lines, line_number + 1).items()
            }
            citation_fields = parse_citation(fields.get("source", ""))
            yield RawRecord(location, {"id": id_tokens[1], **fields, **citation_fields})

    def _group_lines_by_tag(self, lines: list[str], first_line_number: int) -> dict[str, list[str]]:
        lines_by_tag: dict[str, list[str]] = {}
        current_tag = ""
        for line_number, line in enumerate(lines, first_line_number):
            if match := _FIELD_START_PATTERN.fullmatch(line):
                # A repeated tag inside the abstract is spurious, as in Cranfield's document 240.
                is_spurious = current_tag == "W" and match[1] in lines_by_tag
                if not is_spurious:
                    current_tag = match[1]
                    lines_by_tag.setdefault(current_tag, [])
            elif current_tag:
                lines_by_tag[current_tag].append(line.rstrip())
            elif line.strip():
                raise self.file.create_error(
                    'this text is outside any field. Put ".T" or ".W" above it.', f"line {line_number}"
                )
        return lines_by_tag
