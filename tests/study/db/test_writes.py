"""Contract: the statement builders store what `Model.save` stores."""

import uuid
from datetime import UTC, datetime

import pytest
from django.db import IntegrityError, transaction

from study.db.statements import execute_statements
from study.db.writes import (
    build_insert_statements,
    build_update_statement,
    capture_field_values,
    execute_if_unchanged,
)
from study.log import write_optimistically
from study.models import Answer, Event, JobWorker, PageSnapshot, Session, Study
from tests.support.participant_client import ParticipantClient
from tests.support.studies import INSTRUCTIONS_STEP, create_study

pytestmark = pytest.mark.driver

TIME = datetime(2027, 1, 2, 3, 4, 5, 678_901, UTC)
TEXT = "100% it's \\ %s $1; (Café) 🦉"


@pytest.fixture
def session(collection):
    create_study(INSTRUCTIONS_STEP)
    ParticipantClient().submit_step()
    return Session.objects.get()


def read_and_roll_back(model, write):
    """Return the rows of `model` as `write` leaves them, without their automatic keys."""
    with transaction.atomic():
        write()
        rows = list(model.objects.order_by("pk").values())
        transaction.set_rollback(True)
    return [{name: value for name, value in row.items() if name != "id"} for row in rows]


@pytest.mark.parametrize(
    ("model", "values"),
    [
        (Event, {"sequence": 99, "time": TIME, "data": TEXT, "browser_id": uuid.UUID(int=5)}),
        (Event, {"sequence": 99, "time": TIME, "browser_id": None}),
        (PageSnapshot, {"sequence": 99, "compressed": bytes(range(256))}),
        (Answer, {"step": "ask", "question": "q", "value": TEXT}),
    ],
)
def test_insert_matches_save(session, model, values):
    expected = read_and_roll_back(model, model(session=session, **values).save)
    statements = build_insert_statements([model(session=session, **values)])
    assert read_and_roll_back(model, lambda: execute_statements(statements)) == expected


def test_insert_with_replace_matches_save(db):
    JobWorker.objects.create(id="existing", key_mark="old")
    workers = [JobWorker(name, key_mark="new", seen_at=TIME) for name in ("existing", "new")]
    expected = read_and_roll_back(JobWorker, lambda: [worker.save() for worker in workers])
    statements = build_insert_statements(workers, replace=True)
    assert read_and_roll_back(JobWorker, lambda: execute_statements(statements)) == expected


def test_batch_with_duplicate_raises_integrity_error(db):
    statements = build_insert_statements([JobWorker("a"), JobWorker("b"), JobWorker("a")])
    with pytest.raises(IntegrityError), transaction.atomic():
        execute_statements(statements)
    assert not JobWorker.objects.exists()


def test_update_matches_save(session):
    previous_values = capture_field_values(session)
    session.flags.append(TEXT)
    session.step_seconds["pause"] = 1.5
    session.ended_at = TIME
    session.shown = not session.shown
    expected = read_and_roll_back(Session, session.save)
    statement = build_update_statement(session, previous_values)
    assert read_and_roll_back(Session, lambda: execute_statements([statement])) == expected


def test_update_keeps_concurrent_change_to_other_field(session):
    previous_values = capture_field_values(session)
    Session.objects.update(excluded="duplicate")
    session.cursor = 3
    execute_statements([build_update_statement(session, previous_values)])
    stored_session = Session.objects.get()
    assert stored_session.cursor == 3
    assert stored_session.excluded == "duplicate"


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize(("expected_revision", "is_applied"), [(4, True), (3, False)])
def test_conditional_write_is_atomic(db, expected_revision, is_applied, replace):
    study = Study.objects.create(slug="a", revision=4)
    previous_values = capture_field_values(study)
    study.revision = 5
    update = build_update_statement(study, previous_values)
    inserts = build_insert_statements([JobWorker("a"), JobWorker("b")], replace=replace)

    assert execute_if_unchanged("revision", expected_revision, update, inserts) is is_applied

    assert Study.objects.get().revision == (5 if is_applied else 4)
    assert JobWorker.objects.count() == (2 if is_applied else 0)


def test_failed_insert_undoes_conditional_update(transactional_db):
    study = Study.objects.create(slug="a")
    previous_values = capture_field_values(study)
    study.revision = 1
    inserts = build_insert_statements([JobWorker("a"), JobWorker("a")])
    with pytest.raises(IntegrityError):
        execute_if_unchanged("revision", 0, build_update_statement(study, previous_values), inserts)
    assert Study.objects.get().revision == 0


@pytest.mark.parametrize("event_count", [1, 12, 13])
@pytest.mark.parametrize("is_stale", [False, True])
def test_append_numbers_events_consecutively(transactional_db, session, is_stale, event_count):
    """A stale session, or more than 12 rows, takes the path with a row lock."""
    if is_stale:
        write_optimistically(Session.objects.get(), lambda log: log.add_event("concurrent"))

    write_optimistically(session, lambda log: [log.add_event("appended") for _ in range(event_count)])

    sequences = list(Event.objects.order_by("sequence").values_list("sequence", flat=True))
    assert sequences == list(range(1, Session.objects.get().last_event + 1))
    assert Event.objects.filter(type="appended").count() == event_count
