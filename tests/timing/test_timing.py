from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from scheduling.timing import Timing, TimingError, parse

ZONE = "America/New_York"
NOW = datetime(2027, 1, 6, 19, tzinfo=UTC)


def timing(when, ends=None, now=NOW):
    return parse(when, zone=ZONE, now=now, ends=ends)


def utc(text):
    return datetime.fromisoformat(text + "Z")


@pytest.mark.parametrize(
    ("when", "kind", "seconds", "public"),
    [
        ("in 1h", "once", None, {"at": "2027-01-06T20:00:00Z"}),
        ("90 minutes", "interval", 5400, {"every": "1h30m", "start": "2027-01-06T20:30:00Z"}),
        ("every 2 days", "interval", 172_800, {"every": "2d", "start": "2027-01-08T19:00:00Z"}),
        ("monthly", "interval", None, {"every": "1mo", "start": "2027-02-06T19:00:00Z"}),
        (
            "every 2h 9-5 on sundays",
            "interval",
            7200,
            {"every": "2h", "between": ["09:00", "17:00"], "days": ["sun"]},
        ),
        ("9am daily", "cron", None, "every day at 9am"),
        ("@daily", "cron", None, {"cron": "0 0 * * *"}),
    ],
)
def test_a_timing_has_a_kind_a_length_and_a_public_form(when, kind, seconds, public):
    made = timing(when)
    assert (made.kind, made.interval_seconds, made.as_when()) == (kind, seconds, public)


@pytest.mark.parametrize(
    "spellings",
    [
        ["every 30m", "every half hour", {"every": 1800}, {"every": "30 minutes", "start": None}],
        ["weekly", "every 7 days", {"every": "1w"}],
        ["weekdays at 9am", "daily at 09:00 except weekends", {"every": "weekday at 9am"}],
        ["in 20 minutes", {"in": 1200.0}, {"at": "2:20pm"}, {"at": NOW + timedelta(minutes=20)}],
    ],
)
def test_spellings_of_one_timing_are_equal(spellings):
    assert len({timing(when) for when in spellings}) == 1


@pytest.mark.parametrize(
    ("every", "start", "slots"),
    [
        ("daily at 9am", "march 4", ["2027-03-04T14:00", "2027-03-05T14:00"]),
        ("every 2h", "tomorrow at 9am", ["2027-01-07T14:00", "2027-01-07T16:00"]),
        ("0 9 * * 1", "2027-02-01T09:00", ["2027-02-01T14:00", "2027-02-08T14:00"]),
        ("1h", "2020-01-01T00:10Z", ["2027-01-06T19:10", "2027-01-06T20:10"]),
        ("1d", "2027-03-14 02:30", ["2027-03-14T07:00", "2027-03-15T06:30"]),
        ("1 month", "jan 31 at noon", ["2027-01-31T17:00", "2027-02-28T17:00", "2027-03-31T16:00"]),
    ],
)
def test_any_repeating_timing_takes_a_start(every, start, slots):
    assert timing({"every": every, "start": start}).upcoming(NOW, len(slots)) == list(map(utc, slots))


@pytest.mark.parametrize(("when", "wait"), [("in 1s", 1), ("1s", 1), ("daily", 86400), ("in 1 day", 86400)])
def test_nothing_fires_a_fraction_of_a_second_early(when, wait):
    now = NOW.replace(microsecond=900_000)
    assert 0 <= (timing(when, now=now).next_after(now) - now).total_seconds() - wait < 1


def test_a_local_now_in_a_repeated_hour_is_taken_as_its_instant():
    now = datetime(2027, 11, 7, 1, 30, fold=1, tzinfo=ZoneInfo(ZONE))
    assert timing("1h", now=now).next_after(now) == utc("2027-11-07T07:30")


@pytest.mark.parametrize(
    ("ends", "public"),
    [
        ("8 hours", {"at": "2027-01-07T03:00:00Z"}),
        ("after 8 hours", {"at": "2027-01-07T03:00:00Z"}),
        ("5 times", {"times": 5}),
        ("after 5 runs", {"times": 5}),
        ("until friday 5pm", {"at": "2027-01-08T22:00:00Z"}),
        ("friday", {"at": "2027-01-09T04:59:59Z"}),
        ({"after": 7200, "at": "friday", "times": "3"}, {"at": "2027-01-06T21:00:00Z", "times": 3}),
        ({}, None),
        ("never", None),
    ],
)
def test_an_end_is_a_phrase_or_an_object_and_the_first_reached_wins(ends, public):
    assert timing("hourly", ends).as_ends() == public
    assert timing("hourly for 9 days").with_ends(ends, NOW).as_ends() == public


@pytest.mark.parametrize(
    "ends",
    [
        5,
        [],
        "soon",
        "daily",
        {"times": 0},
        {"times": True},
        {"times": 1.5},
        {"after": "1m"},
        {"at": "yesterday"},
        {"x": 1},
    ],
)
def test_a_bad_end_is_blamed_on_the_end(ends):
    with pytest.raises(TimingError) as refusal:
        timing("hourly", ends)
    assert refusal.value.field == "ends"


