import pytest
from axes.models import AccessAttempt, AccessLog
from django.contrib.admin.models import CHANGE, LogEntry

from scheduling.actions.schedules import edit
from scheduling.actions.schedules.create import create
from scheduling.models import Channel, Notification, Process
from sessions_app.access import Actor
from sessions_app.agents.protocol import Usage
from sessions_app.models import Token
from tests.admin.browsing import Admin
from tests.factories import AgentFactory, UserFactory


@pytest.fixture
def admin(user, clock):
    browser = Admin()
    browser.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return browser


@pytest.fixture
def bea(agent):
    """A user who is no administrator."""
    agent.shared = True
    agent.save()
    return UserFactory(username="bea")


@pytest.fixture
def schedule(clock, bea, make_schedule):
    return make_schedule(name="errors", by=Actor.person(bea))


@pytest.fixture
def fill(user, clock, engine):
    """Adds a row to every table, with `words` wherever text can stand."""

    def add(words):
        owner = UserFactory(admin=True)
        name, actor = f"{words} {owner.pk}".replace("/", ""), Actor.person(owner)
        agent = AgentFactory(owner=owner, name=name, model=words)
        channel = Channel.objects.create(owner=owner, name=name, service=words, url="json://127.0.0.1:9")
        schedule, _ = create(actor, {"name": name, "prompt": "Look", "when": "in 1m", "inputs": [words]})
        edit.update(actor, name, {"prompt": words, "title": words})
        clock.shift(60)
        engine.deliver(words, usage=Usage(10, 5))
        Notification.objects.create(
            schedule=schedule, channel=channel, run_number=1, kind="result", title=words, error=words
        )
        Token.objects.issue(user=owner, name=words, agent=agent, session=schedule.session)
        Process.objects.create(role="beat", host=words, pid=1)
        AccessAttempt.objects.create(username=name, user_agent=words, failures_since_start=1)
        AccessLog.objects.create(username=name, user_agent=words)
        LogEntry.objects.log_actions(owner.pk, [schedule], CHANGE, words)

    return add
