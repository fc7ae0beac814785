"""Mapping of an input record's columns or tags to the fields of `Document`."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote

from search.documents import Document
from search.files.delimited import normalise_column_name
from search.formats.normalisation import normalise_paragraphs, normalise_whitespace, split_authors
from search.text.cache import BoundedCache

type FieldAliases = Mapping[str, str]
"""For each field of `Document`, its column keys (normalised names), space-separated in order of priority."""

DEFAULT_FIELD_ALIASES: FieldAliases = {
    "id": "ut utuniquewosid ui id docid docno documentid recordid eid lensid publicationid centralid "
    "pui pmid storeid corduid paperid key pid uid",
    "title": "title documenttitle articletitle itemtitle primarytitle papertitle headline displayname ti",
    "abstract": "abstract abstractnote abstracttext notesabstract ab text contents content body fulltext "
    "passage summary snippet description",
    "authors": "authors author authornames authorfullnames firstauthors creators creator contributors au af",
    "year": "year publicationyear pubyear yearpublished py yr publicationdate dateofpublication published "
    "publishtime pubdate issued date",
    "source": "sourcetitle publicationtitle journal journalbook journaltitle journalname containertitle "
    "pubtitle booktitle secondarytitle venue so source",
    "doi": "doi itemdoi digitalobjectidentifier di doilink",
    "url": "url link articleurl documenturl pdflink fulltextlink",
}
NO_COLUMN = "none"
MAX_TEXT_CHARACTERS = 5_000_000
MAX_ID_CHARACTERS = 1_000

# In a table, these fields have no fallback column, which would mean something else: Scopus's "Source"
# column is always "Scopus".
_SINGLE_COLUMN_FIELDS = ("id", "source")
_MISSING_VALUE_PLACEHOLDERS = frozenset(
    [
        "[No abstract available]",
        "[No author name available]",
        "[No title available]",
        "[Anonymous]",
        "NA",
        "N/A",
    ]
)
_YEAR_PATTERN = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?=\d{4}(?!\d)|(?!\d))")
_DOI_PATTERN = re.compile(r"10\.\d{4,9}/\S+")


# Keys that contain the text of an object in CSL-JSON, Crossref and Semantic Scholar records.
_OBJECT_TEXT_KEYS = ("name", "display_name", "literal", "date-parts", "raw", "text")


class FieldMap:
    def __init__(
        self,
        field_aliases: FieldAliases = DEFAULT_FIELD_ALIASES,
        column_overrides: FieldAliases | None = None,
        *,
        is_table: bool = False,
    ) -> None:
        """`column_overrides` maps a field to a column that takes precedence over `field_aliases`."""
        self._column_keys_by_field = {field: aliases.split() for field, aliases in field_aliases.items()}
        self._column_overrides = {
            field: normalise_column_name(column) for field, column in (column_overrides or {}).items()
        }
        overridden_keys = set(self._column_overrides.values())
        for field in DEFAULT_FIELD_ALIASES:
            keys = [key for key in self._column_keys_by_field.get(field, ()) if key not in overridden_keys]
            if field in self._column_overrides:
                keys.insert(0, self._column_overrides[field])
            self._column_keys_by_field[field] = keys
        self._is_table = is_table
        self._column_cache = BoundedCache(self._find_columns)

    def get_column_keys(self, *fields: str) -> set[str]:
        """Return the column keys of `fields`, or of all fields if none is passed."""
        return {
            key for field in fields or self._column_keys_by_field for key in self._column_keys_by_field[field]
        }

    def has_column_for(self, columns: Iterable[str], *fields: str) -> bool:
        """Return whether any of `columns` maps to any of `fields`."""
        return not self.get_column_keys(*fields).isdisjoint(map(normalise_column_name, columns))

    def build_document(self, record: Mapping[str, Any]) -> Document:
        """Raise ValueError if a field is invalid. The id is empty if `record` has none."""
        if isinstance(record.get("metadata"), dict):  # BEIR nests the year and the authors there.
            top_level_values = {column: value for column, value in record.items() if column != "metadata"}
            record = record["metadata"] | top_level_values
        unmapped_values = dict(record)
        texts = dict.fromkeys(DEFAULT_FIELD_ALIASES, "")
        for field, columns in self._column_cache[tuple(record)]:
            for column in columns:
                if text := _convert_to_text(field, column, record[column]):
                    texts[field] = text
                    unmapped_values.pop(column, None)
                    break
        text_length = len(texts["title"]) + len(texts["abstract"])
        if text_length > MAX_TEXT_CHARACTERS:
            raise ValueError(
                f"a document may have at most {MAX_TEXT_CHARACTERS:,} characters, got {text_length:,}. "
                "Split it."
            )
        if len(texts["id"]) > MAX_ID_CHARACTERS:
            raise ValueError(
                f"an id may have at most {MAX_ID_CHARACTERS:,} characters, got {len(texts['id']):,}."
            )
        year_match = _YEAR_PATTERN.search(texts["year"])
        doi_match = _DOI_PATTERN.search(unquote(texts["doi"]))
        return Document(
            id=normalise_whitespace(texts["id"]),
            title=normalise_whitespace(texts["title"]),
            abstract=normalise_paragraphs(texts["abstract"]),
            authors=texts["authors"].split("\n") if texts["authors"] else [],
            year=int(year_match[0]) if year_match else None,
            source=normalise_whitespace(texts["source"]),
            doi=doi_match[0].rstrip(".,;") if doi_match else "",
            url=texts["url"].split(maxsplit=1)[0].rstrip(";") if texts["url"] else "",
            metadata={column: value for column, value in unmapped_values.items() if not _is_empty(value)},
        )

    def _find_columns(self, columns: tuple[str, ...]) -> list[tuple[str, list[str]]]:
        """Return (field, its candidate columns in order of priority) for each field that has any."""
        columns_by_key: dict[str, list[str]] = {}
        for column in columns:
            columns_by_key.setdefault(normalise_column_name(column), []).append(column)
        field_columns = []
        for field, keys in self._column_keys_by_field.items():
            override = self._column_overrides.get(field)
            if override == NO_COLUMN or override in columns_by_key:
                keys = keys[:1]  # An override that applies has no fallback.
            candidates = [column for key in keys for column in columns_by_key.get(key, ())]
            if self._is_table and field in _SINGLE_COLUMN_FIELDS:
                candidates = candidates[:1]
            if candidates:
                field_columns.append((field, candidates))
        return field_columns


def _is_empty(value: object) -> bool:
    return value is None or value == "" or value == [] or (isinstance(value, float) and math.isnan(value))


def _convert_to_text(field: str, column: str, value: object) -> str:
    """Convert `value`, read from `column`, to the text of `field`. Authors are separated by newlines."""
    if isinstance(value, str):
        text = value.replace("\0", " ").strip()  # PostgreSQL cannot store a NUL.
        if text in _MISSING_VALUE_PLACEHOLDERS and field != "id":
            return ""
        return "\n".join(split_authors(text)) if field == "authors" else text
    if _is_empty(value):
        return ""
    if isinstance(value, list):
        return _convert_list_to_text(field, column, value)
    if isinstance(value, int | float):
        return str(value).removesuffix(".0")
    return _convert_object_to_text(field, column, value)


def _convert_list_to_text(field: str, column: str, items: list[object]) -> str:
    if field == "authors":
        # Each item is one author. The singular field name prevents splitting at its commas.
        authors = [_convert_to_text("author", column, item) for item in items]
        return "\n".join(normalise_whitespace(author) for author in authors if author)
    paragraphs = [_convert_to_text(field, column, item) for item in items]
    return "\n\n".join(filter(None, paragraphs))


def _convert_object_to_text(field: str, column: str, value: object) -> str:
    if isinstance(value, dict):
        if "family" in value:  # A CSL-JSON name.
            return ", ".join(str(value[key]) for key in ("family", "given") if value.get(key))
        for key in _OBJECT_TEXT_KEYS:
            if key in value:
                return _convert_to_text(field, column, value[key])
    if field in ("id", "title", "abstract"):
        raise ValueError(f'"{column}" must be a string or a list of strings.')
    return ""  # The value remains in the metadata.
