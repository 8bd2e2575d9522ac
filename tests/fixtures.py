"""Fixtures for tests that use the database in their own process."""

from datetime import UTC, datetime

import pytest
import time_machine

from scheduling.actions.schedules.create import create
from scheduling.models import Revision
from sessions_app.access import Actor, Via
from sessions_app.models import Agent
from tests.factories import AgentFactory, UserFactory
from tests.stepping import Engine

START = datetime(2027, 1, 6, 19, tzinfo=UTC)


@pytest.fixture
def clock():
    """Stands still at START, a Wednesday, until `clock.shift(seconds)`."""
    with time_machine.travel(START, tick=False) as traveller:
        yield traveller


@pytest.fixture
def user(db):
    """An administrator."""
    # The migration's rows don't outlive a test that flushes the database.
    Agent.objects.get_or_create(name="reminder", kind="reminder", shared=True, idempotent=True)
    Agent.objects.get_or_create(name="callback", kind="callback")
    return UserFactory(username="admin", admin=True)


@pytest.fixture
def agent(user):
    """The user's default: a webhook that `engine` answers for."""
    return AgentFactory(owner=user, name="hook")


@pytest.fixture
def actor(user):
    return Actor.person(user, Via.REST)


@pytest.fixture
def engine(db):
    return Engine()


@pytest.fixture
def make_schedule(actor, agent):
    def make(when="every 10m", *, by=actor, **fields):
        return create(by, {"prompt": "Check the error rates", "when": when, **fields})[0]

    return make


def history(schedule):
    """A schedule's rows as (status, slots), oldest first. Also brings the schedule up to date."""
    schedule.refresh_from_db()
    return list(schedule.runs.order_by("number").values_list("status", "slots"))


def spoil(schedule, **stored):
    """Change a stored definition as no verb would."""
    revision = Revision.objects.filter(schedule=schedule, status="current")
    revision.update(stored=revision.get().stored | stored)
    schedule.refresh_from_db()
