"""The base class of file format readers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from search.files.input_file import MAX_RECORD_CHARACTERS, InputFile
from search.formats.field_mapping import DEFAULT_FIELD_ALIASES, FieldAliases, FieldMap


class RawRecord(NamedTuple):
    location: str
    """The record's position in its file, such as "line 12"."""
    fields: Mapping[str, Any]


@dataclass(frozen=True)
class ReaderOptions:
    columns: FieldAliases = field(default_factory=dict)
    """The column or tag to use for each field of `Document`, as set with --map."""
    sheet: str = ""


class DocumentReader(ABC):
    format_name: ClassVar[str]
    field_aliases: ClassVar[FieldAliases] = DEFAULT_FIELD_ALIASES
    is_table: ClassVar[bool] = False
    is_bibliography: ClassVar[bool] = True
    """Whether to deduplicate by DOI, title and year. Many distinct news stories share a title and a year."""
    has_non_unique_ids: bool = False
    """True for citation keys and record numbers, which reference managers reuse for different works."""

    def __init__(self, file: InputFile, options: ReaderOptions | None = None) -> None:
        self.file = file
        self.options = options or ReaderOptions()
        self.field_map = FieldMap(self.field_aliases, self.options.columns, is_table=self.is_table)

    @abstractmethod
    def can_read(self) -> bool: ...

    @abstractmethod
    def iter_records(self) -> Iterator[RawRecord]: ...


def split_into_records(
    file: InputFile,
    is_record_start: Callable[[str], object],
    split_line: Callable[[str], list[str]] | None = None,
) -> Iterator[tuple[int, list[str]]]:
    """Yield (first line number, lines) for each record, skipping any preamble.

    `split_line` is for formats in which a record can start in the middle of a line.
    """
    numbered_lines: Iterator[tuple[int, str]] = enumerate(file.iter_lines(), 1)
    if split_line:
        numbered_lines = (
            (line_number, segment) for line_number, line in numbered_lines for segment in split_line(line)
        )
    first_line_number = None
    record_lines: list[str] = []
    character_count = 0
    for line_number, line in numbered_lines:
        if is_record_start(line):
            if first_line_number is not None:
                yield first_line_number, record_lines
            first_line_number = line_number
            record_lines = []
            character_count = 0
        if first_line_number is None:
            continue
        record_lines.append(line)
        character_count += len(line)
        if character_count > MAX_RECORD_CHARACTERS:
            raise file.create_error(
                f"a record may have at most {MAX_RECORD_CHARACTERS:,} characters.",
                f"line {first_line_number}",
            )
    if first_line_number is not None:
        yield first_line_number, record_lines
