"""The participant's URL, which shows the current step and receives its form and browser events."""

import logging
from functools import partial
from typing import Any

from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_http_methods, require_POST
from pydantic import ValidationError

from clusterstudy.common.constants import SessionStatus
from search.engines.base import EngineError
from study.log import has_reached_event_limit, tolerate_log_failure
from study.log.browser_events import MAX_BATCH_SIZE, store_browser_events
from study.participation import navigation
from study.participation.completion import get_completion_context
from study.steps.base import StepForm, Visit
from study.steps.done import can_start_session, describe_downloads
from study.views.participant.rendering import (
    build_page_response,
    convert_redirect_to_json,
    is_ajax_post,
    redirect_to_current_step,
    render_message_page,
    render_step_html,
    render_storage_failure,
    require_visit,
)

logger = logging.getLogger(__name__)

_NOTICE_KEYS = ("out_of_date", "judgements_saved", "resumed_by_id")


@convert_redirect_to_json
@require_visit
@require_http_methods(["GET", "HEAD", "POST"])
def current_step(request: HttpRequest, visit: Visit, token: str) -> HttpResponse:
    if has_reached_event_limit(visit.session) and (
        visit.session.status == SessionStatus.ACTIVE or request.method == "POST"
    ):
        return render_message_page(
            visit.study_document, "please_check", "too_many_events", status=429, token=token, visit=visit
        )
    try:
        if request.method == "POST":
            return _submit_step(request, visit, token)
        return _show_step(request, visit, token)
    except EngineError:
        logger.exception("A result view could not be built")
        return render_message_page(
            visit.study_document, "please_check", "view_failed", status=502, token=token, visit=visit
        )


def _show_step(request: HttpRequest, visit: Visit, token: str) -> HttpResponse:
    session = visit.session
    is_active = session.status == SessionStatus.ACTIVE
    completion_context = {} if is_active else get_completion_context(visit)
    if session.has_ended_early:
        context: dict[str, Any] = completion_context | {
            "token": token,
            "visit": visit,
            "searches": describe_downloads(visit),
            "may_restart": session.status == SessionStatus.CANCELLED and can_start_session(visit),
        }
        return render_message_page(visit.study_document, f"{session.status}_title", session.status, **context)
    visit.step.prepare_page(visit)
    notice_key = request.GET.get("notice", "")
    notice = visit.translate(notice_key) if notice_key in _NOTICE_KEYS else ""
    render_html = partial(render_step_html, visit, None, token=token, notice=notice)
    html = render_html(**completion_context)
    if request.method == "GET" and is_active:
        navigation.record_page_view(visit, html)
    elif request.method == "GET":
        with tolerate_log_failure():
            # The return URL contains the recruitment platform's id, which a replay must not reveal.
            navigation.record_page_view(visit, render_html(**completion_context, for_replay=True))
    return build_page_response(visit.study_document, html)


def _submit_step(request: HttpRequest, visit: Visit, token: str) -> HttpResponse:
    try:
        outcome = navigation.submit_form(visit, request.POST, log_failures=not is_ajax_post(request))
    except (DatabaseError, InterfaceError) as error:
        logger.exception("A form could not be stored")
        form = visit.step.form(visit, request.POST) if request.POST.get("step") == visit.page_id else None
        return render_storage_failure(error, visit, form, token=token)
    if isinstance(outcome, StepForm):
        html = render_step_html(visit, outcome, token=token)
        if not is_ajax_post(request):
            navigation.record_page_view(visit, html)
        return build_page_response(visit.study_document, html)
    if outcome is navigation.SubmitStatus.STALE:
        return redirect_to_current_step(token, "out_of_date")
    return redirect_to_current_step(token, "judgements_saved" if request.POST.get("action") == "save" else "")


@require_visit
@require_POST
def receive_events(request: HttpRequest, visit: Visit, token: str) -> HttpResponse:
    try:
        return JsonResponse({"rejected": store_browser_events(visit.session, request.body)})
    except ValidationError:
        return JsonResponse({"error": f"Send a JSON list of at most {MAX_BATCH_SIZE} events."}, status=400)
