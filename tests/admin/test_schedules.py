import pytest

from scheduling.actions.schedules import edit, lifecycle
from scheduling.admin import acting
from scheduling.admin.columns import address
from scheduling.models import Result, Run, Schedule
from sessions_app.access import Actor, Via
from tests.admin.browsing import errors, text, told
from tests.fixtures import spoil


def last_change(schedule):
    schedule.refresh_from_db()
    event = schedule.events.latest("pk")
    return schedule.status, event.kind, event.actor


def test_actions_act_as_the_owner_and_the_change_log_names_the_administrator(admin, schedule):
    assert admin.act("pause", schedule) == ["Paused: “errors”."]
    assert last_change(schedule) == ("paused", "paused", "admin, by admin")
    admin.act("resume", schedule)
    assert last_change(schedule) == ("active", "resumed", "admin, by admin")
    admin.act("run_now", schedule)
    assert schedule.runs.get().owner == schedule.owner
    admin.act("cancel", schedule)
    assert last_change(schedule) == ("cancelled", "cancelled", "admin, by admin")
    assert schedule.runs.get().status == "cancelled"


def test_a_refused_row_says_why_and_holds_up_no_other(admin, actor, schedule, make_schedule):
    over = lifecycle.cancel(actor, make_schedule(name="over").name)
    done, refused = admin.act("pause", schedule, over)
    assert done == "Paused: “errors”."
    assert "'over' is cancelled" in refused


def test_a_rows_page_offers_what_suits_it_and_comes_back_to_it(admin, schedule):
    assert list(admin.open(schedule).context["buttons"]) == ["pause", "run_now", "cancel", "delete_selected"]
    page = admin.choose("pause", schedule, from_row="yes")
    assert "resume" in page.context["buttons"]


def test_an_action_on_too_many_rows_changes_none(admin, schedule, make_schedule, monkeypatch):
    monkeypatch.setattr(acting, "MOST_ROWS", 1)
    other = make_schedule()
    assert "at most 1 rows" in told(admin.choose("pause", schedule, select_across=1))[0]
    assert not Schedule.objects.filter(status="paused").exists()
    admin.act("pause", other)
    assert Schedule.objects.get(status="paused") == other


def test_approving_shows_the_prompt_and_holds_only_for_what_was_shown(admin, bea, make_schedule):
    asker = Actor(bea, Via.MCP, require_approval=True)
    pending = make_schedule(by=asker, prompt="Tidy the logs")
    page = admin.choose("approve", pending)
    assert "Tidy the logs" in text(page)
    edit.update(asker, pending.name, {"prompt": "Empty the logs"})
    assert "changed since you read it" in told(admin.submit(page, post="yes"))[0]
    assert last_change(pending)[0] == "pending"
    admin.act("approve", pending)
    assert last_change(pending) == ("active", "approved", "admin, by admin")


def test_deleting_asks_without_reading_the_history_and_lets_a_running_turn_finish(
    admin, schedule, engine, clock, django_assert_max_num_queries
):
    clock.shift(600)
    engine.deliver()
    clock.shift(600)
    (running,) = engine.start()
    with django_assert_max_num_queries(5) as queries:
        page = admin.get(address(schedule, "delete", schedule.pk))
    assert not [query for query in queries if "scheduling_run" in query["sql"]]
    assert told(admin.submit(page, post="yes")) == ["Deleted: “errors”."]
    assert not Schedule.objects.exists()
    assert Run.objects.get() == running
    assert admin.open(running).status_code == admin.list(Run).status_code == 200


def test_runs_are_retried_and_cancelled_and_results_marked(admin, schedule, engine, clock):
    clock.shift(600)
    engine.fail(engine.start())
    (failed,) = admin.rows(Run, status="failed")
    assert "It broke." in text(admin.open(failed))
    admin.act("retry", failed)
    (retry,) = admin.rows(Run, status="queued")
    assert retry.retry_of == failed
    admin.act("cancel", retry)
    assert last_change(schedule)[1:] == ("run_cancelled", "admin, by admin")
    assert "already ended" in admin.act("cancel", failed)[0]
    admin.act("mark_read", failed.result)
    assert Result.objects.get(run=failed).read


