"""The wide-format table, with one row per session, for SPSS, JASP and R."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet
from more_itertools import peekable

from study.export.codebook import CodebookKey, build_codebook
from study.export.rows import ExportRow, iter_parsed_answers
from study.export.schema import SESSIONS_TABLE, ExportColumn, ExportTable
from study.export.scope import ExportScope
from study.models import Judgement, Search

WIDE_TABLE_NAME = "wide"

_MAX_COLUMN_NAME_LENGTH = 60  # SPSS allows 64, which leaves room for a numeric suffix.
# These are repeated for each query step.
_SEARCH_COLUMNS = (
    ExportColumn("query", "string", "The final query."),
    ExportColumn("topic", "string", "Its topic."),
    ExportColumn("judged", "integer", "Results judged."),
    ExportColumn("relevant", "integer", "Results judged relevant."),
)


class _Variable(NamedTuple):
    """What one answer column measures. If a version changes a question's coding, it gets another column."""

    step: str
    question: str
    coding: str
    values: tuple[str, ...]


def build_wide_table(scope: ExportScope) -> ExportTable:
    layout = _WideLayout(scope)
    return ExportTable(
        WIDE_TABLE_NAME,
        "One row for each session, with a column for each answer.",
        ("session",),
        tuple(layout.columns),
        layout.iter_rows,
        encoding="utf-8-sig",  # This table is opened in Excel, which needs a byte-order mark to read UTF-8.
    )


class _WideLayout:
    """The columns of the wide table, and the column in which each search and answer belongs."""

    def __init__(self, scope: ExportScope) -> None:
        self.columns = list(SESSIONS_TABLE.columns)
        self._used_names = set(SESSIONS_TABLE.column_names)
        self._search_column_names = self._add_search_columns(scope)
        self._answer_column_names = self._add_answer_columns(scope)

    def iter_rows(self, scope: ExportScope) -> Iterator[ExportRow]:
        """Merge-join sessions, searches and answers, which are all streamed in order of session number."""
        judgement_counts = _count_judgements_by_search(scope)
        final_searches = _filter_final_searches(scope).order_by("session__number", "pk")
        searches = peekable(
            final_searches.values_list("session__number", "step", "query", "topic", "pk").iterator()
        )
        answers = peekable(iter_parsed_answers(scope))
        empty_row: dict[str, object] = dict.fromkeys(column.name for column in self.columns)
        for session_row in SESSIONS_TABLE.row_source(scope):
            row = {**empty_row, **session_row}
            session_number = session_row["session"]
            for _, step_id, query, topic, search_pk in _take_session_records(session_number, searches):
                judged_count, relevant_count = judgement_counts.get(search_pk, (0, 0))
                column_names = self._search_column_names[step_id]
                row[column_names["query"]] = query
                row[column_names["topic"]] = topic
                row[column_names["judged"]] = judged_count
                row[column_names["relevant"]] = relevant_count
            for answer in _take_session_records(session_number, answers):
                row[self._answer_column_names[answer.key]] = answer.value
            yield row

    def _add_search_columns(self, scope: ExportScope) -> dict[str, dict[str, str]]:
        """Return the new columns' names, by step id and then by their name in `_SEARCH_COLUMNS`."""
        step_ids = _filter_final_searches(scope).order_by("step").values_list("step", flat=True).distinct()
        return {
            step_id: {
                name: self._add_column(f"{step_id}_{name}", column_type, f"{step_id}: {description}")
                for name, column_type, description in _SEARCH_COLUMNS
            }
            for step_id in step_ids
        }

    def _add_answer_columns(self, scope: ExportScope) -> dict[CodebookKey, str]:
        """Return the new columns' names, by codebook key."""
        variables = {}
        descriptions = {}
        for key, meaning in build_codebook(scope).items():
            variable = _Variable(key.step, key.question, meaning.coding, meaning.values)
            variables[key] = variable
            descriptions[variable] = f"{meaning.text} {meaning.coding}".strip()
        column_names = {
            variable: self._add_column(f"{variable.step}_{variable.question}", "any", description)
            for variable, description in descriptions.items()
        }
        return {key: column_names[variable] for key, variable in variables.items()}

    def _add_column(self, name: str, column_type: str, description: str) -> str:
        """Return the column's final name, which is valid in SPSS and unique regardless of case."""
        base_name = re.sub(r"\W", "_", name)[:_MAX_COLUMN_NAME_LENGTH].rstrip("_")
        unique_name = base_name
        suffix = 1
        while unique_name.lower() in self._used_names:
            suffix += 1
            unique_name = f"{base_name}_{suffix}"
        self._used_names.add(unique_name.lower())
        self.columns.append(ExportColumn(unique_name, column_type, description))
        return unique_name


def _filter_final_searches(scope: ExportScope) -> QuerySet[Any]:
    return scope.filter_rows(Search, "session__participant").filter(final=True)


def _count_judgements_by_search(scope: ExportScope) -> dict[int, tuple[int, int]]:
    """Return the numbers of judged and of relevant results, by the search's primary key."""
    judgements = scope.filter_rows(Judgement, "result__search__session__participant")
    counts = judgements.values_list("result__search").annotate(
        judged_count=Count("pk"), relevant_count=Count("pk", filter=Q(relevant=True))
    )
    return {search_pk: (judged_count, relevant_count) for search_pk, judged_count, relevant_count in counts}


def _take_session_records(session_number: object, records: peekable[Any]) -> Iterator[Any]:
    """Consume the leading `records` whose first element is `session_number`."""
    while records and records.peek()[0] == session_number:
        yield next(records)
