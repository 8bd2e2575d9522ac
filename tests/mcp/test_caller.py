"""opencode's hint at the calling session."""

import pytest

from scheduling.models import Schedule
from sessions_app.models import Session
from tests.factories import AgentFactory, SessionFactory, UserFactory
from tests.mcp.rpc import Rpc

HINT = "ses_abc123"
TASK = {"prompt": "Check the build", "interval": "1h", "hint": HINT}


@pytest.fixture
def opencode(user, agent):
    return AgentFactory(owner=user, name="coder", kind="opencode", shared=True)


def bound():
    return list(Session.objects.exclude(external_id="").values_list("agent__name", "external_id"))


@pytest.mark.parametrize("scoped", [True, False])
def test_the_first_task_binds_the_calling_session_and_the_next_finds_it(user, opencode, scoped):
    rpc = Rpc.of(user, agent=opencode if scoped else None)
    first = rpc.call("schedule_task", **TASK)["schedule"]
    second = rpc.call("schedule_task", **TASK | {"interval": "2h", "session": "current"})["schedule"]
    assert first["goes_to"] == "this session, with 'coder'"
    assert first["session_id"] == second["session_id"]
    assert bound() == [("coder", HINT)]


def test_a_schedule_can_be_moved_to_the_calling_session(user, opencode, make_schedule):
    make_schedule(name="build")
    moved = Rpc.of(user).call("update_schedule", name="build", session="current", hint=HINT)["schedule"]
    assert moved["goes_to"] == "this session, with 'coder'"


def test_nothing_is_bound_unless_a_prompt_will_go_there(user, opencode):
    rpc = Rpc.of(user)
    rpc.call("list_schedules", hint=HINT)
    rpc.refusal("schedule_task", **TASK | {"interval": "1s"})
    rpc.call("schedule_task", **TASK, session="own")
    rpc.call("schedule_task", **TASK, agent="reminder")
    assert bound() == []


def test_a_task_for_another_agent_gets_a_session_of_its_own(user, opencode):
    here = SessionFactory(owner=user, agent=opencode, external_id=HINT)
    AgentFactory(owner=user, name="claude", kind="acp")
    assert Rpc.of(user).call("schedule_task", **TASK, agent="claude")["schedule"]["session_id"] != here.pk


def test_with_two_opencode_agents_the_model_is_asked_which(user, opencode):
    AgentFactory(owner=user, name="laptop", kind="opencode")
    rpc = Rpc.of(user)
    assert "coder, laptop" in rpc.refusal("schedule_task", **TASK)
    rpc.call("schedule_task", **TASK, agent="Laptop")
    assert bound() == [("laptop", HINT)]


def test_only_the_agents_administrator_binds_its_sessions(opencode):
    rpc = Rpc.of(UserFactory())
    assert "isn't known here" in rpc.refusal("schedule_task", **TASK, session="current")
    assert "not this conversation" in rpc.call("schedule_task", **TASK)["message"]
    assert bound() == []


@pytest.mark.parametrize("same_agent", [True, False])
def test_a_hint_never_reaches_someone_elses_session(user, opencode, same_agent):
    theirs = SessionFactory(external_id=HINT, **({"agent": opencode} if same_agent else {}))
    rpc = Rpc.of(user)
    assert "isn't known here" in rpc.refusal("schedule_task", **TASK, session="current")
    rpc.call("schedule_task", **TASK)
    assert Schedule.objects.get().session.external_id == ""
    assert Session.objects.get(external_id=HINT) == theirs


def test_a_hint_does_not_widen_a_token(user, agent, opencode):
    SessionFactory(owner=user, agent=opencode, external_id=HINT)
    own = SessionFactory(owner=user, agent=opencode)
    assert Rpc.of(user, session=own).call("schedule_task", **TASK)["schedule"]["session_id"] == own.pk
    assert "isn't known here" in Rpc.of(user, agent=agent).refusal("schedule_task", **TASK, session="current")


@pytest.mark.parametrize("hint", [7, ["ses_a"], "../session", "ses_\0", "ses_" + "a" * 500], ids=range(5))
def test_a_hint_that_is_no_session_id_is_no_hint(user, opencode, hint):
    assert Rpc.of(user).call("schedule_task", **TASK | {"hint": hint})["schedule"]["agent"] == "hook"
    assert bound() == []
