"""Row sources of the exported tables. `study.export.schema` declares the columns and their order."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from django.db.models import QuerySet

from clustering.serialisation import SerialisedCluster
from clusterstudy.common.constants import SessionStatus
from study.export.codebook import CodebookKey, build_codebook, parse_answer_value
from study.export.scope import ExportScope
from study.models import Answer, Event, Judgement, Ranking, RecruiterId, Result, Search, Session, StoredTopic
from study.participation.completion import get_outcome
from study.participation.quality_flags import compute_speeding_thresholds, list_quality_flags
from study.versions.snapshots import load_study_document

type ExportRow = Mapping[str, object]
"""Cell values by column name."""


class ParsedAnswer(NamedTuple):
    session_number: int
    key: CodebookKey
    value: object


def iter_queryset_rows(queryset: QuerySet[Any], /, *fields: str, **lookups: str) -> Iterator[dict[str, Any]]:
    """Stream `queryset` as rows, with a column for each of `fields` and for each `column="orm__lookup"`.

    Unlike `QuerySet.values`, this allows a column to have the name of a different model field.
    """
    column_names = (*fields, *lookups)
    for values in queryset.values_list(*fields, *lookups.values()).iterator():
        yield dict(zip(column_names, values, strict=True))


def iter_session_rows(scope: ExportScope) -> Iterator[ExportRow]:
    speeding_thresholds = compute_speeding_thresholds(scope.study)
    versions = scope.get_versions().only("number", "digest", "study").in_bulk()
    sessions = scope.filter_rows(Session, "participant").select_related("participant__earlier")
    for session in sessions.order_by("number").iterator():
        participant = session.participant
        version = versions[participant.version_id]
        failed_check = None
        if session.status == SessionStatus.FAILED_CHECK:
            study_document = load_study_document(version).conditions[participant.condition]
            failed_check = get_outcome(session, study_document).removeprefix("failed_")
        yield {
            "session": session.number,
            "participant": participant.number,
            "version": version.number,
            "condition": participant.condition,
            "status": session.status,
            "started_at": session.started_at,
            "ended_at": session.ended_at,
            "round": session.round,
            "steps": session.plan,
            "last_step": session.step_id,
            "order": participant.order,
            "rotation": participant.rotation,
            "flags": list_quality_flags(session, speeding_thresholds),
            "excluded": session.excluded,
            "kind": participant.kind,
            "earlier_participant": participant.earlier.number if participant.earlier else None,
            "failed_check": failed_check,
        }


def iter_recruiter_id_rows(scope: ExportScope) -> Iterator[ExportRow]:
    recruiter_ids = scope.filter_rows(RecruiterId, "participant").order_by("participant__number")
    records = recruiter_ids.values_list("participant__number", "value", "details")
    for participant_number, recruiter_id, details in records.iterator():
        yield {
            "participant": participant_number,
            "recruiter_id": recruiter_id,
            "recruiter_study": details.get("STUDY_ID"),
            "recruiter_session": details.get("SESSION_ID"),
            "resumed_sessions": details.get("resumed"),
            "repeated_sessions": details.get("repeated"),
        }


def iter_question_rows(scope: ExportScope) -> Iterator[ExportRow]:
    codebook = build_codebook(scope)
    published_keys = (key for key in codebook if key.version)
    for _, condition_keys in groupby(published_keys, lambda key: (key.version, key.condition)):
        for position, key in enumerate(condition_keys, 1):
            meaning = codebook[key]
            yield {
                "version": key.version,
                "condition": key.condition,
                "step": key.step,
                "question": key.question,
                "text": meaning.text,
                "coding": meaning.coding,
                "kind": meaning.kind,
                "options": "\n".join(" ".join(option.splitlines()) for option in meaning.options),
                "scales": " ".join(meaning.scales),
                "reverse": meaning.reverse,
                "position": position,
                "values": "\n".join(meaning.values),
            }


def iter_step_rows(scope: ExportScope) -> Iterator[ExportRow]:
    sessions = scope.filter_rows(Session, "participant").order_by("number")
    records = sessions.values_list("number", "plan", "position", "step_seconds")
    for session_number, plan, current_index, step_seconds in records.iterator():
        for index, step_id in enumerate(plan[: current_index + 1]):
            yield {
                "session": session_number,
                "step": step_id,
                "position": index + 1,
                "seconds": step_seconds.get(step_id) if index < current_index else None,
            }


def iter_search_rows(scope: ExportScope) -> Iterator[ExportRow]:
    return iter_queryset_rows(
        scope.filter_rows(Search, "session__participant").order_by("pk"),
        "query",
        "final",
        "step",
        "outcome",
        "searched_at",
        "seed",
        "problems",
        "topic",
        "practice",
        search="pk",
        session="session__number",
        results="size",
    )


def iter_result_rows(scope: ExportScope) -> Iterator[ExportRow]:
    qrels_by_search = load_qrels_by_search(scope)
    rows = iter_queryset_rows(
        scope.filter_rows(Result, "search__session__participant").order_by("search", "rank"),
        "search",
        "rank",
        "score",
        "position",
        document="document__identifier",
        title="document__title",
        authors="document__authors",
        year="document__year",
        source="document__source",
    )
    for row in rows:
        qrels = qrels_by_search.get(row["search"])
        row["known_grade"] = max(0, qrels.get(row["document"], 0)) if qrels else None
        yield row


def load_qrels_by_search(scope: ExportScope) -> dict[int, dict[str, int]]:
    """Return the collection's qrels for each search's topic, as grades by document id."""
    searches = scope.filter_rows(Search, "session__participant").exclude(judged_as="")
    # The top result identifies the collection that was searched.
    search_topics = Result.objects.filter(rank=1, search__in=searches).values_list(
        "search", "document__version__collection", "search__judged_as"
    )
    collection_pks = {collection_pk for _, collection_pk, _ in search_topics}
    qrels_by_topic = {
        (topic.collection_id, topic.identifier): topic.grades
        for topic in StoredTopic.objects.filter(collection__in=collection_pks)
    }
    return {
        search_pk: qrels_by_topic.get((collection_pk, topic_id), {})
        for search_pk, collection_pk, topic_id in search_topics
    }


def _iter_clusters(scope: ExportScope) -> Iterator[tuple[int, int, SerialisedCluster]]:
    """Yield each serialised cluster, after its search's primary key and its 1-based number."""
    searches = scope.filter_rows(Search, "session__participant").order_by("pk")
    for search_pk, clustering in searches.values_list("pk", "clustering").iterator():
        for cluster_number, cluster in enumerate(clustering["clusters"], 1):
            yield search_pk, cluster_number, cluster


