from datetime import timedelta

import pytest

from scheduling.actions import runs
from scheduling.actions.schedules import lifecycle
from scheduling.actions.schedules.edit import update
from scheduling.models import Schedule
from sessions_app.errors import Conflict, Invalid
from tests.factories import AgentFactory
from tests.fixtures import START, history, spoil

pytestmark = pytest.mark.usefixtures("clock")


@pytest.mark.parametrize("when", ["every 10m for 8 hours", "daily at 9am", "in 1 minute", "0 9 * * 1"])
def test_what_was_read_can_be_sent_back(make_schedule, actor, engine, clock, when):
    schedule = make_schedule(when, jitter="1s", retry={"attempts": 2})
    clock.shift(100)
    engine.deliver()
    before = Schedule.objects.values().get()
    update(actor, schedule.name, schedule.public | {"status": before["status"], "run_count": 7})
    assert Schedule.objects.values().get() == before


def test_an_edit_keeps_the_phase_and_is_logged(make_schedule, actor, clock):
    schedule = make_schedule("every 10m")
    clock.shift(100)
    edited = update(actor, schedule.name, {"prompt": "New", "when": "every 10m"})
    assert edited.next_run_at == schedule.next_run_at
    event = schedule.events.latest("pk")
    assert (event.actor, event.changes) == (
        "admin, by REST",
        {"prompt": {"from": schedule.prompt, "to": "New"}},
    )


def test_a_one_shot_becomes_repeating_and_back_with_nothing_left(make_schedule, actor, engine, clock):
    schedule = make_schedule("in 5 minutes")
    repeating = update(actor, schedule.name, {"when": "every 1h", "ends": {"times": 5}})
    assert (repeating.kind, repeating.ends_at, repeating.times_left) == ("interval", None, 5)
    clock.shift(300)
    assert engine.deliver() == []
    once = update(actor, schedule.name, repeating.public | {"when": "in 2 hours"})
    assert (once.kind, once.times_left, once.public["ends"]) == ("once", None, None)
    clock.shift(timedelta(days=1))
    engine.deliver()
    assert history(schedule) == [("succeeded", 1)]
    assert schedule.status == "completed"


def test_a_finished_schedule_reopens_only_with_a_future_slot(make_schedule, actor, engine, clock):
    schedule = make_schedule("in 1 minute")
    clock.shift(60)
    engine.deliver()
    with pytest.raises(Invalid, match="new `when`"):
        update(actor, schedule.name, {"status": "active"})
    assert update(actor, schedule.name, {"prompt": "New"}).status == "completed"
    assert update(actor, schedule.name, {"when": "in 1 minute", "status": "active"}).status == "active"
    clock.shift(60)
    assert [run.number for run in engine.deliver()] == [2]


def test_more_times_reopen_a_schedule_that_used_them_up(make_schedule, actor, engine, clock):
    schedule = make_schedule("every 1m", ends={"times": 1})
    clock.shift(60)
    engine.deliver()
    assert update(actor, schedule.name, {"ends": {"times": 2}}).next_run_at == START + timedelta(minutes=2)


def test_a_stale_copy_sent_back_does_not_run_its_times_again(make_schedule, actor, engine, clock):
    schedule = make_schedule("every 1m", ends={"times": 1})
    copy = schedule.public | {"status": "active"}
    clock.shift(60)
    engine.deliver()
    with pytest.raises(Invalid, match="is completed"):
        update(actor, schedule.name, copy)

    update(actor, schedule.name, copy | {"ends": {"times": 2}})
    for _ in range(2):
        clock.shift(60)
        engine.deliver()
    assert history(schedule) == [("succeeded", 1)] * 2
    assert schedule.status == "completed"


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"ends": {"times": 3}}, "cancelled"),
        ({"ends": {"times": 3}, "status": "active"}, "active"),
        ({"when": "every day at 9am", "status": "Active"}, "active"),
        ({"when": "every day at 9am", "ends": None, "status": "active"}, "active"),
        ({"when": "every 2h", "status": "paused"}, "paused"),
        ({"when": "every 2h", "status": "canceled"}, "cancelled"),
    ],
)
def test_a_cancelled_schedule_comes_back_only_when_that_is_meant(make_schedule, actor, change, status):
    schedule = lifecycle.cancel(actor, make_schedule("daily at 9am").name)
    assert update(actor, schedule.name, change).status == status


