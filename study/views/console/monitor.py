"""The monitoring page: session counts, attrition, counterbalancing and search engine errors."""

from django.http import HttpRequest, HttpResponse

from clusterstudy.common.constants import ParticipantKind, SessionStatus
from study.models import Search, Study
from study.services import monitoring, sessions
from study.versions.snapshots import load_study_document
from study.views.console.base import render_console_page, requires_role

_MAX_LISTED_SESSIONS = 20
_MAX_LISTED_SEARCHES = 5


@requires_role(Study)
def monitor_study(request: HttpRequest, study: Study) -> HttpResponse:
    if study.current is None:
        return render_console_page(request, "monitor", study, tab="watch")
    resolved_document = load_study_document(study.current)
    steps = monitoring.compute_step_statistics(study, resolved_document)
    slots_by_condition = monitoring.count_quota_slots_by_cell(study, resolved_document)
    status_counts = monitoring.count_sessions_by_status(study)
    study_sessions = sessions.get_study_sessions(study)
    unfinished_sessions = study_sessions.filter(status=SessionStatus.ACTIVE).select_related("participant")
    searches_with_errors = Search.objects.filter(session__in=study_sessions).exclude(problems="")
    return render_console_page(
        request,
        "monitor",
        study,
        tab="watch",
        document=resolved_document.base,
        completed_count=status_counts[SessionStatus.COMPLETED],
        active_count=sum(step.active_count for step in steps),
        abandoned_count=sum(step.abandoned_count for step in steps),
        declined_count=status_counts[SessionStatus.DECLINED],
        ended_by_check_count=status_counts[SessionStatus.SCREENED_OUT]
        + status_counts[SessionStatus.FAILED_CHECK],
        erased_count=study.participants.filter(kind=ParticipantKind.REAL).exclude(erased_at=None).count(),
        steps=steps,
        max_reached_count=max(step.reached_count for step in steps),
        conditions=[
            (condition_id, sum(slots_by_cell.values()), slots_by_cell)
            for condition_id, slots_by_cell in slots_by_condition.items()
        ],
        unfinished_sessions=unfinished_sessions.order_by("-seen_at")[:_MAX_LISTED_SESSIONS],
        searches_with_errors=searches_with_errors.defer("clustering").order_by("-pk")[:_MAX_LISTED_SEARCHES],
        search_error_count=searches_with_errors.count(),
    )
