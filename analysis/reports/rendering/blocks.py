"""The format-independent model of a report: sections, tables, columns, cells and figures."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, Self

from analysis.measure_names import MeasureUnit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_DISPLAYED_ROWS = 500
UNDEFINED_TEXT = "–"

_MIN_DISPLAYED_P_VALUE = 0.001
_MEASURE_FORMAT_SPECS = {
    "precision": "z.1%",
    "documents": "z.2f",
    "ndcg": ".3f",
    "seconds": ".1f",
    "answer": "z.2f",
}
_DIFFERENCE_FORMAT_SPECS = {
    "precision": "+z.1f",
    "documents": "+z.2f",
    "ndcg": "+z.3f",
    "seconds": "+z.1f",
    "answer": "+z.2f",
}


class ReportColumn(str):
    """A column heading with a stable `key`, which names the column in CSV and JSON.

    The key is published, so it must not change when the heading is reworded. The string value is the
    heading, so code that displays a table can select cells by heading.
    """

    key: str

    def __new__(cls, key: str, heading: str) -> Self:
        column = super().__new__(cls, heading)
        column.key = key
        return column

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.key, self.heading

    @property
    def heading(self) -> str:
        return str(self)


class ReportCell(NamedTuple):
    """Display text and the unrounded value. A dict value expands into one CSV column per key."""

    text: str
    value: object


type CellContent = ReportCell | str | int | None
type ReportRow = Mapping[str, CellContent]
"""Cells by `ReportColumn`. A plain string is for a heading from the data, whose key is derived from it."""


class FormattedTable(NamedTuple):
    headings: list[str]
    is_text_column: list[bool]
    rows_by_group: dict[str, list[list[str]]]
    note: str


class RawRows(NamedTuple):
    keys: Sequence[str]
    iter_values: Callable[[], Iterable[tuple[object, ...]]]


@dataclass(frozen=True)
class ReportTable:
    name: str
    title: str
    rows: Sequence[ReportRow] | Callable[[], Iterable[ReportRow]]
    """A callable makes the table a listing: it grows with the data, so its rows are generated lazily."""
    note: str = ""
    grouped_by: str = ""
    """The column whose values are displayed as row group headers instead of in every row."""
    raw_rows: RawRows | None = None
    """The unformatted values of `rows`, for a listing that is too long to format only to write its CSV."""

    @property
    def is_listing(self) -> bool:
        return callable(self.rows)

    def __bool__(self) -> bool:
        return next(self.iter_rows(), None) is not None

    def iter_rows(self) -> Iterator[ReportRow]:
        return iter(self.rows() if callable(self.rows) else self.rows)

    def iter_records(self) -> Iterator[dict[str, object]]:
        """Yield each row's unformatted values by column key, for CSV and JSON."""
        if self.raw_rows:
            keys = self.raw_rows.keys
            yield from (dict(zip(keys, values, strict=True)) for values in self.raw_rows.iter_values())
            return
        for row in self.iter_rows():
            record: dict[str, object] = {}
            for column, cell in row.items():
                value = cell.value if isinstance(cell, ReportCell) else cell
                if isinstance(value, dict):
                    record.update(value)
                else:
                    record[get_column_key(column)] = value
            yield record

    def format_for_display(self) -> FormattedTable:
        """Format and group the rows, without empty columns. A listing is cut at `MAX_DISPLAYED_ROWS`."""
        rows = list(islice(self.iter_rows(), MAX_DISPLAYED_ROWS + 1 if self.is_listing else None))
        note = self.note
        if self.is_listing and len(rows) > MAX_DISPLAYED_ROWS:
            rows = rows[:MAX_DISPLAYED_ROWS]
            note += f" Only the first {MAX_DISPLAYED_ROWS} rows are shown. {self.name}.csv has them all."
        columns = [column for column in rows[0] if column != self.grouped_by]
        columns = [column for column in columns if any(_has_content(row[column]) for row in rows)] or columns
        is_text_column = [any(_is_text(row[column]) for row in rows) for column in columns]
        rows_by_group: dict[str, list[list[str]]] = {}
        for row in rows:
            group_label = _format_cell(row[self.grouped_by]) if self.grouped_by else ""
            rows_by_group.setdefault(group_label, []).append(
                [_format_cell(row[column]) for column in columns]
            )
        return FormattedTable(list(map(str, columns)), is_text_column, rows_by_group, note.strip())


