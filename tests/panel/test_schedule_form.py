from datetime import timedelta
from urllib.parse import quote

import pytest

from scheduling.actions import channels
from scheduling.actions.schedules.edit import update
from scheduling.models import Schedule
from scheduling.panel.forms.schedule import initial_of
from scheduling.panel.starters import STARTERS
from scheduling.panel.views.schedule_form import EXAMPLES
from sessions_app.access import Actor
from tests.fixtures import START

pytestmark = pytest.mark.usefixtures("clock", "agent")


@pytest.fixture
def channel(user):
    return channels.create(Actor.person(user), {"name": "phone", "url": "json://127.0.0.1:9/never-called"})


@pytest.fixture
def edit(panel, form_at):
    def submit(schedule, **changes):
        path = f"/schedules/{schedule}/edit"
        response = panel.post(path, form_at(path, "prompt") | changes)
        assert response.status_code == 302, response.context["form"].errors
        schedule.refresh_from_db()

    return submit


def test_only_the_prompt_and_the_time_are_needed(panel):
    response = panel.post("/new", {"prompt": "Line one\r\n  line two ", "when": "every 15m"})
    schedule = Schedule.objects.get()
    assert response.url == f"/schedules/{schedule}"
    assert schedule.prompt == "Line one\n  line two "
    assert schedule.next_run_at == START + timedelta(minutes=15)


def test_every_option_reaches_the_schedule(panel, form_at, channel):
    typed = {
        "prompt": "Look",
        "when": "hourly",
        "ends": "5 times",
        "timezone": "europe/berlin",
        "name": "look",
        "session": "per_run",
        "inputs": '{"a": 1}',
        "timeout": "2m",
        "overlap": "queue",
        "jitter": "30s",
        "retry_attempts": "2",
        "expect_lacks": "error",
        "budget_tokens": "50,000",
        "budget_per": "day",
        "notify_on": "failure",
        "notify_channels": ["phone"],
    }
    panel.post("/new", form_at("/new", "prompt") | typed)

    public = Schedule.objects.get().public
    expected = {
        "ends": {"times": 5},
        "timezone": "Europe/Berlin",
        "session": "per_run",
        "inputs": {"a": 1},
        "timeout": "2m",
        "overlap": "queue",
        "jitter": "30s",
        "expect": {"lacks": "error"},
        "budget": {"tokens": 50_000, "per": "day"},
        "notify": {"channels": ["phone"], "on": "failure"},
        "retry": {"attempts": 2, "base_seconds": 20, "max_seconds": 300},
    }
    assert {name: public[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("when", "every blue moon"),
        ("ends", "whenever"),
        ("retry_attempts", "many"),
        ("inputs", "{nope"),
        ("budget_usd", "5"),
        ("budget_tokens", "1,5"),
        ("name", "a/b"),
        ("title", "a\0b"),
    ],
)
def test_a_mistake_is_told_beside_its_field_and_nothing_typed_is_lost(panel, form_at, field, text):
    response = panel.post(
        "/new", form_at("/new", "prompt") | {"prompt": "Keep me", "when": "hourly", field: text}
    )
    assert list(response.context["form"].errors) == [field]
    assert f'id="id_{field}_error"' in response.text
    assert "Keep me" in response.text
    assert text in response.text
    assert not Schedule.objects.exists()


@pytest.mark.parametrize(
    "when", ["in 2 hours", "every 10m for the next 8 hours", {"every": "90s"}, "0 9 * * 1"]
)
def test_saving_an_untouched_form_changes_nothing(make_schedule, edit, clock, channel, when):
    options = {
        "inputs": {"b": [True], "a": None},
        "notify": {"channels": ["phone"]},
        "prompt": "\nOne\r\ntwo\n",
    }
    schedule = make_schedule(when, budget={"tokens": 5, "per": "day"}, retry={"base_seconds": 0.5}, **options)
    before = schedule.public, schedule.next_run_at
    clock.shift(45)

    edit(schedule)
    assert schedule.version == 1

    edit(schedule, title="Renamed")
    assert (schedule.public | {"title": ""}, schedule.next_run_at) == before


