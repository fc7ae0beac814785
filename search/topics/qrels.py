"""Qrels (relevance judgements) in TREC's format, in SMART's two formats, or as a table."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from search.files.delimited import detect_header, normalise_column_name, read_table
from search.files.input_file import InputFile
from search.topics.topics import Topic

_TOPIC_COLUMNS = ("queryid", "qid", "topicid", "topic", "query")
_DOCUMENT_COLUMNS = ("corpusid", "docid", "documentid", "docno", "document", "doc")
_GRADE_COLUMNS = (
    "score",
    "relevance",
    "relevant",
    "rel",
    "grade",
    "label",
    "rating",
    "relevancegrade",
    "judgement",
    "judgment",
)
_SUBTOPIC_COLUMNS = ("aspect", "subtopic", "subtopicid", "facet", "intent")
_EXPECTED_COLUMNS = {*_TOPIC_COLUMNS, *_DOCUMENT_COLUMNS, *_GRADE_COLUMNS}
# An integer, which a spreadsheet may have written as "2.0" or "2,0".
_GRADE_PATTERN = re.compile(r"([-+]?\d{1,9})(?:[.,]0*)?")
# Cranfield's scale has 1 as the highest grade, and -1 as not relevant.
_CRANFIELD_GRADES = {1: 4, 2: 3, 3: 2, 4: 1, -1: 0}


class _RawQrel(NamedTuple):
    line_number: int
    topic_id: str
    document_id: str
    grade: str
    subtopic: str


class _Qrel(NamedTuple):
    topic_id: str
    document_id: str
    grade: int
    subtopic: str


def load_qrels(file: InputFile, topics: list[Topic]) -> list[str]:
    """Add grades and subtopics to `topics` in place. Return notes on what was inferred or ignored."""
    qrels = [_parse_qrel(file, raw_qrel) for raw_qrel in _iter_raw_qrels(file)]
    if not qrels:
        raise file.create_error("the file has no judgements.")
    notes = []
    judged_topic_ids = {_normalise_topic_id(qrel.topic_id) for qrel in qrels}
    topics_by_position = {str(position): topic for position, topic in enumerate(topics, 1)}
    grades = {qrel.grade for qrel in qrels}
    if judged_topic_ids == topics_by_position.keys() and grades == _CRANFIELD_GRADES.keys():
        qrels = [qrel._replace(grade=_CRANFIELD_GRADES[qrel.grade]) for qrel in qrels]
        for position, topic in topics_by_position.items():
            topic.id = position
        notes.append(f"{file.name} is in Cranfield's layout, so the topics' ids are now their positions.")
        notes.append("Its grades have 1 as best. They are stored with 4 as best, and -1 as 0.")

    topics_by_id = {_normalise_topic_id(topic.id): topic for topic in topics}
    if judged_topic_ids.isdisjoint(topics_by_id):
        raise file.create_error(
            f'it judges none of these topics. Its first topic id is "{qrels[0].topic_id}".'
        )
    if unknown_ids := sorted(judged_topic_ids - topics_by_id.keys()):
        notes.append(
            f"{file.name} also judges {len(unknown_ids)} topics that are not there, "
            f'such as "{unknown_ids[0]}".'
        )

    has_subtopics = _has_subtopics(qrels)
    for qrel in qrels:
        if judged_topic := topics_by_id.get(_normalise_topic_id(qrel.topic_id)):
            _add_qrel(judged_topic, qrel, has_subtopics=has_subtopics)
    if has_subtopics:
        notes.append(f"{file.name} names the aspects, or subtopics, that documents cover. They are kept too.")
    return notes


def _has_subtopics(qrels: list[_Qrel]) -> bool:
    """Return whether the subtopic column varies within any topic."""
    subtopic_count = len({(qrel.topic_id, qrel.subtopic) for qrel in qrels})
    topic_count = len({qrel.topic_id for qrel in qrels})
    return subtopic_count > topic_count


def _add_qrel(topic: Topic, qrel: _Qrel, *, has_subtopics: bool) -> None:
    document_id = qrel.document_id
    # In TREC's diversity tracks, a document has one qrel for each subtopic. Keep its highest grade.
    topic.grades[document_id] = max(qrel.grade, topic.grades.get(document_id, qrel.grade))
    if has_subtopics and qrel.grade > 0 and qrel.subtopic not in ("", "0"):
        topic.aspects[document_id] = sorted({*topic.aspects.get(document_id, ()), qrel.subtopic})


def _normalise_topic_id(topic_id: str) -> str:
    """Strip leading zeros: TREC writes "051" in the topic file and "51" in the qrels."""
    if not topic_id.isdecimal():
        return topic_id
    return topic_id.lstrip("0") or "0"


def _parse_qrel(file: InputFile, raw_qrel: _RawQrel) -> _Qrel:
    grade_match = _GRADE_PATTERN.fullmatch(raw_qrel.grade)
    if not (raw_qrel.topic_id and raw_qrel.document_id and grade_match):
        raise file.create_error(
            "a judgement needs a topic id, a document id and an integer grade.",
            f"line {raw_qrel.line_number}",
        )
    return _Qrel(raw_qrel.topic_id, raw_qrel.document_id, int(grade_match[1]), raw_qrel.subtopic)


def _iter_raw_qrels(file: InputFile) -> Iterator[_RawQrel]:
    columns = [normalise_column_name(name) for name in detect_header(file, _EXPECTED_COLUMNS)]
    topic_index = _find_column(columns, _TOPIC_COLUMNS)
    document_index = _find_column(columns, _DOCUMENT_COLUMNS)
    if topic_index is None or document_index is None:
        yield from _iter_headerless_qrels(file)
        return
    grade_index = _find_column(columns, _GRADE_COLUMNS)
    subtopic_index = _find_column(columns, _SUBTOPIC_COLUMNS)
    # Without a grade column every row is relevant, unless an unrecognised column might be the grade.
    recognised_column_count = 2 if subtopic_index is None else 3
    if grade_index is None and sum(map(bool, columns)) > recognised_column_count:
        raise file.create_error(f'there is no grade column (found: {", ".join(columns)}). Name it "grade".')
    for row_number, cells in read_table(file, _EXPECTED_COLUMNS).rows:
        yield _RawQrel(
            row_number,
            topic_id=cells[topic_index].strip(),
            document_id=cells[document_index].strip(),
            grade="1" if grade_index is None else cells[grade_index].strip(),
            subtopic="" if subtopic_index is None else cells[subtopic_index].strip(),
        )


def _find_column(columns: list[str], aliases: tuple[str, ...]) -> int | None:
    return next((columns.index(alias) for alias in aliases if alias in columns), None)


def _iter_headerless_qrels(file: InputFile) -> Iterator[_RawQrel]:
    """Parse lines of "topic document", "topic document grade" or "topic subtopic document grade"."""
    rows = [
        (line_number, _split_line(line))
        for line_number, line in enumerate(file.iter_lines(), 1)
        if line.strip()
    ]
    # SMART lists only relevant documents, as "topic document 0 0.0".
    is_smart = all(len(cells) == 4 and cells[2] == "0" and not cells[3].strip("0.") for _, cells in rows)
    for line_number, cells in rows:
        if len(cells) != len(rows[0][1]) or not 2 <= len(cells) <= 4:
            raise file.create_error(
                'all lines must have the same 2 to 4 fields, such as "topic 0 document grade", '
                f"got {len(cells)}.",
                f"line {line_number}",
            )
        if is_smart or len(cells) == 2:
            yield _RawQrel(line_number, cells[0], document_id=cells[1], grade="1", subtopic="")
        else:
            subtopic = cells[1] if len(cells) == 4 and cells[1].isdecimal() else ""
            yield _RawQrel(line_number, cells[0], document_id=cells[-2], grade=cells[-1], subtopic=subtopic)


def _split_line(line: str) -> list[str]:
    """Split at whitespace or, if there is none between fields, at commas."""
    cells = line.split()
    return line.replace(",", " ").split() if len(cells) == 1 else cells
