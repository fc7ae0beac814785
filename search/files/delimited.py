"""CSV and TSV input, with detection of the delimiter, the quoting and the header row.

`expected_columns` is always a collection of normalised column names, by which the header is recognised.
"""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

from clusterstudy.common.errors import InputError
from search.files.input_file import MAX_RECORD_CHARACTERS, InputFile

type NumberedRow = tuple[int, list[str]]
"""A row's 1-based number, as a spreadsheet shows it, and its cells."""

_DELIMITERS = "\t,;|"
_HEADER_SEARCH_ROWS = 50
_MAX_COLUMN_NAME_CHARACTERS = 99
_CONCLUSIVE_MATCH_COUNT = 3
"""This many expected columns identify the header, so that no later row can score higher."""

csv.field_size_limit(MAX_RECORD_CHARACTERS)


@dataclass
class InputTable:
    columns: list[str]
    rows: Iterator[NumberedRow]
    """The non-empty data rows, each with one cell for each column."""


def normalise_column_name(name: str) -> str:
    """Remove case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def detect_header(file: InputFile, expected_columns: Collection[str]) -> list[str]:
    """Return the row among the first `_HEADER_SEARCH_ROWS` that best matches `expected_columns`."""
    _, header = _detect_delimiter_and_header(file, expected_columns)
    return header


def read_table(file: InputFile, expected_columns: Collection[str], *, headerless: bool = False) -> InputTable:
    """Read a delimited file. If `headerless`, the columns are named "1", "2" and so on."""
    delimiter, _ = _detect_delimiter_and_header(file, expected_columns)
    if headerless and "\t" in file.head.lstrip().partition("\n")[0]:
        delimiter = "\t"  # A row of prose can have more commas than tabs.

    def parse_table(*, quoted: bool) -> InputTable:
        rows = _iter_delimited_rows(file, delimiter, quoted=quoted)
        return build_table_from_rows(file, rows, expected_columns, headerless=headerless)

    if delimiter != "\t":
        return parse_table(quoted=True)
    # Many programs write TSV without quoting, so a quotation mark may be literal. Try both on the whole file.
    quoted_row_count = _count_rows(partial(parse_table, quoted=True))
    unquoted_row_count = _count_rows(partial(parse_table, quoted=False))
    if quoted_row_count is None:
        return parse_table(quoted=False)
    if quoted_row_count == unquoted_row_count:
        return parse_table(quoted=True)
    # Either literal quotation marks joined rows, or cells have quoted line breaks, which make lines ragged.
    tab_counts = {line.count("\t") for line in file.iter_lines() if line.strip()}
    return parse_table(quoted=len(tab_counts) > 1)


def _count_rows(parse_table: Callable[[], InputTable]) -> int | None:
    """Return None if the table cannot be parsed."""
    try:
        return sum(1 for _ in parse_table().rows)
    except InputError:
        return None


def build_table_from_rows(
    file: InputFile, rows: Iterator[list[str]], expected_columns: Collection[str], *, headerless: bool
) -> InputTable:
    """Detect the header among `rows`, and discard any rows above it."""
    first_rows = list(islice(rows, _HEADER_SEARCH_ROWS))
    if headerless or not first_rows:
        column_count = max(map(len, first_rows), default=0)
        header = [str(column_number) for column_number in range(1, column_count + 1)]
        data_start = 0
    else:
        header = max(first_rows, key=lambda cells: _score_header_candidate(cells, expected_columns))
        data_start = first_rows.index(header) + 1
    numbered_rows = enumerate(chain(first_rows[data_start:], rows), data_start + 1)
    return InputTable([name.strip() for name in header], _iter_data_rows(file, header, numbered_rows))


def _score_header_candidate(cells: list[str], expected_columns: Collection[str]) -> tuple[int, int]:
    """Score a row by its number of expected columns or, if it has none, of non-empty cells."""
    names = {normalise_column_name(cell) for cell in cells if len(cell) <= _MAX_COLUMN_NAME_CHARACTERS}
    match_count = len(names.intersection(expected_columns))
    if match_count:
        return min(match_count, _CONCLUSIVE_MATCH_COUNT), 0
    return 0, sum(map(bool, cells))


def _detect_delimiter_and_header(file: InputFile, expected_columns: Collection[str]) -> tuple[str, list[str]]:
    candidates = []
    for delimiter in _DELIMITERS:
        rows = csv.reader(io.StringIO(file.head), delimiter=delimiter)
        for row_index, cells in enumerate(islice(rows, _HEADER_SEARCH_ROWS)):
            score = _score_header_candidate(cells, expected_columns)
            # The comma wins ties, since a spreadsheet quotes a single column as CSV.
            priority = (score, -row_index, len(cells), delimiter == ",")
            candidates.append((priority, delimiter, cells))
    if not candidates:
        return ",", []
    _, delimiter, header = max(candidates)
    return delimiter, header


def _iter_delimited_rows(file: InputFile, delimiter: str, *, quoted: bool) -> Iterator[list[str]]:
    reader = csv.reader(
        file.iter_lines(),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter != "\t",
        strict=True,
    )
    row_count = 0
    try:
        for cells in reader:
            row_count += 1
            yield cells
    except csv.Error as error:
        raise file.create_error(f"unbalanced quotation marks ({error}).", f"row {row_count + 1}") from None


def _iter_data_rows(file: InputFile, header: list[str], rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """Skip empty rows and repeated headers, and pad short rows."""
    column_count = len(header)
    previous_cell_count = 0
    for row_number, cells in rows:
        if cells == header or not any(map(str.strip, cells)):
            continue
        cell_count = len(cells)
        if cell_count != column_count:
            # A line break splits one cell in two, so the two rows have one cell too many in total.
            is_continuation = previous_cell_count + cell_count == column_count + 1
            if is_continuation and max(previous_cell_count, cell_count) < column_count:
                raise file.create_error(
                    "an unquoted line break splits this row from the previous one. Quote the cell.",
                    f"row {row_number}",
                )
            if any(map(str.strip, cells[column_count:])):
                raise file.create_error(
                    f"it has {cell_count} cells and the header has {column_count}. Is a delimiter unquoted?",
                    f"row {row_number}",
                )
            cells = (cells + [""] * column_count)[:column_count]
        previous_cell_count = cell_count
        yield row_number, cells
