from datetime import timedelta

import pytest
from django.utils import timezone

from scheduling.actions import runs, sessions
from scheduling.actions.schedules import lifecycle
from scheduling.engine.recover import bury
from scheduling.models import Process, Result, Run, Spend
from scheduling.transitions.outcome import Ending, Outcome
from sessions_app.agents.protocol import Fault, Usage
from sessions_app.errors import Conflict
from sessions_app.models import Agent, Message
from tests.fixtures import history
from tests.stepping import Engine

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def due(make_schedule, clock):
    def make(**fields):
        schedule = make_schedule("every 1d", **fields)
        clock.move_to(schedule.next_run_at)
        return schedule

    return make


def next_attempt(engine, clock):
    """Wait for the one retry, and return it with the seconds that it waited."""
    wait = Run.objects.get(status="retrying").next_attempt_at - timezone.now()
    clock.shift(wait)
    return engine.claim(), wait.total_seconds()


def test_passing_failures_are_retried_with_growing_waits(due, engine, clock):
    due()
    engine.fail(engine.start(), Fault.TEMPORARY)
    assert engine.claim() == []
    second, first_wait = next_attempt(engine, clock)
    engine.fail(second, Fault.TEMPORARY)
    third, second_wait = next_attempt(engine, clock)
    engine.answer(third)

    assert 16 <= first_wait <= 20
    assert 32 <= second_wait <= 40
    assert [attempt["outcome"] for attempt in Run.objects.get().attempts] == [
        "passing",
        "passing",
        "succeeded",
    ]
    assert Message.objects.filter(role="user").count() == 1
    assert Result.objects.get().success


def test_a_daily_job_that_fails_runs_the_next_day(due, engine, clock):
    schedule = due(retry={"attempts": 1})
    engine.fail(engine.start(), Fault.TEMPORARY, "Connection refused.")
    clock.shift(timedelta(days=1))
    engine.deliver()
    assert history(schedule) == [("failed", 1), ("succeeded", 1)]
    assert Result.objects.get(success=False).error == "Connection refused."


@pytest.mark.parametrize("ending", [Fault.UNKNOWN, Ending.LOST, Ending.RELEASED])
@pytest.mark.parametrize(
    ("settings", "tool_started", "status"),
    [
        ({"kind": "webhook"}, False, "interrupted"),
        ({"kind": "acp"}, False, "interrupted"),
        ({"kind": "chat"}, True, "interrupted"),
        ({"kind": "chat"}, False, "retrying"),
        ({"kind": "opencode"}, False, "retrying"),
        ({"kind": "webhook", "idempotent": True}, False, "retrying"),
    ],
)
def test_an_unknown_outcome_is_repeated_only_where_safe(
    due, engine, agent, ending, settings, tool_started, status
):
    schedule = due()
    Agent.objects.filter(pk=agent.pk).update(**settings)
    started = engine.start()
    Run.objects.update(tool_started=tool_started)
    engine.fail(started, ending)
    assert history(schedule) == [(status, 1)]


def test_a_limit_holds_the_agent_uses_no_attempt_and_resumes_gently(make_schedule, engine, clock, agent):
    first = make_schedule("in 1 minute", name="first", retry={"attempts": 1})
    for number in range(7):
        make_schedule("in 2 minutes", name=f"later{number}")
    clock.shift(60)
    engine.fail(engine.start(), Fault.LIMIT, retry_after=3600)
    clock.shift(3599)
    assert engine.start() == []
    assert Agent.objects.get(pk=agent.pk).waiting_until == timezone.now() + timedelta(seconds=1)
    clock.shift(1)
    assert [len(engine.deliver()) for _ in range(4)] == [1, 2, 4, 1]
    assert history(first) == [("succeeded", 1)]


def test_a_limit_is_waited_out_for_a_day_at_most(due, engine):
    schedule = due()
    engine.fail(engine.start(), Fault.LIMIT, "Usage limit.", retry_after=1e30)
    assert history(schedule) == [("failed", 1)]


@pytest.mark.parametrize(("fault", "status"), [(Fault.MISCONFIGURED, "paused"), (Fault.TEMPORARY, "active")])
def test_three_permanent_failures_pause_and_an_outage_never_does(due, engine, clock, fault, status):
    schedule = due(retry={"attempts": 1})
    for _ in range(3):
        engine.fail(engine.start(), fault, "The key was refused.")
        clock.shift(timedelta(days=1))
    schedule.refresh_from_db()
    assert schedule.status == status
    assert ("The key was refused." in schedule.status_reason) == (status == "paused")


@pytest.mark.parametrize(
    ("reply", "expect", "error"),
    [
        (" \n", None, "empty"),
        ("FAILED: the site is down", None, "the site is down"),
        ("**FAILED**: no access", None, "no access"),
        ("all good", {"contains": "OK"}, "should contain"),
        ("an Error came", {"lacks": "error"}, "shouldn't"),
    ],
)
def test_a_bad_reply_is_a_failure(due, engine, reply, expect, error):
    due(expect=expect)
    engine.deliver(reply)
    result = Result.objects.get()
    assert not result.success
    assert error in result.error


