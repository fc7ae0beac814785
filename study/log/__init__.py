"""The event log. Every change to a session goes through it, and commits atomically with its events."""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from uuid import UUID

from django.db import OperationalError, connection, transaction
from django.db.models import QuerySet
from more_itertools import one

from study.db.prepared_queries import PreparedQuery
from study.db.statements import SqlStatement, execute_statements
from study.db.writes import (
    build_insert_statements,
    build_update_statement,
    capture_field_values,
    execute_if_unchanged,
)
from study.determinism import is_clock_frozen
from study.models import Event, PageSnapshot, Session

logger = logging.getLogger(__name__)

MAX_EVENTS = 100_000
"""The limit per session. Judging 1,000 results one at a time produces about a tenth of it."""

# Each distinct statement count adds a prepared statement to the database's cache.
_MAX_OPTIMISTIC_STATEMENTS = 12


class Log:
    """The unit of work of one session: its events and other pending writes."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.pending_statements: list[SqlStatement] = []
        """Executed together at the end, in one database round trip."""

    def add_event(self, event_type: str, /, **data: object) -> None:
        self.add_step_event(event_type, self.session.step_id, data)

    def add_step_event(
        self, event_type: str, step_id: str, data: dict[str, object], browser_id: UUID | None = None
    ) -> None:
        self.session.last_event += 1
        event = Event(
            session_id=self.session.pk,
            sequence=self.session.last_event,
            type=event_type,
            step=step_id,
            data=json.dumps(data, ensure_ascii=False),
            browser_id=browser_id,
        )
        self.pending_statements += build_insert_statements([event])

    def attach_snapshot(self, compressed_html: bytes) -> None:
        """Store the compressed HTML of the page that the last event refers to."""
        snapshot = PageSnapshot(
            session_id=self.session.pk, sequence=self.session.last_event, compressed=compressed_html
        )
        self.pending_statements += build_insert_statements([snapshot])


@PreparedQuery
def _fetch_session_for_update(session_pk: int) -> QuerySet[Session]:
    return Session.objects.select_for_update().filter(pk=session_pk)


@contextmanager
def lock_session(session: Session) -> Iterator[Log]:
    """Lock the session's row in a transaction. `Log.session` is a fresh copy, which is saved on exit."""
    with transaction.atomic():
        log = Log(one(_fetch_session_for_update(session.pk), too_short=Session.DoesNotExist))
        log.session.participant = session.participant
        original_values = capture_field_values(log.session)
        yield log
        if log.pending_statements:
            execute_statements(
                [*log.pending_statements, build_update_statement(log.session, original_values)]
            )


def has_reached_event_limit(session: Session) -> bool:
    return session.last_event >= MAX_EVENTS


def write_optimistically(session: Session, write: Callable[[Log], None]) -> None:
    """Apply `write` with optimistic concurrency control, and fall back to `lock_session` on a conflict.

    Every change adds an event, so `Session.last_event` serves as the row version. `write` may be called twice
    or, at the event limit, not at all, so do not use this for answers.
    """
    if has_reached_event_limit(session):
        return
    if not connection.in_atomic_block:
        log = Log(copy(session))
        original_values = capture_field_values(session)
        write(log)
        if 0 < len(log.pending_statements) <= _MAX_OPTIMISTIC_STATEMENTS:
            update = build_update_statement(log.session, original_values)
            if execute_if_unchanged("last_event", session.last_event, update, log.pending_statements):
                return
    with lock_session(session) as log:
        write(log)


def record_event(session: Session, event_type: str, /, **data: object) -> None:
    write_optimistically(session, lambda log: log.add_event(event_type, **data))


@contextmanager
def tolerate_log_failure() -> Iterator[None]:
    """Log and suppress a failed write, so that a full disk withholds no completion code or download."""
    try:
        yield
    except OperationalError:
        logger.exception("An event of a finished session could not be stored")


def measure_elapsed_ms(start_time: float) -> float:
    """Return the milliseconds since `start_time`, a value of `time.perf_counter`."""
    if is_clock_frozen():
        return 0.0  # The analysis subtracts server time from durations, which then contain none.
    return round(1_000 * (time.perf_counter() - start_time), 1)
