"""The exported tables. Each column is declared once, with its type and description."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from study.export import interaction_rows, rows
from study.export.rows import ExportRow
from study.export.scope import ExportScope


class ExportColumn(NamedTuple):
    name: str
    type: str
    description: str


@dataclass(frozen=True)
class ExportTable:
    name: str
    description: str
    primary_key: tuple[str, ...]
    columns: tuple[ExportColumn, ...]
    row_source: Callable[[ExportScope], Iterable[ExportRow]]
    encoding: str = "utf-8"

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    def iter_rows(self, scope: ExportScope) -> Iterator[list[object]]:
        """Yield the formatted cells of each row, in column order."""
        column_names = self.column_names
        for row in self.row_source(scope):
            yield [_format_cell(row[name]) for name in column_names]


def _format_cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds")
    if isinstance(value, list):
        return "; ".join(value)
    return int(value) if isinstance(value, bool) else value


_SESSION = ExportColumn("session", "integer", "The session, numbered within the study in order of start.")
_SEARCH = ExportColumn("search", "integer", "The search.")
_DOCUMENT = ExportColumn("document", "string", "The document's id in its collection.")
_CLUSTER = ExportColumn(
    "cluster", "integer", "The cluster, numbered from 1 in display order before any shuffle."
)
_REPRESENTATION = ExportColumn("representation", "string", "How the clusters were shown, such as D or E.")
_TASK = ExportColumn("task", "integer", "One session's time on one browse step.")
_STEP = ExportColumn("step", "string", "The step's id in the study document.")

SESSIONS_TABLE = ExportTable(
    "sessions",
    "One pass of a participant through the steps.",
    ("session",),
    (
        _SESSION,
        ExportColumn("participant", "integer", "The participant, numbered within the study."),
        ExportColumn("version", "integer", "The version of the study that they saw."),
        ExportColumn(
            "condition", "string", 'The condition, which is "default" in a study that has only one.'
        ),
        ExportColumn(
            "status", "string", "active, completed, declined, screened_out, failed_check or cancelled."
        ),
        ExportColumn("started_at", "datetime", "When the session began, in UTC."),
        ExportColumn("ended_at", "datetime", "When it ended."),
        ExportColumn(
            "round", "integer", "1 for the participant's first session, 2 for their second, and so on."
        ),
        ExportColumn("steps", "string", "The ids of its steps, in this session's order."),
        ExportColumn("last_step", "string", "The step that the session has reached."),
        ExportColumn(
            "order",
            "integer",
            "The row of the Latin or Williams squares, from 0. Each later round takes the next.",
        ),
        ExportColumn("rotation", "integer", "The offset of the participant's topic rotation, from 0."),
        ExportColumn(
            "flags", "string", "Speeding, straight-lining and failed checks, with semicolons between them."
        ),
        ExportColumn("excluded", "string", "The researcher's reason, if the session is excluded."),
        ExportColumn("kind", "string", "real, simulated or preview."),
        ExportColumn("earlier_participant", "integer", "Their number in the study that this one follows."),
        ExportColumn("failed_check", "string", "attention or comprehension, if that kind of check ended it."),
    ),
    rows.iter_session_rows,
)
RECRUITER_IDS_TABLE = ExportTable(
    "recruiter_ids",
    "The recruiter's id of each participant. It can identify a person.",
    ("participant",),
    (
        ExportColumn("participant", "integer", "The participant, numbered within the study."),
        ExportColumn("recruiter_id", "string", "Their Prolific id, SONA survey code or invitation."),
        ExportColumn("recruiter_study", "string", "Prolific's id of the study."),
        ExportColumn("recruiter_session", "string", "Prolific's id of the submission."),
        ExportColumn(
            "resumed_sessions", "string", "Later submissions in which they went on with the session."
        ),
        ExportColumn(
            "repeated_sessions", "string", "Submissions made after it had ended, which got no code."
        ),
    ),
    rows.iter_recruiter_id_rows,
)

EXPORT_TABLES = (
    SESSIONS_TABLE,
    ExportTable(
        "steps",
        "Each step that a session has reached.",
        ("session", "step"),
        (
            _SESSION,
            _STEP,
            ExportColumn("position", "integer", "Its position in this session's order, from 1."),
            ExportColumn(
                "seconds", "number", "The time spent on it. Empty for the first page and the current step."
            ),
        ),
        rows.iter_step_rows,
    ),
    ExportTable(
        "searches",
        "Every query that was run.",
        ("search",),
        (
            _SEARCH,
            _SESSION,
            ExportColumn("query", "string", "The query as typed."),
            ExportColumn("final", "integer", "1 for the last accepted query of its step, otherwise 0."),
            _STEP,
            ExportColumn(
                "outcome", "string", "accepted, too_few_results, too_few_clusters or engine_failed."
            ),
            ExportColumn("results", "integer", "How many results it has."),
            ExportColumn("searched_at", "datetime", "When it was run."),
            ExportColumn("seed", "integer", "The seed that drew its judging order."),
            ExportColumn("problems", "string", "Why the engine failed, or which sources it left out."),
            ExportColumn("topic", "string", "The assigned topic, if any."),
            ExportColumn("practice", "integer", "1 for a practice task, otherwise 0."),
        ),
        rows.iter_search_rows,
    ),
    ExportTable(
        "results",
        "The ranked list of each search.",
        ("search", "document"),
        (
            _SEARCH,
            _DOCUMENT,
            ExportColumn("rank", "integer", "Its rank in the list, from 1."),
            ExportColumn("score", "number", "The engine's score."),
            ExportColumn("position", "integer", "Its position in the random judging order, from 1."),
            ExportColumn("title", "string", "Its title."),
            ExportColumn("authors", "string", "Its authors, with semicolons between them."),
            ExportColumn("year", "integer", "Its year of publication."),
            ExportColumn("source", "string", "Its journal or other source."),
            ExportColumn(
                "known_grade", "integer", "Its grade in the collection's qrels for the topic, or 0."
            ),
        ),
        rows.iter_result_rows,
    ),
    ExportTable(
        "clusters",
        "The clusters of each search.",
        ("search", "cluster"),
        (
            _SEARCH,
            _CLUSTER,
            ExportColumn("size", "integer", "How many results it holds."),
            ExportColumn(
                "seed", "string", "The document around which it was formed, or else its most central."
            ),
            ExportColumn("seed_power", "number", "That document's seed power, in C3M."),
            ExportColumn(
                "term_counts",
                "string",
                "Its terms, each with its document frequency in the cluster / in all results.",
            ),
            ExportColumn("label", "string", "Its label."),
            ExportColumn("score", "number", "Its score, in STC and frequent sets."),
        ),
        rows.iter_cluster_rows,
    ),
    ExportTable(
        "members",
        "Which result is in which cluster. A result may have several rows, or none.",
        ("search", "cluster", "document"),
        (
            _SEARCH,
            _CLUSTER,
            _DOCUMENT,
            ExportColumn(
                "coverage", "number", "How far the seed covers the document or, outside C3M, their cosine."
            ),
        ),
        rows.iter_member_rows,
    ),
    ExportTable(
        "representations",
        "Each cluster as it was shown.",
        ("search", "representation", "cluster"),
        (
            _SEARCH,
            _REPRESENTATION,
            _CLUSTER,
            ExportColumn("titles", "string", "The titles, one per line."),
            ExportColumn("terms", "string", "The terms, with semicolons between them."),
        ),
        rows.iter_representation_rows,
    ),
    ExportTable(
        "rankings",
        "The rank that each cluster was given.",
        ("search", "representation", "cluster"),
        (
            _SEARCH,
            _REPRESENTATION,
            _CLUSTER,
            ExportColumn("rank", "integer", "1 is best. Ties are possible, and a rank left blank is empty."),
            ExportColumn("comment", "string", "The participant's comment on the cluster."),
            ExportColumn(
                "position",
                "integer",
                "Its position on the page, which differs from its number if they were shuffled.",
            ),
            ExportColumn(
                "turn", "integer", "1 for the representation that was ranked first, 2 for the next."
            ),
        ),
        rows.iter_ranking_rows,
    ),
    ExportTable(
        "judgements",
        "The last judgement of each result.",
        ("search", "document"),
        (
            _SEARCH,
            _DOCUMENT,
            ExportColumn("relevant", "integer", "1 for relevant, 0 for not."),
            ExportColumn("judged_at", "datetime", "When it was last changed."),
            ExportColumn("grade", "integer", "The grade, from 0. For a binary judgement it equals relevant."),
        ),
        rows.iter_judgement_rows,
    ),
    ExportTable(
        "answers",
        "The last answer to each question, consent included.",
        ("session", "step", "question"),
        (
            _SESSION,
            _STEP,
            ExportColumn("question", "string", "The question's id in the study document."),
            ExportColumn("value", "any", "The answer, which is empty if the question was skipped."),
        ),
        rows.iter_answer_rows,
    ),
    ExportTable(
        "questions",
        "The codebook: the wording and coding of each question.",
        ("version", "condition", "step", "question"),
        (
            ExportColumn("version", "integer", "The version of the study."),
            ExportColumn("condition", "string", "The condition."),
            _STEP,
            ExportColumn("question", "string", "As in answers.csv."),
            ExportColumn("text", "string", "Its wording."),
            ExportColumn("coding", "string", "Which option or item the row is, and what its numbers mean."),
            ExportColumn(
                "kind", "string", "line, text, number, slider, radios, scale, tick, menu, score or record."
            ),
            ExportColumn(
                "options", "string", "The choices, or the labels of a scale's points, one per line."
            ),
            ExportColumn("scales", "string", "The scales that it counts towards, with spaces between them."),
            ExportColumn("reverse", "integer", "1 if its score is reversed in them."),
            ExportColumn("position", "integer", "Its position in the study document."),
            ExportColumn("values", "string", "The values of a scale's points, one per line, as in options."),
        ),
        rows.iter_question_rows,
    ),
    ExportTable(
        "tasks",
        "Each browse step that a session has begun.",
        ("task",),
        (
            _TASK,
            _SESSION,
            _STEP,
            ExportColumn("search", "integer", "The search with which it began."),
            ExportColumn("interface", "string", "The name of its interface."),
            ExportColumn("goal", "string", "explore, find_one or find_many."),
            ExportColumn("limit_seconds", "integer", "Its time limit."),
            ExportColumn("seconds", "number", "How long it took, up to that limit."),
            ExportColumn("ending", "string", "finished, found or time_up. Empty while it goes on."),
        ),
        interaction_rows.iter_task_rows,
    ),
    ExportTable(
        "views",
        "What each view of a live page held.",
        ("view", "entry"),
        (
            ExportColumn("view", "integer", "The view."),
            ExportColumn(
                "entry", "integer", "0 for all of its results, and from 1 its clusters, phrases or sites."
            ),
            _TASK,
            _SEARCH,
            ExportColumn("kind", "string", "list, sites, clusters, index or combined."),
            ExportColumn(
                "subset", "string", 'Which results these are, such as "cluster 3". Empty for all of them.'
            ),
            ExportColumn("label", "string", "Its label. Empty for the results that no other entry has."),
            ExportColumn(
                "ranks",
                "string",
                "The ranks of its results in the order shown, with semicolons between them.",
            ),
            ExportColumn("titles", "string", "The titles of its summary, one per line."),
            ExportColumn("terms", "string", "The terms of its summary, with semicolons between them."),
            ExportColumn(
                "potential", "number", "The search's clustering potential, if the step has a threshold."
            ),
        ),
        interaction_rows.iter_view_rows,
    ),
    ExportTable(
        "interactions",
        "Each action on a live page.",
        ("task", "number"),
        (
            _TASK,
            ExportColumn("number", "integer", "Its position in the task, from 1."),
            ExportColumn(
                "action",
                "string",
                "start, search, view, page, zoom, back, open, mark, unmark, dismiss or restore.",
            ),
            _SEARCH,
            ExportColumn("view", "integer", "The view that it led to, or from which a document was opened."),
            ExportColumn("page", "integer", "The page of that view."),
            ExportColumn("opened", "string", "The document that was opened, marked or unmarked."),
            ExportColumn(
                "subset", "string", "The results that were on show, or the entry that was acted on."
            ),
            ExportColumn(
                "subset_place",
                "integer",
                "That entry's number among those of its kind, or 0 for the whole list.",
            ),
            ExportColumn("subset_size", "integer", "How many results it has."),
            ExportColumn("position", "integer", "The document's position in that list, or in that summary."),
            ExportColumn("seconds", "number", "Since the task's first results were ready."),
            ExportColumn("server_ms", "number", "The time that the server took to make the view."),
        ),
        interaction_rows.iter_interaction_rows,
    ),
    ExportTable(
        "verdicts",
        "The researcher's adjudications of documents with no majority judgement.",
        ("topic", "document"),
        (
            ExportColumn("topic", "string", "The topic."),
            _DOCUMENT,
            ExportColumn("relevant", "integer", "1 for relevant, 0 for not."),
        ),
        interaction_rows.iter_adjudication_rows,
    ),
    ExportTable(
        "events",
        "The log.",
        ("session", "sequence"),
        (
            _SESSION,
            ExportColumn("sequence", "integer", "Its position in the session's log, from 1, with no gaps."),
            ExportColumn("time", "datetime", "When the server stored it."),
            ExportColumn("type", "string", "What happened."),
            ExportColumn("data", "string", "The details, as a JSON object."),
            _STEP,
            ExportColumn("origin", "string", "server or browser."),
        ),
        rows.iter_event_rows,
    ),
)