@dataclass(frozen=True)
class ReportFigure:
    name: str
    caption: str
    draw: Callable[[Figure], None]
    watermark: str = ""


@dataclass(frozen=True)
class KeyResult:
    """One of the results that a report leads with."""

    title: str
    status: str
    sentence: str
    values: Sequence[tuple[str, str]] = ()
    """Each is a label and its formatted value."""
    caveats: Sequence[str] = ()
    figure: ReportFigure | None = None

    def format_finding(self) -> str:
        values = "; ".join(f"{label}: {value}" for label, value in self.values)
        return " ".join(
            filter(None, [f"{self.status}.", self.sentence, values and f"{values}.", *self.caveats])
        )


@dataclass
class ReportSection:
    title: str
    blocks: list[ReportTable | ReportFigure] = field(default_factory=list)
    """Tables without rows are dropped."""
    text: str = ""

    def __post_init__(self) -> None:
        self.blocks = [block for block in self.blocks if block]


def get_column_key(column: str) -> str:
    return column.key if isinstance(column, ReportColumn) else derive_column_key(column)


def derive_column_key(text: str) -> str:
    """Convert `text` to snake case, for a column whose name comes from the data."""
    return re.sub(r"\W+", "_", text.replace("−", "minus").lower()).strip("_")


def _has_content(cell: CellContent) -> bool:
    return _format_cell(cell) not in ("", UNDEFINED_TEXT)


def _is_text(cell: CellContent) -> bool:
    return isinstance(cell.value if isinstance(cell, ReportCell) else cell, str)


def _format_cell(cell: CellContent) -> str:
    if isinstance(cell, ReportCell):
        return cell.text
    if isinstance(cell, int):
        return f"{cell:,}"
    return UNDEFINED_TEXT if cell is None else cell


def format_number_cell(value: float | None, format_spec: str = ".2f", scale: float = 1) -> ReportCell:
    """Format `value` with a typographic minus sign. `scale` applies to the display text only."""
    if value is None:
        return ReportCell(UNDEFINED_TEXT, None)
    return ReportCell(format(value * scale, format_spec).replace("-", "−"), float(value))


def format_percent(value: float | None) -> ReportCell:
    return format_number_cell(value, ".1%")


def format_proportion(numerator: float, denominator: float) -> ReportCell:
    return format_percent(numerator / denominator if denominator else None)


def format_measure(value: float | None, unit: MeasureUnit) -> ReportCell:
    return format_number_cell(value, _MEASURE_FORMAT_SPECS[unit])


def format_difference(value: float | None, unit: MeasureUnit) -> ReportCell:
    """Format a signed difference. A difference in precision is displayed in percentage points."""
    return format_number_cell(value, _DIFFERENCE_FORMAT_SPECS[unit], 100 if unit == "precision" else 1)


def format_p_value(p_value: float | None) -> ReportCell:
    if p_value is None:
        return ReportCell(UNDEFINED_TEXT, None)
    if p_value < _MIN_DISPLAYED_P_VALUE:
        return ReportCell(f"<{_MIN_DISPLAYED_P_VALUE}", p_value)
    # A value that would round to 0.050 gets another decimal, to show its side of the significance level.
    decimal_count = 4 if 0.0495 <= p_value < 0.0505 else 3
    return ReportCell(f"{p_value:.{decimal_count}f}", p_value)


def join_cells(template: str, **cells: ReportCell) -> ReportCell:
    """Display `cells` as one cell through `template`. In CSV and JSON, each keyword is a separate column."""
    values = {key: cell.value for key, cell in cells.items()}
    if all(value is None for value in values.values()):
        return ReportCell(UNDEFINED_TEXT, values)
    return ReportCell(template.format(*(cell.text for cell in cells.values())), values)
