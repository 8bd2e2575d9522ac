import pytest

from scheduling.actions import runs, sessions
from scheduling.engine.attempt import prepare
from sessions_app import access
from sessions_app.access import Actor, Via
from sessions_app.conversation import HISTORY_MESSAGES
from sessions_app.errors import Invalid
from tests.factories import AgentFactory

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def session(actor, user):
    return sessions.open_session(actor, {"agent": AgentFactory(owner=user, kind="chat").name})


def test_a_repeated_message_id_is_a_no_op(actor, session):
    first = sessions.post_message(actor, session.pk, {"text": "Hello", "id": "m1"})
    assert sessions.post_message(actor, session.pk, {"text": "Again", "id": "m1"}) == (first.message, None)
    assert session.runs.count() == 1


def test_a_typed_id_cannot_take_a_scheduled_prompts_place(actor, session, make_schedule):
    with pytest.raises(Invalid, match="Meanwhile's own"):
        sessions.post_message(actor, session.pk, {"text": "Hi", "id": f"msg_{make_schedule().uid}_1"})


def test_the_agent_has_the_scheduled_turn_in_its_history_when_the_user_answers(
    actor, session, make_schedule, engine, clock
):
    make_schedule("in 1 minute", prompt="Any news?", session=session.pk)
    clock.shift(60)
    scheduled = engine.start()
    for text in ("Tell me more", "And then?"):
        sessions.post_message(actor, session.pk, {"text": text})
    engine.answer(scheduled, "Rates rose.")
    [call] = prepare(engine.claim(), None)
    assert (call.run.definition.prompt, call.history) == (
        "Tell me more",
        [("user", "Any news?"), ("assistant", "Rates rose.")],
    )


def test_history_stays_level_however_long_the_session(session, make_schedule, engine, clock):
    make_schedule("every 5m", session=session.pk)
    for number in range(40):
        clock.shift(300)
        started = engine.start()
        [call] = prepare(started, None)
        assert len(call.history) == min(2 * number, HISTORY_MESSAGES)
        engine.answer(started, f"Answer {number}")
    assert call.history[-1] == ("assistant", "Answer 38")


def test_a_failed_typed_turn_can_be_retried(actor, session, engine):
    sessions.post_message(actor, session.pk, {"text": "Hello"})
    [failed] = engine.deliver("")
    assert runs.retry(actor, failed.pk).definition.prompt == "Hello"
    assert len(engine.deliver()) == 1


def test_a_new_session_opens_with_the_digest_and_its_agent_gets_only_its_own_part(
    actor, user, make_schedule, engine, clock
):
    chat = AgentFactory(owner=user, kind="chat")
    make_schedule("in 1 minute", name="morning_trends", agent=chat.name)
    make_schedule("in 2 minutes", name="payroll", agent="hook")
    for text in ("Cats are trending.", "Salaries are paid."):
        clock.shift(60)
        engine.deliver(text)

    session = sessions.open_session(actor, {"agent": chat.name})
    opening = access.messages(actor, session).get().text
    assert "I ran morning_trends and found: “Cats are trending.”" in opening
    assert "Salaries" in opening
    assert "Cats" in session.briefing
    assert "Salaries" not in session.briefing
    assert not access.messages(Actor(user, Via.REST, agent=chat), session).exists()
    sessions.post_message(actor, session.pk, {"text": "What did you find?"})
    assert not prepare(engine.claim(), None)[0].history


def test_history_is_whole_however_many_messages_wait(actor, session, engine):
    sessions.post_message(actor, session.pk, {"text": "Hello"})
    engine.deliver("Hi.")
    for number in range(60):
        sessions.post_message(actor, session.pk, {"text": f"Question {number}"})
    assert prepare(engine.claim(), None)[0].history == [("user", "Hello"), ("assistant", "Hi.")]
