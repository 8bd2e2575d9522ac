"""Batches of rows for the engine, each moved by one statement as one JSON value.

The ORM's work on every value of every row costs more than delivering the prompt does, and SQLite gives up the
GIL at each row, which a busy event loop is slow to give back. The objects here are ordinary model instances.
Datetimes must be in UTC, and JSON columns hold objects, lists or NULL.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

import orjson
from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connection, models
from django.db.models.base import ModelState
from django.db.models.expressions import RawSQL

Field = models.Field[Any, Any]
Row = TypeVar("Row", bound=models.Model)


def ids(values: Iterable[int | None]) -> RawSQL:
    """The right side of an `__in` filter."""
    return RawSQL(", ".join([f"{value:d}" for value in values if value is not None]) or "NULL", ())


def new(model: type[Row], /, **columns: Any) -> Row:
    """Like `model(**columns)`, with relations given as ids."""
    plain, made = _defaults(model)
    for name, make in made:
        if name not in columns:
            columns[name] = make()
    return _instance(model, plain | columns, stored=False)


def changed(row: Row, columns: dict[str, Any]) -> Row:
    """A copy of a stored row, with other values in some columns."""
    return _instance(type(row), vars(row) | columns)


def read(rows: models.QuerySet[Row], names: Collection[str] = ()) -> list[Row]:
    """Like `list(rows.only(*names))`."""
    fields = [f for f in rows.model._meta.concrete_fields if f.primary_key or not names or f.name in names]
    attnames = [field.attname for field in fields]
    try:
        query, parameters = rows.values_list(*attnames).query.sql_with_params()
    except EmptyResultSet:
        return []
    gather = "json_group_array(json_array" if connection.vendor == "sqlite" else "json_agg(json_build_array"
    columns = ", ".join(f'"{name}"' for name in attnames)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT CAST({gather}({columns})) AS text) FROM ({query}) AS item", parameters)
        found = orjson.loads(cursor.fetchone()[0] or "[]")

    for index, field in enumerate(fields):
        if convert := _converter(field):
            for values in found:
                if values[index] is not None:
                    values[index] = convert(values[index])
    return [_instance(rows.model, dict(zip(attnames, values, strict=True))) for values in found]


def insert(rows: Sequence[models.Model]) -> None:
    """Like bulk_create, but the rows don't learn their ids."""
    if not rows:
        return
    meta = rows[0]._meta
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    values = ", ".join(_value(field, index) for index, field in enumerate(fields))
    _execute(f'INSERT INTO "{meta.db_table}" ({columns}) SELECT {values} FROM {_source()}', rows, fields)


def update(rows: Collection[models.Model], names: Sequence[str]) -> None:
    if not rows:
        return
    meta = next(iter(rows))._meta
    fields = [field for field in meta.concrete_fields if field.name in names]
    changes = ", ".join(f'"{field.column}" = {_value(field, index)}' for index, field in enumerate(fields))
    match = f'"{meta.db_table}".id = {_value(meta.pk, len(fields))}'
    statement = f'UPDATE "{meta.db_table}" SET {changes} FROM {_source()} WHERE {match}'
    if connection.vendor == "postgresql":
        # The planner can't see into the JSON, and would rather scan a mid-sized table than look the ids up.
        statement += f' AND "{meta.db_table}".id IN ({", ".join(str(row.pk) for row in rows)})'
    _execute(statement, rows, [*fields, meta.pk])


def _source() -> str:
    return (
        "json_each(%s) AS item"
        if connection.vendor == "sqlite"
        else "jsonb_array_elements(%s::jsonb) AS item"
    )


def _value(field: Field, index: int) -> str:
    if connection.vendor == "sqlite":
        value = f"json_extract(item.value, '$[{index}]')"
        is_time = isinstance(field, models.DateTimeField)
        return f"replace(replace({value}, 'T', ' '), '+00:00', '')" if is_time else value
    if isinstance(field, models.JSONField):
        return f"nullif(item.value -> {index}, 'null')"
    return f"(item.value ->> {index})::{field.cast_db_type(connection)}"


def _execute(statement: str, rows: Collection[models.Model], fields: Sequence[Field]) -> None:
    values = attrgetter(*(field.attname for field in fields))
    with connection.cursor() as cursor:
        cursor.execute(statement, [orjson.dumps(list(map(values, rows))).decode()])


def _converter(field: Field) -> Callable[[Any], Any] | None:
    """What turns a column's JSON into its Python value, where they differ."""
    if connection.vendor != "sqlite":
        return datetime.fromisoformat if isinstance(field, models.DateTimeField) else None
    if isinstance(field, models.DateTimeField):
        return lambda text: datetime.fromisoformat(f"{text}Z")
    if isinstance(field, models.JSONField):
        return orjson.loads
    return bool if isinstance(field, models.BooleanField) else None


@cache
def _defaults(model: type[models.Model]) -> tuple[dict[str, Any], list[tuple[str, Callable[[], Any]]]]:
    """Each column's default: the plain ones, and those that are made afresh for each row."""
    fields = model._meta.concrete_fields
    made = [
        (field.attname, field.default) for field in fields if field.has_default() and callable(field.default)
    ]
    return {field.attname: field.get_default() for field in fields}, made


def _instance(model: type[Row], columns: dict[str, Any], *, stored: bool = True) -> Row:
    """As unpickling does it."""
    row = model.__new__(model)
    row.__dict__ = columns
    row._state = ModelState()
    if stored:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row
