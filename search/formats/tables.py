"""Tables with a document in each row: CSV, TSV and spreadsheets."""

from collections.abc import Iterator

from search.files.delimited import InputTable, detect_header, normalise_column_name, read_table
from search.files.workbooks import is_workbook, read_sheets
from search.formats.base import DocumentReader, RawRecord


class _TableReader(DocumentReader):
    is_table = True

    @property
    def _is_headerless(self) -> bool:
        """Whether --map selects a column by number, which implies that the first row is data."""
        return any(map(str.isdecimal, self.options.columns.values()))

    def _has_text_column(self, columns: list[str]) -> bool:
        return self.field_map.has_column_for(columns, "title", "abstract")

    def _iter_table_records(self, table: InputTable) -> Iterator[RawRecord]:
        # In a table that was converted from RIS, "id" is RIS's non-unique record number.
        self.has_non_unique_ids = "typeofreference" in map(normalise_column_name, table.columns)
        # An empty or duplicate name gets its column number, so only the first duplicate matches an alias.
        unique_columns = [
            f"{name} ({index + 1})" if not name or name in table.columns[:index] else name
            for index, name in enumerate(table.columns)
        ]
        return (
            RawRecord(f"row {row_number}", dict(zip(unique_columns, cells, strict=True)))
            for row_number, cells in table.rows
        )


class DelimitedReader(_TableReader):
    format_name = "CSV or TSV"

    def can_read(self) -> bool:
        columns = detect_header(self.file, self.field_map.get_column_keys())
        return self._is_headerless or self._has_text_column(columns)

    def iter_records(self) -> Iterator[RawRecord]:
        return self._iter_table_records(
            read_table(self.file, self.field_map.get_column_keys(), headerless=self._is_headerless)
        )


class WorkbookReader(_TableReader):
    format_name = "Excel"

    def can_read(self) -> bool:
        return is_workbook(self.file)

    def iter_records(self) -> Iterator[RawRecord]:
        sheets = read_sheets(self.file, self.field_map.get_column_keys(), headerless=self._is_headerless)
        return self._iter_table_records(self._select_sheet(sheets))

    def _select_sheet(self, sheets: dict[str, InputTable]) -> InputTable:
        """Return the requested sheet, or else the only one with a text column, or else the first."""
        if requested_name := self.options.sheet:
            if requested_name not in sheets:
                raise self.file.create_error(
                    f'it has no sheet "{requested_name}" (found: {", ".join(sheets)}).'
                )
            return sheets[requested_name]
        candidate_names = [name for name, table in sheets.items() if self._has_text_column(table.columns)]
        if len(candidate_names) > 1:
            raise self.file.create_error(
                f"several sheets contain documents ({', '.join(candidate_names)}). Choose one with --sheet."
            )
        return sheets[candidate_names[0]] if candidate_names else next(iter(sheets.values()))
