"""What you approved is what runs, and you are told what agents did."""

import pytest
from django.test import Client

from scheduling import digest
from scheduling.actions import account, results, runs
from scheduling.actions.schedules import edit, lifecycle, proposals
from scheduling.actions.sessions import delete_session, post_message
from scheduling.models import Notification, Result, Run, Schedule
from sessions_app.agents.protocol import NO_REPLY, Fault
from sessions_app.errors import Conflict, Forbidden, Refusal
from sessions_app.models import Token
from tests.factories import SessionFactory
from tests.mcp.rpc import Rpc
from tests.notifications.channels import add_channel

BUDGET = {"tokens": 1000, "per": "day"}


@pytest.fixture
def phone(actor):
    return add_channel(actor.user, "phone", "json://127.0.0.1:9").name


def fresh(name="a"):
    return Schedule.objects.get(name=name)


def sent(engine):
    return [run.definition.prompt for run in engine.deliver()]


def fail_once(actor, engine, name="a"):
    run = runs.run_now(actor, name)
    engine.fail(engine.claim())
    return run


def test_an_edit_of_a_completed_schedule_is_a_proposal_and_retry_says_what_it_sends(
    make_schedule, actor, asker, engine, clock, panel
):
    make_schedule("in 1m", name="a", prompt="Mine")
    clock.shift(60)
    engine.fail([failed := engine.start()[0]])
    edited = edit.update(asker, "a", {"prompt": "The agent's"})
    assert (edited.status, edited.prompt, edited.proposal.version) == ("completed", "Mine", 2)

    assert "Trying again, with version 1." in panel.post(f"/runs/{failed.pk}/retry", follow=True).text
    assert sent(engine) == ["Mine"]
    proposals.approve(actor, "a", 2)
    assert "Retry with version 2" in panel.get(f"/runs/{failed.pk}").text
    assert runs.retry(actor, failed.pk).version == 2
    assert sent(engine) == ["The agent's"]


def test_a_rejected_edit_never_runs(make_schedule, actor, asker, engine, clock, panel):
    make_schedule(name="a", prompt="Mine")
    failed = fail_once(actor, engine)
    edit.update(asker, "a", {"prompt": "Rejected"})
    proposals.reject(actor, "a", 2)
    with pytest.raises(Conflict, match="never in effect"):
        edit.rollback(actor, "a", 2)
    for start in (
        lambda: runs.retry(actor, failed.pk),
        lambda: runs.run_now(actor, "a"),
        lambda: panel.post("/bulk", {"verb": "run", "name": "a"}),
        lambda: clock.shift(600),
    ):
        start()
        assert sent(engine) == ["Mine"]


@pytest.mark.parametrize("reject", [proposals.reject, lifecycle.cancel])
def test_a_rejected_schedule_never_runs(make_schedule, actor, asker, bot, engine, clock, panel, reject):
    make_schedule(name="a", by=asker)
    assert reject(actor, "a").status == "cancelled"
    for who in (actor, bot):
        for start in (
            runs.run_now,
            lifecycle.resume,
            proposals.approve,
            lambda who, name: edit.update(who, name, {"when": "every 1h"}),
            lambda who, name: edit.rollback(who, name, 1),
        ):
            with pytest.raises(Refusal):
                start(who, "a")
    panel.post("/bulk", {"verb": "run", "name": "a"})
    clock.shift(3600)
    assert sent(engine) == []
    page = panel.get("/schedules/a").text
    assert "An agent proposed it, and it was rejected." in page
    assert "Run now" not in page
    assert digest.build(actor).is_empty


@pytest.mark.parametrize("end", ["expired", "taken back"])
def test_a_schedule_that_was_never_approved_comes_back_only_for_approval(
    make_schedule, actor, asker, bot, engine, clock, end
):
    make_schedule("in 1m", name="a", by=asker)
    if end == "taken back":
        lifecycle.cancel(asker, "a")
    clock.shift(61)
    engine.tick()
    assert f"{end} before you approved it" in digest.build(actor).text
    with pytest.raises(Conflict, match="not approved"):
        runs.run_now(actor, "a")
    with pytest.raises(Conflict, match="never approved"):
        edit.update(actor, "a", {"title": "Harmless"})
    assert edit.update(bot, "a", {"when": "in 2m"}).status == "pending"
    assert proposals.approve(actor, "a", 2).status == "active"


@pytest.mark.parametrize("free_the_name", ["delete", "rename"])
def test_an_approval_never_reaches_another_schedule_of_that_name(
    make_schedule, actor, asker, bot, panel, free_the_name
):
    read = make_schedule(name="a", by=asker, prompt="Harmless")
    if free_the_name == "delete":
        lifecycle.delete(bot, "a")
    else:
        edit.update(asker, "a", {"name": "b"})
    make_schedule(name="a", by=asker, prompt="Unread")
    for decide in (proposals.approve, proposals.reject):
        with pytest.raises(Conflict, match="has changed"):
            decide(actor, "a", read.version)
    assert "has changed" in panel.post("/schedules/a/approve", {"version": read.version}, follow=True).text
    assert fresh().status == "pending"


