"""Reads and writes of `StoredDocument` rows in raw SQL, since the ORM would take longer than the search."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db import connection
from more_itertools import chunked
from pydantic_core import from_json, to_json

from search.documents import Document
from search.text import AnalysedText
from study.db.statements import MAX_SQL_VARIABLES
from study.models import StoredDocument

type PackedText = tuple[str, str, int]
"""The terms, words and title length, as `AnalysedText.pack` returns them."""

MAX_INSERT_ROWS = 500  # Bounds the size of one statement, and the duration of its transaction.

_TABLE = StoredDocument._meta.db_table
_COLUMNS = "identifier, title, abstract, authors, year, source, doi, url, terms, words, title_length"


class DocumentRecord(NamedTuple):
    pk: int
    document: Document
    text: AnalysedText


def insert_documents(version_id: int, documents: Sequence[tuple[int | None, Document, PackedText]]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(*_build_insert_statement(version_id, documents))


def insert_remote_documents(version_id: int, documents: Iterable[tuple[Document, AnalysedText]]) -> list[int]:
    """Store what a remote engine returned. Return the primary keys, in the order of `documents`."""
    pks_by_id = {}
    rows = [(None, document, text.pack()) for document, text in documents]
    with connection.cursor() as cursor:
        for batch in chunked(rows, MAX_INSERT_ROWS):
            sql, parameters = _build_insert_statement(version_id, batch)
            cursor.execute(f"{sql} RETURNING identifier, id", parameters)
            pks_by_id.update(cursor.fetchall())
    return [pks_by_id[document.id] for _, document, _ in rows]


def _build_insert_statement(
    version_id: int, documents: Sequence[tuple[int | None, Document, PackedText]]
) -> tuple[str, list[Any]]:
    rows = [
        (
            version_id,
            number,
            to_json(document.metadata).decode(),
            document.id,
            document.title,
            document.abstract,
            to_json(document.authors).decode(),
            document.year,
            document.source,
            document.doi,
            document.url,
            *packed_text,
        )
        for number, document, packed_text in documents
    ]
    values_clause = ", ".join([_format_placeholders(len(rows[0]))] * len(rows))
    sql = f"INSERT INTO {_TABLE} (version_id, number, metadata, {_COLUMNS}) VALUES {values_clause}"
    return sql, [value for row in rows for value in row]


def _format_placeholders(count: int) -> str:
    return f"({', '.join(['%s'] * count)})"


def fetch_documents(version_id: int, numbers: Iterable[int]) -> dict[int, DocumentRecord]:
    """Return the records by document number."""
    records = {}
    columns = _COLUMNS.replace("authors", "CAST(authors AS TEXT)")
    with connection.cursor() as cursor:
        for batch in chunked(numbers, MAX_SQL_VARIABLES):
            condition = f"version_id = %s AND number IN {_format_placeholders(len(batch))}"
            cursor.execute(
                f"SELECT number, id, {columns} FROM {_TABLE} WHERE {condition}", [version_id, *batch]
            )
            for row in cursor.fetchall():
                number, pk, identifier, title, abstract, authors, *citation, terms, words, title_length = row
                document = Document(identifier, title, abstract, from_json(authors), *citation)
                records[number] = DocumentRecord(
                    pk, document, AnalysedText.unpack(terms, words, title_length)
                )
    return records
