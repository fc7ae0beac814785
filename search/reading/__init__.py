"""The import pipeline of a collection: format detection, parsing and deduplication."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from clusterstudy.common.errors import InputError
from search.documents import Document
from search.formats.base import DocumentReader, ReaderOptions
from search.reading.deduplication import deduplicate_across_files, deduplicate_within_file
from search.reading.discovery import (
    SourcedDocument,
    iter_file_documents,
    open_readers,
    validate_column_mapping,
)
from search.reading.import_report import ImportReport

__all__ = ["ImportReport", "ProgressCallback", "ReaderOptions", "read_documents"]

type ProgressCallback = Callable[[float], None]
"""Called periodically with the proportion of the work that is complete."""

_PROGRESS_INTERVAL_DOCUMENTS = 500
_MULTI_FILE_PARSING_PROPORTION = 1 / 3
"""Multiple files are parsed in full before the first document is yielded: about a third of the work."""


def read_documents(
    paths: Iterable[Path | str],
    report: ImportReport | None = None,
    options: ReaderOptions | None = None,
    progress: ProgressCallback = lambda proportion: None,
) -> Iterator[Document]:
    """Read the documents of a collection, detecting each file's format and merging duplicates.

    Parameters
    ----------
    paths : iterable of Path or str
        Files, and directories to search recursively. "-" is standard input.
    report : ImportReport, optional
        Updated in place with counts, skipped records and merges.
    options : ReaderOptions, optional
        The column mapping and the worksheet.
    progress : callable, optional
        Called periodically with the proportion of the work that is complete.

    Yields
    ------
    Document

    Raises
    ------
    InputError
        If a file is unreadable or malformed, or no record has a title or any text.
    """
    report = report or ImportReport()
    readers = open_readers(paths, options or ReaderOptions(), report)
    if len(readers) == 1:
        documents: Iterator[Document] = (
            record.document for record in _iter_sourced_documents(readers, report, progress)
        )
    else:
        documents = _iter_merged_documents(readers, report, progress)
    for document in documents:
        report.documents += 1
        if document.abstract:
            report.with_abstract += 1
        if len(readers) > 1 and report.documents % _PROGRESS_INTERVAL_DOCUMENTS == 0:
            document_count = sum(file.records for file in report.files) - len(report.merges)
            merging_progress = (1 - _MULTI_FILE_PARSING_PROPORTION) * report.documents / document_count
            progress(_MULTI_FILE_PARSING_PROPORTION + merging_progress)
        yield document
    if not report.documents:
        raise InputError("No record has a title or any text, so there is nothing to import.")


def _iter_merged_documents(
    readers: list[DocumentReader], report: ImportReport, progress: ProgressCallback
) -> Iterator[Document]:
    records = _iter_sourced_documents(
        readers, report, lambda proportion: progress(proportion * _MULTI_FILE_PARSING_PROPORTION)
    )
    return deduplicate_across_files(records, report)


def _iter_sourced_documents(
    readers: list[DocumentReader], report: ImportReport, progress: ProgressCallback
) -> Iterator[SourcedDocument]:
    seen_columns: dict[str, None] = {}  # An ordered set.
    for reader_index, reader in enumerate(readers):
        records = iter_file_documents(reader, report, seen_columns)
        for record_index, record in enumerate(deduplicate_within_file(records, report)):
            if record_index % _PROGRESS_INTERVAL_DOCUMENTS == 0:
                progress((reader_index + reader.file.proportion_read) / len(readers))
            yield record
    if readers:
        validate_column_mapping(readers[-1].options, seen_columns)
