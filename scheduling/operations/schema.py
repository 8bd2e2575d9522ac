"""Which migrations a database has had, and how it is given more: all of them, or none."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

APPS = ("sessions_app", "scheduling")


def known() -> set[str]:
    """Meanwhile's migrations in this version, by name."""
    return {f"{app}.{name}" for app, name in MigrationLoader(None).disk_migrations if app in APPS}


def applied() -> set[str]:
    return {
        f"{app}.{name}" for app, name in MigrationRecorder(connection).applied_migrations() if app in APPS
    }


def is_behind() -> bool:
    """Whether any app, ours or not, has a migration that the database lacks."""
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@contextmanager
def changing() -> Iterator[None]:
    """One transaction for any number of migrations, so that no database is ever left between two versions."""
    with connection.constraint_checks_disabled(), transaction.atomic(), connection.cursor() as cursor:
        given = []
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            cursor.execute("SELECT pg_advisory_xact_lock(hashtext('meanwhile schema'))")
            # A table can't be altered while checks of its rows are put off.
            cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        elif connection.introspection.table_names():
            given = cursor.execute("SELECT seq, name FROM sqlite_sequence").fetchall()
        try:
            yield
        except transaction.TransactionManagementError as error:
            # On its way out, SQLite's schema editor runs a query that hides the cause, such as a full disk.
            raise error.__context__ or error from None
        # SQLite alters a table by copying it, and forgets the ids of deleted rows.
        for row in given:
            cursor.execute("UPDATE sqlite_sequence SET seq = max(seq, %s) WHERE name = %s", row)


def remove() -> None:
    """Undo Meanwhile's migrations, and those of the admin's log, which points at users. All rows go."""
    prefixes = (*(f"{app}_" for app in APPS), "django_admin_log")
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            if table.startswith(prefixes):
                cursor.execute(f'DROP TABLE IF EXISTS "{table}"{cascade}')
        if cascade:
            cursor.execute("DROP FUNCTION IF EXISTS scheduling_tally_results")
    MigrationRecorder(connection).migration_qs.filter(app__in=[*APPS, "admin"]).delete()
