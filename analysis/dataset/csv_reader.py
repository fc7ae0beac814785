"""Reads and parses the cells of one exported table, with errors that name the file and the row."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from clusterstudy.common.csv_output import unescape_formula
from clusterstudy.common.errors import InputError
from search.files.delimited import normalise_column_name, read_table
from search.files.input_file import InputFile

_INTEGER_PATTERN = re.compile(r"(\d{1,9})(?:[.,]0*)?")  # pandas writes 2.0 in a column with missing values.
_BOOLEAN_BY_TEXT = {"1": True, "true": True, "0": False, "false": False}
_MISSING_VALUE_MARKERS = frozenset(("", "na", "nan", "null", "n/a", "#n/a"))
_ABSENT_COLUMN_INDEX = -1
"""An absent optional column is read from an empty cell that is appended to each row."""


class ExportTableReader:
    """Iterates over rows as lists of cells: first the required `columns`, then the `optional` ones.

    Cells are stripped of whitespace, except in the `verbatim` columns. Errors name the current row.
    """

    def __init__(
        self, path: Path, *columns: str, optional: Sequence[str] = (), verbatim: Sequence[str] = ()
    ) -> None:
        if not path.exists():
            raise InputError(f"{path.parent} has no {path.name} (required columns: {', '.join(columns)}).")
        self._path = path
        self._file = InputFile(path)
        self._table = read_table(self._file, columns)
        self._row_number = 0
        self._uses_na_by_column: dict[str, bool] = {}
        self._columns = [*columns, *optional]
        self._column_indices = [
            self._find_column(column, required=column in columns) for column in self._columns
        ]
        self._verbatim_indices = [self._columns.index(column) for column in verbatim]

    def __iter__(self) -> Iterator[list[str]]:
        for row_number, cells in self._table.rows:
            self._row_number = row_number
            cells.append("")  # At _ABSENT_COLUMN_INDEX.
            row = [cells[index].strip() for index in self._column_indices]
            for index in self._verbatim_indices:
                row[index] = cells[self._column_indices[index]]
            if "'" in "".join(row):  # One test per row is faster than one call per cell.
                row = list(map(unescape_formula, row))
            yield row

    def create_error(self, message: str) -> InputError:
        return self._file.create_error(message, f"row {self._row_number}")

    def require_nonempty(self, column: str, text: str) -> str:
        if not text:
            raise self.create_error(f"{column} is empty.")
        return text

    def parse_choice(self, column: str, text: str, choices: Sequence[str]) -> str:
        if text.lower() not in choices:
            raise self.create_error(f'{column} is "{text}". It must be one of {", ".join(choices)}.')
        return text.lower()

    def parse_boolean(self, column: str, text: str) -> bool:
        value = _parse_boolean(text)
        if value is None:
            raise self.create_error(f'{column} is "{text}". It must be 1 or 0.')
        return value

    def parse_integer(self, column: str, text: str) -> int:
        value = _parse_integer(text)
        if value is None:
            raise self.create_error(f'{column} is "{text}". It must be a non-negative integer.')
        return value

    def parse_optional_integer(self, column: str, text: str) -> int | None:
        return None if is_missing(text) else self.parse_integer(column, text)

    def parse_optional_grade(self, column: str, text: str) -> int | None:
        """Parse a relevance grade. A negative one becomes 0, since some qrels use -1 for "not relevant"."""
        if text.startswith("-") and _parse_integer(text[1:]):
            return 0
        return self.parse_optional_integer(column, text)

    def parse_optional_float(self, column: str, text: str) -> float | None:
        if is_missing(text):
            return None
        try:
            # Exports have no thousands separator, so a comma is a decimal separator.
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.create_error(f'{column} is "{text}". It must be a number.')
        return value

    def parse_free_text(self, column: str, text: str) -> str:
        """Return "" for a missing value. NA is missing only if R wrote it: a participant may type it."""
        if not text.strip() or (text.strip() == "NA" and self._uses_na_for_missing(column)):
            return ""
        return text

    def _find_column(self, column: str, *, required: bool) -> int:
        header = [normalise_column_name(heading) for heading in self._table.columns]
        key = normalise_column_name(column)
        match_count = header.count(key)
        if match_count == 1:
            return header.index(key)
        if match_count == 0 and not required:
            return _ABSENT_COLUMN_INDEX
        problem = "more than one" if match_count else "no"
        headings = ", ".join(self._table.columns) or "nothing"
        raise self._file.create_error(f'it has {problem} "{column}" column (found: {headings}).')

    def _uses_na_for_missing(self, column: str) -> bool:
        """Whether R wrote the file: no cell of `column` is empty, and the dialect is not the export's."""
        if column not in self._uses_na_by_column:
            index = self._column_indices[self._columns.index(column)]
            rows = read_table(InputFile(self._path), self._columns).rows
            has_empty_cell = not all(cells[index] for _, cells in rows)
            self._uses_na_by_column[column] = not has_empty_cell and not _has_export_dialect(self._path)
        return self._uses_na_by_column[column]


def _has_export_dialect(path: Path) -> bool:
    """Return whether the file is as the export wrote it.

    An export has unquoted headers and CRLF, unless a tool such as Git converted every file to LF.
    """
    with path.open("rb") as stream:
        header = stream.readline()
    if b'"' in header:
        return False
    if header.endswith(b"\r\n"):
        return True
    # Every exported session has an empty cell, for which R would have written NA.
    sessions_path = path.with_name("sessions.csv")
    content = sessions_path.read_bytes() if sessions_path.exists() else b""
    return b",," in content and b"\r\n" not in content


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING_VALUE_MARKERS


@lru_cache(maxsize=4096)
def _parse_integer(text: str) -> int | None:
    match = _INTEGER_PATTERN.fullmatch(text)
    return int(match[1]) if match else None


@lru_cache(maxsize=64)
def _parse_boolean(text: str) -> bool | None:
    return _BOOLEAN_BY_TEXT.get(re.sub(r"[.,]0+$", "", text.lower()))
