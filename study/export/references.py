"""Bibliographic references in RIS and CSV, for participants to download."""

import io
from collections.abc import Callable, Sequence
from typing import NamedTuple

import rispy

from clusterstudy.common.csv_output import write_csv
from search.documents import Document


class ReferenceFormat(NamedTuple):
    content_type: str
    write: Callable[[Sequence[Document]], str]


class _RisWriter(rispy.RisWriter):  # type: ignore[misc]
    NEWLINE = "\r\n"

    def set_header(self, count: int) -> str:
        return ""  # rispy would number the records, which RIS does not allow for.


def _format_ris(documents: Sequence[Document]) -> str:
    entries = [
        {
            "type_of_reference": "JOUR",
            "title": document.heading,
            "authors": list(document.authors),
            "year": str(document.year or ""),
            "secondary_title": document.source,
            # On a line of its own, a paragraph could be parsed as a tag.
            "abstract": " ".join(document.abstract.split()),
            "doi": document.doi,
            "urls": [document.url] if document.url else [],
        }
        for document in documents
    ]
    non_empty_entries = [{name: value for name, value in entry.items() if value} for entry in entries]
    return str(rispy.dumps(non_empty_entries, implementation=_RisWriter))


def _format_csv(documents: Sequence[Document]) -> str:
    stream = io.StringIO()
    rows = [
        (
            document.title,
            "; ".join(document.authors),
            document.year,
            document.source,
            document.doi,
            document.url,
            document.abstract,
        )
        for document in documents
    ]
    write_csv(stream, ["title", "authors", "year", "source", "doi", "url", "abstract"], rows)
    return "\ufeff" + stream.getvalue()  # Excel needs a byte-order mark to read UTF-8.


REFERENCE_FORMATS = {
    "ris": ReferenceFormat("application/x-research-info-systems; charset=utf-8", _format_ris),
    "csv": ReferenceFormat("text/csv; charset=utf-8", _format_csv),
}
