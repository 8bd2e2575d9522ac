import pytest
from axes.models import AccessAttempt

from scheduling.actions import channels
from scheduling.admin.columns import address
from scheduling.models import Channel, Schedule
from sessions_app.models import Agent, Session, Token, User
from sessions_app.sealing import seal
from tests.admin.browsing import Admin, errors
from tests.factories import AgentFactory


def test_a_new_user_is_given_a_link_that_signs_them_in(admin):
    ((cy, link),) = admin.add(User, username="cy", is_superuser="on").context["links"].items()
    assert (cy.is_staff, cy.has_usable_password()) == (True, False)
    browser = Admin()
    browser.post(link, {"password": "a long and odd phrase"})
    assert browser.get("/admin/").status_code == 200


def test_a_name_is_taken_in_any_letter_case(admin):
    assert errors(admin.add(User, username="ADMIN")) == {
        "username": "There is already a user called 'admin'."
    }


@pytest.mark.parametrize("way", ["form", "action"])
def test_disabling_a_user_pauses_their_schedules_and_nothing_starts_them(admin, bea, schedule, way):
    _, secret = Token.objects.issue(user=bea)
    admin.act("run_now", schedule)
    admin.edit(bea, is_active="") if way == "form" else admin.act("disable", bea)

    schedule.refresh_from_db()
    assert (schedule.status, schedule.status_reason) == ("paused", "Its owner was disabled.")
    assert schedule.events.latest("pk").actor == "admin, by admin"
    assert Token.objects.matching(secret) is None
    run = schedule.runs.get(status="cancelled")
    for action, row in [("resume", schedule), ("run_now", schedule), ("retry", run), ("sign_in_link", bea)]:
        assert "is disabled" in admin.act(action, row)[0]
    assert "is disabled" in errors(admin.add(Schedule, owner="bea", prompt="Hi", when="in 1h"))["__all__"]

    admin.act("enable", bea)
    assert Token.objects.matching(secret)
    assert Schedule.objects.get().status == "paused"


def test_an_administrator_cannot_lock_themselves_out(admin, user):
    admin.edit(user, is_active="", is_superuser="")
    assert "lock yourself out" in admin.act("disable", user)[0]
    assert admin.get("/admin/").status_code == 200


def test_anyones_token_is_revoked(admin, bea):
    token, secret = Token.objects.issue(user=bea, name="laptop")
    assert admin.act("delete_selected", token) == ["Revoked: “laptop”."]
    assert Token.objects.matching(secret) is None


def test_deleting_a_session_cancels_its_schedules(admin, schedule):
    admin.act("delete_selected", schedule.session)
    assert not Session.objects.exists()
    assert Schedule.objects.get().status == "cancelled"


def test_an_agent_that_is_in_use_or_built_in_is_not_deleted(admin, agent, schedule):
    spare, reminder = AgentFactory(name="spare"), Agent.objects.get(name="reminder")
    done, in_use, built_in = admin.act("delete_selected", agent, reminder, spare)
    assert done == "Deleted: “spare”."
    assert "1 live schedule uses" in in_use
    assert "built in" in built_in


def test_another_administrators_agent_is_shared_and_unshared(admin):
    theirs = AgentFactory()
    admin.act("share", theirs)
    assert Agent.objects.get(pk=theirs.pk).shared
    admin.act("stop_sharing", theirs)
    assert not Agent.objects.get(pk=theirs.pk).shared


def test_an_agent_whose_key_cannot_be_read_is_shown_and_its_test_gives_the_cause(admin):
    moved = AgentFactory(sealed=seal({"api_key": "old"}, "another server's key"))
    assert admin.open(moved).status_code == 200
    assert "another MEANWHILE_SECRET_KEY" in admin.act("test", moved)[0]


def test_deleting_a_channel_takes_it_out_of_schedules(admin, actor, make_schedule):
    channel = channels.create(actor, {"name": "mail", "url": "json://127.0.0.1:9"})
    make_schedule(notify={"channels": ["mail"]})
    admin.act("delete_selected", channel)
    assert Schedule.objects.get().definition.notify["channels"] == []


@pytest.mark.parametrize("model", [Agent, Channel])
def test_agents_and_channels_are_added_in_the_panel(admin, model):
    page = admin.get(address(model, "add"), follow=True)
    assert (page.status_code, page.resolver_match.app_name) == (200, "panel")


def test_someone_who_is_locked_out_can_be_let_in(admin, bea):
    def sign_in(password):
        return Admin().post("/sign-in", {"username": "bea", "password": password}).status_code

    for _ in range(5):
        sign_in("wrong")
    assert sign_in("correct horse battery") == 429
    admin.act("unlock", AccessAttempt.objects.get())
    assert sign_in("correct horse battery") == 302


def test_an_agent_is_found_by_its_model_and_shows_its_own_settings(admin):
    coder = AgentFactory(name="coder", kind="acp", command=["my", "a b"], model="Sonnet-Large")

    found = admin.get("/admin/sessions_app/agent/", {"q": "sonnet"}).context["cl"].result_list
    page = admin.get(f"/admin/sessions_app/agent/{coder.pk}/change/").text

    assert list(found) == [coder]
    assert "my &#x27;a b&#x27;" in page
    assert "provider" not in page
