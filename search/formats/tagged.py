"""Formats with a tag at the start of each field: RIS, PubMed's MEDLINE, and Web of Science's plain text."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar

import rispy

from search.formats.base import DocumentReader, RawRecord, split_into_records

# EBSCO appends this to every abstract, as a field of its own.
_COPYRIGHT_NOTICE_PATTERN = re.compile(r"Copyright\sof\s.{1,300}\sis\sthe\sproperty\sof\s")
_DETECTION_CHARACTERS = 10_000
# End of record, end of file, and the two tags of Web of Science's file header.
_TAGS_BETWEEN_RECORDS = ("ER", "EF", "FN", "VR")
_STRICT_RIS_LINE_PATTERN = re.compile(r"([A-Z][A-Z0-9])\s{2}[-–](?=\s|$)")


class _IdentityTagMapping(dict[str, str]):
    """Makes rispy keep each tag under its own name, as a list of lines. Its defaults drop repeated tags."""

    def __missing__(self, tag: str) -> str:
        return tag

    def __contains__(self, tag: object) -> bool:
        return True


class _TaggedRecordParser(rispy.RisParser):  # type: ignore[misc]
    def __init__(self, start_tag: str, line_pattern: re.Pattern[str]) -> None:
        super().__init__(
            mapping=_IdentityTagMapping(), list_tags=_IdentityTagMapping(), delimiter_tags_mapping={}
        )
        self.START_TAG = start_tag
        self._line_pattern = line_pattern

    def parse_line(self, line: str) -> tuple[str | None, str]:
        if match := self._line_pattern.match(line):
            return match[1], line[match.end() :].strip()
        return None, line.strip()


class _TaggedReader(DocumentReader):
    start_tag: ClassVar[str]
    line_pattern: ClassVar[re.Pattern[str]]
    list_tags: ClassVar[frozenset[str]]
    """Tags whose lines are separate values. The lines of any other tag are one wrapped text."""

    def can_read(self) -> bool:
        lines = self.file.head[:_DETECTION_CHARACTERS].split("\n")
        tags = [match[1] for match in map(self.line_pattern.match, lines) if match]
        # Web of Science has two header tags before its first record.
        return self.start_tag in tags[:3] and len(tags) > 1

    def iter_records(self) -> Iterator[RawRecord]:
        # rispy silently drops a record that has no end tag, and any field after one, so check for both.
        requires_end_tag = False
        for line_number, lines in split_into_records(self.file, self._is_record_start):
            location = f"line {line_number}"
            lines[0] = lines[0].lstrip("\ufeff")
            line_pattern = self.get_line_pattern(lines[0])
            end_index = _find_end_tag(lines, line_pattern)
            if end_index is not None:
                requires_end_tag = True
                trailing_lines = lines[end_index + 1 :]
                self._validate_lines_between_records(
                    trailing_lines, line_pattern, line_number + end_index + 1
                )
            elif requires_end_tag:
                raise self.file.create_error("this record has no ER tag. Is the file truncated?", location)
            field_lines = self.join_continuation_lines(lines[:end_index])
            parser = _TaggedRecordParser(self.start_tag, line_pattern)
            [entry] = parser.parse_lines(iter([*field_lines, "ER  - "]))
            yield RawRecord(location, self._normalise_fields(entry))

    def _validate_lines_between_records(
        self, lines: list[str], line_pattern: re.Pattern[str], first_line_number: int
    ) -> None:
        for line_number, line in enumerate(lines, first_line_number):
            match = line_pattern.match(line)
            if match and match[1] not in _TAGS_BETWEEN_RECORDS:
                raise self.file.create_error(
                    f"the field {match[1]} is outside any record. A record must start with {self.start_tag}.",
                    f"line {line_number}",
                )

    def _is_record_start(self, line: str) -> bool:
        line = line.lstrip("\ufeff")  # In concatenated files, any record can start with a byte order mark.
        return line.startswith(self.start_tag) and self.line_pattern.match(line) is not None

    def get_line_pattern(self, first_line: str) -> re.Pattern[str]:
        return self.line_pattern

    def join_continuation_lines(self, lines: list[str]) -> list[str]:
        return lines

    def _normalise_fields(self, entry: dict[Any, Any]) -> dict[str, Any]:
        fields = {self.start_tag: entry.pop(self.start_tag)}
        for tag, lines in entry.items():
            if tag is None:  # A continuation line that precedes the first field.
                continue
            values = [line for line in lines if line and not _COPYRIGHT_NOTICE_PATTERN.match(line)]
            fields[tag] = values if tag in self.list_tags else " ".join(dict.fromkeys(values))
        return fields


def _find_end_tag(lines: list[str], line_pattern: re.Pattern[str]) -> int | None:
    for index, line in enumerate(lines):
        if line.startswith("ER") and line_pattern.match(line):
            return index
    return None


class RisReader(_TaggedReader):
    format_name = "RIS"
    has_non_unique_ids = True
    start_tag = "TY"
    line_pattern = re.compile(r"([A-Z][A-Z0-9])\s{1,2}[-–](?=\s|$)")
    list_tags = frozenset(["AU", "A1", "A2", "A3", "A4", "KW", "UR"])
    field_aliases = {
        "id": "id",
        "title": "ti t1 ct bt tt st",
        "abstract": "ab n2",
        "authors": "au a1",
        "year": "py y1 da",
        "source": "t2 jf jo ja j2 j1 bt pb",
        "doi": "do di l3 m3 l2",
        "url": "ur l2",
    }

    def get_line_pattern(self, first_line: str) -> re.Pattern[str]:
        """Require two spaces after a tag if the first line has them, so that "ER - positive" is text."""
        return _STRICT_RIS_LINE_PATTERN if first_line.startswith("TY  ") else self.line_pattern


class MedlineReader(_TaggedReader):
    format_name = "MEDLINE"
    start_tag = "PMID"
    line_pattern = re.compile(r"([A-Z]{2,4})\s{0,2}[-–](?=\s|$)")
    list_tags = frozenset(["AU", "FAU", "CN", "MH", "OT", "PT", "AID", "LID"])
    field_aliases = {
        "id": "pmid",
        "title": "ti bti tt",
        "abstract": "ab oab",
        "authors": "fau au cn",
        "year": "dp",
        "source": "jt ta bti",
        "doi": "doi",
    }

    def join_continuation_lines(self, lines: list[str]) -> list[str]:
        return re.sub(r"\s*\n {4,}", " ", "\n".join(line.rstrip() for line in lines)).split("\n")

    def _normalise_fields(self, entry: dict[str, Any]) -> dict[str, Any]:
        fields = super()._normalise_fields(entry)
        personal_authors = fields.get("FAU") or fields.get("AU", ())
        corporate_authors = fields.get("CN", ())
        fields["FAU"] = [*personal_authors, *corporate_authors]
        identifiers = [*fields.get("LID", ()), *fields.get("AID", ())]
        fields["DOI"] = [identifier for identifier in identifiers if identifier.endswith("[doi]")]
        return fields


class WebOfScienceReader(_TaggedReader):
    format_name = "Web of Science"
    start_tag = "PT"
    line_pattern = re.compile(r"([A-Z][A-Z0-9])(?= |\s*$)")
    list_tags = frozenset(["AU", "AF", "CA", "C1", "CR"])
    field_aliases = {
        "id": "ut",
        "title": "ti",
        "abstract": "ab",
        "authors": "au af ca",
        "year": "py ea",
        "source": "so",
        "doi": "di",
    }

    def can_read(self) -> bool:
        return super().can_read() and re.search(r"^PT [A-Z]\w* *$", self.file.head, re.MULTILINE) is not None
