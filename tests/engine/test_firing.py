import random
from datetime import timedelta

import pytest

from scheduling.actions import runs
from scheduling.actions.schedules import edit, lifecycle
from scheduling.models import Result, Run, Schedule
from sessions_app.agents.protocol import Fault
from sessions_app.models import Message
from tests.factories import SessionFactory
from tests.fixtures import START, history, spoil

pytestmark = pytest.mark.usefixtures("clock")


def test_a_due_slot_is_delivered_once_and_stored(make_schedule, engine, clock):
    schedule = make_schedule("every 10m")
    clock.shift(599)
    assert engine.start() == []
    clock.shift(1)
    [run] = engine.deliver("No errors.")
    assert engine.start() == []

    key = f"msg_{schedule.uid}_1"
    assert list(Message.objects.order_by("pk").values_list("key", "role", "text", "created_at")) == [
        (key, "user", schedule.prompt, START + timedelta(minutes=10)),
        (f"{key}:reply", "assistant", "No errors.", START + timedelta(minutes=10)),
    ]
    result = Result.objects.get(timestamp=START + timedelta(minutes=10))
    assert (result.run_id, result.success, result.text, result.read) == (run.pk, True, "No errors.", False)
    schedule.refresh_from_db()
    assert (schedule.run_count, schedule.next_run_at) == (1, START + timedelta(minutes=20))


def test_schedules_due_together_take_their_turns_in_the_order_they_were_made(
    make_schedule, engine, clock, actor, agent
):
    session = SessionFactory(owner=actor.user, agent=agent)
    names = ["fetch", "summarise", "post"]
    for name in names:
        make_schedule("in 1 minute", name=name, session=session.pk)
    # On PostgreSQL, an edit moves a row behind the others.
    edit.update(actor, "fetch", {"prompt": "Fetch the news."})
    clock.shift(60)
    assert [run.definition.name for _ in names for run in engine.deliver()] == names


def test_five_days_down_cost_one_late_run_and_one_missed_row(make_schedule, engine, clock):
    schedule = make_schedule("every 2 days")
    clock.shift(timedelta(days=5))
    [run] = engine.deliver()
    assert (run.late, run.due_at) == (True, START + timedelta(days=4))
    assert history(schedule) == [("missed", 1), ("succeeded", 1)]
    assert schedule.next_run_at == START + timedelta(days=6)
    assert Result.objects.get(success=False).error.startswith("Missed 1 slot.")


@pytest.mark.parametrize(("when", "slots"), [("every 1s", 365 * 86_400), ("* * * * *", 365 * 1440)])
def test_a_year_down_is_counted_in_one_row(make_schedule, engine, clock, when, slots):
    schedule = make_schedule(when)
    clock.shift(timedelta(days=365))
    engine.deliver()
    assert history(schedule) == [("missed", slots - 1), ("succeeded", 1)]


def test_the_last_slot_before_an_end_catches_up(make_schedule, engine, clock):
    schedule = make_schedule("every 10 minutes for 30 minutes")
    clock.shift(timedelta(days=1))
    [run] = engine.deliver()
    assert run.due_at == START + timedelta(minutes=30)
    assert history(schedule) == [("missed", 2), ("succeeded", 1)]
    assert schedule.status == "completed"


def test_with_workers_down_a_newer_slot_takes_the_waiting_ones_place(make_schedule, engine, clock):
    schedule = make_schedule("every 1m", ends={"times": 2})
    for _ in range(6):
        clock.shift(60)
        engine.tick()
    assert history(schedule) == [("missed", 5), ("queued", 1)]
    assert Result.objects.get().slots == 5

    [run] = engine.deliver()
    assert (run.late, run.due_at, run.message_id) == (
        True,
        START + timedelta(minutes=6),
        f"msg_{schedule.uid}_2",
    )
    clock.shift(60)
    engine.deliver()
    assert history(schedule) == [("missed", 5), ("succeeded", 1), ("succeeded", 1)]
    assert schedule.status == "completed"


@pytest.mark.parametrize(
    ("overlap", "rows"),
    [("skip", [("running", 1), ("skipped", 3)]), ("queue", [("running", 1), ("queued", 1), ("skipped", 2)])],
)
@pytest.mark.parametrize("session", [None, "per_run"])
def test_slots_do_not_pile_up_behind_a_slow_run(make_schedule, engine, clock, overlap, rows, session):
    schedule = make_schedule("every 1m", overlap=overlap, session=session)
    for _ in range(4):
        clock.shift(60)
        engine.start()
    assert history(schedule) == rows
    assert not Result.objects.exists()


def test_an_orphan_awaiting_recovery_does_not_cost_the_catch_up(make_schedule, engine, clock):
    schedule = make_schedule("every 1h")
    clock.shift(3600)
    engine.start()
    clock.shift(3 * 3600)
    engine.tick(silent_workers={engine.process.pk})
    assert history(schedule) == [("running", 1), ("missed", 2), ("queued", 1)]


