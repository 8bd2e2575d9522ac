"""What a backup covers, and the little that differs between the two databases."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.apps.registry import Apps, apps
from django.db import connection, models

from scheduling.operations.schema import APPS

SEALED = "sealed"

Table = type[models.Model]


def tables(of: Apps = apps) -> dict[str, Table]:
    """Those with keys come first, so that a restore soon learns whether it can open them."""
    found = [model for app in APPS for model in of.get_app_config(app).get_models()]
    return {table._meta.label_lower: table for table in sorted(found, key=lambda t: SEALED not in fields(t))}


def fields(table: Table) -> dict[str, "models.Field[Any, Any]"]:
    return {field.attname: field for field in table._meta.concrete_fields}


@contextmanager
def snapshot() -> Iterator[None]:
    """Read one instant's data while others write. `atomic` would take SQLite's write lock."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("BEGIN DEFERRED")
        else:
            cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def insert(table: Table, columns: list[str], rows: list[list[Any]]) -> None:
    target = '"{}" ("{}")'.format(table._meta.db_table, '", "'.join(columns))
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", rows)
            return
        # A row may point at one that comes later.
        cursor.execute("SET CONSTRAINTS ALL DEFERRED")
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def last_id(table: Table) -> int:
    """The highest id ever given out, even if its row is gone."""
    name = table._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = %s", [name])
        else:
            cursor.execute("SELECT pg_get_serial_sequence(%s, 'id')", [name])
            cursor.execute(f"SELECT last_value - (NOT is_called)::int FROM {cursor.fetchone()[0]}")
        return int(cursor.fetchone()[0])


def continue_ids(table: Table, last: int) -> None:
    """Unlike `setval`, this is undone with its transaction. On PostgreSQL it also locks the table."""
    name = table._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [name])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [name, last])
        else:
            cursor.execute(f'ALTER TABLE "{name}" ALTER COLUMN id RESTART WITH {int(last) + 1}')
