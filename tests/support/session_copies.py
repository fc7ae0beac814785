"""Builds a large study by copying one session in SQL. Running 10,000 sessions would take hours."""

from django.apps import apps
from django.db import connection, transaction

# Parents precede their children. Models are looked up by name, so that this imports before `django.setup()`.
_MODEL_NAMES = ("Participant", "Session", "Search", "Result", "Ranking", "Judgement", "Answer", "Event")
_KEY_COLUMNS = {"id", "participant_id", "session_id", "search_id", "result_id"}
_PRIMARY_KEY_STRIDE = 1_000_000  # Must exceed every existing primary key.


def insert_session_copies(copy_count):
    """Insert `copy_count` copies of the only session in the database, with its participant and responses."""
    copy_numbers = (
        "WITH RECURSIVE copies(n) AS "
        f"(SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM copies WHERE n < {copy_count})"
    )
    with transaction.atomic(), connection.cursor() as cursor:
        for model_name in _MODEL_NAMES:
            options = apps.get_model("study", model_name)._meta
            columns = [field.column for field in options.concrete_fields]
            column_list = ", ".join(f'"{column}"' for column in columns)
            value_list = ", ".join(map(_build_copy_expression, columns))
            cursor.execute(
                f"INSERT INTO {options.db_table} ({column_list}) {copy_numbers} SELECT {value_list} "
                f"FROM copies CROSS JOIN {options.db_table} ORDER BY 1"
            )


def _build_copy_expression(column):
    """Return the SQL for the value of `column` in copy number `n`, keeping unique columns unique."""
    if column in _KEY_COLUMNS:
        return f'"{column}" + n * {_PRIMARY_KEY_STRIDE}'
    if column == "number":
        return f'"{column}" + n'
    if column.endswith(("token", "nonce")):
        return f'"{column}" || n'
    return f'"{column}"'