def test_a_schedule_is_added_for_any_user_from_a_prompt_and_a_time(admin, bea):
    admin.add(Schedule, owner="Bea", prompt="Read the news", when="Daily at 9am")
    made = Schedule.objects.get()
    assert (made.owner, made.name, made.next_run_at.hour) == (bea, "read_the_news", 9)
    assert last_change(made) == ("active", "created", "admin, by admin")
    again = admin.add(Schedule, owner="Bea", prompt="Read the news", when="daily at 9am")
    assert "already has this very schedule" in errors(again)["__all__"]


@pytest.mark.parametrize(
    ("field", "typed", "cause"),
    [
        ("when", "yesterday at 9am", ""),
        ("when", "", ""),
        ("prompt", "", "required"),
        ("name", "a/b", "no '/'"),
        ("timezone", "Mars/Olympus", "Mars"),
        ("inputs", "[" * 5000, "not JSON"),
        ("budget_tokens", "many", "integer"),
        ("retry_attempts", "0", "greater than"),
        ("notify_channels", "nope", "not one of"),
        ("session", "999", "not one of"),
    ],
    ids=lambda value: value[:12],
)
def test_a_refusal_is_shown_beside_its_field_and_keeps_what_was_typed(admin, schedule, field, typed, cause):
    page = admin.edit(schedule, title="Kept", **{field: typed})
    assert list(errors(page)) == [field]
    assert cause in errors(page)[field]
    assert 'value="Kept"' in page.text
    assert Schedule.objects.get().version == 1


def test_an_agent_that_the_owner_may_not_use_is_refused(admin, schedule, agent):
    agent.shared = False
    agent.save()
    page = admin.add(Schedule, owner="bea", prompt="Hi", when="every 1h", agent=agent.name)
    assert "hook is not one of" in errors(page)["agent"]


@pytest.mark.parametrize("when", ["every 10m", {"every": "2h"}, "in 2 hours"])
def test_saving_an_untouched_form_changes_nothing(admin, make_schedule, clock, when):
    schedule = make_schedule(when, prompt="\nTwo\nlines ", inputs="5", jitter="1m", expect={"lacks": "é"})
    clock.shift(100)
    admin.edit(schedule)
    saved = Schedule.objects.get()
    assert (saved.version, saved.next_run_at) == (1, schedule.next_run_at)


def test_an_edit_keeps_the_end_and_what_others_changed_meanwhile(admin, actor, make_schedule):
    schedule = make_schedule(ends={"times": 3}, jitter="1m")
    page = admin.open_form(schedule)
    edit.update(actor, schedule.name, {"prompt": "Newer"})
    admin.submit(page, when="every 1h", name="hourly", jitter="")
    assert last_change(schedule) == ("active", "edited", "admin, by admin")
    now = schedule.public
    assert [now[name] for name in ["name", "prompt", "ends", "jitter"]] == [
        "hourly",
        "Newer",
        {"times": 3},
        None,
    ]
    assert schedule.definition.phrase == "every 1h"


def test_a_new_time_reopens_a_finished_schedule(admin, schedule):
    admin.act("cancel", schedule)
    admin.edit(schedule, title="Still over")
    assert last_change(schedule)[0] == "cancelled"
    admin.edit(schedule, when="every 15m")
    assert last_change(schedule)[:2] == ("active", "reopened")


def test_a_schedule_whose_timing_cannot_be_read_is_listed_and_can_be_mended(admin, schedule):
    spoil(schedule, timing={"zone": "Gone/Away"})
    assert "can't be read" in text(admin.list(Schedule))
    admin.edit(schedule, when="every 5m")
    assert Schedule.objects.get().definition.readable_timing
