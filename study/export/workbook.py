"""The exported tables as one Excel workbook. Text is written as strings, so no cell is a formula."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from more_itertools import ichunked

from study.export.schema import ExportColumn, ExportTable
from study.export.scope import SIMULATION_NOTICE, ExportScope

_MAX_ROWS_PER_SHEET = 1_048_575  # Excel's limit, less the header row.
_MAX_CELL_LENGTH = 32_767  # Excel's limit, in UTF-16 code units: an emoji counts as two.
_COLUMN_WIDTH = 16  # In characters.
_TRUNCATION_SUFFIX = " [cut: the CSV has it all]"


def write_workbook(path: Path, scope: ExportScope, tables: Sequence[ExportTable]) -> None:
    import xlsxwriter  # Imported lazily, to save memory in the workers that never use it.

    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    with xlsxwriter.Workbook(path, options) as workbook:
        bold = workbook.add_format({"bold": True})
        if scope.simulated:
            workbook.add_worksheet("SIMULATED").write_string(0, 0, SIMULATION_NOTICE, bold)
        for table in [*tables, _build_codebook_table(tables)]:
            chunks = ichunked(table.iter_rows(scope), _MAX_ROWS_PER_SHEET)
            first_chunk = next(chunks, iter(()))  # An empty table still gets a sheet.
            for sheet_number, rows in enumerate(chain([first_chunk], chunks), 1):
                sheet_name = table.name if sheet_number == 1 else f"{table.name} {sheet_number}"
                sheet = workbook.add_worksheet(sheet_name)
                sheet.freeze_panes(1, 0)
                sheet.set_column(0, len(table.columns) - 1, _COLUMN_WIDTH)
                sheet.write_row(0, 0, table.column_names, bold)
                _write_rows(sheet, rows)


def _build_codebook_table(tables: Sequence[ExportTable]) -> ExportTable:
    columns = tuple(ExportColumn(name, "string", "") for name in ("table", "column", "type", "description"))
    rows = [
        {"table": table.name, "column": column.name, "type": column.type, "description": column.description}
        for table in tables
        for column in table.columns
    ]
    return ExportTable("codebook", "", (), columns, lambda _: rows)


def _write_rows(sheet: Any, rows: Iterable[Sequence[object]]) -> None:
    for row_index, row in enumerate(rows, 1):
        for column_index, cell in enumerate(row):
            if isinstance(cell, int | float):
                sheet.write_number(row_index, column_index, cell)
            elif cell:
                _write_text(sheet, row_index, column_index, str(cell))


def _write_text(sheet: Any, row_index: int, column_index: int, text: str) -> None:
    utf16_bytes = text.encode("utf-16-le")
    if len(utf16_bytes) > 2 * _MAX_CELL_LENGTH:
        byte_count = 2 * (_MAX_CELL_LENGTH - len(_TRUNCATION_SUFFIX))
        text = utf16_bytes[:byte_count].decode("utf-16-le", "ignore") + _TRUNCATION_SUFFIX
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter treats such text as its own rich-text XML, and would write it unescaped.
        sheet.write_rich_string(row_index, column_index, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row_index, column_index, text)
