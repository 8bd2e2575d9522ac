"""The manual's example, as a script, as a worker's module and under mypy."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cluster import wait_until
from tests.support.template import environment

ROOT = Path(__file__).parents[2]
EXAMPLE, LISTENER = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)

PAYLOADS = """
from dataclasses import dataclass

@dataclass
class Report:
    days: int

@scheduler.callback
async def report(payload: Report, run: RunInfo) -> None: ...

scheduler.set(300, send_reminder, {"message": "stand up"}, retry={"attempts": 2})
scheduler.every(60, report, Report(7))
scheduler.set(300, send_reminder, {"message": 3})  # wrong
scheduler.set(300, send_reminder, {"mesage": "stand up"})  # wrong
scheduler.every(60, send_reminder, {})  # wrong
scheduler.every(60, send_reminder, Report(7))  # wrong
scheduler.every(60, report, {"days": 7})  # wrong
"""
# Meanwhile's own modules are checked elsewhere; those that the facade's types don't need are left unread.
MYPY = f"""
[mypy]
mypy_path = {ROOT}
strict = True
follow_imports = silent
[mypy-django.*,pydantic.*,config.*,sessions_app.*,scheduling.scheduler.store,scheduling.scheduler.payloads]
follow_imports = skip
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / "reminders.py").write_text(EXAMPLE)
    return tmp_path / "reminders.py"


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=False, **options
    )


def test_the_example_runs_and_its_result_reaches_the_inbox(make_cluster, script):
    script.with_name("listener.py").write_text(LISTENER)
    env = {"PYTHONPATH": script.parent, "MEANWHILE_CALLBACKS": "reminders,listener", "PYTHONUNBUFFERED": 1}
    cluster = make_cluster("embedded", env)
    done = python(script, env=cluster.env)
    assert done.stdout == "water - Every hour\n", done.stderr
    [result] = wait_until(lambda: cluster.api.get("/api/results")["results"])
    assert (result["text"], result["read"]) == ("Reminder 1: stand up", False)
    assert "schedule:execute send_reminder" in cluster.logs()


def test_importing_touches_nothing_and_a_missing_database_is_named(script, tmp_path):
    env = environment(tmp_path / "home")
    assert python("-c", "import reminders", cwd=tmp_path, env=env).returncode == 0
    assert not (tmp_path / "home").exists()
    assert "Run `meanwhile serve` once." in python(script, env=env).stderr


def test_mypy_accepts_a_right_payload_and_rejects_a_wrong_one(script, tmp_path):
    script.write_text(source := EXAMPLE + PAYLOADS)
    (tmp_path / "mypy.ini").write_text(MYPY)
    report = python("-m", "mypy", script.name, cwd=tmp_path).stdout
    rejected = {int(line) for line in re.findall(r"^reminders.py:(\d+): error", report, re.MULTILINE)}
    wrong = {number for number, line in enumerate(source.splitlines(), 1) if line.endswith("# wrong")}
    assert rejected == wrong, report
