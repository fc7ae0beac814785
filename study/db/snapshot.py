"""A consistent read of several tables."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection


@contextmanager
def open_read_snapshot() -> Iterator[None]:
    """Read from one snapshot. `transaction.atomic` would take SQLite's write lock and block participants."""
    if connection.in_atomic_block:
        yield
        return
    mode = "ISOLATION LEVEL REPEATABLE READ READ ONLY" if connection.vendor == "postgresql" else "DEFERRED"
    with connection.cursor() as cursor:
        cursor.execute(f"BEGIN {mode}")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")
