"""Session navigation: loading the current page, submitting its form, and moving between steps."""

import hashlib
import json
import zlib
from enum import Enum, auto

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone

from clusterstudy.common.constants import ParticipantKind, SessionStatus
from study.counterbalancing import DesignCell, assign_topics, plan_session
from study.db.prepared_queries import PreparedQuery
from study.determinism import draw_seed, get_current_time
from study.log import Log, lock_session, write_optimistically
from study.models import Participant, Session, Study, StudyVersion
from study.models.studies import new_token
from study.participation.quotas import lock_study, record_completion
from study.steps.base import FormData, Move, StepForm, Visit, get_submitted_action
from study.versions.snapshots import load_study_document, load_study_document_by_digest

# Previews and simulations are numbered separately, so that they do not affect counterbalancing.
_TEST_SESSION_NUMBER_OFFSET = 1_000_000


class SubmitStatus(Enum):
    ACCEPTED = auto()
    """Also returned for an exact resubmission of the last form, such as a double click."""
    STALE = auto()


@PreparedQuery
def _fetch_latest_session(token: str) -> QuerySet[Session]:
    sessions = Session.objects.filter(Q(participant__token=token) | Q(participant__guest_token=token))
    return (
        sessions.select_related("participant")
        .annotate(digest=F("participant__version__digest"))
        .order_by("-round")[:1]
    )


def find_visit(token: str) -> Visit | None:
    """Return None if `token` is unknown, or if the participant's data has been erased."""
    sessions = _fetch_latest_session(token)
    if not sessions:
        return None
    [session] = sessions
    participant = session.participant
    conditions = load_study_document_by_digest(vars(session)["digest"]).conditions
    return Visit(session, conditions[participant.condition], has_restricted_access=token != participant.token)


def find_participant(token: str) -> Participant | None:
    return Participant.objects.filter(Q(token=token) | Q(guest_token=token)).first()


def load_visit(participant: Participant) -> Visit:
    """Raise Session.DoesNotExist if the participant's data has been erased."""
    if visit := find_visit(participant.token):
        return visit
    raise Session.DoesNotExist


def start_session(study: Study, participant: Participant, previous_session: Session | None = None) -> Session:
    """Create the participant's next session, with its step order and topics. `study` must be locked."""
    number, number_in_condition = _allocate_session_numbers(study, participant)
    version = participant.version
    conditions = load_study_document(version).conditions
    study_document = conditions[participant.condition]
    seed = draw_seed()
    session_round = previous_session.round + 1 if previous_session else 1
    # The `number` of a simulated session depends on earlier previews and simulations, so it is not used.
    is_counted_by_condition = len(conditions) > 1 or participant.kind == ParticipantKind.SIMULATED
    plan = plan_session(
        study_document,
        session_number=number_in_condition if is_counted_by_condition else number,
        order_index=participant.order + session_round - 1,
        seed=seed,
        is_first_session=previous_session is None,
    )
    used_topic_count = 0
    if previous_session:
        used_topic_count = sum(map(len, participant.sessions.values_list("topics", flat=True)))
    session = participant.sessions.create(
        number=number,
        round=session_round,
        seed=seed,
        plan=plan,
        arrived_at=get_current_time(),
        topics=assign_topics(study_document, plan, participant.rotation, used_topic_count),
        last_form=previous_session.last_form if previous_session else "",
    )
    with lock_session(session) as log:
        log.add_event(
            "session_started",
            version=version.number,
            digest=version.digest,
            plan=plan,
            seed=seed,
            **participant.cell._asdict(),
        )
    return session


def _allocate_session_numbers(study: Study, participant: Participant) -> tuple[int, int]:
    """Increment and save the study's counters. Return the session's number in the study and its condition."""
    if participant.kind == ParticipantKind.REAL:
        study.sessions_started += 1
        number = study.sessions_started
    else:
        study.trials_started += 1
        number = _TEST_SESSION_NUMBER_OFFSET + study.trials_started
    counter_key = _format_counter_key(participant.kind, participant.condition)
    number_in_condition = study.started_by_condition.get(counter_key, 0) + 1
    study.started_by_condition[counter_key] = number_in_condition
    study.save(
        update_fields=["participants_started", "sessions_started", "trials_started", "started_by_condition"]
    )
    return number, number_in_condition


def _format_counter_key(participant_kind: str, condition: str) -> str:
    return f"{participant_kind} {condition}"


def reset_simulated_session_counts(version: StudyVersion) -> None:
    """Set the counters that order alternating blocks to the numbers of simulated sessions that exist."""
    kind = ParticipantKind.SIMULATED
    with transaction.atomic():
        study = lock_study(version.study_id)
        participants = study.participants.filter(kind=kind)
        session_counts = dict(participants.values_list("condition").annotate(Count("sessions")))
        for condition in load_study_document(version).conditions:
            study.started_by_condition[_format_counter_key(kind, condition)] = session_counts.get(
                condition, 0
            )
        study.save(update_fields=["started_by_condition"])


