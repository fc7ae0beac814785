"""The closing page of a session: its completion code, return URL and follow-up studies."""

from typing import Any
from urllib.parse import urlencode

from clusterstudy.common.constants import SessionStatus
from study.definition.document import StudyDocument
from study.definition.recruitment import FAILED_ATTENTION, FAILED_COMPREHENSION
from study.models import Participant, RecruiterId, Session, Study
from study.participation.enrolment import FOLLOW_UP_PARAMETER, sign_follow_up_key
from study.steps.base import Step, Visit
from study.versions.snapshots import load_study_document


def get_outcome(session: Session, study_document: StudyDocument[Step]) -> str:
    """Return the session's status or, for a failed check, which kind it was."""
    if session.status != SessionStatus.FAILED_CHECK:
        return session.status
    return FAILED_ATTENTION if study_document.has_failed_attention(session.flags) else FAILED_COMPREHENSION


def get_completion_context(visit: Visit) -> dict[str, Any]:
    """Return the outcome's completion code and return URL, and the available follow-up studies.

    They depend on the stored status, so they cannot appear before every answer is stored.
    """
    session = visit.session
    recruitment = visit.study_document.recruitment
    # A participant who completed round 1 gets the completion code, whatever the status of a later round.
    outcome = get_outcome(session, visit.study_document) if session.round == 1 else SessionStatus.COMPLETED
    recruiter = RecruiterId.objects.filter(participant=session.participant).first()
    recruiter_id = recruiter.value if recruiter else ""
    context: dict[str, Any] = {"ending": recruitment.resolve_ending(outcome, recruiter_id)}
    if outcome == SessionStatus.COMPLETED and not visit.has_restricted_access:
        context["follow_ups"] = _list_follow_ups(session.participant, recruiter_id)
    if outcome == FAILED_COMPREHENSION and recruitment.through == "prolific":
        context["instruction"] = visit.translate("return_submission")
    elif recruiter and recruiter.details.get("repeated"):
        context["instruction"] = visit.translate("return_later_submission")
    return context


def _list_follow_ups(participant: Participant, recruiter_id: str) -> list[tuple[StudyDocument[Step], str]]:
    """Return each open study's document, and the query string of this participant's link to it."""
    follow_ups = []
    studies = Study.objects.filter(status=Study.Status.OPEN, follows=participant.study_id)
    for study in studies.select_related("current"):
        assert study.current
        study_document = load_study_document(study.current).base
        if study_document.recruitment.through != "open":
            continue
        parameters = {FOLLOW_UP_PARAMETER: sign_follow_up_key(participant)}
        if study_document.recruitment.effective_id_parameter and recruiter_id:
            parameters[study_document.recruitment.effective_id_parameter] = recruiter_id
        follow_ups.append((study_document, urlencode(parameters)))
    return follow_ups
