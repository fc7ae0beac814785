"""The closing page: the documents judged relevant, and another search if the study allows one."""

from collections.abc import Collection
from typing import Any, ClassVar, Literal

from django.db.models import Exists, OuterRef, Q, QuerySet

from clusterstudy.common.constants import SessionStatus
from study.log import Log
from study.models import Interaction, Result, Search, Study
from study.steps.base import Move, Step, StepForm, Visit


def filter_finished_searches(visit: Visit) -> QuerySet[Search]:
    """Return the participant's searches that can be downloaded: those of completed sessions."""
    if visit.has_restricted_access:
        return Search.objects.none()
    marks = Interaction.objects.filter(result__search=OuterRef("pk"), action="mark")
    searches = Search.objects.filter(
        session__participant=visit.session.participant,
        session__status=SessionStatus.COMPLETED,
        practice=False,
    )
    return searches.filter(Q(final=True) | Exists(marks)).order_by("pk")


def filter_relevant_results(search: Search) -> QuerySet[Result]:
    """Return the results that were judged relevant, or that are unjudged and still marked."""
    # A mark belongs to the document for the whole task, so it can be removed under a later query.
    later_changes = Interaction.objects.filter(
        task=OuterRef("task"),
        number__gt=OuterRef("number"),
        action__in=["mark", "unmark"],
        result__document__identifier=OuterRef("result__document__identifier"),
    )
    current_marks = Interaction.objects.filter(~Exists(later_changes), result=OuterRef("pk"), action="mark")
    # Ordered by judging position, so that a download does not reveal the ranking.
    return (
        search.results.filter(Q(judgement__relevant=True) | Q(Exists(current_marks), judgement=None))
        .select_related("document")
        .order_by("position")
    )


def describe_downloads(visit: Visit) -> list[dict[str, Any]]:
    """Return the finished searches with their relevant documents, latest first."""
    searches = [
        {
            "number": number,
            "query": search.query,
            "documents": [result.document.as_document() for result in filter_relevant_results(search)],
        }
        for number, search in enumerate(filter_finished_searches(visit), 1)
    ]
    return searches[::-1]


def can_start_session(visit: Visit) -> bool:
    is_closed = visit.session.participant.study.status == Study.Status.CLOSED
    return visit.session.round < visit.study_document.sessions and not is_closed


class DoneStep(Step):
    type: Literal["done"]

    is_last: ClassVar[bool] = True

    def get_actions(self, visit: Visit) -> Collection[str]:
        return {"again"} if can_start_session(visit) else ()

    def context(self, visit: Visit, form: StepForm) -> dict[str, Any]:
        return {"searches": describe_downloads(visit)}

    def submit(self, visit: Visit, form: StepForm, log: Log) -> Move:
        return Move.NEW_SESSION
