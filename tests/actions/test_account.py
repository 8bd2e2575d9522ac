import pytest

from scheduling.actions import account
from sessions_app.access import Actor, Via, default_agent
from sessions_app.errors import Forbidden, Invalid
from tests.factories import AgentFactory


def test_settings_are_stored_and_null_puts_them_back(actor, user, agent):
    account.update(actor, {"timezone": " asia/tokyo ", "default_agent": "REMINDER"})
    user.refresh_from_db()
    assert (user.zone, default_agent(actor).name) == ("Asia/Tokyo", "reminder")

    account.update(actor, {"timezone": None, "default_agent": None})
    user.refresh_from_db()
    assert (user.zone, default_agent(actor)) == ("UTC", agent)


@pytest.mark.parametrize(
    ("field", "value"),
    [("timezone", "Mars/Olympus"), ("default_agent", "private"), ("notify", {"channels": ["none"]})],
)
def test_a_bad_setting_names_its_field_and_changes_nothing(actor, user, field, value):
    AgentFactory(name="private")

    with pytest.raises(Invalid) as refusal:
        account.update(actor, {"timezone": "Asia/Tokyo", field: value})

    assert list(refusal.value.fields) == [field]
    assert user.timezone == ""


def test_an_agent_cannot_change_them(user, agent):
    with pytest.raises(Forbidden):
        account.update(Actor(user, Via.REST, agent=agent), {"timezone": "Asia/Tokyo"})
