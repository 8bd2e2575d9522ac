"""An upgrade happens whole or not at all, and only when it is safe."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from scheduling.management.database import require_migrated
from tests.support.processes import wait_until
from tests.support.template import SQLITE

# Runs a command, and dies as the last of the migrations is done.
DYING = """
import os, signal
from django.core.management import call_command
from django.db.models.signals import post_migrate
post_migrate.connect(lambda **_: os.kill(os.getpid(), signal.SIGKILL), weak=False)
call_command(*{})
"""
# Migrates, and lets the file grow no further once the first rows are to be rewritten.
FILLING = """
from django.core.management import call_command
from django.db import connection
def fill_up(execute, sql, *arguments):
    if sql.startswith('INSERT INTO "scheduling_revision"'):
        connection.connection.execute("CREATE TABLE ballast AS SELECT zeroblob(1000000)")
        connection.connection.execute("PRAGMA max_page_count=1")
    return execute(sql, *arguments)
with connection.execute_wrapper(fill_up):
    call_command("migrate")
"""


def kill_during(cluster, *arguments):
    script = DYING.format([str(argument) for argument in arguments])
    assert cluster.command("shell", "--no-imports", "-c", script, check=False).returncode == -9


def contents(read):
    tables = ["django_migrations", "scheduling_schedule", "scheduling_run", "sessions_app_agent"]
    return [list(read(f"SELECT * FROM {table} ORDER BY id")) for table in tables]


@pytest.mark.parametrize("kind", ["home", "postgres"])
def test_a_killed_migration_changes_nothing_and_is_done_next_time(open_stored, kind):
    cluster = open_stored(kind).cluster
    before = contents(cluster.sql)
    kill_during(cluster, "migrate")
    assert contents(cluster.sql) == before

    cluster.command("migrate")
    assert [len(rows) for rows in contents(cluster.sql)[1:]] == [len(rows) for rows in before[1:]]
    assert len(contents(cluster.sql)[0]) > len(before[0])


def test_a_disk_that_fills_up_changes_nothing_and_is_named(open_stored):
    cluster = open_stored("home").cluster
    before = contents(cluster.sql)
    done = cluster.command("shell", "--no-imports", "-c", FILLING, check=False)

    assert done.stderr.endswith("The database can't be used: database or disk is full\n")
    assert contents(cluster.sql) == before


def test_a_killed_restore_leaves_no_table_and_can_be_repeated(open_stored):
    stored = open_stored("backup", "scaled")
    cluster = stored.cluster
    kill_during(cluster, "restore", stored.backup)
    assert cluster.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []

    # As under Compose, which sets the tables up before anything can be restored.
    cluster.command("migrate")
    cluster.command("restore", stored.backup)
    total = sum(answers["/api/schedules?limit=500"]["total"] for answers in stored.answers.values())
    assert cluster.sql("SELECT count(*) FROM scheduling_schedule") == [(total,)]


def test_serve_keeps_a_private_copy_with_what_only_the_log_held(open_stored):
    cluster = open_stored("home").cluster
    with closing(cluster.connect()) as older:
        older.execute("PRAGMA journal_mode=WAL")
        older.execute("UPDATE scheduling_schedule SET title = 'Written last'")
        before, ids = contents(older.execute), dict(older.execute("SELECT name, seq FROM sqlite_sequence"))
        cluster.web.start()
        wait_until(lambda: "http://" in cluster.web.log())

    [copy] = cluster.home.glob(f"{SQLITE}.*")
    assert str(copy) in cluster.web.log()
    assert copy.stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(copy)) as kept:
        assert contents(kept.execute) == before
    # The newest session was deleted, and its id must never mean another.
    assert (
        cluster.sql("SELECT 1 FROM sessions_app_session WHERE id = %s", [ids["sessions_app_session"]]) == []
    )
    assert all(seq >= ids.get(name, 0) for name, seq in cluster.sql("SELECT name, seq FROM sqlite_sequence"))


def test_nothing_is_migrated_under_a_running_older_release(open_stored):
    def beat():
        cluster.sql("UPDATE scheduling_process SET pulse = pulse + 1, seen_at = datetime('now')")
        return True

    cluster = open_stored("home").cluster
    before = contents(cluster.sql)
    with ThreadPoolExecutor() as pool:
        beat()
        migrating = pool.submit(cluster.command, "migrate", check=False)
        wait_until(lambda: beat() and migrating.done())

    assert "An older Meanwhile is running on this database (beat" in migrating.result().stderr
    assert contents(cluster.sql) == before


@pytest.mark.django_db
def test_a_newer_releases_database_is_refused():
    MigrationRecorder(connection).record_applied("scheduling", "9999_later")
    for start in [require_migrated, lambda: call_command("migrate")]:
        with pytest.raises(CommandError, match="A newer version of Meanwhile has upgraded"):
            start()
