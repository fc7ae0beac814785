"""Queries that the ORM compiles once. Compiling takes several times as long as executing.

This repeats what Django's `ModelIterable` does with a compiler. The contract tests compare the two.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from django.db import DEFAULT_DB_ALIAS
from django.db.models import FETCH_ONE, Model, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.query import get_related_populators

from study.db.statements import SqlStatement, fetch_rows


class _Placeholder(NamedTuple):
    argument_index: int


class PreparedQuery[M: Model]:
    """Decorate a function that builds a QuerySet. A call then returns `list(build_queryset(*arguments))`.

    `build_queryset` receives placeholders, so it may only pass its arguments to filters.
    """

    def __init__(self, build_queryset: Callable[..., QuerySet[M]]) -> None:
        self.build_queryset = build_queryset
        self._get_compiled_query = cache(self._compile_query)

    def __call__(self, *arguments: int | str) -> list[M]:
        return self._get_compiled_query(len(arguments)).fetch_instances(arguments)

    def _compile_query(self, argument_count: int) -> _CompiledQuery[M]:
        placeholders = [RawSQL("%s", [_Placeholder(index)]) for index in range(argument_count)]
        return _CompiledQuery(self.build_queryset(*placeholders))


class _CompiledQuery[M: Model]:
    def __init__(self, queryset: QuerySet[M]) -> None:
        compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self._sql, self._parameters = compiler.as_sql()
        self._compiler = compiler
        self._model = queryset.model
        columns = [column for column, _, _ in compiler.select]
        self._converters = compiler.get_converters(columns)
        field_indices = compiler.klass_info["select_fields"]
        self._field_slice = slice(field_indices[0], field_indices[-1] + 1)
        self._field_names = [column.target.attname for column in columns[self._field_slice]]
        self._related_populators = get_related_populators(
            compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS, FETCH_ONE
        )

    def fetch_instances(self, arguments: Sequence[object]) -> list[M]:
        parameters = [
            arguments[parameter.argument_index] if isinstance(parameter, _Placeholder) else parameter
            for parameter in self._parameters
        ]
        rows = fetch_rows(SqlStatement(self._sql, parameters))
        return [self._build_instance(row) for row in self._compiler.apply_converters(rows, self._converters)]

    def _build_instance(self, row: Sequence[object]) -> M:
        instance = self._model.from_db(DEFAULT_DB_ALIAS, self._field_names, row[self._field_slice])
        for populator in self._related_populators:
            populator.populate(row, instance)
        for name, column_index in self._compiler.annotation_col_map.items():
            setattr(instance, name, row[column_index])
        return instance
