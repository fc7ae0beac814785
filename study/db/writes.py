"""INSERT and UPDATE statements for model instances, without the ORM's compiler."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import Field, Model

from study.db.statements import SqlStatement, execute_statements, fetch_rows


def build_insert_statements(instances: Iterable[Model], *, replace: bool = False) -> list[SqlStatement]:
    """Primary keys are not set on `instances`. With `replace`, a row with the same key is overwritten."""
    statements = []
    for instance in instances:
        model = type(instance)
        parameters = _get_parameters(instance, _get_writable_fields(model))
        statements.append(SqlStatement(_build_insert_sql(model, replace=replace), parameters))
    return statements


def capture_field_values(instance: Model) -> dict[str, object]:
    """Return the state that `build_update_statement` compares. JSON values are mutable, hence `repr`."""
    values = {}
    for field in _get_writable_fields(type(instance)):
        value = getattr(instance, field.attname)
        values[field.attname] = repr(value) if isinstance(value, list | dict) else value
    return values


def build_update_statement(instance: Model, previous_values: dict[str, object]) -> SqlStatement:
    """Update the fields that differ from `previous_values`. At least one must differ."""
    values = capture_field_values(instance)
    changed_fields = [
        field
        for field in _get_writable_fields(type(instance))
        if values[field.attname] != previous_values[field.attname]
    ]
    assignments = ", ".join(f'"{field.column}" = %s' for field in changed_fields)
    sql = f"UPDATE {instance._meta.db_table} SET {assignments} WHERE {instance._meta.pk.column} = %s"
    return SqlStatement(sql, [*_get_parameters(instance, changed_fields), instance.pk])


def execute_if_unchanged(
    column: str, expected_value: int, update: SqlStatement, inserts: Sequence[SqlStatement]
) -> bool:
    """Compare and swap: run `update` and `inserts` atomically if the row's `column` is `expected_value`.

    Return whether they ran.
    """
    guarded_update = SqlStatement(
        f'{update.sql} AND "{column}" = %s RETURNING 1', [*update.parameters, expected_value]
    )
    if connections[DEFAULT_DB_ALIAS].vendor == "sqlite":
        with transaction.atomic():
            is_unchanged = bool(fetch_rows(guarded_update))
            if is_unchanged:
                execute_statements(inserts)
        return is_unchanged
    # A single statement saves the round trips for BEGIN and COMMIT.
    clauses = [f"WITH updated AS ({guarded_update.sql})"]
    parameters = list(guarded_update.parameters)
    for index, insert in enumerate(inserts):
        target, _, remainder = insert.sql.partition(" VALUES (")
        placeholders, _, conflict_clause = remainder.partition(")")
        clauses.append(f"insert_{index} AS ({target} SELECT {placeholders} FROM updated{conflict_clause})")
        parameters += insert.parameters
    return bool(fetch_rows(SqlStatement(f"{', '.join(clauses)} SELECT 1 FROM updated", parameters)))


@cache
def _get_writable_fields(model: type[Model]) -> list[Field[Any, Any]]:
    return [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]


def _get_parameters(instance: Model, fields: Sequence[Field[Any, Any]]) -> list[Any]:
    connection = connections[DEFAULT_DB_ALIAS]
    return [field.get_db_prep_save(getattr(instance, field.attname), connection) for field in fields]


@cache
def _build_insert_sql(model: type[Model], *, replace: bool) -> str:
    columns = [f'"{field.column}"' for field in _get_writable_fields(model)]
    placeholders = ", ".join(["%s"] * len(columns))
    sql = f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) VALUES ({placeholders})"
    if not replace:
        return sql
    assignments = ", ".join(f"{column} = EXCLUDED.{column}" for column in columns)
    return f"{sql} ON CONFLICT ({model._meta.pk.column}) DO UPDATE SET {assignments}"
