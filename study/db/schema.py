"""Start-up checks of the database, and creation of its tables."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from filelock import FileLock

from clusterstudy.common.errors import InputError

_POOLER_PROBE_COUNT = 5  # In a busy pool, one probe can get the same backends by chance.
_MIGRATION_LOCK_ID = 1999  # Arbitrary, but the same on every host.


def prepare_database() -> None:
    """Create the tables of a new database. An existing one is only upgraded by `migrate`."""
    reject_transaction_pooler()
    with FileLock(settings.HOME / "migrate.lock"), _acquire_advisory_lock():
        executor = MigrationExecutor(connection)
        unknown_migrations = (
            executor.loader.applied_migrations.keys() - executor.loader.disk_migrations.keys()
        )
        if any(app == "study" for app, _ in unknown_migrations):
            raise InputError("The database is from a later release. Upgrade clusterstudy on this computer.")
        if not _has_pending_migrations(executor):
            return
        if has_tables():
            raise InputError(
                'The database is from an earlier release. Back it up and run "clusterstudy migrate".'
            )
        call_command("migrate", verbosity=0)


def has_tables() -> bool:
    return any(app == "study" for app, _ in MigrationRecorder(connection).applied_migrations())


def is_up_to_date() -> bool:
    return not _has_pending_migrations(MigrationExecutor(connection))


def _has_pending_migrations(executor: MigrationExecutor) -> bool:
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def reject_transaction_pooler() -> None:
    """Raise InputError unless each connection keeps one PostgreSQL backend to itself.

    Prepared statements, advisory locks and server-side cursors all belong to a backend.
    """
    if connection.vendor != "postgresql":
        return
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as second_connection:
        first_connection = connections[DEFAULT_DB_ALIAS]
        first_pids = set()
        second_pids = set()
        # In this order, a pool that reuses backends (LIFO) shares one, and one that rotates them changes it.
        for _ in range(_POOLER_PROBE_COUNT):
            first_pids.add(_get_backend_pid(first_connection))
            second_pids.update([_get_backend_pid(second_connection), _get_backend_pid(second_connection)])
    if len(first_pids) > 1 or len(second_pids) > 1 or first_pids == second_pids:
        raise InputError(
            "DATABASE_URL leads to a transaction pooler, such as PgBouncer with pool_mode=transaction, which "
            "does not keep prepared statements. Connect to PostgreSQL directly, or use pool_mode=session."
        )


def _get_backend_pid(client: BaseDatabaseWrapper) -> int:
    with client.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return int(cursor.fetchone()[0])


@contextmanager
def _acquire_advisory_lock() -> Iterator[None]:
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK_ID])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK_ID])
