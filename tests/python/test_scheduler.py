import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NotRequired, TypedDict

import pydantic
import pytest
from asgiref.sync import sync_to_async
from django.db import connections

from scheduling import Refusal, Scheduler
from scheduling.engine.adapters import Adapters
from scheduling.engine.attempt import prepare
from scheduling.engine.steps import take_steps
from scheduling.models import Result, Schedule
from scheduling.signals import event
from sessions_app.agents.functions import registry
from tests.factories import UserFactory

NOON = datetime(2027, 1, 7, 12, tzinfo=UTC)
HELLO = {"message": "hello"}


class Reminder(TypedDict):
    message: str
    at: NotRequired[datetime]


@dataclass
class Window:
    sizes: tuple[int, ...]
    opens: datetime


class Order(pydantic.BaseModel):
    order_id: int = pydantic.Field(alias="orderId")


@pytest.fixture
def scheduler(user, clock):
    yield Scheduler(owner=" Admin")
    registry.clear()


@pytest.fixture
def remind(scheduler):
    @scheduler.callback
    def remind(payload: Reminder, run):
        return f"{payload['message']} #{run.number}"

    return remind


@pytest.fixture
def work(engine, clock):
    """Move the clock on, and really call what is then due."""

    async def take(attempts):
        return [await take_steps(attempt) for attempt in attempts]

    def work(seconds):
        clock.shift(seconds)
        engine.end(asyncio.run(take(prepare(engine.start(), Adapters()))))
        return Result.objects.order_by("pk").last()

    return work


@pytest.mark.parametrize(
    ("method", "when", "kind"),
    [
        ("set", 17 * 3600, "once"),
        ("set", timedelta(hours=17), "once"),
        ("set", NOON, "once"),
        ("set", NOON.replace(tzinfo=None), "once"),
        ("set", "tomorrow at noon", "once"),
        ("set", "0 12 * * *", "cron"),
        ("every", 17 * 3600.0, "interval"),
        ("every", timedelta(hours=17), "interval"),
        ("every", "17h", "interval"),
    ],
)
def test_a_time_may_be_given_in_any_form(scheduler, remind, method, when, kind):
    made = getattr(scheduler, method)(when, remind, HELLO)
    assert (made.kind, made.next_run_at, made.callback, made.payload) == (kind, NOON, "remind", HELLO)
    assert scheduler.get(made.name) == made


@pytest.mark.parametrize("when", [-1, float("nan"), True, None, "whenever", NOON.replace(year=2020)])
def test_a_time_that_makes_no_sense_is_refused(scheduler, remind, when):
    for method in (scheduler.set, scheduler.every):
        with pytest.raises(Refusal, match="when: "):
            method(when, remind, HELLO)


def test_what_a_callback_returns_is_the_result(scheduler, remind, work):
    scheduler.every(60, remind, HELLO)
    assert [work(60).text for _ in range(2)] == ["hello #1", "hello #2"]


def test_an_async_callback_is_awaited_and_told_of_its_run(scheduler, work):
    @scheduler.callback
    async def report(payload, run):
        await asyncio.sleep(0)
        return [payload, run.schedule, run.attempt, run.late, run.id]

    made = scheduler.set(5, report, None, name="late one")
    assert work(100).text == f'[null,"late one",1,true,"msg_{made.id}_1"]'


@pytest.mark.parametrize(
    ("declared", "payload"),
    [
        (Reminder, {"message": "hi", "at": NOON}),
        (Window, Window((1, 2), NOON)),
        (Order, Order(orderId=7)),
        (list[int], [1, 2]),
        ("OnlyForTheTypeChecker", {"a": [1]}),
    ],
)
def test_a_payload_arrives_as_its_declared_type(scheduler, work, declared, payload):
    arrived = []

    def receive(payload, run):
        arrived.append(payload)

    receive.__annotations__["payload"] = declared
    scheduler.set(1, scheduler.callback(receive), payload)
    assert work(1).success
    assert arrived == [payload]


@pytest.mark.parametrize(
    ("declared", "payload"),
    [
        (Reminder, {"message": 3}),
        (Reminder, {"mesage": "hi"}),
        (Reminder, {"message": "hi", "more": 1}),
        (dict, {"at": NOON}),
        (dict, {1: "a"}),
        (dict, {"a": object()}),
    ],
)
def test_a_payload_that_would_not_arrive_as_given_is_refused(scheduler, declared, payload):
    def receive(payload: declared, run): ...

    with pytest.raises(Refusal, match="payload: It doesn't fit receive"):
        scheduler.set(1, scheduler.callback(receive), payload)


