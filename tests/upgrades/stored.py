"""Puts a stored installation of format 1 into a cluster, which is neither upgraded nor started."""

import gzip
import json
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from sessions_app.sealing import seal, unseal
from tests.support.services import Postgres
from tests.support.template import SQLITE

FOLDER = Path(__file__).with_name("format_1")
SECRET_KEY = "the-secret-key-of-the-stored-installations"


def unpacked(name):
    return gzip.decompress((FOLDER / name).read_bytes())


class Stored:
    """`kind` is "home", "postgres" or "backup", which is left in the file `backup` beside an empty database.

    Its agents and channels are pointed at the servers whose URLs are `hook` and `model`.
    """

    def __init__(self, make_cluster, kind, *, hook, model, mode=None):
        mode = mode or ("scaled" if kind == "postgres" else "embedded")
        self.cluster = cluster = make_cluster(mode, {"MEANWHILE_CALLBACKS": "reminders"}, start=False)
        facts = json.loads(unpacked("postgres.json.gz" if kind == "postgres" else "sqlite.json.gz"))
        self.tokens, self.answers, was = facts["tokens"], facts["answers"], facts["addresses"]
        self.moves = {was["hook"]: urlsplit(hook).netloc, was["model"]: urlsplit(model).netloc}
        cluster.api.token = self.tokens["admin"]
        shutil.copy(FOLDER / "reminders.py", cluster.home)
        if mode == "scaled":
            cluster.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        else:
            (cluster.home / SQLITE).unlink()

        if kind == "backup":
            self.backup = cluster.folder / "meanwhile.backup"
            lines = unpacked("meanwhile.backup").decode().splitlines(keepends=True)
            rows = (self.moved(line) if '{"clear":' in line else line for line in lines)
            self.backup.write_bytes(gzip.compress("".join(rows).encode()))
            return
        (cluster.home / "secret_key").write_text(SECRET_KEY)
        if kind == "home":
            (cluster.home / SQLITE).write_bytes(unpacked(f"{SQLITE}.gz"))
        else:
            psql = [Postgres.programs() / "psql", "-Xq", "-vON_ERROR_STOP=1", cluster.env["DATABASE_URL"]]
            subprocess.run(psql, input=unpacked("postgres.sql.gz"), check=True, stdout=subprocess.DEVNULL)
        self._point_at_our_servers()

    def moved(self, text):
        for old, new in self.moves.items():
            text = text.replace(old, new)
        return text

    def _point_at_our_servers(self):
        sql = self.cluster.sql
        for pk, url, tools in sql("SELECT id, url, CAST(tools AS text) FROM sessions_app_agent"):
            moved = [self.moved(url), self.moved(tools), pk]
            sql("UPDATE sessions_app_agent SET url = %s, tools = %s WHERE id = %s", moved)
        for pk, sealed in sql("SELECT id, sealed FROM scheduling_channel"):
            moved = seal(self.moved(unseal(sealed, SECRET_KEY)), SECRET_KEY)
            sql("UPDATE scheduling_channel SET sealed = %s WHERE id = %s", [moved, pk])