def create_test_participant(version: StudyVersion, cell: DesignCell, kind: ParticipantKind) -> Participant:
    """Create a preview or simulated participant. They hold no quota slot, and the study need not be open."""
    with transaction.atomic():
        study = lock_study(version.study_id)
        participant = study.participants.create(
            version=version, number=0, kind=kind, entry_nonce=new_token(), **cell._asdict()
        )
        participant.number = start_session(study, participant).number
        participant.save()
    return participant


def record_page_view(visit: Visit, html: str) -> None:
    """Log that a page is being sent, and store a snapshot of `html` for the replay."""
    event_data = visit.step.get_page_event_data(visit)
    participant = visit.session.participant
    redacted_html = html.replace(participant.token, "-").replace(participant.guest_token, "-")
    compressed_html = zlib.compress(redacted_html.encode(), level=zlib.Z_BEST_SPEED)

    def write_page_view(log: Log) -> None:
        is_current = log.session.turn == visit.session.turn
        event_type = "step_shown" if is_current and not log.session.shown else "step_shown_again"
        log.add_step_event(event_type, visit.step.id, {"page": visit.page_id, **event_data})
        if is_current:
            log.session.shown = True
        log.session.seen_at = timezone.now()
        log.attach_snapshot(compressed_html)

    write_optimistically(visit.session, write_page_view)


def submit_form(visit: Visit, form_data: FormData, *, log_failures: bool = True) -> SubmitStatus | StepForm:
    """Validate and apply a submission. Return the form if it has errors, to be displayed again.

    If `log_failures` is false, an invalid submission is rolled back, since the client will resubmit it.
    """
    form = None
    visit.step.prepare_page(visit)
    if form_data.get("step") == visit.page_id and get_submitted_action(form_data) in visit.step.get_actions(
        visit
    ):
        form = visit.step.form(visit, form_data)
        form.is_valid()  # Before the lock, since it may run a search.
    with lock_session(visit.session) as log:
        if log.session.has_ended_early:
            return SubmitStatus.ACCEPTED
        if form is None or log.session.turn != visit.session.turn:
            if log.session.last_form == _hash_form_data(form_data):
                return SubmitStatus.ACCEPTED
            log.add_event("form_ignored", page=visit.page_id, sent=_get_submitted_values(form_data))
            return SubmitStatus.STALE
        if form.is_valid():
            apply_form(visit, form, log)
        if form.errors:
            errors = {name: list(messages) for name, messages in form.errors.items()}
            log.add_event(
                "validation_failed", page=visit.page_id, errors=errors, sent=_get_submitted_values(form_data)
            )
            if not log_failures:
                log.pending_statements.clear()
                transaction.set_rollback(True)
            return form
    return SubmitStatus.ACCEPTED


def apply_form(visit: Visit, form: StepForm, log: Log) -> None:
    session = log.session
    session.seen_at = timezone.now()
    move = visit.step.submit(visit, form, log)
    if move is Move.SAME_PAGE:
        return
    log.add_event("step_submitted", page=visit.page_id, action=form.action)
    session.turn += 1
    session.shown = False
    session.last_form = _hash_form_data(form.data)
    match move:
        case Move.NEXT_STEP:
            move_to_step(session.position + 1, visit, log)
        case Move.BACK_TO_QUERY:
            move_to_step(session.plan.index(visit.search.step), visit, log)
        case Move.NEW_SESSION:
            start_session(lock_study(session.participant.study_id), session.participant, session)
        case SessionStatus():
            _end_session(move, log)


def move_to_step(position: int, visit: Visit, log: Log) -> None:
    session = log.session
    now = get_current_time()
    # The first page is read before the session starts, so its duration is unknown.
    if session.position or session.round > 1:
        elapsed_seconds = (now - session.arrived_at).total_seconds()
        total_seconds = session.step_seconds.get(session.step_id, 0) + elapsed_seconds
        session.step_seconds[session.step_id] = round(total_seconds, 3)
    session.position = position
    session.cursor = 0
    session.arrived_at = now
    if visit.steps_by_id[session.step_id].is_last:
        _end_session(SessionStatus.COMPLETED, log)
        record_completion(session)


def cancel_session(session: Session) -> None:
    """Cancel a participant's second or later session. Its answers are retained."""
    with lock_session(session) as log:
        if log.session.round > 1 and log.session.status == SessionStatus.ACTIVE:
            _end_session(SessionStatus.CANCELLED, log)


def restart_after_cancellation(session: Session) -> None:
    with lock_session(session) as log:
        is_latest = not session.participant.sessions.filter(round__gt=session.round).exists()
        if is_latest and log.session.status == SessionStatus.CANCELLED:
            start_session(lock_study(session.participant.study_id), session.participant, log.session)


def _end_session(status: SessionStatus, log: Log) -> None:
    log.session.status = status
    log.session.ended_at = timezone.now()
    log.add_event("session_ended", status=status)


def _get_submitted_values(form_data: FormData) -> dict[str, str]:
    return {name: form_data[name] for name in form_data if name != "entry"}


def _hash_form_data(form_data: FormData) -> str:
    return hashlib.sha256(json.dumps(_get_submitted_values(form_data), sort_keys=True).encode()).hexdigest()