def iter_cluster_rows(scope: ExportScope) -> Iterator[ExportRow]:
    for search_pk, cluster_number, cluster in _iter_clusters(scope):
        # Each term has its document frequency in the cluster, and in the whole result list.
        term_counts = [
            term if cluster_df is None else f"{term} {cluster_df}/{result_df}"
            for term, (cluster_df, result_df) in zip(cluster["terms"], cluster["term_counts"], strict=True)
        ]
        yield {
            "search": search_pk,
            "cluster": cluster_number,
            "size": len(cluster["documents"]),
            "seed": cluster["seed"],
            "seed_power": cluster["seed_power"],
            "term_counts": term_counts,
            "label": cluster["label"],
            "score": cluster["score"],
        }


def iter_member_rows(scope: ExportScope) -> Iterator[ExportRow]:
    for search_pk, cluster_number, cluster in _iter_clusters(scope):
        for document_id, coverage in zip(cluster["documents"], cluster["coverage"], strict=True):
            yield {
                "search": search_pk,
                "cluster": cluster_number,
                "document": document_id,
                "coverage": coverage,
            }


def iter_representation_rows(scope: ExportScope) -> Iterator[ExportRow]:
    for search_pk, cluster_number, cluster in _iter_clusters(scope):
        for representation, summary in sorted(cluster["representations"].items()):
            yield {
                "search": search_pk,
                "representation": representation,
                "cluster": cluster_number,
                "titles": "\n".join(summary["titles"]),
                "terms": [*summary["terms"], *summary.get("words", ())],
            }


def iter_ranking_rows(scope: ExportScope) -> Iterator[ExportRow]:
    key_fields = ("search", "representation", "cluster")
    rankings = scope.filter_rows(Ranking, "search__session__participant").order_by(*key_fields)
    return iter_queryset_rows(rankings, *key_fields, "rank", "comment", "position", "turn")


def iter_judgement_rows(scope: ExportScope) -> Iterator[ExportRow]:
    judgements = scope.filter_rows(Judgement, "result__search__session__participant")
    return iter_queryset_rows(
        judgements.order_by("result__search", "result__rank"),
        "relevant",
        "judged_at",
        "grade",
        search="result__search",
        document="result__document__identifier",
    )


def iter_answer_rows(scope: ExportScope) -> Iterator[ExportRow]:
    for session_number, key, value in iter_parsed_answers(scope):
        yield {"session": session_number, "step": key.step, "question": key.question, "value": value}


def iter_parsed_answers(scope: ExportScope) -> Iterator[ParsedAnswer]:
    """Yield the answers in order of session number."""
    codebook = build_codebook(scope)
    answers = scope.filter_rows(Answer, "session__participant").order_by("session__number", "pk")
    records = answers.values_list(
        "session__number",
        "session__participant__version__number",
        "session__participant__condition",
        "step",
        "question",
        "value",
    )
    for session_number, version_number, condition_id, step_id, question_id, value in records.iterator():
        key = CodebookKey(version_number, condition_id, step_id, question_id)
        yield ParsedAnswer(session_number, key, parse_answer_value(value, codebook[key]))


def iter_event_rows(scope: ExportScope) -> Iterator[ExportRow]:
    events = scope.filter_rows(Event, "session__participant").order_by("session__number", "sequence")
    fields = ("sequence", "time", "type", "data", "step", "browser_id")
    for row in iter_queryset_rows(events, *fields, session="session__number"):
        row["origin"] = "browser" if row.pop("browser_id") else "server"
        yield row
