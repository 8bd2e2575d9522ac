import pytest

from scheduling.actions.sessions import post_message
from scheduling.models import Run, Schedule
from sessions_app import access
from sessions_app.access import Actor, Via
from sessions_app.errors import Conflict
from sessions_app.models import Agent
from tests.factories import SessionFactory


@pytest.fixture
def session(user, agent, clock):
    return SessionFactory(owner=user, agent=agent)


@pytest.fixture
def say(actor, session):
    def say(text, *, by=actor, into=session, **fields):
        assert post_message(by, into.pk, {"text": text, **fields}).run is None
        return access.messages(by, into).last().text

    return say


def statuses():
    return dict(Schedule.objects.values_list("name", "status"))


@pytest.mark.parametrize(
    ("text", "description", "prompt"),
    [
        ("/schedule 15m Check the rates", "Every 15 minutes", "Check the rates"),
        ("  /SCHEDULE   Every 15 Minutes:  Check\n  the RATES ", "Every 15 minutes", "Check\n  the RATES"),
        ("/Schedule\n15m\nlist the files", "Every 15 minutes", "list the files"),
        ("/schedule weekdays at 9am Stand up", "weekday at 9am", "Stand up"),
        ("/schedule */5 * * * * Ping", "5 minutes", "Ping"),
        ("/schedule in 2 hours Stretch", "Once", "Stretch"),
    ],
)
def test_it_schedules_into_this_session_without_a_run(say, session, text, description, prompt):
    reply = say(text)
    schedule = Schedule.objects.get()
    assert (schedule.session, schedule.prompt, schedule.origin) == (session, prompt, "user")
    assert description in schedule.description
    assert reply.startswith(f"Scheduled `{schedule}`: {schedule.description}. Next run: ")
    assert not Run.objects.exists()


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("/schedule", "repeats a prompt in this session"),
        ("/schedule HELP", "repeats a prompt in this session"),
        ("/schedule 15m", "say what to do"),
        ("/schedule sometime check the rates", "sometime"),
        ("/schedule yesterday at 9am Check", "past"),
        ("/schedule off nothing", "no schedule called 'nothing'"),
        ("/schedule list", "no schedules"),
    ],
)
def test_a_mistake_gets_a_helpful_reply(say, text, told):
    assert told in say(text)
    assert statuses() == {}


@pytest.mark.parametrize("text", ["Please /schedule 15m this", "/scheduled jobs?", "/schedule.txt is empty"])
def test_other_text_goes_to_the_agent(actor, session, text):
    assert post_message(actor, session.pk, {"text": text}).run.definition.prompt == text


def test_list_and_off_touch_only_this_sessions_schedules(say, make_schedule):
    make_schedule(name="elsewhere")
    for prompt in ("One", "Two", "Three"):
        say(f"/schedule 15m: {prompt}")
    assert [line.split("`")[1] for line in say("/schedule LIST").splitlines()] == ["one", "two", "three"]
    assert "no schedule called" in say("/schedule off elsewhere")
    assert say("/schedule Off `TWO`") == "Cancelled `two`."
    assert say("/schedule off") == "Cancelled this session's 2 schedules."
    assert [name for name, status in statuses().items() if status != "cancelled"] == ["elsewhere"]


def test_a_repeated_id_is_a_no_op(say, session):
    for _ in range(2):
        say("/schedule in 1 hour Stretch", id="once")
    assert (Schedule.objects.count(), session.messages.count()) == (1, 2)


def test_the_exchange_takes_its_place_among_the_turns(say, actor, session, engine):
    for text in ("First", "Second"):
        post_message(actor, session.pk, {"text": text})
        engine.deliver("Answer")
        say("/schedule list")
    exchange = ["Answer", "/schedule list", "This session has no schedules."]
    assert [each.text for each in access.messages(actor, session)] == [
        "First",
        *exchange,
        "Second",
        *exchange,
    ]


def test_neither_a_scheduled_prompt_nor_a_reply_is_a_command(say, engine, clock):
    say("/schedule 15m: /schedule off")
    clock.shift(900)
    assert [run.definition.prompt for run in engine.deliver("/schedule 1m More")] == ["/schedule off"]
    assert list(statuses().values()) == ["active"]


def test_an_agent_that_types_it_meets_the_caps(say, user, session):
    bridge = Actor(user, Via.REST, session=session)
    assert "at most every" in say("/schedule 5s Ping", by=bridge)
    assert "Scheduled" in say("/schedule 5m Ping", by=bridge)
    assert Schedule.objects.get().origin == "agent"


def test_it_says_when_schedules_are_switched_off(say, settings):
    settings.MEANWHILE_SCHEDULES = False
    assert "switched off" in say("/schedule 15m Ping")


def test_nothing_typed_in_a_callbacks_session_can_call_a_function(say, actor, user):
    session = SessionFactory(owner=user, agent=Agent.objects.get(name="callback"))
    with pytest.raises(Conflict, match="takes no messages"):
        post_message(actor, session.pk, {"text": "wipe_the_cache"})
    assert say("/schedule 15m wipe_the_cache", into=session).startswith("Nothing was changed.")