def test_an_edit_leaves_alone_what_changed_after_its_page_was_opened(panel, actor, make_schedule, form_at):
    schedule = make_schedule(name="s")
    opened = form_at("/schedules/s/edit", "prompt")
    update(actor, "s", {"prompt": "Newer", "when": "every 2h"})

    panel.post("/schedules/s/edit", opened | {"title": "Mine"})

    schedule.refresh_from_db()
    assert (schedule.title, schedule.prompt, schedule.definition.phrase) == ("Mine", "Newer", "every 2h")


def test_a_new_time_keeps_the_end_that_the_form_shows(make_schedule, edit):
    schedule = make_schedule("every 10m", ends={"after": "8h", "times": 9})
    edit(schedule, when="every 20m")
    assert (schedule.ends_at, schedule.definition.timing.times) == (START + timedelta(hours=8), 9)

    edit(schedule, ends=initial_of(schedule)["ends"].replace("9 times", "4 times"))
    assert (schedule.ends_at, schedule.definition.timing.times) == (START + timedelta(hours=8), 4)

    edit(schedule, ends="")
    assert (schedule.ends_at, schedule.definition.timing.times) == (None, None)


@pytest.mark.parametrize(
    "when",
    [
        "in 2 hours",
        "weekdays at 9am",
        "every 10m for the next 8 hours",
        {"every": "90s"},
        {"cron": "*/15 9-17 * * 1-5"},
        {"cron": "5,20 4 1,15 * 2"},
        {"every": "30m", "between": ["09:00", "17:00"]},
    ],
)
def test_a_copy_has_the_same_timing(panel, make_schedule, form_at, when):
    original = make_schedule(when, name="s", timezone="Asia/Tokyo")
    response = panel.post("/new?copy=s", form_at("/new?copy=s", "prompt"))
    assert response.status_code == 302, response.context["form"].errors
    copy = Schedule.objects.exclude(pk=original.pk).get()
    assert copy.definition.timing.upcoming(START, 60) == original.definition.timing.upcoming(START, 60)


def test_every_starter_and_example_is_understood(panel, form_at):
    for starter in STARTERS:
        assert panel.post("/new", form_at(f"/new?starter={starter}", "prompt")).status_code == 302
    assert all("slots" in panel.post("/new/preview", {"when": when}).text for when in EXAMPLES)


def test_the_preview_of_an_edit_keeps_the_cadence_and_stores_nothing(panel, make_schedule, form_at, clock):
    schedule = make_schedule("every 10m", name="s")
    clock.shift(240)
    typed = form_at("/schedules/s/edit", "prompt") | {"ends": "2 times"}

    slots = panel.post("/schedules/s/preview", typed).context["slots"]

    assert slots == [START + timedelta(minutes=10), START + timedelta(minutes=20)]
    schedule.refresh_from_db()
    assert (schedule.definition.timing.times, schedule.version, schedule.events.count()) == (None, 1, 1)


@pytest.mark.parametrize("name", ["new", "edit", "50% off? #1", "a%2Fb", "naïve \\ 名前"])
def test_any_name_has_its_pages(panel, name):
    path = panel.post("/new", {"prompt": "Look", "when": "hourly", "name": name}).url
    assert path == f"/schedules/{quote(name)}"
    assert panel.get(f"{path}/edit").context["schedule"].name == name
    panel.post(f"{path}/pause")
    assert panel.get(path).context["schedule"].status == "paused"


def test_a_bulk_action_does_what_it_can_and_says_what_it_could_not(panel, make_schedule):
    for name in "abc":
        make_schedule(name=name)
    panel.post("/schedules/c/cancel")

    page = panel.post("/bulk", {"verb": "pause", "name": ["a", "c"]}, follow=True).text

    assert "Paused 1 schedule." in page
    assert "1 left unchanged" in page
    assert [row.name for row in panel.get("/schedules?status=paused").context["page"].rows] == ["a"]


@pytest.mark.parametrize(
    ("ends", "advice"), [("whenever", "Give an end such as '8 hours'"), ("until fridy", "Did you mean")]
)
def test_a_bad_end_gets_advice_about_ends(panel, agent, ends, advice):
    response = panel.post("/new", {"prompt": "Look", "when": "hourly", "ends": ends})
    [fault] = response.context["form"].errors["ends"]
    assert advice in fault
    assert "cron" not in fault
