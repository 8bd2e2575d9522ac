import subprocess
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from scheduling.models import Notification, Process
from sessions_app.agents.protocol import Fault
from sessions_app.sealing import seal
from tests.factories import AgentFactory
from tests.notifications.channels import add_channel
from tests.support import template
from tests.support.services import Redis
from tests.support.webhook import WebhookServer


@pytest.fixture
def doctor(transactional_db, clock, agent, engine):
    """Examines a healthy installation, and gives whether it passed and what was said."""

    def examine():
        out = StringIO()
        try:
            call_command("doctor", stdout=out)
        except CommandError:
            return False, out.getvalue()
        return True, out.getvalue()

    Process.objects.register("beat")
    with WebhookServer() as hook:
        agent.settings["url"] = hook.url
        agent.save()
        yield examine


def test_a_healthy_installation_passes(doctor):
    passed, said = doctor()

    assert passed, said
    assert {line.split()[0] for line in said.splitlines()} == {"ok"}
    assert "'hook' passes its test." in said


def test_a_stopped_server_has_overdue_schedules(doctor, make_schedule, clock):
    make_schedule(name="errors")
    clock.shift(700)
    passed, said = doctor()

    assert not passed
    assert "no schedule falls due" in said
    assert "no prompt is delivered" in said
    assert "Overdue by more than a minute: 'errors' of admin." in said
    assert "Fix: Start `meanwhile serve`." in said


def test_a_queue_without_a_worker_is_named(doctor, agent):
    agent.queue = "gpu"
    agent.save()
    passed, said = doctor()

    assert not passed
    assert "`meanwhile worker --queue gpu`" in said


def test_agents_that_are_down_or_unreadable_are_named(doctor, user, closed_port):
    AgentFactory(
        owner=user, name="down", url=f"http://127.0.0.1:{closed_port}/", secrets={"api_key": "s3cret"}
    )
    AgentFactory(owner=user, name="locked", sealed=seal({"api_key": "s3cret"}, "another key"))
    passed, said = doctor()

    assert not passed
    assert "problem  Agents     'down': " in said
    assert "The key of 'locked' can't be decrypted." in said
    assert "s3cret" not in said


def test_a_halted_schedule_and_a_failing_channel_give_their_causes(
    doctor, make_schedule, user, engine, clock
):
    add_channel(user, "phone", "json://127.0.0.1:9/never-called")
    make_schedule(name="errors", notify={"channels": ["phone"]})
    for _ in range(3):
        clock.shift(600)
        engine.fail(engine.start(), Fault.MISCONFIGURED, "Bad \x1b[2Jkey.")
    Notification.objects.update(attempts=1, error="No such topic.")
    _, said = doctor()

    assert "'errors' of admin was paused. It failed 3 times in a row: Bad [2Jkey." in said
    assert "The last notification to 'phone' failed: No such topic." in said


def test_doubtful_settings_warn_without_failing(doctor, settings, monkeypatch):
    settings.MEANWHILE_SCHEDULES = False
    monkeypatch.setenv("MEANWHILE_RETENTION_DAY", "30")
    passed, said = doctor()

    assert passed
    assert "MEANWHILE_SCHEDULES=on" in said
    assert "Did you mean MEANWHILE_RETENTION_DAYS?" in said


def test_a_missing_callback_module_is_a_problem(doctor, settings):
    settings.MEANWHILE_CALLBACKS = ["no_such_module"]
    passed, said = doctor()

    assert not passed
    assert "no_such_module can't be imported" in said


def test_redis_is_asked(doctor, settings):
    with Redis() as redis:
        settings.REDIS_URL = redis.url
        assert "Redis answers." in doctor()[1]


@pytest.mark.parametrize(
    ("settings_", "sayings"),
    [
        ({}, ["Fix: Run `meanwhile migrate`."]),
        (
            {
                "DATABASE_URL": "postgres://a:s3cret@127.0.0.1:{}/a",
                "REDIS_URL": "redis://:s3cret@127.0.0.1:{}",
            },
            ["Start PostgreSQL, or correct DATABASE_URL.", "Start Redis, or correct REDIS_URL."],
        ),
        ({"MEANWHILE_SCHEDULES": "maybe"}, ["must be on or off"]),
    ],
)
def test_the_command_works_when_nothing_else_does(tmp_path, closed_port, settings_, sayings):
    env = template.environment(tmp_path, **{name: url.format(closed_port) for name, url in settings_.items()})
    done = subprocess.run([template.MEANWHILE, "doctor"], env=env, capture_output=True, text=True)

    said = done.stdout + done.stderr
    assert done.returncode == 1
    assert all(saying in said for saying in sayings), said
    assert "s3cret" not in said
    assert "Traceback" not in said
