"""Resuming a session without its URL: signed resume links, and repeated Prolific submissions."""

from datetime import timedelta

from django.core import signing

from clusterstudy.common.constants import SessionStatus
from study.log import lock_session
from study.models import Participant, RecruiterId, Study

RESUME_LINK_LIFETIME = timedelta(days=7)
REPEAT_SUBMISSION_FLAG = "repeat submission"

_RESUME_SALT = "study.resume"
_MAX_RECORDED_SUBMISSIONS = 20  # Bounds the data that repeated requests to a link can store.


def sign_resume_token(participant: Participant) -> str:
    return signing.TimestampSigner(salt=_RESUME_SALT).sign(str(participant.pk))


def find_resuming_participant(study: Study, signed_token: str) -> Participant | None:
    try:
        pk = signing.TimestampSigner(salt=_RESUME_SALT).unsign(signed_token, max_age=RESUME_LINK_LIFETIME)
    except signing.BadSignature:
        return None
    return study.participants.filter(pk=pk).first()


def record_submission(recruiter: RecruiterId, submission_id: str) -> bool:
    """Record a Prolific SESSION_ID that arrives with a known recruiter id. Return whether it may resume.

    A `submission_id` that is first seen after the session has ended may not: the code would be paid twice.
    """
    original_id = recruiter.details.get("SESSION_ID")
    accepted_ids = (original_id, *recruiter.details.get("resumed", ()))
    if not submission_id or not original_id or submission_id in accepted_ids:
        return True
    with lock_session(recruiter.participant.sessions.get(round=1)) as log:
        recruiter.refresh_from_db()
        session = log.session
        kind = "resumed" if session.status == SessionStatus.ACTIVE else "repeated"
        submission_ids = recruiter.details.setdefault(kind, [])
        if submission_id not in submission_ids and len(submission_ids) < _MAX_RECORDED_SUBMISSIONS:
            submission_ids.append(submission_id)
            recruiter.save(update_fields=["details"])
            if session.status != SessionStatus.DECLINED:  # They were told that nothing more is logged.
                log.add_event(f"submission_{kind}")
                if kind == "repeated" and REPEAT_SUBMISSION_FLAG not in session.flags:
                    session.flags = [*session.flags, REPEAT_SUBMISSION_FLAG]
    return kind == "resumed"
