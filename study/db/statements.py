"""Execution of frequent SQL statements. PostgreSQL prepares each one once per connection."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.utils import CursorWrapper

# A plan that suits a pilot's few rows would otherwise be kept until autovacuum analyses the grown tables.
REPLAN_INTERVAL = 1_000
# The batch size for `IN (...)` lists. SQLite's variable limit can be as low as 999 per statement, and
# the rest of the statement needs a few.
MAX_SQL_VARIABLES = 900


class SqlStatement(NamedTuple):
    sql: str
    parameters: list[Any]


class _StatementCache:
    """The prepared statements of one PostgreSQL connection."""

    def __init__(self) -> None:
        self._commands: dict[str, str] = {}
        self._execution_count = 0

    def execute_batch(self, cursor: CursorWrapper, statements: Sequence[SqlStatement]) -> None:
        self._execution_count += 1
        if self._execution_count % REPLAN_INTERVAL == 0:
            cursor.execute("DISCARD PLANS")
        commands = [self._prepare_statement(cursor, statement) for statement in statements]
        parameters = [parameter for statement in statements for parameter in statement.parameters]
        cursor.execute("; ".join(commands), parameters)

    def _prepare_statement(self, cursor: CursorWrapper, statement: SqlStatement) -> str:
        """Return the EXECUTE command for `statement`."""
        if statement.sql not in self._commands:
            name = f"s{len(self._commands)}"
            markers = tuple(f"${number}" for number in range(1, len(statement.parameters) + 1))
            cursor.execute(f"PREPARE {name} AS {statement.sql % markers}")
            argument_list = f" ({', '.join(['%s'] * len(markers))})" if markers else ""
            self._commands[statement.sql] = f"EXECUTE {name}{argument_list}"
        return self._commands[statement.sql]


# Keyed by the driver's connection, so that a reconnection starts with an empty cache.
_statement_caches: WeakKeyDictionary[object, _StatementCache] = WeakKeyDictionary()


def fetch_rows(statement: SqlStatement) -> list[Sequence[object]]:
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        _execute_batch(cursor, [statement])
        return list(cursor.fetchall())


def execute_statements(statements: Sequence[SqlStatement]) -> None:
    """Execute `statements` in order, in one round trip on PostgreSQL.

    It returns no rows, because psycopg2 would give the last statement's and psycopg 3 the first's.
    """
    if statements:
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            _execute_batch(cursor, statements)


def _execute_batch(cursor: CursorWrapper, statements: Sequence[SqlStatement]) -> None:
    if cursor.db.vendor != "postgresql":
        for statement in statements:
            cursor.execute(statement.sql, statement.parameters)
        return
    driver_connection = cursor.db.connection
    if driver_connection not in _statement_caches:
        _statement_caches[driver_connection] = _StatementCache()
    _statement_caches[driver_connection].execute_batch(cursor, statements)
