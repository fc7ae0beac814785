"""Researchers' operations on a session: exclusion, resume links and erasure."""

import logging

from django.db import OperationalError
from django.db.models import QuerySet
from django.urls import reverse

from analysis.dataset.sessions import parse_reason
from clusterstudy.common.constants import ParticipantKind
from clusterstudy.common.errors import InputError
from study.log import lock_session
from study.models import Session, Study
from study.participation.erasure import erase_participant_data
from study.participation.quotas import update_completed_count
from study.participation.resumption import sign_resume_token
from study.services.errors import ErasureError
from study.services.permissions import Actor, get_actor_name, record_audit_entry

logger = logging.getLogger(__name__)

_MAX_REASON_CHARACTERS = 1_000


def get_study_sessions(study: Study, kind: str = ParticipantKind.REAL) -> QuerySet[Session]:
    return Session.objects.filter(participant__study=study, participant__kind=kind).order_by("number")


def set_exclusion(session: Session, actor: Actor, reason: str | None) -> None:
    """Exclude `session` from the analysis and release its quota slot. A `reason` of None undoes that."""
    if reason is None:
        action = "included"
        stored_reason = ""
    else:
        _validate_exclusion_reason(reason)
        action = "excluded"
        stored_reason = reason.strip()
    with lock_session(session) as log:
        # Each update applies only if the session counts toward the quota at that point.
        update_completed_count(log.session, -1)
        log.session.excluded = stored_reason
        session.excluded = stored_reason
        update_completed_count(log.session, 1)
        log.add_event(action, reason=stored_reason)
        record_audit_entry(session.participant.study, actor, f"{action} session {session.number}")


def _validate_exclusion_reason(reason: str) -> None:
    if len(reason) > _MAX_REASON_CHARACTERS:
        raise InputError(
            f"reason must have at most {_MAX_REASON_CHARACTERS:,} characters, got {len(reason):,}."
        )
    if "\0" in reason:
        raise InputError("reason must not contain a NUL character.")
    if not parse_reason(reason.strip()):
        raise InputError(
            f'Give a reason for the exclusion: the analysis reads "{reason.strip()}" as a missing value.'
        )


def find_session_by_recruiter_id(study: Study, recruiter_id: str) -> Session:
    """Return the latest session of the participant with this `recruiter_id`."""
    session = get_study_sessions(study).filter(participant__recruiter__value=recruiter_id.strip()).last()
    if session is None:
        raise InputError(f'No participant of "{study.slug}" has the id "{recruiter_id}".')
    return session


def issue_resume_path(session: Session, actor: Actor) -> str:
    """Return the URL path of a signed, expiring link that redirects to the participant's private URL."""
    participant = session.participant
    record_audit_entry(participant.study, actor, f"issued a resume link for participant {participant.number}")
    return reverse("resume", args=[participant.study.slug, sign_resume_token(participant)])


def erase_participant(session: Session, actor: Actor) -> None:
    try:
        erase_participant_data(session.participant, get_actor_name(actor))
    except OperationalError as error:
        logger.exception("A participant could not be erased")
        raise ErasureError(
            "Nothing was erased: the database rejected the transaction. Check its free disk space."
        ) from error
