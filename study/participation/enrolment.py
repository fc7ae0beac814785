"""Enrolment: from a study link to a participant. Nothing is stored until the first form is accepted."""

import logging
import secrets
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from django.conf import settings
from django.core import signing
from django.db import transaction
from django.utils import timezone

from clusterstudy.common.constants import ParticipantKind, SessionStatus
from study.counterbalancing import DesignCell, draw_cell, list_design_cells
from study.definition.document import StudyDocument
from study.definition.recruitment import Recruitment
from study.log import lock_session
from study.models import Participant, RecruiterId, Session, Study, StudyVersion
from study.participation import navigation
from study.participation.quotas import count_occupied_slots, lock_study
from study.participation.resumption import record_submission
from study.participation.withdrawn_ids import has_withdrawn
from study.rate_limits import RateLimit
from study.steps.base import Step, StepForm, Visit
from study.versions.snapshots import load_study_document

logger = logging.getLogger(__name__)

FOLLOW_UP_PARAMETER = "after"

_ENROLMENT_SALT = "study.entry"
_FOLLOW_UP_SALT = "study.follow-up"
_MAX_ID_CHARACTERS = 200  # The length of `RecruiterId.value`.
_MAX_DETAIL_CHARACTERS = 99  # Prolific's study and submission ids are far shorter.


class EnrolmentError(Exception):
    """A refused enrolment. The arguments are the message keys of a title and a text."""

    status_code = 403


class DuplicateIdError(EnrolmentError):
    """The link has the recruiter id of `participant`, but may not resume their session."""

    def __init__(self, text_key: str, participant: Participant) -> None:
        super().__init__("already_entered_title", text_key)
        self.participant = participant


class EnrolmentRateLimitError(EnrolmentError):
    status_code = 429


@dataclass(frozen=True)
class EnrolmentToken:
    """Signed into the first form, to make enrolment idempotent: a resubmission gets the same participant."""

    version: int
    """The primary key of the study version whose first page was displayed."""
    nonce: str = field(default_factory=lambda: secrets.token_hex(16))
    recruiter_id: str = ""
    details: dict[str, str] = field(default_factory=dict)
    earlier: int | None = None
    """In a follow-up study, the primary key of the participant in the preceding study."""

    def sign(self, study: Study) -> str:
        return signing.Signer(salt=f"{_ENROLMENT_SALT}.{study.pk}").sign_object(asdict(self))


def verify_enrolment_token(study: Study, signed_token: str) -> EnrolmentToken | None:
    try:
        return EnrolmentToken(
            **signing.Signer(salt=f"{_ENROLMENT_SALT}.{study.pk}").unsign_object(signed_token)
        )
    except signing.BadSignature:
        return None


def create_enrolment_token(version: StudyVersion, parameters: Mapping[str, str]) -> EnrolmentToken:
    """Identify the participant from the link's query `parameters`.

    Raise EnrolmentError if a required id is missing or invalid.
    """
    study_document = load_study_document(version).base
    recruitment = study_document.recruitment
    recruiter_id = _read_recruiter_id(study_document, parameters)
    details = _read_recruiter_details(recruitment, parameters) if recruiter_id else {}
    previous_pk = None
    if study_document.follows:
        previous_pk = _get_previous_participant_pk(
            study_document.follows,
            recruiter_id if recruitment.has_unguessable_id else "",
            parameters.get(FOLLOW_UP_PARAMETER, ""),
        )
    return EnrolmentToken(version.pk, recruiter_id=recruiter_id, details=details, earlier=previous_pk)


def _read_recruiter_id(study_document: StudyDocument[Step], parameters: Mapping[str, str]) -> str:
    recruitment = study_document.recruitment
    if not recruitment.effective_id_parameter:
        return ""
    recruiter_id = parameters.get(recruitment.effective_id_parameter, "").strip()
    if not recruiter_id and recruitment.through == "open" and study_document.follows:
        return ""  # The follow-up key from the preceding study identifies the participant.
    # An unsubstituted placeholder would give all participants the same id.
    has_placeholder = "{" in recruiter_id or "%" in recruiter_id
    if has_placeholder or not recruiter_id.isprintable() or not 0 < len(recruiter_id) <= _MAX_ID_CHARACTERS:
        raise EnrolmentError("link_incomplete_title", "link_incomplete")
    return recruiter_id


def _read_recruiter_details(recruitment: Recruitment, parameters: Mapping[str, str]) -> dict[str, str]:
    """Return Prolific's study and submission ids, omitting any that is malformed."""
    details = {
        "STUDY_ID": parameters.get("STUDY_ID", ""),
        "SESSION_ID": parameters.get(recruitment.submission_parameter, ""),
    }
    return {
        key: value
        for key, value in details.items()
        if value.isalnum() and len(value) <= _MAX_DETAIL_CHARACTERS
    }


def sign_follow_up_key(participant: Participant) -> str:
    return signing.Signer(salt=_FOLLOW_UP_SALT).sign(str(participant.pk))