@pytest.mark.parametrize(
    "when",
    [
        *(None, 5, [], {}, "", "\0", "x" * 501, "9999-12-31T23:59:59Z", "in 999999999999 years"),
        *({"in": float("nan")}, {"in": 10**400}, {"in": -1}, {"every": True}, {"at": 5}, {"cron": "daily"}),
        *({"every": "tomorrow"}, {"at": "hourly"}, {"in": "1h", "start": "9am"}, {"every": "1h", "x": 1}),
        *(
            {"every": "1h", "days": []},
            {"every": "1h", "between": ["09:00"]},
            {"cron": "@daily", "days": ["mon"]},
        ),
        {"at": "2027-07-01T09:00+01:00[Europe/Berlin]"},
    ],
    ids=lambda when: repr(when)[:30],
)
def test_a_bad_when_is_blamed_on_the_when(when):
    with pytest.raises(TimingError) as refusal:
        timing(when)
    assert refusal.value.field == "when"


@pytest.mark.parametrize(
    ("when", "missed"),
    [
        ("every 1s", 365 * 86400 - 1),
        ("* * * * *", 365 * 1440 - 60 - 1),  # The skipped hour has no slots, and the repeated one none extra.
        ("every 1s from 9am to 5pm", 365 * (8 * 3600 + 1) - 1),
    ],
)
def test_a_year_of_missed_slots_is_counted(when, missed):
    made, woken = timing(when), NOW + timedelta(days=365)
    due = made.due(made.next_after(NOW), woken)
    assert (due.latest, due.missed) == (woken, missed)


def test_after_its_end_the_last_slot_is_still_due():
    made = timing("hourly for 3 hours")
    due = made.due(made.next_after(NOW), NOW + timedelta(days=1))
    assert due == (utc("2027-01-06T22:00"), 2, utc("2027-01-06T21:00"), None)


@pytest.mark.parametrize(
    ("when", "seconds"),
    [
        ("30s", 30),
        ("*/7 * * * *", 240),
        ("0,59 0,23 * * *", 60),
        ("every 7h on weekdays", 3 * 3600),
        ("every 2h from 00:00:10 to 00:00:05", 7200),
        ("every 86399s on weekends", 1),
        ("mon and wed at 9am", 2 * 86400),
        ("monthly", 28 * 86400),
    ],
)
def test_the_shortest_gap_looks_across_days_too(when, seconds):
    assert timing(when).shortest_gap() == timedelta(seconds=seconds)


def test_a_one_shot_has_no_gap():
    assert timing("in 1h").shortest_gap() is None


@pytest.mark.parametrize(
    ("when", "first"),
    [
        ("daily at 9am", "2027-01-07T08:00"),
        ("every 2 days", "2027-01-08T13:00"),
        ("90m", "2027-01-06T20:30"),
        ("in 1h", "2027-01-06T20:00"),
    ],
)
def test_another_zone_moves_wall_clock_rules_only(when, first):
    moved = timing(when).in_zone("europe/berlin", NOW)
    assert (moved.zone, moved.next_after(NOW)) == ("Europe/Berlin", utc(first))


@pytest.mark.parametrize(
    "damage",
    [
        {"zone": "Mars/Olympus"},
        {"cron": "61 * * * *"},
        {"cron": None},
        {"start": "soon"},
        {"ends": {"times": 0}},
    ],
)
def test_a_stored_timing_that_no_longer_parses_is_refused(damage):
    with pytest.raises(TimingError):
        Timing.from_json(timing("0 9 * * *").to_json() | damage)


@pytest.mark.parametrize(
    ("when", "today", "effect"),
    [
        ("daily at 2:30am", "03-01", "forward 1 hour on Sunday 14 March 2027: the 2:30am slot runs at 3am."),
        ("0 2,3 * * *", "03-01", "the 2am slot merges with the one at 3am."),
        ("*/10 * * * *", "03-01", "the slots from 2am to 2:50am run once, at 3am."),
        ("30 1 * * *", "10-20", "the 1:30am slot runs the first time round, and not again."),
        ("every 24h", "10-20", "they come earlier by the clock."),
        ("every 2h from 10pm to 6am", "03-01", "window is shorter, and its slots stay 2 hours apart."),
        ("daily at 9am", "03-01", None),
        ("every 30m", "03-01", None),
        ("every 2h from 9am to 5pm", "03-01", None),
        ("weekdays at 2:30am", "03-01", None),
        ("daily at 2:30am, 3 times", "03-01", None),
        ("daily at 2:30am", "01-06", None),
    ],
)
def test_a_clock_change_is_noted_only_if_it_touches_a_slot(when, today, effect):
    now = utc(f"2027-{today}T12:00")
    note = timing(when, now=now).clock_change_note(now, 5)
    assert note.endswith(effect) if effect else note is None
