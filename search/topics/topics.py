"""Topic files: TREC, SMART, JSON, JSON Lines, or a table."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from search.files.delimited import detect_header, normalise_column_name, read_table
from search.files.input_file import MAX_WHOLE_FILE_CHARACTERS, InputFile
from search.formats.base import RawRecord
from search.formats.json_files import JsonLinesReader, JsonReader
from search.formats.smart import SmartReader
from search.formats.trec import strip_markup

_FIELD_ALIASES = {
    "id": ("id", "qid", "queryid", "topicid", "num", "number", "topic"),
    "query": ("query", "title", "text", "question", "abstract", "desc", "description"),
    "description": ("desc", "description"),
    "narrative": ("narr", "narrative"),
}
_EXPECTED_COLUMNS = {alias for aliases in _FIELD_ALIASES.values() for alias in aliases}
_TREC_TOPIC_START_PATTERN = re.compile(
    r"""<top(?:ic)?(?:\s[^<>]*?\bnumber=["']?([^"'\s>]+)[^<>]*)?>""", re.IGNORECASE
)
# Older TREC files have no closing tags, so a field extends to the next tag.
_TREC_FIELD_PATTERN = re.compile(r"<(\w+)[^<>]*>((?:[^<]|<(?![/\w]))*)")
_TREC_LABEL_PATTERN = re.compile(r"^(?:number|topic|title|description|narrative):\s*", re.IGNORECASE)


@dataclass
class Topic:
    id: str
    query: str
    description: str = ""
    narrative: str = ""
    grades: dict[str, int] = field(default_factory=dict)
    """The qrels: relevance grades by document id. Higher is better, and above 0 is relevant."""
    aspects: dict[str, list[str]] = field(default_factory=dict)
    """The subtopics that each document covers, by document id, if they were judged."""

    @property
    def statement(self) -> str:
        """The information need, as it is displayed to a participant."""
        return f"{self.description}\n\n{self.narrative}".strip() or self.query


def read_topics(file: InputFile) -> list[Topic]:
    topics: dict[str, Topic] = {}
    for location, fields in _iter_topic_records(file):
        topic = _build_topic(fields)
        if not (topic.id and topic.query):
            raise file.create_error(
                "each topic needs an id and a query. In plain text, separate them with a tab.", location
            )
        if topic.id in topics:
            raise file.create_error(f'duplicate topic id "{topic.id}".', location)
        topics[topic.id] = topic
    if not topics:
        raise file.create_error("the file has no topics.")
    return list(topics.values())


def _build_topic(fields: Mapping[str, Any]) -> Topic:
    values = {
        normalise_column_name(name): " ".join(str(value).replace("\0", " ").split())
        for name, value in fields.items()
        if value is not None
    }

    def get_value(field_name: str) -> str:
        return next((values[alias] for alias in _FIELD_ALIASES[field_name] if values.get(alias)), "")

    return Topic(get_value("id"), get_value("query"), get_value("description"), get_value("narrative"))


def _iter_topic_records(file: InputFile) -> Iterator[RawRecord]:
    for json_reader in (JsonLinesReader(file), JsonReader(file)):
        if json_reader.can_read():
            return json_reader.iter_records()
    smart_reader = SmartReader(file)
    if smart_reader.can_read():
        return _iter_smart_topics(smart_reader)
    if _TREC_TOPIC_START_PATTERN.search(file.head):
        return _iter_trec_topics(file.read_text(MAX_WHOLE_FILE_CHARACTERS))
    columns = map(normalise_column_name, detect_header(file, _EXPECTED_COLUMNS))
    if len(_EXPECTED_COLUMNS.intersection(columns)) > 1:
        return _iter_table_topics(file)
    return _iter_plain_text_topics(file)


def _iter_smart_topics(reader: SmartReader) -> Iterator[RawRecord]:
    for location, fields in reader.iter_records():
        # In CISI's later queries, the title is that of the source paper, so the abstract takes precedence.
        yield RawRecord(
            location, {"id": fields["id"], "query": fields.get("abstract") or fields.get("title")}
        )


def _iter_trec_topics(text: str) -> Iterator[RawRecord]:
    # After the preamble, split() alternates between a topic's "number" attribute and its markup.
    segments = _TREC_TOPIC_START_PATTERN.split(text)
    for position, (topic_id, markup) in enumerate(zip(segments[1::2], segments[2::2], strict=True), 1):
        fields: dict[str, Any] = {"number": topic_id}
        for tag, value in _TREC_FIELD_PATTERN.findall(markup):
            fields.setdefault(tag, _TREC_LABEL_PATTERN.sub("", strip_markup(value)))
        yield RawRecord(f"topic {position}", fields)


def _iter_table_topics(file: InputFile) -> Iterator[RawRecord]:
    table = read_table(file, _EXPECTED_COLUMNS)
    for row_number, cells in table.rows:
        yield RawRecord(f"row {row_number}", dict(zip(table.columns, cells, strict=True)))


def _iter_plain_text_topics(file: InputFile) -> Iterator[RawRecord]:
    """Parse lines of an id, a tab and a query. Quotation marks are literal, and delimit phrases."""
    for line_number, line in enumerate(file.iter_lines(), 1):
        if line.strip():
            topic_id, _, query = line.partition("\t")
            yield RawRecord(f"line {line_number}", {"id": topic_id, "query": query})