def test_repeating_and_named_schedules_are_idempotent(scheduler, remind, clock):
    def start_up():
        clock.shift(7)
        return [
            scheduler.every(60, remind, HELLO),
            scheduler.every(60, remind, {"message": "other"}),
            scheduler.set("0 9 * * *", remind, HELLO),
            scheduler.set(300, remind, HELLO, name="once"),
        ]

    assert start_up() == start_up()
    assert Schedule.objects.count() == 4
    with pytest.raises(Refusal, match="another definition"):
        scheduler.set(600, remind, HELLO, name="once")
    assert scheduler.delete("once")
    assert scheduler.set(600, remind, HELLO, name="once").status == "active"


def test_it_lists_and_cancels_only_its_owners_callbacks(scheduler, remind, make_schedule):
    make_schedule(name="a prompt")
    later, soon = scheduler.every(17 * 3600, remind, HELLO), scheduler.set(60, remind, HELLO)
    other = Scheduler(UserFactory().username)
    assert (other.list(), other.get(soon.name), other.cancel(soon.name)) == ([], None, False)
    assert not scheduler.cancel("a prompt")
    assert not scheduler.delete("a prompt")

    assert scheduler.list() == [soon, later]
    assert scheduler.list(kind="Once") == scheduler.list(due_before=NOON - timedelta(hours=1)) == [soon]
    assert scheduler.list(due_after=NOON.replace(tzinfo=None)) == [later]
    assert [scheduler.cancel(soon.name) for _ in range(2)] == [True, False]
    assert scheduler.list() == [later]
    assert scheduler.list(status="cancelled") == [scheduler.get(soon.name)]
    with pytest.raises(Refusal, match="once, interval, cron"):
        scheduler.list(kind="delayed")


def test_an_unknown_or_disabled_owner_is_named(scheduler):
    with pytest.raises(Refusal, match="no user called 'nobody'"):
        Scheduler("nobody").list()
    with pytest.raises(Refusal, match="disabled"):
        Scheduler(UserFactory(is_active=False).username).list()


def test_a_failure_is_retried_as_asked_and_each_step_is_an_event(
    scheduler, work, django_capture_on_commit_callbacks
):
    heard = []

    def listen(type, **details):
        heard.append(type.removeprefix("schedule:"))
        raise RuntimeError("A listener's fault harms nothing.")

    @scheduler.callback
    def flaky(payload, run):
        raise OSError(f"attempt {run.attempt}")

    event.connect(listen)
    try:
        with django_capture_on_commit_callbacks(execute=True):
            made = scheduler.every(3600, flaky, None, retry={"attempts": 2, "base_seconds": 1})
            assert work(3600) is None
            assert "OSError: attempt 2" in work(5).error
            scheduler.cancel(made.name)
    finally:
        event.disconnect(listen)
    assert heard == ["create", "execute", "retry", "execute", "error", "cancel"]


def test_a_callback_that_is_gone_or_has_changed_fails_with_that_reason(scheduler, remind, work):
    scheduler.every(60, remind, HELLO)
    registry.clear()
    assert "“remind” is no longer registered" in work(60).error

    @scheduler.callback
    def remind(payload: Order, run): ...

    assert "no longer fits the callback “remind”. orderId: Field required." in work(60).error


def test_what_could_not_be_called_later_is_refused_at_once(scheduler, remind):
    with pytest.raises(TypeError, match="lambda"):
        scheduler.callback(lambda payload, run: None)
    with pytest.raises(TypeError, match="a payload and a RunInfo"):
        scheduler.callback(len)
    with pytest.raises(TypeError, match="not registered"):
        scheduler.set(1, remind.function, HELLO)

    def remind(payload, run): ...

    with pytest.raises(ValueError, match="already has a callback remind"):
        scheduler.callback(remind)


@pytest.mark.django_db(transaction=True)
def test_callbacks_may_use_the_database_and_leave_no_connection_open(scheduler, work):
    used = []

    @scheduler.callback
    def count(payload, run):
        used.append(connections["default"])
        return Schedule.objects.count()

    @scheduler.callback
    async def follow_up(payload, run):
        scheduler.set(5, count, None)

    scheduler.set(5, follow_up, None)
    assert [work(5).text for _ in range(2)] == ["NO_REPLY", "2"]
    assert used[0].connection is None


@pytest.mark.django_db(transaction=True)
def test_an_async_callback_recovers_from_a_broken_connection(scheduler, work):
    @scheduler.callback
    async def count(payload, run):
        found = await Schedule.objects.acount()
        if run.attempt == 1:
            await sync_to_async(lambda: connections["default"].connection.close())()
            await Schedule.objects.acount()
        await sync_to_async(connections.close_all)()
        return found

    scheduler.set(5, count, None)
    assert work(5) is None
    assert work(60).text == "1"
