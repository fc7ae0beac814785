"""Removes the bytes of deleted rows from the database's files."""

import logging
import time
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.db import OperationalError, connection
from django.utils import timezone

from clusterstudy.common.constants import SessionStatus
from study.models import PendingPurge, Session

logger = logging.getLogger(__name__)

# A pending lock request blocks participants' requests, so the timeout is short and the purge is retried.
LOCK_TIMEOUT_MS = 100
# A table is locked while it is rewritten, which up to this size takes under a second.
MAX_IMMEDIATE_REWRITE_BYTES = 20_000_000
IDLE_PERIOD = timedelta(minutes=15)
MAX_DELAY = timedelta(hours=24)

_RETRY_SECONDS = 600  # A rewrite that failed for lack of space would fill the disk again.
_retry_times: dict[str, float] = {}

_LOCK_NOT_AVAILABLE = "55P03"
# VACUUM keeps a deleted row as long as a transaction that is older than its deletion could see it.
_RELEASED_PURGES_SQL = f"""
    SELECT * FROM {PendingPurge._meta.db_table} AS purge WHERE NOT EXISTS (
        SELECT FROM pg_stat_activity
        WHERE age(backend_xid) >= age(purge.xmin)
            OR (datname = current_database() AND age(backend_xmin) >= age(purge.xmin))
    )
"""


def schedule_purge(tables: Iterable[str], erased_at: datetime) -> None:
    """Call this in the transaction that deletes the rows."""
    PendingPurge.objects.bulk_create(PendingPurge(table=table, erased_at=erased_at) for table in tables)


def purge_deleted_rows() -> None:
    """Do the scheduled purges that no reader prevents. Call it outside a transaction."""
    if connection.vendor == "sqlite":
        _truncate_write_ahead_log()
    else:
        _rewrite_tables()


def _truncate_write_ahead_log() -> None:
    """With secure_delete, SQLite zeroes deleted rows. Only the log's older frames still hold them."""
    pks = list(PendingPurge.objects.values_list("pk", flat=True))
    if not pks:
        return
    with connection.cursor() as cursor:
        [default_timeout] = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {LOCK_TIMEOUT_MS}")
        try:
            is_blocked, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {default_timeout}")
    if not is_blocked:
        PendingPurge.objects.filter(pk__lte=max(pks)).delete()


def _rewrite_tables() -> None:
    """Copy each table into new files, since a plain VACUUM only marks the space as free."""
    purges_by_table: dict[str, list[PendingPurge]] = {}
    for purge in PendingPurge.objects.raw(_RELEASED_PURGES_SQL):
        purges_by_table.setdefault(purge.table, []).append(purge)
    for table, purges in purges_by_table.items():
        if time.monotonic() < _retry_times.get(table, 0):
            continue
        try:
            if _is_rewrite_due(table, min(purge.erased_at for purge in purges)) and _rewrite_table(table):
                PendingPurge.objects.filter(pk__in=[purge.pk for purge in purges]).delete()
        except OperationalError:
            logger.exception("Erased rows remain in the files of %s, which could not be rewritten", table)
            _retry_times[table] = time.monotonic() + _RETRY_SECONDS


def _is_rewrite_due(table: str, erased_at: datetime) -> bool:
    now = timezone.now()
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_total_relation_size(%s)", [table])
        [size] = cursor.fetchone()
    if size <= MAX_IMMEDIATE_REWRITE_BYTES or erased_at < now - MAX_DELAY:
        return True
    return not Session.objects.filter(status=SessionStatus.ACTIVE, seen_at__gt=now - IDLE_PERIOD).exists()


def _rewrite_table(table: str) -> bool:
    """Return False if another transaction is using `table`."""
    with connection.cursor() as cursor:
        previous_file = _get_file_number(table)
        cursor.execute(f"SET lock_timeout = {LOCK_TIMEOUT_MS}")
        try:
            cursor.execute(f"VACUUM FULL {connection.ops.quote_name(table)}")
        except OperationalError as error:
            driver_error: Any = error.__cause__
            if driver_error.diag.sqlstate != _LOCK_NOT_AVAILABLE:
                raise
            return False
        finally:
            cursor.execute("RESET lock_timeout")
    if _get_file_number(table) == previous_file:  # PostgreSQL skips it with no more than a warning.
        raise OperationalError(f"VACUUM FULL skipped {table}. The user in DATABASE_URL must own that table.")
    return True


def _get_file_number(table: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_relation_filenode(%s)", [table])
        return int(cursor.fetchone()[0])
