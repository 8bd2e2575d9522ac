"""A migrated database with the user `admin` and a token of theirs, made once and then copied."""

import hashlib
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import cache
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

ROOT = Path(__file__).resolve().parents[2]
MEANWHILE = Path(sys.executable).with_name("meanwhile")
CACHE = ROOT / ".pytest_cache" / "databases"
SQLITE = "meanwhile.sqlite3"
FILL = """
from django.core.management import call_command
from scheduling.management import accounts
from sessions_app.models import Token
call_command("migrate", verbosity=0)
Token.objects.issue(user=accounts.administrator_to_welcome(), is_admin=True)
"""


def without_settings():
    """This process's environment, without its Meanwhile settings."""
    ours = ("MEANWHILE_", "DATABASE_URL", "REDIS_URL", "DJANGO_SETTINGS_MODULE", "CELERY_")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)}


def environment(home, **more):
    settings = {"MEANWHILE_HOME": home, "MEANWHILE_TIMEZONE": "UTC", "NO_PROXY": "127.0.0.1,localhost"} | more
    return without_settings() | {name: str(value) for name, value in settings.items()}


@cache
def name():
    digest = hashlib.sha256(f"{FILL} {version('django')} {version('django-celery-beat')}".encode())
    for source in [*sorted(ROOT.glob("*/migrations/*.py")), ROOT / "scheduling/models/large_tables.py"]:
        digest.update(source.read_bytes())
    return f"template_{digest.hexdigest()[:12]}"


def fill(**settings):
    with tempfile.TemporaryDirectory() as home:
        command = [MEANWHILE, "shell", "--no-imports", "-c", FILL]
        done = subprocess.run(command, env=environment(home, **settings), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def copy_sqlite(home):
    CACHE.mkdir(parents=True, exist_ok=True)
    template = CACHE / name()
    with FileLock(CACHE / "lock"), tempfile.TemporaryDirectory(dir=CACHE) as folder:
        if not template.exists():
            fill(DATABASE_URL=f"sqlite:///{folder}/draft")
            with closing(sqlite3.connect(f"{folder}/draft")) as draft:
                draft.execute("VACUUM INTO ?", [f"{folder}/whole"])
            Path(folder, "whole").replace(template)
    shutil.copyfile(template, home / SQLITE)
    with closing(sqlite3.connect(home / SQLITE)) as copy:
        copy.execute("PRAGMA journal_mode=WAL")


def copy_postgres(server):
    """The URL of the copy."""
    with server.connect() as connection:
        connection.execute("SELECT pg_advisory_lock(1)")
        if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name()]).fetchone():
            url = server.fresh_database()
            fill(DATABASE_URL=url)
            connection.execute(f"ALTER DATABASE {url.rpartition('/')[2]} RENAME TO {name()}")
    return server.fresh_database(name())
