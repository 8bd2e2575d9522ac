"""Batches of rows for the engine, each moved by one statement as one JSON value.

The ORM's work on every value of every row costs more than delivering the prompt does, and SQLite gives up the
GIL at each row, which a busy event loop is slow to give back. The objects here are ordinary model instances.
Datetimes must be in UTC, and JSON columns hold objects, lists or NULL.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from functools import cache
from operator import attrgetter, itemgetter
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
        query, parameters = rows.values_list("pk").query.sql_with_params()
    except EmptyResultSet:
        return []
    # The ORM takes longer to list forty columns than the database takes to answer.
    # The id must stay first among them, as the ORM orders by it with `ORDER BY 1`.
    columns = ", ".join(map(_selected, fields))
    query = f"SELECT {columns} FROM {query.partition(' FROM ')[2]}"
    with connection.cursor() as cursor:
        if _is_sqlite():
            cursor.execute(f"SELECT json_group_array(json_array({_list(fields)})) FROM ({query})", parameters)
            found = orjson.loads(cursor.fetchone()[0])
        else:
            cursor.execute(query, parameters)
            found = list(map(list, cursor.fetchall()))

    for index, field in enumerate(fields):
        if convert := _converter(field):
            for values in found:
                if values[index] is not None:
                    values[index] = convert(values[index])
    return [_instance(rows.model, dict(zip(attnames, values, strict=True))) for values in found]


def json_by_id(model: type[models.Model], column: str, pks: Iterable[int | None]) -> dict[str, Any]:
    """One JSON column of some rows. The keys are their ids, as text."""
    gather = (
        f"json_group_object(id, json({column}))" if _is_sqlite() else f"json_object_agg(id, {column})::text"
    )
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {gather} FROM {model._meta.db_table} WHERE id IN ({ids(pks).sql})")
        return dict(orjson.loads(cursor.fetchone()[0] or "{}"))


def insert(rows: Sequence[models.Model]) -> None:
    """Like bulk_create, but the rows don't learn their ids."""
    if rows:
        meta = rows[0]._meta
        fields = [field for field in meta.concrete_fields if not field.primary_key]
        values, source, parameters = _pack(rows, fields)
        _execute(
            f'INSERT INTO "{meta.db_table}" ({_list(fields)}) SELECT {", ".join(values)} {source}', parameters
        )


def update(rows: Collection[models.Model], names: Collection[str]) -> None:
    """Like bulk_update."""
    if not rows:
        return
    meta = next(iter(rows))._meta
    fields = [field for field in meta.concrete_fields if field.name in names]
    (*values, row_id), source, parameters = _pack(rows, [*fields, meta.pk])
    changes = ", ".join(f'"{field.column}" = {value}' for field, value in zip(fields, values, strict=True))
    statement = f'UPDATE "{meta.db_table}" AS stored SET {changes} {source} WHERE stored.id = {row_id}'
    if not _is_sqlite():
        # The planner can't see into the JSON, and would rather scan a mid-sized table than look the ids up.
        statement += f" AND stored.id IN ({ids(map(attrgetter('id'), rows)).sql})"
    _execute(statement, parameters)


def _pack(rows: Collection[models.Model], fields: Sequence[Field]) -> tuple[list[str], str, list[Any]]:
    """The SQL for each field's value, the FROM clause that yields the rows, and the parameters of both."""
    values, parameters = [], []
    varying: list[list[Any]] = []
    loaded = [vars(row) for row in rows]
    for field in fields:
        try:
            column = list(map(itemgetter(field.attname), loaded))
        except KeyError:  # It was deferred.
            column = list(map(attrgetter(field.attname), rows))
        # Python takes {"a": 1} and {"a": True} for equal.
        is_comparable = not (field.primary_key or (column[0] and isinstance(field, models.JSONField)))
        if is_comparable and column.count(column[0]) == len(column):
            values.append("%s" if _is_sqlite() else f"CAST(%s AS {_type(field)})")
            parameters.append(field.get_db_prep_save(column[0], connection))
        else:
            values.append(_unpacked(field, len(varying)))
            varying.append(column)
    items = list(zip(*varying, strict=True)) or [()] * len(rows)
    source = "json_each(%s)" if _is_sqlite() else "jsonb_array_elements(%s::jsonb)"
    return values, f"FROM {source} AS item", [*parameters, orjson.dumps(items).decode()]


def _unpacked(field: Field, index: int) -> str:
    if _is_sqlite():
        value = f"json_extract(item.value, '$[{index}]')"
        is_time = isinstance(field, models.DateTimeField)
        return f"replace(replace({value}, 'T', ' '), '+00:00', '')" if is_time else value
    if isinstance(field, models.JSONField):
        return f"nullif(item.value -> {index}, 'null')"
    return f"(item.value ->> {index})::{_type(field)}"


@cache
def _type(field: Field) -> str | None:
    """A cast to varchar(n) would cut a text that is too long, where the column refuses it."""
    return "text" if isinstance(field, models.CharField) else field.cast_db_type(connection)


@cache
def _is_sqlite() -> bool:
    return connection.vendor == "sqlite"


def _list(fields: Sequence[Field]) -> str:
    return ", ".join(f'"{field.attname}"' for field in fields)


def _execute(statement: str, parameters: Sequence[Any]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)


@cache
def _selected(field: Field) -> str:
    """Times come as text, because Django has psycopg parse them in Python, which is slow."""
    column = f'"{field.model._meta.db_table}"."{field.attname}"'
    return f"{column}::text" if isinstance(field, models.DateTimeField) and not _is_sqlite() else column


def _converter(field: Field) -> Callable[[Any], Any] | None:
    """What turns a column as it comes into its Python value, where they differ."""
    if isinstance(field, models.JSONField):
        return orjson.loads
    if isinstance(field, models.DateTimeField):
        return (lambda text: datetime.fromisoformat(f"{text}Z")) if _is_sqlite() else datetime.fromisoformat
    return bool if isinstance(field, models.BooleanField) and _is_sqlite() else None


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
