"""Views that a step links to: downloads, web results, earlier searches and withdrawal."""

import logging

from django.db import DatabaseError, InterfaceError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET, require_http_methods

from clusterstudy.common.constants import SessionStatus
from study.export.references import REFERENCE_FORMATS
from study.log import record_event, tolerate_log_failure
from study.models import Interaction
from study.participation.completion import get_completion_context
from study.participation.erasure import erase_participant_data
from study.participation.navigation import cancel_session, restart_after_cancellation
from study.result_pages.groups import parse_host
from study.steps.base import Visit
from study.steps.done import (
    can_start_session,
    describe_downloads,
    filter_finished_searches,
    filter_relevant_results,
)
from study.views.participant.rendering import (
    build_page_response,
    redirect_to_current_step,
    render_message_page,
    require_visit,
)

logger = logging.getLogger(__name__)


@require_visit
@require_GET
def download_references(
    request: HttpRequest, visit: Visit, token: str, number: int, kind: str
) -> HttpResponse:
    searches = list(filter_finished_searches(visit))
    if kind not in REFERENCE_FORMATS or not 1 <= number <= len(searches):
        raise Http404
    search = searches[number - 1]
    with tolerate_log_failure():
        record_event(visit.session, "download", search=search.pk, format=kind)
    content_type, format_references = REFERENCE_FORMATS[kind]
    return HttpResponse(
        format_references([result.document.as_document() for result in filter_relevant_results(search)]),
        content_type=content_type,
        headers={"Content-Disposition": f'attachment; filename="relevant-{number}.{kind}"'},
    )


@require_visit
@require_GET
def redirect_to_web_result(request: HttpRequest, visit: Visit, token: str, key: int) -> HttpResponse:
    """Redirect only to the stored URL of a result that this session opened, to avoid an open redirect."""
    interaction = Interaction.objects.filter(
        task__session=visit.session, result__isnull=False, pk=key
    ).first()
    if interaction is None or interaction.result is None:
        raise Http404
    document = interaction.result.document
    if not parse_host(document.url):
        return render_message_page(visit.study_document, "no_address_title", "no_address", status=404)
    record_event(
        visit.session,
        "web_page_opened",
        search=interaction.result.search_id,
        document=document.identifier,
        position=interaction.position,
    )
    return HttpResponseRedirect(document.url)


@require_visit
@require_http_methods(["GET", "POST"])
def withdraw(request: HttpRequest, visit: Visit, token: str) -> HttpResponse:
    if visit.has_restricted_access:
        raise Http404
    context = {"study": visit.study_document, "participant_token": token}
    status = 200
    if request.method == "POST":
        try:
            erase_participant_data(visit.session.participant, "the participant")
            return redirect_to_current_step(token)
        except DatabaseError, InterfaceError:
            logger.exception("A participant could not be erased")
            context["failure"] = visit.translate("withdraw_failed")
            status = 503
    return build_page_response(
        visit.study_document, render_to_string("participant/withdraw.html", context), status
    )


@require_visit
@require_http_methods(["GET", "POST"])
def show_earlier_searches(request: HttpRequest, visit: Visit, token: str) -> HttpResponse:
    """Show the completion details during a repeat session. A POST cancels the session, or restarts it."""
    session = visit.session
    # A form from an earlier session's page must not affect this one.
    action = request.POST.get("action") if request.POST.get("round") == str(session.round) else None
    if action == "cancel":
        cancel_session(session)
    elif action == "again" and can_start_session(visit):
        restart_after_cancellation(session)
    if request.method == "POST" or session.round == 1 or session.status != SessionStatus.ACTIVE:
        return redirect_to_current_step(token)
    context = {
        "study": visit.study_document,
        "participant_token": token,
        "visit": visit,
        "searches": describe_downloads(visit),
    }
    html = render_to_string("participant/earlier_searches.html", context | get_completion_context(visit))
    return build_page_response(visit.study_document, html)
