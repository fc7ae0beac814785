"""Decorators and rendering functions shared by the participant views."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from django.db import DataError, IntegrityError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.template.loader import render_to_string
from django.views.decorators.csrf import csrf_exempt

from study.definition.document import StudyDocument
from study.models import Participant, Session
from study.participation import navigation
from study.participation.erasure import is_purge_pending
from study.server.middleware import allow_framing
from study.steps.base import Step, StepForm, Visit
from study.versions.snapshots import load_study_document

RETRYABLE_FAILURE_STATUS = 503


def is_ajax_post(request: HttpRequest) -> bool:
    return request.method == "POST" and request.META.get("HTTP_ACCEPT") == "application/json"


def convert_redirect_to_json(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Answer an AJAX POST with `{"next": url}`. If `url` is null, the script resubmits the form natively."""

    @wraps(view)
    def handle_request(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        response = view(request, **kwargs)
        if is_ajax_post(request) and response.status_code != RETRYABLE_FAILURE_STATUS:
            return JsonResponse({"next": response.get("Location")})
        return response

    return handle_request


def require_visit(
    view: Callable[Concatenate[HttpRequest, Visit, str, ...], HttpResponse],
) -> Callable[..., HttpResponse]:
    """Pass the visit of the URL's token to `view`. Respond with 410 if it was erased, or 404 if unknown."""

    @csrf_exempt
    @wraps(view)
    def handle_request(request: HttpRequest, token: str, **kwargs: Any) -> HttpResponse:
        try:
            if visit := navigation.find_visit(token):
                return view(request, visit, token, **kwargs)
        except Session.DoesNotExist:
            if navigation.find_visit(token):  # The cause was not a concurrent erasure.
                raise
        erased_participant = navigation.find_participant(token)
        if erased_participant is None:
            raise Http404
        return _render_erased_page(erased_participant, token)

    return handle_request


def _render_erased_page(participant: Participant, token: str) -> HttpResponse:
    study_document = load_study_document(participant.version).base
    keeps_id_hash = study_document.identifies_participants and participant.study.withdrawn_ids.exists()
    return render_message_page(
        study_document,
        "erased_title",
        "erased_pending" if is_purge_pending(participant) else "erased",
        status=410,  # Makes the script discard its queue of unsent events.
        erased_token=token,
        instruction=study_document.translate("id_hash_kept") if keeps_id_hash else "",
    )


def render_storage_failure(
    error: Exception, visit: Visit, form: StepForm | None, **extra_context: Any
) -> HttpResponse:
    """Render the step with a failure message. The script retries only after a transient error (503)."""
    status = 500 if isinstance(error, IntegrityError | DataError) else RETRYABLE_FAILURE_STATUS
    return build_page_response(
        visit.study_document,
        render_step_html(visit, form, failure=visit.translate("not_stored"), **extra_context),
        status,
    )


def render_step_html(visit: Visit, form: StepForm | None, **extra_context: Any) -> str:
    step = visit.step
    if form is None:
        form = step.form(visit, None)
    context = {
        "study": visit.study_document,
        "visit": visit,
        "step": step,
        "form": form,
        "actions": step.get_actions(visit),
        "step_number": visit.session.position + 1,
        "step_count": len(visit.session.plan) - 1,
    }
    return render_to_string(
        step.template_name, context | step.context(visit, form) | _add_context_defaults(extra_context)
    )


def render_message_page(
    study_document: StudyDocument[Step],
    title_key: str,
    text_key: str,
    status: int = 200,
    **extra_context: Any,
) -> HttpResponse:
    context = {
        "study": study_document,
        "title": study_document.translate(title_key),
        "text": study_document.translate(text_key),
        **_add_context_defaults(extra_context),
    }
    return build_page_response(study_document, render_to_string("participant/ended.html", context), status)


def _add_context_defaults(context: dict[str, Any]) -> dict[str, Any]:
    # Django resolves a missing template variable much more slowly than an empty one.
    defaults = {"token": "", "page_url": "", "enrolment_token": "", "failure": ""}
    if "token" in context:
        return defaults | context | {"page_url": _build_participant_url(context["token"])}
    return defaults | context


def _build_participant_url(token: str) -> str:
    return f"/p/{token}/"  # `reverse` would take as long as a database query.


def build_page_response(study_document: StudyDocument[Step], html: str, status: int = 200) -> HttpResponse:
    response = HttpResponse(html, status=status)
    if study_document.embed_in:
        allow_framing(response, study_document.embed_in)
    return response


def redirect_to_current_step(token: str, notice_key: str = "") -> HttpResponse:
    url = _build_participant_url(token)
    if notice_key:
        url += f"?notice={notice_key}"
    return HttpResponseRedirect(url, status=303)
