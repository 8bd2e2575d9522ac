"""What a backup covers, and the little that differs between the two databases."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.db import connection, migrations, models
from django.db.migrations.loader import MigrationLoader

APPS = ("sessions_app", "scheduling")
SEALED = "sealed"
# Changes that leave an older version's rows as they are.
ADDITIONS = (
    migrations.AddField,
    migrations.AddIndex,
    migrations.AlterModelOptions,
    migrations.CreateModel,
    migrations.RemoveIndex,
)

Table = type[models.Model]


def tables() -> dict[str, Table]:
    return {model._meta.label_lower: model for app in APPS for model in apps.get_app_config(app).get_models()}


def fields(table: Table) -> dict[str, "models.Field[Any, Any]"]:
    return {field.attname: field for field in table._meta.concrete_fields}


def schema() -> dict[str, migrations.Migration]:
    """The migrations of this version, by name."""
    found = MigrationLoader(None).disk_migrations
    return {f"{app}.{name}": migration for (app, name), migration in found.items() if app in APPS}


def can_hold(made_with: Collection[str]) -> bool:
    """Whether the rows of a version with these migrations mean the same here."""
    ours = schema()
    since = [operation for name in ours.keys() - made_with for operation in ours[name].operations]
    return ours.keys() >= set(made_with) and all(isinstance(operation, ADDITIONS) for operation in since)


@contextmanager
def snapshot() -> Iterator[None]:
    """Read one instant's data while others write. `atomic` would take SQLite's write lock."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("BEGIN DEFERRED")
        else:
            cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            allow_pauses()
            yield
        finally:
            cursor.execute("ROLLBACK")


def allow_pauses() -> None:
    """Keep PostgreSQL from ending this transaction while it waits for a slow disk."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")


def insert(table: Table, columns: list[str], rows: list[list[Any]]) -> None:
    target = '"{}" ("{}")'.format(table._meta.db_table, '", "'.join(columns))
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", rows)
            return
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
