"""Makes the files in format_1/ with the release that wrote that format, which it takes from git.

    python -m tests.upgrades.make_format_1

It lives through the same story on SQLite and on PostgreSQL, and kills the server in the middle of its work.
"""

import gzip
import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg

from tests.support.client import Api
from tests.support.model import ModelServer
from tests.support.processes import Process, free_port, wait_until
from tests.support.services import Postgres
from tests.support.template import MEANWHILE, ROOT, SQLITE, environment
from tests.support.webhook import WebhookServer
from tests.upgrades.stored import FOLDER, SECRET_KEY
from tests.upgrades.story import MODEL_KEY, Story, answer

RELEASE = "88e3fc9"


class Release:
    """An installation of the release. `database` makes an empty one and gives its URL; without it, SQLite."""

    def __init__(self, code, home, database=None):
        self.home, self.database, self.port = home, database, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = environment(home, PYTHONPATH=code, MEANWHILE_CALLBACKS="reminders")
        home.mkdir()
        (home / "secret_key").write_text(SECRET_KEY)
        shutil.copy(FOLDER / "reminders.py", home)
        self.empty()

    def empty(self):
        if self.database:
            self.env["DATABASE_URL"] = self.database()
        for file in self.home.glob(f"{SQLITE}*"):
            file.unlink()

    def start(self, role="serve"):
        self.process = Process(role, [MEANWHILE, role, "--port", self.port], self.home, env=self.env).start()
        wait_until(self.answers)

    def answers(self):
        try:
            return Api(self.url).request("GET", "/healthz")
        except ConnectionError:
            assert self.process.alive, self.process.log()

    def command(self, *arguments, program=MEANWHILE):
        options = {"env": self.env, "cwd": self.home, "text": True}
        return subprocess.check_output([program, *map(str, arguments)], **options).strip()

    def python(self, file):
        return self.command(file, program=sys.executable)

    def sql(self, query):
        url = self.env.get("DATABASE_URL")
        with closing(psycopg.connect(url) if url else sqlite3.connect(self.home / SQLITE)) as connection:
            connection.execute(query)
            connection.commit()


def read_everything(api):
    """What REST shows to one token, by path."""
    shown = {}

    def read(path):
        shown[path] = api.get(path)
        return shown[path]

    for name in ["me", "digest", "spend", "agents", "channels", "tokens", "results?limit=500"]:
        read(f"/api/{name}")
    for schedule in read("/api/schedules?limit=500")["schedules"]:
        path = f"/api/schedules/{schedule['name']}"
        for part in ["events", "notifications"]:
            read(f"{path}/{part}")
        for run in read(f"{path}/runs")["runs"]:
            read(f"/api/runs/{run['id']}")
    for session in read("/api/sessions?limit=500")["sessions"]:
        read(f"/api/sessions/{session['id']}/messages")
    return shown


def live(release, name):
    """Leaves the release stopped, and stores what it showed last as NAME.json.gz."""
    with WebhookServer(answer) as hook, ModelServer(key=MODEL_KEY) as model:
        release.start()
        try:
            story = Story(release, hook, model)
            story.tell()
        finally:
            release.process.kill()
        addresses = {"hook": f"127.0.0.1:{hook.port}", "model": f"127.0.0.1:{model.port}"}
    release.sql("UPDATE scheduling_process SET host = 'old-server'")
    release.start("web")
    try:
        answers = {who: read_everything(Api(release.url, story.tokens[who])) for who in ["admin", "bob"]}
        admin = Api(release.url, story.tokens["admin"])
        answers["admin"] |= {f"/api/runs/{pk}": admin.get(f"/api/runs/{pk}") for pk in story.loose_runs}
    finally:
        release.process.term()
    facts = {"addresses": addresses, "tokens": story.tokens, "answers": answers}
    store(f"{name}.json.gz", json.dumps(facts, indent=1).encode())


def store(name, content):
    (FOLDER / name).write_bytes(gzip.compress(content, mtime=0))


def main():
    with tempfile.TemporaryDirectory() as name, Postgres(durable=False) as postgres:
        folder = Path(name)
        subprocess.run(["git", "archive", RELEASE, "-o", folder / "code.tar"], cwd=ROOT, check=True)
        shutil.unpack_archive(folder / "code.tar", folder / "code")

        release = Release(folder / "code", folder / "sqlite")
        live(release, "sqlite")
        release.command("backup", FOLDER / "meanwhile.backup", "--replace")
        release.sql(f"VACUUM INTO '{folder / SQLITE}'")
        store(f"{SQLITE}.gz", (folder / SQLITE).read_bytes())

        release = Release(folder / "code", folder / "postgres", postgres.fresh_database)
        live(release, "postgres")
        dump = [Postgres.programs() / "pg_dump", "--no-owner", release.env["DATABASE_URL"]]
        # Without the commands that only the newest psql knows.
        store("postgres.sql.gz", re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", subprocess.check_output(dump)))


if __name__ == "__main__":
    main()