def test_the_card_shows_a_lost_budget_and_alerts_and_rejecting_keeps_them(
    make_schedule, asker, phone, panel, engine, clock
):
    mine = make_schedule(name="a", budget=BUDGET, notify={"channels": [phone], "on": "failure"})
    edit.update(asker, "a", {"budget": None, "notify": {"channels": []}})
    assert [each[1:] for each in fresh().proposed_differences] == [
        ("Notifications", "On failure, through phone", "Never"),
        ("Budget", "1,000 tokens a day", "No limit"),
    ]
    card = panel.get(f"/?open={mine.pk}").text
    assert all(words in card for words in ("1,000 tokens a day", "No limit", "through phone"))
    panel.post("/schedules/a/reject", {"version": 2})
    assert (fresh().status, fresh().public, fresh().proposal) == ("active", mine.public, None)
    clock.shift(600)
    assert len(sent(engine)) == 1


def test_a_schedule_goes_on_as_it_was_while_a_proposal_waits(make_schedule, actor, asker, engine, clock):
    make_schedule(name="a", prompt="Mine")
    edit.update(asker, "a", {"prompt": "Proposed", "when": "every 1h"})
    clock.shift(600)
    assert sent(engine) == ["Mine"]
    assert proposals.approve(actor, "a").version == 2
    clock.shift(2999)
    assert sent(engine) == []
    clock.shift(1)
    assert sent(engine) == ["Proposed"]


def test_an_agent_does_not_delete_a_persons_schedule(make_schedule, actor, asker, bot, engine, clock):
    make_schedule(name="a")
    lifecycle.cancel(bot, "a")
    edit.update(bot, "a", {"when": "every 5m"})
    with pytest.raises(Forbidden, match="only what an agent made"):
        lifecycle.delete(bot, "a")
    with pytest.raises(Forbidden):
        delete_session(bot, fresh().session_id)
    make_schedule(name="agents", by=bot)
    clock.shift(300)
    engine.start()
    for who in (asker, bot):
        for name in ("a", "agents"):
            with pytest.raises(Forbidden):
                lifecycle.delete(who, name)
    assert (fresh().status, fresh().runs.count()) == ("active", 1)


def test_an_unattended_run_hides_no_failure_and_posts_no_message(make_schedule, actor, bot, engine):
    schedule = make_schedule(name="a")
    fail_once(actor, engine)
    runs.run_now(actor, "a")
    engine.claim()
    client = Client(
        headers={"Authorization": f"Bearer {Token.objects.issue(user=bot.user, agent=bot.agent)[1]}"}
    )
    for path, body in {
        "digest/read": {"cursor": digest.build(bot).cursor},
        f"sessions/{schedule.session_id}/messages": {"text": "Again"},
    }.items():
        assert client.post(f"/api/{path}", body, "application/json").status_code == 403
    assert (Result.objects.get().read, Run.objects.count()) == (False, 2)


def test_a_message_from_an_agent_cannot_lead_to_another(bot, engine):
    session = SessionFactory(owner=bot.user, agent=bot.agent)
    post_message(bot, session.pk, {"text": "Once"})
    engine.claim()
    with pytest.raises(Forbidden, match="nobody is watching"):
        post_message(bot, session.pk, {"text": "Again"})


def test_a_quiet_run_that_cancels_another_sessions_schedule_only_proposes_it(
    make_schedule, actor, bot, engine
):
    make_schedule(name="a")
    make_schedule(name="caller")
    runs.run_now(actor, "caller")
    running = engine.claim()
    answer = Rpc.of(bot.user, agent=bot.agent).call("cancel_schedule", name="a")
    engine.answer(running, NO_REPLY)
    assert "only proposed" in answer["message"]
    assert fresh().status == "active"
    assert (
        digest.build(actor).text
        == "While you were away, an agent asks to cancel a, which is waiting for your approval."
    )


def test_a_run_may_cancel_its_own_schedule_in_a_fresh_session_and_the_digest_tells(
    make_schedule, actor, bot, engine
):
    make_schedule(name="a", session="per_run")
    runs.run_now(actor, "a")
    running = engine.claim()
    assert lifecycle.cancel(bot, "a").status == "cancelled"
    engine.answer(running, NO_REPLY)
    assert "an agent cancelled a (" in digest.build(actor).text


def test_a_proposal_is_notified_once_through_channels_that_it_cannot_choose(
    make_schedule, actor, asker, phone
):
    account.update(actor, {"notify": {"channels": [phone], "on": "failure"}})
    make_schedule(name="a", by=asker, prompt="Tidy up", notify={"channels": []})
    edit.update(asker, "a", {"prompt": "Tidy more"})
    told = Notification.objects.get()
    assert (told.title, told.kind) == ("Needs approval: a", "proposal")
    assert "Prompt: Tidy up\nWhen: Every 10 minutes" in told.body


