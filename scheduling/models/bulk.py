"""Write a batch of rows with one statement and one JSON parameter.

The ORM's bulk_create and bulk_update build an expression for every value, which costs more than delivering
the prompt does. Here the database unpacks the rows. Datetimes must be in UTC, and JSON columns hold objects,
lists or NULL.
"""

from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Any

import orjson
from django.db import connection, models

Field = models.Field[Any, Any]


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
