"""Deduplication. Duplicates are merged across files but never within one, and id collisions are errors."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO

from search.documents import Document
from search.formats.base import DocumentReader
from search.reading.discovery import SourcedDocument
from search.reading.import_report import ImportNotice, ImportReport
from search.text.tokeniser import fold_word, split_words

_ABSTRACT_PREFIX_CHARACTERS = 200
_MERGED_FIELDS = ("title", "abstract", "authors", "year", "source", "doi", "url")


def _hash_content(document: Document) -> int:
    return hash((document.title, document.abstract))


def _hash_normalised_text(text: str) -> int:
    """Hash the text without case, accents or punctuation, but distinguish C++ from C#."""
    return hash(fold_word("".join(split_words(text.replace("+", "plus").replace("#", "sharp")))))


def _hash_abstract_prefix(document: Document) -> int | None:
    if not document.abstract:
        return None
    return _hash_normalised_text(document.abstract[:_ABSTRACT_PREFIX_CHARACTERS])


def deduplicate_within_file(
    records: Iterable[SourcedDocument], report: ImportReport
) -> Iterator[SourcedDocument]:
    """Skip a record that repeats both the id and the text of a previous one, and resolve other collisions."""
    occurrences_by_id: dict[str, tuple[str, int]] = {}
    for record in records:
        document, reader, location = record
        content_hash = _hash_content(document)
        if document.id in occurrences_by_id:
            previous_location, previous_hash = occurrences_by_id[document.id]
            if content_hash == previous_hash and not reader.has_non_unique_ids:
                reason = f"it repeats {previous_location}, id and all"
                report.skipped.append(ImportNotice(reader.file.name, location, reason))
                continue
            _resolve_id_collision(
                record, f"{reader.file.name}, {previous_location}", occurrences_by_id, report
            )
        occurrences_by_id[document.id] = (location, content_hash)
        yield record


def _resolve_id_collision(
    record: SourcedDocument, first_occurrence: str, used_ids: Container[str], report: ImportReport
) -> None:
    """Add a numeric suffix to the document's id, or raise InputError if its ids are meant to be unique."""
    document, reader, location = record
    if not reader.has_non_unique_ids or "id" in reader.options.columns:
        raise reader.file.create_error(
            f'duplicate id "{document.id}", first used in {first_occurrence}. Give each record a unique id, '
            "or number the records with --map id=none.",
            location,
        )
    original_id = document.id
    suffix = 2 + len(report.notes)  # Each collision adds a note, so this suffix is usually unused.
    while f"{original_id}#{suffix}" in used_ids:
        suffix += 1
    document.id = f"{original_id}#{suffix}"
    report.notes.append(
        f'{reader.file.name}, {location} shares "{original_id}" with {first_occurrence}, '
        f'so its id is "{document.id}".'
    )


@dataclass(slots=True)
class _DuplicateGroup:
    """The records of one publication, with at most one from each file."""

    location: str
    title_hash: int
    year: int | None
    abstract_hash: int | None
    doi: str = ""
    readers: list[DocumentReader] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    """The byte offset of each record in the spool file."""

    @property
    def first_occurrence(self) -> str:
        return f"{self.readers[0].file.name}, {self.location}"

    def has_conflict_with(self, document: Document) -> bool:
        """Return whether the year or the start of the abstract is present in both and differs."""
        pairs = ((self.year, document.year), (self.abstract_hash, _hash_abstract_prefix(document)))
        return any(value and other_value and value != other_value for value, other_value in pairs)

    def can_merge(self, record: SourcedDocument) -> bool:
        doi = record.document.doi.lower()
        has_different_doi = doi and self.doi and doi != self.doi
        return record.reader not in self.readers and not has_different_doi

    def add_record(self, record: SourcedDocument, spool_file: IO[bytes]) -> None:
        self.doi = self.doi or record.document.doi.lower()
        self.readers.append(record.reader)
        self.offsets.append(spool_file.tell())
        pickle.dump(record.document, spool_file)

    def load_documents(self, spool_file: IO[bytes]) -> list[Document]:
        documents = []
        for offset in self.offsets:
            spool_file.seek(offset)
            documents.append(pickle.load(spool_file))
        return documents


def deduplicate_across_files(records: Iterable[SourcedDocument], report: ImportReport) -> Iterator[Document]:
    """Merge the records of each publication.

    A later record can complete an earlier one, so all are spooled to a temporary file until the last is read.
    """
    groups: list[_DuplicateGroup] = []
    groups_by_id: dict[str, _DuplicateGroup] = {}
    groups_by_key: dict[int, list[_DuplicateGroup]] = defaultdict(list)
    with tempfile.TemporaryFile() as spool_file:
        for record in records:
            document, reader, location = record
            title_hash = _hash_normalised_text(document.title or document.abstract)
            match_keys = _compute_match_keys(document, title_hash) if reader.is_bibliography else []
            candidates = (candidate for key in match_keys for candidate in groups_by_key.get(key, ()))
            group = next((candidate for candidate in candidates if candidate.can_merge(record)), None)

            same_id_group = groups_by_id.get(document.id)
            if same_id_group and same_id_group is not group:
                if (
                    same_id_group.title_hash == title_hash
                    and same_id_group.can_merge(record)
                    and not same_id_group.has_conflict_with(document)
                ):
                    group = same_id_group
                else:
                    _resolve_id_collision(record, same_id_group.first_occurrence, groups_by_id, report)

            if group:
                reason = f"it is the same as {group.first_occurrence}"
                report.merges.append(ImportNotice(reader.file.name, location, reason))
            else:
                group = _DuplicateGroup(location, title_hash, document.year, _hash_abstract_prefix(document))
                groups.append(group)
            group.add_record(record, spool_file)
            groups_by_id[document.id] = group
            for key in match_keys:
                groups_by_key[key].append(group)

        for group in groups:
            yield _merge_documents(*group.load_documents(spool_file))


def _compute_match_keys(document: Document, title_hash: int) -> list[int]:
    """Return hashes of the DOI, if there is one, and of the title and year."""
    if document.year and document.title:
        text_key = hash((title_hash, document.year))
    else:
        # A title alone, such as "Editorial", is ambiguous, so the whole text must match.
        text_key = _hash_content(document)
    return [hash(document.doi.lower()), text_key] if document.doi else [text_key]


def _merge_documents(primary: Document, *duplicates: Document) -> Document:
    """Fill the empty fields of `primary` from `duplicates`, in place."""
    for duplicate in duplicates:
        for field_name in _MERGED_FIELDS:
            if not getattr(primary, field_name):
                setattr(primary, field_name, getattr(duplicate, field_name))
        primary.metadata = {**duplicate.metadata, **primary.metadata}
    if merged_ids := [duplicate.id for duplicate in duplicates if duplicate.id != primary.id]:
        primary.metadata = {**primary.metadata, "merged ids": merged_ids}
    return primary
