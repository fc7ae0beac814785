"""Relevance adjudication: a researcher labels the documents that have no qrels and no majority vote."""

from collections.abc import Mapping
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q

from analysis.interactions.votes import RelevanceVotes, count_votes
from clusterstudy.common.constants import ANALYSABLE_STATUSES, SessionStatus
from study.export.rows import load_qrels_by_search
from study.export.scope import ExportScope
from study.models import Interaction, Study
from study.services.permissions import Actor, record_audit_entry


class RelevanceDispute(NamedTuple):
    result_pk: int
    """The primary key of one `Result` for this topic and document."""
    topic_id: str
    document_id: str
    votes: RelevanceVotes
    relevant: bool | None
    """The adjudicated label, or None if there is none yet."""


class _InteractionRow(NamedTuple):
    participant_pk: int
    topic_id: str
    document_id: str
    action: str
    result_pk: int
    search_pk: int


def find_disputes(scope: ExportScope) -> list[RelevanceDispute]:
    """Return the disputes, adjudicated or not, ordered by topic id and document id."""
    rows = _load_voting_interactions(scope)
    votes = count_votes((row.participant_pk, row.topic_id, row.document_id, row.action) for row in rows)
    qrels_by_search = load_qrels_by_search(scope)
    first_result_pks: dict[tuple[str, str], int] = {}
    for row in rows:
        if not qrels_by_search.get(row.search_pk):
            first_result_pks.setdefault((row.topic_id, row.document_id), row.result_pk)
    labels = {
        (adjudication.topic, adjudication.document): adjudication.relevant
        for adjudication in scope.study.adjudications.all()
    }
    return [
        RelevanceDispute(result_pk, *key, votes[key], labels.get(key))
        for key, result_pk in sorted(first_result_pks.items())
        if votes[key].majority is None
    ]


def _load_voting_interactions(scope: ExportScope) -> list[_InteractionRow]:
    """Load the interactions that count as relevance votes, by the same rule as `analysis.sample`."""
    rows = (
        scope.filter_rows(Interaction, "task__session__participant")
        .filter(
            ~Q(task__ending="") | Q(task__session__status=SessionStatus.COMPLETED),
            task__session__status__in=ANALYSABLE_STATUSES,
            task__session__excluded="",
            task__search__practice=False,
            result__isnull=False,
        )
        .exclude(task__search__topic="")
        .order_by("task", "number")
        .values_list(
            "task__session__participant",
            "task__search__topic",
            "result__document__identifier",
            "action",
            "result",
            "result__search",
        )
    )
    return [_InteractionRow(*row) for row in rows]


def save_adjudications(study: Study, actor: Actor, labels: Mapping[tuple[str, str], bool]) -> None:
    """Store `labels`, which maps (topic id, document id) to whether the document is relevant."""
    with transaction.atomic():
        for (topic_id, document_id), relevant in labels.items():
            study.adjudications.update_or_create(
                topic=topic_id, document=document_id, defaults={"relevant": relevant}
            )
        record_audit_entry(study, actor, f"settled the relevance of documents: {len(labels):,}")