@pytest.mark.parametrize("reply", ["NO_REPLY", " **no_reply**.\n"])
def test_nothing_to_report_is_stored_read(due, engine, reply):
    due()
    engine.deliver(reply)
    assert Result.objects.values_list("success", "read").get() == (True, True)


def test_a_cut_off_reply_says_so(due, engine):
    due()
    engine.deliver("The first of many", cut_off=True)
    result = Result.objects.get()
    assert result.summary == "(Cut off) The first of many"
    assert "cut off" in result.text


def test_odd_text_is_stored_as_text(due, engine):
    due()
    engine.deliver('a\x00b\ud800 "%s" \\u0000 🙂\n2027-01-01T00:00:00+00:00')
    assert Result.objects.get().text == 'a\ufffdb\ufffd "%s" \\u0000 🙂\n2027-01-01T00:00:00+00:00'


def test_an_outcome_that_cannot_be_stored_harms_only_itself(make_schedule, engine, clock):
    for number in range(5):
        make_schedule("in 1 minute", name=f"s{number}")
    clock.shift(60)
    started = engine.start()
    engine.end(
        [Outcome(run, Ending.SUCCEEDED, text="\ud800" if run is started[1] else "ok") for run in started]
    )
    assert list(Run.objects.order_by("pk").values_list("status", flat=True)) == [
        "succeeded",
        "failed",
    ] + 3 * ["succeeded"]


def test_a_dead_workers_late_write_is_refused(due, engine):
    schedule = due()
    started = engine.start()
    bury(engine.process.pk, pulse=0)
    engine.answer(started, "Too late.")
    assert history(schedule) == [("interrupted", 1)]
    assert not Result.objects.get().success
    assert not Process.objects.exists()


def test_a_worker_that_beat_again_is_not_buried(due, engine):
    schedule = due()
    engine.start()
    engine.process.beat()
    bury(engine.process.pk, pulse=0)
    assert history(schedule) == [("running", 1)]


def test_runs_orphaned_twice_are_tried_apart_and_fail_the_third_time(make_schedule, clock, agent):
    Agent.objects.filter(pk=agent.pk).update(idempotent=True)
    poison, innocent = (make_schedule("in 1 minute", name=name) for name in ("poison", "innocent"))
    clock.shift(60)
    for together in (2, 2, 1):
        worker = Engine()
        assert len(worker.start()) == together
        bury(worker.process.pk, pulse=0)
    Engine().deliver()
    assert (history(poison), history(innocent)) == ([("failed", 1)], [("succeeded", 1)])


def test_paused_during_a_firing_that_run_counts_and_the_next_has_a_new_id(due, engine, clock, actor):
    schedule = due()
    started = engine.start()
    lifecycle.pause(actor, schedule.name)
    engine.answer(started)
    lifecycle.resume(actor, schedule.name)
    clock.shift(timedelta(days=1))
    [second] = engine.deliver()
    schedule.refresh_from_db()
    assert (schedule.run_count, second.message_id) == (2, f"msg_{schedule.uid}_2")


def test_a_stopped_schedule_makes_no_further_attempt(due, engine, actor):
    schedule = due()
    started = engine.start()
    lifecycle.cancel(actor, schedule.name)
    engine.fail(started, Fault.TEMPORARY)
    assert history(schedule) == [("failed", 1)]


def test_a_deleted_schedules_running_turn_finishes_in_its_session(due, engine, actor):
    schedule = due()
    started = engine.start()
    lifecycle.delete(actor, schedule.name)
    engine.answer(started, "Done.")
    assert Message.objects.get(role="assistant").text == "Done."
    assert not Result.objects.exists()


def test_a_result_outlives_a_session_deleted_during_its_run(due, engine, actor):
    schedule = due()
    started = engine.start()
    sessions.delete_session(actor, schedule.session_id)
    engine.answer(started, "Done.")
    assert history(schedule) == [("succeeded", 1)]
    assert (schedule.status, Result.objects.get().text) == ("cancelled", "Done.")


def test_a_spent_budget_skips_slots_and_tells_the_owner_once(make_schedule, engine, clock, actor):
    schedule = make_schedule("every 1h", budget={"tokens": 100, "per": "day"})
    for _ in range(4):
        clock.shift(3600)
        engine.deliver(usage=Usage(40, 20, 0.5))
    assert history(schedule) == [("succeeded", 1), ("succeeded", 1), ("skipped", 2)]
    assert Result.objects.get(success=False).error == "Its budget of 100 tokens a day is spent."
    assert Spend.objects.values_list("calls", "tokens", "usd").get() == (2, 120, 1.0)
    with pytest.raises(Conflict, match="budget"):
        runs.run_now(actor, schedule.name)
    clock.shift(3600)  # Midnight.
    assert len(engine.deliver()) == 1


def test_a_queued_slot_does_not_start_once_the_budget_is_spent(make_schedule, engine, clock):
    schedule = make_schedule("every 1m", overlap="queue", budget={"tokens": 10, "per": "month"})
    clock.shift(60)
    started = engine.start()
    clock.shift(60)
    engine.tick()
    engine.answer(started, usage=Usage(10, 10))
    assert history(schedule) == [("succeeded", 1), ("skipped", 1)]
