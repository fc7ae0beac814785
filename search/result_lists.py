"""Result lists as JSON Lines: the output of `search`, and the input of `cluster` and fixed collections."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from search.documents import Document, ExternalClusters
from search.files.input_file import InputFile
from search.files.json_lines import iter_json_objects
from search.formats.field_mapping import DEFAULT_FIELD_ALIASES, FieldAliases, FieldMap


class ResultList(NamedTuple):
    id: str
    query: str
    documents: list[Document]
    scores: list[float]
    passages: list[str | None]
    """The best passage of each long document, which is clustered instead of its abstract."""
    clusters: ExternalClusters | None = None


def serialise_result_list(result_list: ResultList) -> dict[str, Any]:
    records = []
    for document, score, passage in zip(
        result_list.documents, result_list.scores, result_list.passages, strict=True
    ):
        record = {field_name: getattr(document, field_name) for field_name in DEFAULT_FIELD_ALIASES}
        record["score"] = score
        if passage:
            record["passage"] = passage
        records.append(record)
    return {"id": result_list.id, "query": result_list.query, "documents": records}


def is_result_list_file(file: InputFile) -> bool:
    if file.is_binary() or not re.match(r'\s*\{.*"documents"\s*:\s*\[', file.head):
        return False
    _, first_record = next(iter_json_objects(file))
    return {"query", "documents"} <= first_record.keys()


def read_result_lists(
    file: InputFile, columns: FieldAliases | None = None
) -> Iterator[tuple[str, ResultList]]:
    """Yield (location, result list) for each line. A list's id defaults to its number in the file."""
    field_map = FieldMap(column_overrides=columns)
    for list_number, (location, fields) in enumerate(iter_json_objects(file), 1):
        try:
            result_list = _parse_result_list(fields, field_map, default_id=list_number)
        except ValueError as error:
            raise file.create_error(str(error), location) from None
        yield location, result_list


def _parse_result_list(fields: dict[str, Any], field_map: FieldMap, default_id: int) -> ResultList:
    records = fields.get("documents")
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise ValueError('a result list needs "documents": [{"id": ..., "title": ...}, ...].')
    documents = [field_map.build_document(record) for record in records]
    _validate_document_ids(documents)
    return ResultList(
        id=str(fields.get("id", default_id)),
        query=str(fields.get("query") or "").replace("\0", " "),
        documents=documents,
        scores=[_parse_score(record.get("score"), rank) for rank, record in enumerate(records, 1)],
        passages=[_parse_passage(record.get("passage")) for record in records],
    )


def _validate_document_ids(documents: list[Document]) -> None:
    for rank, document in enumerate(documents, 1):
        if not document.id:
            raise ValueError(f'result {rank} has no "id".')
    for document_id, count in Counter(document.id for document in documents).items():
        if count > 1:
            raise ValueError(f'{count} results have the id "{document_id}".')


def _parse_score(value: object, rank: int) -> float:
    """Return `value` if it is a finite number, and otherwise the reciprocal rank."""
    with suppress(ValueError):
        score = float(str(value))
        if math.isfinite(score):
            return score
    return 1 / rank


def _parse_passage(value: object) -> str | None:
    return value if isinstance(value, str) else None
