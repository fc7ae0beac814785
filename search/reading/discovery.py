"""Discovery of the files under the input paths, and conversion of each file's records to documents."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from clusterstudy.common.errors import InputError
from search.documents import Document
from search.files.delimited import detect_header, normalise_column_name
from search.files.input_file import InputFile
from search.formats import READERS, detect_reader
from search.formats.base import DocumentReader, ReaderOptions
from search.formats.field_mapping import NO_COLUMN
from search.formats.plain_text import PlainTextReader
from search.formats.tables import DelimitedReader
from search.reading.import_report import FileReport, ImportNotice, ImportReport

# In a directory, a file in no known format is skipped unless it has one of these suffixes, or none.
_TEXT_SUFFIXES = (".txt", ".text", ".md")
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")
_MIN_HEADER_MATCH_COUNT = 3
_MAX_COLUMNS_IN_MESSAGE = 60
_MAX_COLUMN_CHARACTERS_IN_MESSAGE = 40


class SourcedDocument(NamedTuple):
    document: Document
    reader: DocumentReader
    location: str


def open_readers(
    paths: Iterable[Path | str], options: ReaderOptions, report: ImportReport
) -> list[DocumentReader]:
    """Detect every file's format first, so that an unsupported file is rejected before any is parsed."""
    readers: list[DocumentReader] = []
    unique_paths = list(dict.fromkeys(map(Path, paths)))
    base_names = [path.name for path in unique_paths]
    for path in unique_paths:
        if path.is_dir():
            name_prefix = f"{path.name}/" if len(unique_paths) > 1 else ""
            readers += _iter_directory_readers(path, options, report, name_prefix)
        else:
            is_name_ambiguous = base_names.count(path.name) > 1
            file = InputFile(path, name=str(path) if is_name_ambiguous else "")
            readers.append(_open_file_reader(file, options))
    return readers


def _open_file_reader(file: InputFile, options: ReaderOptions) -> DocumentReader:
    if reader := detect_reader(file, options):
        return reader
    if not file.head.strip():
        raise file.create_error("the file is empty.")
    format_names = ", ".join(reader_class.format_name for reader_class in READERS)
    hint = f" If it is not a table, save it in one of these formats: {format_names}."
    raise _create_missing_text_error(file, detect_header(file, ()), hint)


def _iter_directory_readers(
    directory: Path, options: ReaderOptions, report: ImportReport, name_prefix: str
) -> Iterator[DocumentReader]:
    for path in sorted(directory.rglob("*")):
        relative_path = path.relative_to(directory)
        if not path.is_file() or any(part.startswith(".") for part in relative_path.parts):
            continue
        file = InputFile(path, name=name_prefix + relative_path.as_posix())
        suffix = Path(path.name.removesuffix(".gz")).suffix.lower()
        if file.is_binary() and suffix not in (*_WORKBOOK_SUFFIXES, *_TEXT_SUFFIXES):
            skip_reason = "it is not text"
        elif path.name == "queries.jsonl" and path.with_name("corpus.jsonl").exists():
            skip_reason = "it holds BEIR's topics, which import_topics loads"
        elif reader := _detect_reader_or_plain_text(file, suffix, options):
            yield reader
            continue
        else:
            skip_reason = "it is neither in a known format nor named .txt or .md"
        report.skipped.append(ImportNotice(file.name, "", skip_reason))


def _detect_reader_or_plain_text(
    file: InputFile, suffix: str, options: ReaderOptions
) -> DocumentReader | None:
    reader = None if suffix == ".md" else detect_reader(file, options)
    if suffix not in ("", *_TEXT_SUFFIXES):
        return reader
    # Prose has lines such as "Abstract", which resemble the header of a table.
    if reader is None or (isinstance(reader, DelimitedReader) and not _has_header_row(reader)):
        return PlainTextReader(file)
    return reader


def _has_header_row(reader: DocumentReader) -> bool:
    cells = re.split(r"[\t,;|]", reader.file.head.partition("\n")[0])
    matching_keys = reader.field_map.get_column_keys().intersection(map(normalise_column_name, cells))
    return len(matching_keys) >= _MIN_HEADER_MATCH_COUNT


def validate_column_mapping(options: ReaderOptions, seen_columns: Iterable[str]) -> None:
    """Raise InputError if a column in `options.columns` occurs in none of the files."""
    columns = list(seen_columns)
    column_keys = set(map(normalise_column_name, columns))
    for field, column in options.columns.items():
        if column != NO_COLUMN and normalise_column_name(column) not in column_keys:
            raise InputError(
                f'--map {field}="{column}" names no column (found: {_format_column_names(columns)}).'
            )


def iter_file_documents(
    reader: DocumentReader, report: ImportReport, seen_columns: dict[str, None]
) -> Iterator[SourcedDocument]:
    """Yield the non-empty documents of one file, and add its column names to `seen_columns`."""
    file = reader.file
    file_report = FileReport(file.name, reader.format_name)
    report.files.append(file_report)
    file_columns: dict[str, object] = {}
    has_text = False
    has_abstract = False
    for location, fields in reader.iter_records():
        file_report.records += 1
        # Column names are needed only to report missing abstracts and to validate the column mapping.
        if not has_abstract or reader.options.columns:
            file_columns.update(fields)
        try:
            document = reader.field_map.build_document(fields)
        except ValueError as error:
            raise file.create_error(str(error), location) from None
        if not (document.title or document.abstract):
            report.skipped.append(ImportNotice(file.name, location, "it has neither a title nor any text"))
            continue
        has_text = True
        if document.abstract:
            has_abstract = True
        document.id = document.id or f"{file.name}#{file_report.records}"
        yield SourcedDocument(document, reader, location)

    columns = list(file_columns)
    seen_columns.update(dict.fromkeys(columns))
    if columns and not has_text and not reader.field_map.has_column_for(columns, "title", "abstract"):
        raise _create_missing_text_error(file, columns)
    if has_text and not has_abstract:
        report.notes.append(
            f"{file.name} has no abstracts (found: {_format_column_names(columns)}). "
            "Titles alone will be searched."
        )


def _create_missing_text_error(file: InputFile, columns: list[str], hint: str = "") -> InputError:
    return file.create_error(
        f"it has no title or abstract column (found: {_format_column_names(columns)}). Name them, as in "
        f'--map title="Name" --map abstract="Text", or number them if there is no header row.{hint}'
    )


def _format_column_names(columns: list[str]) -> str:
    names = [column.strip() for column in columns[:_MAX_COLUMNS_IN_MESSAGE]]
    return ", ".join(name[:_MAX_COLUMN_CHARACTERS_IN_MESSAGE] for name in names if name)
