"""Session pages: the list, replay, exclusion and erasure."""

from collections.abc import Sequence

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.csp import CSP
from django.views.decorators.csp import csp_override

from clusterstudy.common.errors import InputError
from study.models import Role, Session, Study
from study.participation.quality_flags import compute_speeding_thresholds, list_quality_flags
from study.services import monitoring, sessions
from study.services.errors import ErasureError
from study.services.replay import build_replay_pages, rewrite_static_urls
from study.views.console.base import (
    get_request_user,
    paginate_rows,
    render_console_page,
    requires_role,
)

# A snapshot runs no scripts. It keeps its origin, so that the replay page can fill in its form.
_REPLAY_CSP: dict[str, Sequence[str]] = settings.SECURE_CSP | {
    "script-src": [CSP.NONE],
    "sandbox": ["allow-same-origin"],
    "frame-ancestors": [CSP.SELF],
}


@requires_role(Study)
def session_list(request: HttpRequest, study: Study) -> HttpResponse:
    study_sessions = sessions.get_study_sessions(study).select_related("participant").reverse()
    speeding_thresholds = compute_speeding_thresholds(study)
    filter_name = request.GET.get("only", "")
    page = paginate_rows(
        request, monitoring.filter_sessions(study_sessions, filter_name, speeding_thresholds)
    )
    return render_console_page(
        request,
        "sessions",
        study,
        page=page,
        selected_filter=filter_name,
        filters=monitoring.SESSION_FILTERS,
        rows=[(session, list_quality_flags(session, speeding_thresholds)) for session in page],
    )


def _get_session_or_404(study: Study, number: int) -> Session:
    return get_object_or_404(
        sessions.get_study_sessions(study).select_related("participant__version"), number=number
    )


@requires_role(Study)
def session_detail(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    session = _get_session_or_404(study, number)
    error_message = ""
    if request.method == "POST":
        reason = None if request.POST.get("action") == "include" else request.POST.get("reason", "")
        try:
            sessions.set_exclusion(session, get_request_user(request), reason)
            return redirect("console:session", study.slug, number)
        except InputError as error:
            error_message = str(error)
    pages = build_replay_pages(session)
    indices_by_sequence = {str(page.sequence): index for index, page in enumerate(pages)}
    page_index = indices_by_sequence.get(request.GET.get("screen", ""), 0)
    return render_console_page(
        request,
        "session",
        study,
        tab="sessions",
        error_message=error_message,
        session=session,
        flags=list_quality_flags(session, compute_speeding_thresholds(study)),
        replay_pages=pages,
        current_page=pages[page_index] if pages else None,
        previous_page=pages[page_index - 1] if page_index > 0 else None,
        next_page=pages[page_index + 1] if page_index + 1 < len(pages) else None,
    )


@csp_override(_REPLAY_CSP)
@requires_role(Study)
def page_snapshot(request: HttpRequest, study: Study, number: int, sequence: int) -> HttpResponse:
    session = _get_session_or_404(study, number)
    snapshot = get_object_or_404(session.page_snapshots, sequence=sequence)
    return HttpResponse(rewrite_static_urls(snapshot.html))


@requires_role(Study, read_role=Role.OWNER, write_role=Role.OWNER)
def confirm_erasure(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    session = _get_session_or_404(study, number)
    if request.method == "POST":
        try:
            sessions.erase_participant(session, get_request_user(request))
        except ErasureError as error:
            return render_console_page(
                request, "erase", study, status=503, error_message=str(error), session=session, tab="sessions"
            )
        messages.success(request, f"Participant {session.participant.number} has been erased.")
        return redirect("console:sessions", study.slug)
    return render_console_page(request, "erase", study, session=session, tab="sessions")
