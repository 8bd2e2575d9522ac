import pytest

from scheduling.actions.schedules.edit import update
from scheduling.models import Process, Result, Run
from sessions_app.access import Actor, Via
from sessions_app.agents.protocol import Fault


@pytest.fixture
def answer(engine, clock):
    def after_ten_minutes(text="All is well."):
        clock.shift(600)
        engine.deliver(text)

    return after_ten_minutes


def unread():
    return list(Result.objects.filter(read=False).order_by("pk").values_list("text", flat=True))


def test_trouble_comes_first_then_results_then_what_is_coming(panel, make_schedule, engine, clock):
    make_schedule(name="broken")
    make_schedule(name="fine")
    clock.shift(600)
    broken, fine = sorted(engine.start(), key=str)
    engine.fail([broken], reason="The disk is full.")
    engine.answer([fine], "**Bold** news")

    page = panel.get("/").text

    places = [page.index(text) for text in ["Needs you", "The disk is full.", "Bold news", "Coming up"]]
    assert places == sorted(places)
    assert f"/runs/{broken.pk}/retry" in page
    assert "<title>(2) Inbox" in page


def test_repeats_are_folded(panel, make_schedule, answer):
    make_schedule()
    for _ in range(4):
        answer()
    page = panel.get("/").text
    assert page.count("<article") == 1
    assert "The same 4 times" in page


def test_a_failure_that_was_followed_by_a_success_offers_no_retry(
    panel, make_schedule, engine, clock, answer
):
    make_schedule()
    clock.shift(600)
    engine.fail(engine.start())
    answer()
    page = panel.get("/").text
    assert "Failed, then recovered" in page
    assert "/retry" not in page


def test_marking_covers_what_was_shown_and_undo_restores_exactly_that(panel, make_schedule, answer, form_at):
    make_schedule()
    for text in ["first", "NO_REPLY", "second"]:
        answer(text)
    form = form_at("/", "cursor")
    answer("arrived since")

    assert "Marked 2 results read" in panel.post("/inbox/read", form, follow=True).text
    assert unread() == ["arrived since"]

    panel.post("/inbox/undo")
    assert unread() == ["first", "second", "arrived since"]
    assert "nothing to undo" in panel.post("/inbox/undo", follow=True).text


def test_mark_all_reaches_schedules_beyond_the_screen(panel, make_schedule, answer, form_at):
    for number in range(52):
        make_schedule(name=f"s{number}")
    answer()
    assert "2 more unread" in panel.get("/").text

    panel.post("/inbox/read", form_at("/", "all"))
    assert unread() == []
    panel.post("/inbox/undo")
    assert len(unread()) == 52


def test_an_approval_shows_the_exact_prompt_and_covers_only_that_version(panel, user, make_schedule, form_at):
    asking = Actor(user, Via.MCP, require_approval=True)
    schedule = make_schedule("daily at 9am", by=asking, name="asked", prompt="Delete *old*   files\U000e0041")
    page = panel.get("/").text
    assert "Delete *old*   files&lt;U+E0041&gt;" in page
    assert schedule.description in page

    read = form_at("/", "version")
    update(asking, "asked", {"prompt": "Delete all files"})
    assert "has changed since you read it" in panel.post("/schedules/asked/approve", read, follow=True).text
    assert "has changed" in panel.post("/schedules/asked/approve", follow=True).text

    panel.post("/schedules/asked/approve", form_at("/", "version"))
    schedule.refresh_from_db()
    assert schedule.status == "active"


def test_a_schedule_that_meanwhile_paused_can_be_resumed_from_the_inbox(panel, make_schedule, engine, clock):
    make_schedule(name="keyless")
    for _ in range(3):
        clock.shift(600)
        engine.fail(engine.start(), Fault.MISCONFIGURED, "The key is wrong.")
    page = panel.get("/").text
    assert "Meanwhile paused this schedule" in page
    assert "/schedules/keyless/resume" in page


def test_results_are_searched_and_paged_by_key(panel, make_schedule, answer):
    for number in range(26):
        make_schedule(name=f"s{number}")
    answer("Apples are up")
    answer("Pears are down")

    first = panel.get("/results").context["page"]
    rest = panel.get("/results", {"before": first.older}).context["page"]
    assert len({row.pk for row in first.rows + rest.rows}) == 52
    assert not rest.older
    assert {row.summary for row in panel.get("/results?q=UP+apples").context["page"].rows} == {
        "Apples are up"
    }
    assert "Nothing matches" in panel.get("/results?q=plums").text


def test_a_run_shows_its_error_its_attempts_and_its_prompt(panel, make_schedule, engine, clock):
    make_schedule("in 1m")
    clock.shift(60)
    engine.fail(engine.start(), Fault.TEMPORARY, "It was busy.")
    run = Run.objects.get()
    assert "Next attempt" in panel.get(f"/runs/{run.pk}").text
    clock.shift(60)
    engine.fail(engine.start(), Fault.RUN_FAILED, "It gave up.")

    page = panel.get(f"/runs/{run.pk}").text
    assert page.index("It gave up.") < page.index("It was busy.") < page.index("Check the error rates</div>")

    again = panel.post(f"/runs/{run.pk}/retry", {"follow": 1}).url
    assert again == f"/runs/{run.retries.get().pk}"
    panel.post(f"{again}/cancel")
    assert run.retries.get().status == "cancelled"


def test_every_page_says_so_while_no_beat_runs(panel, engine):
    assert all("No beat is running" in panel.get(path).text for path in ["/", "/schedules", "/settings"])
    Process.objects.register("beat")
    assert "is running, so" not in panel.get("/").text
