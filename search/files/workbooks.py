"""Spreadsheet input: XLSX, XLS and ODS."""

import zipfile
from collections.abc import Collection
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook

from search.files.delimited import InputTable, build_table_from_rows
from search.files.input_file import InputFile

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_CELLS = 50_000_000

_ZIP_SIGNATURE = b"PK\x03\x04"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


def is_workbook(file: InputFile) -> bool:
    with file.open_binary() as stream:
        return stream.read(4) in (_ZIP_SIGNATURE, _XLS_SIGNATURE)


def read_sheets(
    file: InputFile, expected_columns: Collection[str], *, headerless: bool
) -> dict[str, InputTable]:
    """Return the table in each sheet, by sheet name."""
    try:
        with file.open_binary() as stream:
            _validate_unpacked_size(file, stream)
            stream.seek(0)
            workbook = CalamineWorkbook.from_filelike(stream)
        rows_by_sheet = {}
        for sheet_name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=False)
            # One distant cell expands a small file into millions of empty cells.
            if (sheet.total_height + 1) * (sheet.total_width + 1) > MAX_CELLS:
                raise file.create_error(
                    f'the sheet "{sheet_name}" spans over {MAX_CELLS:,} cells. Save it as CSV.'
                )
            rows_by_sheet[sheet_name] = sheet.to_python(skip_empty_area=False)
    except CalamineError, zipfile.BadZipFile:
        raise file.create_error(
            "this is not a readable workbook. If it is an archive, unpack it first."
        ) from None
    tables = {}
    for sheet_name, rows in rows_by_sheet.items():
        text_rows = ([_format_cell(cell) for cell in row] for row in rows)
        tables[sheet_name] = build_table_from_rows(file, text_rows, expected_columns, headerless=headerless)
    return tables


def _validate_unpacked_size(file: InputFile, stream: IO[bytes]) -> None:
    """Reject a ZIP bomb."""
    if stream.read(len(_ZIP_SIGNATURE)) != _ZIP_SIGNATURE:
        return
    unpacked_bytes = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise file.create_error(
            f"a workbook may unpack to at most {MAX_UNPACKED_BYTES:,} bytes, got {unpacked_bytes:,}. "
            "Save it as CSV."
        )


def _format_cell(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
