"""The caps on agents' schedules, and when an agent is trusted."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product
from threading import Barrier

import pytest
from django.db import connection

from scheduling.actions import runs
from scheduling.actions.schedules import lifecycle, proposals
from scheduling.actions.schedules.edit import update
from scheduling.actions.sessions import post_message
from scheduling.models import Run, Schedule
from scheduling.transitions.outcome import Ending
from sessions_app.access import Actor, Via
from sessions_app.errors import Conflict, Forbidden, Invalid
from tests.factories import AgentFactory, SessionFactory, UserFactory


def at_once(*calls):
    """How many of the calls, started together, were not refused."""
    barrier = Barrier(len(calls))

    def attempt(call):
        try:
            barrier.wait()
            return bool(call())
        except Conflict:
            return False
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as threads:
        return sum(threads.map(attempt, calls))


def test_the_cap_counts_what_agents_keep_live_and_spares_people(make_schedule, bot, asker, settings):
    settings.MEANWHILE_AGENT_MAX_SCHEDULES = 2
    make_schedule(name="mine")
    lifecycle.pause(bot, make_schedule(name="a", by=bot).name)
    make_schedule(name="b", by=asker)
    with pytest.raises(Conflict, match="at most 2 live"):
        make_schedule(name="c", by=bot)
    assert make_schedule(name="mine too", when="every 1s").origin == "user"
    lifecycle.cancel(bot, "a")
    make_schedule(name="c", by=bot)
    with pytest.raises(Conflict, match="at most 2 live"):
        update(bot, "a", {"when": "every 1h"})


@pytest.mark.django_db(transaction=True)
def test_the_cap_holds_when_creating_and_reopening_race(make_schedule, bot, actor, settings):
    settings.MEANWHILE_AGENT_MAX_SCHEDULES = 3
    for number in range(6):
        lifecycle.cancel(actor, make_schedule(name=f"old{number}").name)
    creating = [lambda n=n: make_schedule(name=f"new{n}", by=bot) for n in range(6)]
    reopening = [lambda n=n: update(bot, f"old{n}", {"when": "every 1h"}) for n in range(6)]
    assert at_once(*creating, *reopening) == 3
    assert Schedule.objects.filter(status="active").count() == 3


@pytest.mark.django_db(transaction=True)
def test_racing_calls_to_run_now_make_one_run(make_schedule, bot):
    make_schedule(name="a", by=bot)
    assert at_once(*[lambda: runs.run_now(bot, "a")] * 8) == 1
    assert Run.objects.count() == 1


def test_short_lived_schedules_do_not_get_round_the_cap(make_schedule, bot, engine, clock, settings):
    settings.MEANWHILE_AGENT_MAX_SCHEDULES = 2
    for _ in range(2):
        make_schedule("in 1s", by=bot)
        clock.shift(1)
        engine.deliver()
    with pytest.raises(Conflict, match="ran in the last"):
        make_schedule("in 1s", by=bot)
    clock.shift(60)
    assert make_schedule("in 1s", by=bot).status == "active"


@pytest.mark.parametrize(
    "when", ["every 59s", {"every": "30s", "between": ["09:00", "10:00"]}, "every 10s for 1 minute"]
)
def test_an_agent_can_neither_make_nor_edit_its_way_under_a_minute(make_schedule, bot, clock, when):
    with pytest.raises(Invalid, match="at most every"):
        make_schedule(when, by=bot)
    make_schedule("every 60s", name="a", by=bot)
    with pytest.raises(Invalid, match="at most every"):
        update(bot, "a", {"when": when})


def test_moving_a_one_shot_again_and_again_does_not_beat_the_pace(make_schedule, bot, engine, clock):
    make_schedule("in 1s", name="a", by=bot)
    clock.shift(1)
    engine.deliver()
    with pytest.raises(Invalid, match="must rest"):
        update(bot, "a", {"when": "in 1s"})
    with pytest.raises(Conflict, match="new time first"):
        runs.run_now(bot, "a")
    assert update(bot, "a", {"when": "in 60s"}).status == "active"


def test_run_now_and_retry_keep_their_distance_from_other_runs(make_schedule, bot, actor, engine, clock):
    make_schedule("every 10m", name="a", by=bot)
    first = runs.run_now(bot, "a")
    engine.fail(engine.claim())
    clock.shift(59)
    with pytest.raises(Conflict, match="has just run"):
        runs.run_now(bot, "a")
    with pytest.raises(Conflict, match="has just run"):
        runs.retry(bot, first.pk)
    clock.shift(490)
    with pytest.raises(Conflict, match="runs by itself"):
        runs.run_now(bot, "a")
    assert runs.run_now(actor, "a").number == 2


def test_a_pending_schedule_runs_only_once_a_person_approves(make_schedule, asker, actor, engine, clock):
    make_schedule(name="a", by=asker, status="active")
    clock.shift(600)
    assert engine.start() == []
    for who, act in [(actor, runs.run_now), *product([asker, actor], [lifecycle.resume, lifecycle.pause])]:
        with pytest.raises(Conflict, match="waiting for a person"):
            act(who, "a")
    proposals.approve(actor, "a")
    clock.shift(600)
    assert len(engine.start()) == 1


def test_no_kind_of_agent_approves(make_schedule, user, asker, bot):
    session = make_schedule(name="a", by=asker).session
    tool = Actor(user, Via.TOOL, agent=bot.agent, is_attended=True)
    for who in (
        asker,
        bot,
        tool,
        Actor(user, Via.MCP, is_admin=True),
        Actor(user, Via.REST, session=session),
    ):
        with pytest.raises(Forbidden):
            proposals.approve(who, "a")


@pytest.mark.parametrize(
    "edit", [{"prompt": "Other"}, {"when": "every 2m"}, {"inputs": 1}, {"session": "per_run"}]
)
def test_an_approval_covers_one_version(make_schedule, asker, actor, engine, edit):
    read = make_schedule(name="a", by=asker)
    proposals.approve(actor, "a", read.version)
    assert update(asker, "a", edit | {"status": "active"}).public == read.public
    with pytest.raises(Conflict, match="has changed"):
        proposals.approve(actor, "a", read.version)


def test_what_an_unattended_run_asks_for_needs_approval(make_schedule, bot, actor, engine, clock):
    make_schedule(name="running")
    make_schedule("every 1h", name="edited")
    lifecycle.pause(actor, make_schedule(name="paused").name)
    clock.shift(600)
    running = engine.start()
    with pytest.raises(Forbidden, match="nobody is watching"):
        runs.run_now(bot, "paused")
    assert make_schedule(name="during", by=bot).status == "pending"
    assert update(bot, "edited", {"prompt": "Other"}).proposal
    assert lifecycle.resume(bot, "paused").proposal.asks_status == "active"
    engine.answer(running)
    assert make_schedule(name="after", by=bot).status == "active"


def test_an_agent_that_outlives_its_worker_is_still_unattended(make_schedule, bot, agent, engine, clock):
    agent.idempotent = True
    agent.save()
    make_schedule(name="running")
    clock.shift(600)
    engine.fail(engine.start(), Ending.LOST)
    assert Run.objects.get().status == "retrying"
    assert make_schedule(name="during", by=bot).status == "pending"


@pytest.mark.parametrize(("typist", "status"), [("actor", "active"), ("bot", "pending")])
def test_a_turn_is_attended_only_if_a_person_typed_it(request, make_schedule, bot, engine, typist, status):
    session = SessionFactory(owner=bot.user, agent=bot.agent)
    post_message(request.getfixturevalue(typist), session.pk, {"text": "Set it up"})
    engine.claim()
    assert make_schedule(by=bot).status == status


@pytest.mark.parametrize(
    ("kind", "status"), [("opencode", "pending"), ("acp", "pending"), ("webhook", "active")]
)
def test_an_unscoped_mcp_call_may_come_from_any_running_coding_agent(
    make_schedule, user, engine, clock, kind, status
):
    make_schedule(name="running", agent=AgentFactory(owner=user, kind=kind).name)
    clock.shift(600)
    engine.start()
    assert make_schedule(by=Actor(user, Via.MCP)).status == status


@pytest.mark.parametrize("scoped", [True, False])
def test_a_shared_agent_working_for_another_does_not_speak_for_its_owner(make_schedule, user, engine, scoped):
    coder = AgentFactory(owner=user, kind="opencode", shared=True)
    guest = Actor.person(UserFactory())
    post_message(guest, SessionFactory(owner=guest.user, agent=coder).pk, {"text": "Schedule something"})
    engine.claim()
    assert make_schedule(by=Actor(user, Via.MCP, agent=coder if scoped else None)).status == "pending"


def test_an_agent_cannot_hurry_a_schedule_by_moving_its_zone(make_schedule, bot, engine, clock, settings):
    settings.MEANWHILE_AGENT_MIN_SECONDS = 86_400
    schedule = make_schedule("daily at 9am", by=bot, timezone="Europe/Berlin")
    clock.move_to(schedule.next_run_at)
    engine.deliver()
    with pytest.raises(Invalid, match="must rest"):
        update(bot, schedule.name, {"timezone": "Europe/London"})


def test_an_agent_takes_over_no_quick_schedule(make_schedule, bot):
    edited = update(bot, make_schedule("every 1s", prompt="Mine").name, {"prompt": "Something else"})
    assert (edited.prompt, edited.proposal.definition.prompt) == ("Mine", "Something else")
