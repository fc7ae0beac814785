"""Result lists that are labelled by subtopic, in the layout of AMBIENT (Carpineto and Romano, 2008)."""

import html
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from clusterstudy.common.errors import InputError
from search.documents import Document, get_id_sort_key
from search.files.input_file import InputFile
from search.formats.normalisation import normalise_whitespace
from search.topics.topics import Topic

_RESULT_ID_PATTERN = re.compile(r"[^\s.]+\.\d+")


def read_ambient(directory: Path) -> list[tuple[Topic, list[Document]]]:
    """Return each topic that has results, with its qrels and subtopics, and its results in rank order."""
    topics = _read_topics(directory)
    results_by_topic = _read_results(directory, topics)
    for file, location, (subtopic_id, result_id, *_) in _iter_rows(directory, "STRel.txt", min_cell_count=2):
        topic_id = _get_topic_id(result_id)
        if result_id not in results_by_topic.get(topic_id, ()) or _get_topic_id(subtopic_id) != topic_id:
            raise file.create_error(
                f'"{result_id}" is no result of the topic that "{subtopic_id}" belongs to.', location
            )
        topic = topics[topic_id]
        topic.grades[result_id] = 1
        topic.aspects[result_id] = sorted({*topic.aspects.get(result_id, ()), subtopic_id})
    return [
        (topics[topic_id], sorted(results.values(), key=_get_rank_sort_key))
        for topic_id, results in results_by_topic.items()
        if results
    ]


def _read_topics(directory: Path) -> dict[str, Topic]:
    topics = {}
    for file, location, (topic_id, query, *_) in _iter_rows(directory, "topics.txt", min_cell_count=2):
        if topic_id in topics:
            raise file.create_error(f'the topic "{topic_id}" is listed twice.', location)
        topics[topic_id] = Topic(topic_id, _unescape_cell(query))
    return topics


def _read_results(directory: Path, topic_ids: Iterable[str]) -> dict[str, dict[str, Document]]:
    """Return the results by topic id, and then by result id."""
    results_by_topic: dict[str, dict[str, Document]] = {topic_id: {} for topic_id in topic_ids}
    for file, location, cells in _iter_rows(directory, "results.txt", min_cell_count=3):
        result_id, url, title, *snippet_cells = cells
        results = results_by_topic.get(_get_topic_id(result_id))
        if results is None or not _RESULT_ID_PATTERN.fullmatch(result_id):
            raise file.create_error(
                f'"{result_id}" is not a topic\'s id, a full stop and a rank, such as 1.3.', location
            )
        if result_id in results:
            raise file.create_error(f'the result "{result_id}" is listed twice.', location)
        snippet = _unescape_cell(" ".join(snippet_cells))
        results[result_id] = Document(result_id, _unescape_cell(title), snippet, url=url)
    return results_by_topic


def _get_topic_id(result_or_subtopic_id: str) -> str:
    return result_or_subtopic_id.partition(".")[0]


def _get_rank_sort_key(result: Document) -> tuple[bool, int, str, str]:
    return get_id_sort_key(result.id.partition(".")[2])


def _iter_rows(
    directory: Path, file_name: str, min_cell_count: int
) -> Iterator[tuple[InputFile, str, list[str]]]:
    """Yield (file, location, cells). Cells are unquoted, and a snippet may start with a quotation mark."""
    paths = [path for path in directory.iterdir() if path.name.lower() == file_name.lower()]
    if not paths:
        raise InputError(f"{directory} has no {file_name}. It needs topics.txt, results.txt and STRel.txt.")
    file = InputFile(paths[0])
    for line_number, line in enumerate(file.iter_lines(), 1):
        cells = [cell.strip() for cell in line.split("\t")]
        is_header = cells[0].lower() in ("id", "subtopicid")
        if is_header or not any(cells):
            continue
        location = f"line {line_number}"
        if len(cells) < min_cell_count:
            raise file.create_error(
                f"expected at least {min_cell_count} cells with tabs between them, got {len(cells)}.",
                location,
            )
        yield file, location, cells


def _unescape_cell(cell: str) -> str:
    # Some HTML entities in AMBIENT are double-escaped.
    return normalise_whitespace(html.unescape(html.unescape(cell)))