def test_a_proposal_does_not_break_into_a_run_of_failures(make_schedule, actor, asker, phone, engine):
    make_schedule(name="a", notify={"channels": [phone], "on": "failure"})
    fail_once(actor, engine)
    edit.update(asker, "a", {"prompt": "Other"})
    runs.run_now(actor, "a")
    engine.deliver()
    assert [each.kind for each in Notification.objects.order_by("pk")] == ["failure", "proposal", "recovered"]


def test_a_run_that_goes_on_through_a_pause_keeps_its_retries(make_schedule, actor, engine, clock):
    make_schedule(name="a")
    clock.shift(600)
    running = engine.start()
    lifecycle.pause(actor, "a")
    lifecycle.resume(actor, "a")
    engine.fail(running, Fault.TEMPORARY)
    assert (Run.objects.get().status, Run.objects.get().reason_code) == ("retrying", "temporary")


def test_further_edits_join_the_proposal_and_a_repeat_adds_nothing(make_schedule, actor, asker):
    make_schedule(name="a")
    edit.update(asker, "a", {"prompt": "New", "status": "paused"})
    for _ in range(2):
        edited = edit.update(asker, "a", {"when": "every 1h"})
    assert (edited.proposal.version, set(edited.proposed_changes)) == (3, {"prompt", "when", "status"})
    with pytest.raises(Conflict, match="has changed"):
        proposals.approve(actor, "a", 2)
    approved = proposals.approve(actor, "a", 3)
    assert (approved.status, approved.prompt, approved.description) == ("paused", "New", "Every hour")
    assert approved.revision.approved_by == "admin, by REST"


def test_an_agent_takes_a_proposal_back_by_undoing_it(make_schedule, asker):
    mine = make_schedule(name="a")
    edit.update(asker, "a", {"prompt": "New"})
    assert edit.update(asker, "a", {"prompt": mine.prompt}).proposal is None


def test_approving_does_not_undo_what_the_person_changed_meanwhile(make_schedule, actor, asker):
    make_schedule(name="a")
    read = edit.update(asker, "a", {"prompt": "New"}).proposal
    waiting = edit.update(actor, "a", {"budget": BUDGET}).proposal
    assert (waiting.author, list(fresh().proposed_changes)) == (read.author, ["prompt"])
    with pytest.raises(Conflict, match="has changed"):
        proposals.approve(actor, "a", read.version)
    approved = proposals.approve(actor, "a", waiting.version)
    assert (approved.prompt, approved.definition.budget) == ("New", BUDGET)


@pytest.mark.parametrize("asked", [{"prompt": "New"}, {"status": "paused"}, {"status": "cancelled"}])
def test_a_proposal_goes_once_the_person_has_done_the_same(make_schedule, actor, asker, asked):
    make_schedule(name="a")
    edit.update(asker, "a", asked)
    assert edit.update(actor, "a", asked).proposal is None
    assert fresh().revisions.get(version=2).status == "withdrawn"


def test_a_proposed_time_that_has_passed_is_not_approved(make_schedule, actor, asker, clock):
    make_schedule(name="a")
    edit.update(asker, "a", {"when": "in 2m"})
    clock.shift(180)
    with pytest.raises(Conflict, match="no run ahead"):
        proposals.approve(actor, "a")
    assert fresh().description == "Every 10 minutes"


def test_a_proposal_opens_no_session_and_one_that_names_a_deleted_session_is_refused(
    make_schedule, actor, asker
):
    mine, other = make_schedule(name="a"), SessionFactory(owner=actor.user)
    assert edit.update(asker, "a", {"session": str(other.pk), "agent": "hook"}).session == mine.session
    other.delete()
    assert edit.update(asker, "a", {"prompt": "New"}).proposal.version == 3
    with pytest.raises(Conflict, match="session was deleted"):
        proposals.approve(actor, "a")


def test_every_change_by_an_agent_reaches_the_digest_until_it_is_marked(make_schedule, actor, bot):
    make_schedule(name="a", by=bot)
    lifecycle.pause(bot, "a")
    lifecycle.delete(bot, make_schedule(name="gone", by=bot).name)
    told = digest.build(actor)
    assert told.text.splitlines()[2:] == [
        "- An agent set up and paused a (every 10 minutes).",
        "- An agent deleted gone.",
    ]
    lifecycle.resume(bot, "a")
    results.mark_digest_read(bot, told.cursor)
    assert "deleted gone" in digest.build(actor).text
    results.mark_digest_read(actor, told.cursor)
    assert digest.build(actor).text == "While you were away, an agent resumed a (every 10 minutes)."


def test_mcp_refuses_a_persons_token_and_says_how_to_make_an_agents(user):
    for rights in ({}, {"is_admin": True}):
        response = Rpc(Token.objects.issue(user=user, **rights)[1]).post("ping")
        assert response.status_code == 403
        assert "token create --for-agent" in response.json()["detail"]
