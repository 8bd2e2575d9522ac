from datetime import timedelta

import pytest

from scheduling import visible
from scheduling.actions import runs
from scheduling.actions.schedules import edit, lifecycle
from scheduling.definition.declaration import TIMING_KEYS
from scheduling.models import Run, Schedule
from sessions_app.access import Actor, Via
from sessions_app.errors import Conflict, Forbidden, Invalid, Stale
from tests.factories import AgentFactory
from tests.fixtures import START, history


def test_each_edit_is_a_revision_and_runs_keep_theirs(make_schedule, actor, engine):
    schedule = make_schedule(name="a", prompt="First", inputs={"n": 1})
    runs.run_now(actor, "a")
    edit.update(actor, "a", {"prompt": "Second", "inputs": {"n": True}})
    [run] = engine.deliver()
    assert (run.version, run.definition.prompt, run.definition.inputs) == (1, "First", {"n": 1})
    assert list(schedule.revisions.order_by("version").values_list("version", "status", "author")) == [
        (1, "superseded", "admin, by REST"),
        (2, "current", "admin, by REST"),
    ]
    event = schedule.events.latest("pk")
    assert (event.revision.version, set(event.changes)) == (2, {"prompt", "inputs"})


def test_a_rollback_is_a_new_revision_and_an_unchanged_timing_keeps_its_phase_and_count(
    make_schedule, actor, engine, clock
):
    first = make_schedule("every 10m", name="a", prompt="First", ends={"times": 3})
    clock.shift(700)
    engine.deliver()
    edit.update(actor, "a", {"name": "b", "prompt": "Second", "timeout": "1h"})
    back = edit.rollback(actor, "b", 1)
    assert (back.version, back.public, back.times_left) == (3, first.public, 2)
    assert back.next_run_at == START + timedelta(minutes=20)
    assert edit.rollback(actor, "a", 1).version == 3


def test_a_rollback_restores_another_timing_and_fires_no_slot_of_the_past(
    make_schedule, actor, engine, clock
):
    schedule = make_schedule("every 10m", name="a")
    edit.update(actor, "a", {"when": "every 5h"})
    clock.shift(3700)
    assert edit.rollback(actor, "a", 1).next_run_at == START + timedelta(minutes=70)
    engine.tick()
    assert history(schedule) == []


def test_a_rollback_is_refused_where_what_it_names_has_gone(make_schedule, actor, clock):
    other = AgentFactory(owner=actor.user)
    make_schedule("in 1m", name="a")
    edit.update(actor, "a", {"when": "every 1h", "agent": other.name})
    edit.update(actor, "a", {"agent": "hook"})
    other.delete()
    clock.shift(120)
    for version, cause in {1: "no run ahead", 2: "agent was deleted", 9: "no version 9"}.items():
        with pytest.raises((Conflict, Invalid), match=cause):
            edit.rollback(actor, "a", version)
    assert Schedule.objects.get().version == 3


def test_a_scoped_token_sees_no_revision_from_before_the_schedule_came_to_it(make_schedule, actor):
    other = AgentFactory(owner=actor.user)
    make_schedule(name="a", prompt="Secret")
    schedule = edit.update(actor, "a", {"agent": other.name, "prompt": "Open"})
    bot = Actor(actor.user, Via.REST, agent=other)
    assert [each.version for each in visible.revisions(bot, schedule)] == [2]
    with pytest.raises(Invalid, match="no version 1"):
        edit.rollback(bot, "a", 1)


def test_a_stale_tag_is_refused_but_a_run_makes_none_stale(make_schedule, actor, engine, clock):
    read = [make_schedule(name="a").etag]
    clock.shift(600)
    engine.deliver()
    edit.update(actor, "a", {"prompt": "Mine"}, if_match=read)
    for act in (lifecycle.delete, runs.run_now):
        with pytest.raises(Stale):
            act(actor, "a", if_match=read)
    assert Schedule.objects.get().status == "active"


def test_a_run_that_outlives_its_schedule_keeps_what_it_sent(make_schedule, actor, engine):
    make_schedule(name="a", prompt="Mine")
    runs.run_now(actor, "a")
    running = engine.claim()
    lifecycle.delete(actor, "a")
    engine.answer(running)
    run = Run.objects.get()
    assert (run.status, run.version, run.definition.prompt, str(run)) == ("succeeded", None, "Mine", "a #1")


def test_a_schedule_that_no_clock_starts_stays_active_between_runs(make_schedule, actor, engine):
    schedule = make_schedule(name="a")
    schedule.revisions.update(stored=schedule.definition.replace(**dict.fromkeys(TIMING_KEYS)).stored)
    lifecycle.pause(actor, "a")
    lifecycle.resume(actor, "a")
    runs.run_now(actor, "a")
    engine.deliver()
    assert history(schedule) == [("succeeded", 0)]
    assert (schedule.status, schedule.next_run_at, schedule.description) == ("active", None, "At no set time")


def test_a_runs_own_data_stands_in_for_its_revisions(make_schedule, actor, engine):
    make_schedule(name="a", prompt="Mine", inputs=1)
    Run.objects.filter(pk=runs.run_now(actor, "a").pk).update(data={"inputs": 2})
    [run] = engine.claim()
    assert (run.definition.prompt, run.definition.inputs) == ("Mine", 2)


def test_a_person_takes_back_a_schedule_that_format_1_ended_with_a_rejected_edit(make_schedule, actor, agent):
    schedule = make_schedule(name="a", prompt="Mine")
    edit.update(actor, "a", {"prompt": "Rejected", "status": "cancelled"})
    schedule.revisions.filter(version=2).update(status="rejected")
    with pytest.raises(Forbidden):
        edit.rollback(Actor(actor.user, Via.REST, agent=agent), "a", 1)
    edit.rollback(actor, "a", 1)
    reopened = edit.update(actor, "a", {"when": "every 1h"})
    assert (reopened.status, reopened.prompt) == ("active", "Mine")
    assert schedule.revisions.get(version=2).status == "rejected"