def test_run_now_just_before_a_slot_leaves_the_cadence(make_schedule, engine, clock, actor):
    schedule = make_schedule("every 1m")
    clock.shift(59)
    runs.run_now(actor, schedule.name)
    manual = engine.claim()
    clock.shift(1)
    engine.tick()
    engine.answer(manual)
    assert history(schedule) == [("succeeded", 0), ("skipped", 1)]
    assert schedule.next_run_at == START + timedelta(minutes=2)


def test_a_slot_later_than_max_lateness_is_missed(make_schedule, engine, clock):
    schedule = make_schedule("every 1h", max_lateness="5m", ends={"times": 1})
    clock.shift(3600 + 301)
    assert engine.start() == []
    for _ in range(2):  # Beat is on time now, but no worker is.
        clock.move_to(Schedule.objects.get().next_run_at)
        engine.tick()
        clock.shift(301)
        assert engine.claim() == []
        engine.tick()
    assert history(schedule) == [("missed", 3)]
    clock.move_to(schedule.next_run_at)
    assert len(engine.deliver()) == 1


def test_jitter_is_a_stable_offset(make_schedule, engine, clock):
    schedule = make_schedule("every 1h", jitter="10m")
    offset = schedule.next_run_at - START - timedelta(hours=1)
    assert timedelta() <= offset <= timedelta(minutes=10)
    for hour in (1, 2, 3):
        clock.move_to(START + timedelta(hours=hour) + offset)
        [run] = engine.deliver()
        assert (run.due_at, run.late) == (START + timedelta(hours=hour) + offset, False)


def test_per_run_gives_each_run_a_fresh_session(make_schedule, engine, clock):
    make_schedule("every 1m", session="per_run")
    for _ in range(2):
        clock.shift(60)
        engine.deliver()
    assert Message.objects.values("session").distinct().count() == 2


@pytest.mark.parametrize("damage", [lambda rule: {**rule, "zone": "Mars/Olympus"}, lambda rule: ["nonsense"]])
def test_a_row_that_cannot_be_evaluated_is_paused_and_the_rest_fire(make_schedule, engine, clock, damage):
    schedules = [make_schedule("0 * * * *", name=f"s{number}") for number in range(5)]
    spoil(schedules[2], timing=damage(schedules[2].revision.stored["timing"]))
    clock.shift(3600)
    assert len(engine.deliver()) == 4
    assert history(schedules[2]) == [("missed", 1)]
    assert (schedules[2].status, schedules[2].halted) == ("paused", True)
    assert "can't be evaluated" in schedules[2].status_reason


def test_a_session_takes_turns_in_order(make_schedule, engine, clock, user, agent):
    session = SessionFactory(owner=user, agent=agent)
    for name in "abc":
        make_schedule("in 1 minute", name=name, prompt=name, session=session.pk)
    clock.shift(60)
    for _ in range(3):
        [run] = engine.deliver(text="done")
        assert run.session_id == session.pk
    assert [message.role for message in session.messages.order_by("turn", "pk")] == ["user", "assistant"] * 3


@pytest.mark.parametrize("seed", range(6))
def test_every_slot_is_accounted_for_whatever_happens(make_schedule, engine, clock, actor, seed):
    dice = random.Random(seed)
    options = {"overlap": dice.choice(["skip", "queue"]), "max_lateness": dice.choice([None, "15s"])}
    schedule = make_schedule("every 10s", retry={"attempts": 2, "base_seconds": 12}, **options)
    held, due, paused = [], 0, False
    for _ in range(150):
        step = dice.choice([10, 10, 10, 40])
        clock.shift(step)
        due += 0 if paused else step // 10
        if dice.random() < 0.8:
            engine.tick(silent_workers={engine.process.pk} if dice.random() < 0.2 else ())
        if dice.random() < 0.6:
            held += engine.claim()
        if dice.random() < 0.5:
            engine.fail(held, dice.choice([Fault.TEMPORARY, Fault.UNKNOWN, Fault.RUN_FAILED]))
            held = []
        match dice.randrange(15):
            case 0:
                paused = not paused
                (lifecycle.pause if paused else lifecycle.resume)(actor, schedule.name)
            case 1:
                runs.run_now(actor, schedule.name)
            case 2:
                edit.update(actor, schedule.name, {"prompt": f"Check {dice.random()}"})
    engine.tick()

    assert sum(slots for _, slots in history(schedule)) == due
    assert Message.objects.filter(role="user").count() == Run.objects.exclude(started_at=None).count()
    missed = Run.objects.filter(status="missed")
    assert {(r.pk, r.slots) for r in missed} == set(
        Result.objects.filter(status="missed").values_list("run", "slots")
    )


def test_a_worker_that_starts_before_beat_makes_no_second_catch_up(make_schedule, engine, clock):
    schedule = make_schedule("every 1m")
    clock.shift(60)
    engine.tick()
    clock.shift(600)
    assert engine.claim() == []
    engine.deliver()
    assert history(schedule) == [("missed", 1), ("missed", 9), ("succeeded", 1)]