def test_a_new_zone_moves_wall_clock_slots(make_schedule, actor):
    schedule = make_schedule("daily at 9am")
    moved = update(actor, schedule.name, {"timezone": "Europe/Berlin"})
    assert moved.next_run_at == START.replace(day=7, hour=8)


def test_an_edit_loses_no_slot_that_beat_has_not_reached(make_schedule, actor, clock):
    schedule = make_schedule("every 1m")
    clock.shift(180)
    update(actor, schedule.name, {"when": "every 1h"})
    assert history(schedule) == [("missed", 2), ("queued", 1)]


def test_an_edit_fires_nothing_while_switched_off(make_schedule, actor, engine, clock, settings):
    schedule = make_schedule("every 10m")
    settings.MEANWHILE_SCHEDULES = False
    clock.shift(1900)
    assert update(actor, schedule.name, {"prompt": "New"}).next_run_at == schedule.next_run_at
    assert history(schedule) == []

    settings.MEANWHILE_SCHEDULES = True
    assert [run.definition.prompt for run in engine.deliver()] == ["New"]


def test_slots_that_pass_while_paused_are_not_due(make_schedule, actor, engine, clock):
    schedule = make_schedule("every 10m")
    lifecycle.pause(actor, schedule.name)
    lifecycle.pause(actor, schedule.name)
    clock.shift(timedelta(minutes=35))
    assert lifecycle.resume(actor, schedule.name).next_run_at == START + timedelta(minutes=40)
    assert engine.start() == []
    assert list(schedule.events.order_by("pk").values_list("kind", flat=True)) == [
        "created",
        "paused",
        "resumed",
    ]


@pytest.mark.parametrize("when", ["in 5 minutes", "every 1m for 5 minutes"])
def test_a_schedule_whose_time_ran_out_while_paused_expires(make_schedule, actor, engine, clock, when):
    schedule = make_schedule(when, status="paused")
    clock.shift(301)
    engine.tick()
    assert history(schedule) == []
    assert schedule.status == "expired"


def test_a_prompt_longer_than_todays_limit_still_fires_and_can_be_paused(make_schedule, actor, engine, clock):
    schedule = make_schedule("every 1m")
    spoil(schedule, prompt="x" * 20_000)
    clock.shift(60)
    assert len(engine.deliver()[0].definition.prompt) == 20_000
    sent_back = Schedule.objects.get().public
    assert update(actor, schedule.name, sent_back | {"status": "paused"}).status == "paused"


def test_a_refused_edit_changes_nothing(make_schedule, actor):
    make_schedule(name="taken", prompt="Other")
    schedule = make_schedule(name="mine")
    before = list(Schedule.objects.order_by("pk").values())
    with pytest.raises(Conflict):
        update(actor, schedule.name, {"name": "Taken"})
    with pytest.raises(Invalid):
        update(actor, schedule.name, {"prompt": "New", "status": "completed"})
    assert list(Schedule.objects.order_by("pk").values()) == before


def test_its_own_session_follows_a_change_of_agent(make_schedule, actor, user):
    schedule, other = make_schedule(), AgentFactory(owner=user)
    moved = update(actor, schedule.name, {"agent": other.name})
    assert (moved.session_id, moved.session.agent) == (schedule.session_id, other)


def test_run_now_works_when_paused_or_finished_and_uses_up_no_times(make_schedule, actor, engine):
    schedule = make_schedule(ends={"times": 1})
    for stop in (lifecycle.pause, lifecycle.cancel):
        stop(actor, schedule.name)
        assert runs.run_now(actor, schedule.name) == runs.run_now(actor, schedule.name)
        engine.deliver()
    assert history(schedule) == [("succeeded", 0), ("succeeded", 0)]
    assert (schedule.status, schedule.times_used) == ("cancelled", 0)


def test_retry_makes_a_new_run_and_cancel_ends_a_waiting_one(make_schedule, actor, engine, clock):
    make_schedule("in 1 minute")
    clock.shift(60)
    [failed] = engine.deliver("")
    again = runs.retry(actor, failed.pk)
    assert (again.retry_of, again.number, runs.retry(actor, failed.pk)) == (failed, 2, again)
    assert runs.cancel(actor, again.pk).status == "cancelled"
    assert engine.claim() == []
    with pytest.raises(Conflict, match="already ended"):
        runs.cancel(actor, failed.pk)