def _get_previous_participant_pk(slug: str, recruiter_id: str, follow_up_key: str) -> int:
    completed_participants = Participant.objects.filter(
        study__slug=slug, kind=ParticipantKind.REAL, sessions__status=SessionStatus.COMPLETED
    )
    try:
        participant = completed_participants.filter(
            pk=signing.Signer(salt=_FOLLOW_UP_SALT).unsign(follow_up_key)
        ).first()
    except signing.BadSignature:
        participant = completed_participants.filter(recruiter__value=recruiter_id).first()
        if participant and not _has_unguessable_id(participant):
            participant = None
    if participant is None and recruiter_id:
        raise EnrolmentError("not_open_title", "not_eligible")
    if participant is None:
        raise EnrolmentError("link_incomplete_title", "link_incomplete")
    return participant.pk


def _has_unguessable_id(participant: Participant) -> bool:
    return load_study_document(participant.version).base.recruitment.has_unguessable_id


def find_returning_participant_token(study: Study, enrolment_token: EnrolmentToken) -> str | None:
    """Return the token of an already enrolled participant. Raise EnrolmentError if they may not resume.

    Only a resubmission of the first form gets `Participant.token`. An unguessable id or a follow-up key
    gets `Participant.guest_token`, which has restricted access.
    """
    if participant := study.participants.filter(entry_nonce=enrolment_token.nonce).first():
        return participant.token
    recruiter_id = enrolment_token.recruiter_id
    previous_pk = enrolment_token.earlier
    if has_withdrawn(study, recruiter_id, previous_pk):
        raise EnrolmentError("already_entered_title", "withdrawn")
    recruiter = RecruiterId.objects.filter(study=study, value=recruiter_id).first() if recruiter_id else None
    if recruiter and _has_unguessable_id(recruiter.participant):
        if not record_submission(recruiter, enrolment_token.details.get("SESSION_ID", "")):
            raise DuplicateIdError("already_finished", recruiter.participant)
        return recruiter.participant.guest_token
    follow_up = study.participants.filter(earlier=previous_pk).first() if previous_pk else None
    if follow_up:
        return follow_up.guest_token
    if recruiter:
        raise DuplicateIdError("already_entered", recruiter.participant)
    return None


def check_admission(study: Study, enrolment_token: EnrolmentToken) -> Counter[DesignCell]:
    """Return the occupied quota slots by design cell. Raise EnrolmentError if enrolment is refused."""
    if study.current is None or study.status != Study.Status.OPEN:
        text_key = "paused" if study.status == Study.Status.PAUSED else "not_open"
        raise EnrolmentError("not_open_title", text_key)
    study_document, conditions = load_study_document(study.current)
    if study_document.delete_on and study_document.delete_on <= timezone.now().date():
        raise EnrolmentError("not_open_title", "not_open")
    if (
        study_document.recruitment.through == "invitation"
        and not study.invitations.filter(code=enrolment_token.recruiter_id, used=False).exists()
    ):
        raise EnrolmentError("link_incomplete_title", "link_incomplete")
    if not study_document.quota and len(list_design_cells(conditions)) <= 1:
        return Counter()  # Neither a quota nor counterbalancing needs the counts.
    slot_counts = count_occupied_slots(study, study_document.time_limit_minutes)
    if study_document.recruitment.is_quota_managed_by_recruiter:
        # The recruiter refills a returned slot immediately, while the abandoned session is still active.
        occupied_count = sum(study.completed_by_cell.values())
    else:
        occupied_count = slot_counts.total()
    if study_document.quota and occupied_count >= study_document.quota:
        raise EnrolmentError("not_open_title", "full")
    return slot_counts


def build_entry_visit(version: StudyVersion) -> Visit:
    """Return the visit for the first page, with an unsaved session."""
    document = load_study_document(version).base
    return Visit(Session(round=1, plan=[document.steps[0].id]), document)


def enrol_participant(
    version: StudyVersion, enrolment_token: EnrolmentToken, form: StepForm, html: str, ip_address: str
) -> str:
    """Create a participant from the valid first `form`, unless already enrolled. Return their token."""
    with transaction.atomic():
        study = lock_study(version.study_id)
        if participant_token := find_returning_participant_token(study, enrolment_token):
            return participant_token
        rate_limit = RateLimit("sign-up", settings.SIGN_UPS_PER_HOUR, window_minutes=60)
        if rate_limit.is_reached(ip_address):
            logger.warning("A sign-up was refused: its address has reached CLUSTERSTUDY_SIGN_UPS_PER_HOUR.")
            raise EnrolmentRateLimitError("not_open_title", "too_many_sign_ups")
        rate_limit.record_hit(ip_address)
        slot_counts = check_admission(study, enrolment_token)
        cell = draw_cell(list_design_cells(load_study_document(version).conditions), slot_counts)
        study.participants_started += 1
        participant = study.participants.create(
            version=version,
            number=study.participants_started,
            entry_nonce=enrolment_token.nonce,
            earlier_id=enrolment_token.earlier,
            **cell._asdict(),
        )
        if enrolment_token.recruiter_id:
            RecruiterId.objects.create(
                participant=participant,
                study=study,
                value=enrolment_token.recruiter_id,
                details=enrolment_token.details,
            )
            study.invitations.filter(code=enrolment_token.recruiter_id).update(used=True)
        navigation.start_session(study, participant)
        visit = navigation.load_visit(participant)
        navigation.record_page_view(visit, html)
        with lock_session(visit.session) as log:
            navigation.apply_form(visit, form, log)
    return participant.token
