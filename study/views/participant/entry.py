"""The study's entry URL: enrolment and resumption."""

import logging
from typing import Any

from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe

from study.definition.document import StudyDocument
from study.models import Study, StudyVersion
from study.participation import enrolment
from study.participation.resumption import find_resuming_participant
from study.server.middleware import get_client_network
from study.steps.base import Step, get_resume_key
from study.versions.snapshots import load_study_document
from study.views.errors import render_message
from study.views.participant.rendering import (
    build_page_response,
    convert_redirect_to_json,
    redirect_to_current_step,
    render_message_page,
    render_step_html,
    render_storage_failure,
)

logger = logging.getLogger(__name__)

# After any other refusal, a retry may succeed, so the participant must not give up their slot.
_FINAL_REFUSALS = ("not_open", "full", "withdrawn", "already_finished", "not_eligible")
_INSTRUCTION_KEYS = {"prolific": "return_submission", "sona": "cancel_sign_up"}


@csrf_exempt
@convert_redirect_to_json
@require_http_methods(["GET", "HEAD", "POST"])
def enter_study(request: HttpRequest, slug: str) -> HttpResponse:
    study = get_object_or_404(Study.objects.select_related("current").defer("draft"), slug=slug)
    if study.current is None:
        return render_message(request, 403, "This study is not open", "It is not taking participants yet.")
    try:
        return _handle_enrolment(request, study, study.current)
    except enrolment.EnrolmentError as refusal:
        return _render_refusal(load_study_document(study.current).base, refusal)


@require_safe
def resume_session(request: HttpRequest, slug: str, signed_token: str) -> HttpResponse:
    study = get_object_or_404(Study.objects.exclude(current=None).defer("draft"), slug=slug)
    assert study.current
    if participant := find_resuming_participant(study, signed_token):
        return redirect_to_current_step(participant.token)
    return render_message_page(
        load_study_document(study.current).base, "link_incomplete_title", "resume_link_invalid", status=403
    )


def _render_refusal(study_document: StudyDocument[Step], refusal: enrolment.EnrolmentError) -> HttpResponse:
    """Render the reason and an instruction. The script may offer a session from browser storage."""
    title_key, text_key = refusal.args
    context: dict[str, Any] = {}
    if text_key in _FINAL_REFUSALS:
        instruction_key = _INSTRUCTION_KEYS.get(study_document.recruitment.through, "contact_researchers")
        context["instruction"] = study_document.translate(instruction_key)
    if isinstance(refusal, enrolment.DuplicateIdError):
        context["resume_key"] = get_resume_key(refusal.participant)
        # The script would otherwise redirect a repeat submission to the completion code.
        context["offers_withdrawal"] = text_key == "already_finished"
    else:
        context["offers_session"] = True
    return render_message_page(study_document, title_key, text_key, status=refusal.status_code, **context)


def _handle_enrolment(request: HttpRequest, study: Study, current_version: StudyVersion) -> HttpResponse:
    """Show the first step. The participant is stored only when its form is submitted and valid."""
    submitted_token = enrolment.verify_enrolment_token(study, request.POST.get("entry", ""))
    enrolment_token = submitted_token or enrolment.create_enrolment_token(current_version, request.GET)
    if participant_token := enrolment.find_returning_participant_token(study, enrolment_token):
        return redirect_to_current_step(participant_token, "" if submitted_token else "resumed_by_id")
    enrolment.check_admission(study, enrolment_token)
    version = study.versions.get(pk=enrolment_token.version) if submitted_token else current_version
    visit = enrolment.build_entry_visit(version)
    form = visit.step.form(visit, request.POST) if submitted_token else None
    context = {"enrolment_token": enrolment_token.sign(study), "page_url": request.get_full_path()}
    if form and form.is_valid():
        try:
            participant_token = enrolment.enrol_participant(
                version, enrolment_token, form, render_step_html(visit, None), get_client_network(request)
            )
        except (DatabaseError, InterfaceError) as error:
            logger.exception("A participant could not be stored")
            return render_storage_failure(error, visit, form, **context)
        return redirect_to_current_step(participant_token)
    notice = visit.translate("not_verified") if request.method == "POST" and not submitted_token else ""
    return build_page_response(visit.study_document, render_step_html(visit, form, notice=notice, **context))
