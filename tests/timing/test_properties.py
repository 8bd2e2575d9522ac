import json
from calendar import monthrange
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from scheduling.timing import (
    MAX_PHRASE,
    Timing,
    TimingError,
    find_zone,
    format_duration,
    parse,
    parse_duration,
    parse_instant,
    split_phrase,
)

# Among them: changes at midnight, of half an hour, of two hours, and in the last hour of the day.
CHANGES = {
    "America/New_York": ["2027-03-14T07:00Z", "2027-11-07T06:00Z"],
    "America/Santiago": ["2027-04-04T03:00Z", "2027-09-05T04:00Z"],
    "America/Nuuk": ["2027-03-28T01:00Z", "2027-10-31T01:00Z"],
    "Australia/Lord_Howe": ["2027-04-03T15:00Z", "2027-10-02T15:30Z"],
    "Antarctica/Troll": ["2027-03-28T01:00Z", "2027-10-31T01:00Z"],
    "Europe/Dublin": ["2027-03-28T01:00Z", "2027-10-31T01:00Z"],
    "Asia/Kathmandu": ["2028-02-29T00:00Z"],
    "Pacific/Kiritimati": ["2027-12-31T10:00Z"],
    "Etc/GMT+12": ["2027-01-31T12:00Z"],
}
NOW = datetime(2027, 1, 6, 19, tzinfo=UTC)
WORDS = sorted(set((Path(__file__).parent / "phrases.txt").read_text(encoding="utf-8").split()))


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def places(draw):
    """A zone, and a moment that is usually close to one of its clock changes."""
    zone = draw(st.sampled_from(list(CHANGES)))
    change = datetime.fromisoformat(draw(st.sampled_from(CHANGES[zone])))
    reach = draw(st.sampled_from([timedelta(hours=3), timedelta(days=2), timedelta(days=200)]))
    return zone, change - draw(st.timedeltas(-reach / 3, reach))


@st.composite
def cron_field(draw, low, high):
    """A field's text, and the values that it stands for."""
    first, last = sorted(draw(st.tuples(st.integers(low, high), st.integers(low, high))))
    step = draw(st.integers(1, high - low))
    forms = [
        ("*", range(low, high + 1)),
        (f"*/{step}", range(low, high + 1, step)),
        (f"{first}", [first]),
        (f"{first},{last}", [first, last]),
        (f"{first}-{last}", range(first, last + 1)),
        (f"{first}-{last}/{step}", range(first, last + 1, step)),
        (f"{first}/{step}", range(first, high + 1, step)),
        (f"{last}-{first}", [first] if first == last else [*range(last, high + 1), *range(low, first + 1)]),
    ]
    return draw(st.sampled_from(forms))


def mostly_any(low, high):
    return st.just(("*", range(low, high + 1))) | cron_field(low, high)


cron_fields = st.tuples(
    cron_field(0, 59),
    cron_field(0, 23),
    mostly_any(1, 31) | st.just(("L", ["last"])),
    mostly_any(1, 12),
    mostly_any(0, 7) | st.sampled_from([("0#2", [(0, 2)]), ("5L", [(5, "last")])]),
)
clocks = st.builds(
    "{:02}:{:02}".format, st.sampled_from([0, 1, 2, 3, 9, 23]), st.sampled_from([0, 15, 30, 59])
)
days = st.sampled_from(
    [
        *(
            "daily",
            "weekdays",
            "every sat and sun",
            "every other sunday",
            "every 3 days",
            "weekly",
            "monthly",
        ),
        *("every 2 months on the 31st", "last sunday of the month", "last weekday of the month", "yearly"),
    ]
)
steps = st.sampled_from(["7s", "1m", "25m", "1h", "90m", "7h"])
wall_clock = st.one_of(
    cron_fields.map(lambda fields: " ".join(text for text, _ in fields)),
    st.builds("{} at {}".format, days, st.lists(clocks, min_size=1, max_size=8).map(", ".join)),
    days,
)
whens = st.one_of(
    wall_clock,
    steps,
    st.builds("every {} from {} to {}, {}".format, steps, clocks, clocks, days),
    st.builds("every {} on weekends".format, steps),
    st.fixed_dictionaries({"every": wall_clock | steps, "start": st.builds("tomorrow {}".format, clocks)}),
    st.builds("in {}".format, steps),
)
ends = st.sampled_from([None, None, {"times": 3}, {"after": "3d"}, {"after": "1y", "times": 40}])


@st.composite
def timings(draw, whens=whens):
    zone, now = draw(places())
    with suppress(TimingError):
        return parse(draw(whens), zone=zone, now=now, ends=draw(ends)), now
    return assume(False)


@seeded(150)
@given(timings())
def test_slots_strictly_increase_and_none_is_in_the_past(made):
    timing, now = made
    slots = timing.upcoming(now, 30)
    assert slots
    assert all(sooner < later for sooner, later in pairwise([now, *slots]))
    assert all(slot.tzinfo is UTC for slot in slots)


@seeded(150)
@given(timings(wall_clock))
def test_no_wall_clock_slot_fires_twice(made):
    timing, now = made
    walls = [
        slot.astimezone(ZoneInfo(timing.zone)).replace(tzinfo=None) for slot in timing.upcoming(now, 150)
    ]
    assert len(set(walls)) == len(walls)


@seeded(150)
@given(timings(), st.integers(0, 10))
def test_a_stored_or_shown_timing_means_what_its_preview_showed(made, passed):
    timing, now = made
    assert Timing.from_json(json.loads(json.dumps(timing.to_json()))) == timing

    later = [now, *timing.upcoming(now, passed)][-1]
    assume(timing.next_after(later))
    shown = parse(timing.as_when(), zone=timing.zone, ends=timing.as_ends(), now=later)
    assert shown.upcoming(later, 20) == timing.upcoming(later, 20)


@seeded(150)
@given(timings(), st.integers(0, 60), st.floats(0, 0.99))
def test_catching_up_agrees_with_stepping_through_every_slot(made, behind, part):
    timing, now = made
    slots = [timing.next_after(now)]
    while len(slots) <= behind and (slot := timing.next_after(slots[-1])):
        slots.append(slot)
    following = timing.next_after(slots[-1])
    woken = slots[-1] + ((following - slots[-1]) * part if following else timedelta(days=9))

    last_missed = slots[-2] if len(slots) > 1 else None
    assert timing.due(slots[0], woken) == (slots[-1], len(slots) - 1, last_missed, following)


def day_matches(fields, day):
    _, _, (monthday_text, monthdays), (_, months), (weekday_text, weekdays) = fields
    length, weekday = monthrange(day.year, day.month)[1], day.isoweekday()
    by_number = day.day in monthdays or (day.day == length and "last" in monthdays)
    nths = [(weekday % 7, (day.day + 6) // 7), (weekday % 7, "last" if day.day + 7 > length else None)]
    by_name = any(value in weekdays for value in [weekday, weekday % 7, *nths])
    starred = "*" in (monthday_text[0], weekday_text[0])
    return day.month in months and (by_number and by_name if starred else by_number or by_name)


def watch_the_clock(fields, zone, start, end):
    """Looks at the wall clock each minute, and fires for any matching time that it has newly reached."""
    minute = timedelta(minutes=1)
    instant = start.replace(second=0, microsecond=0) - timedelta(hours=3)
    reached = instant.astimezone(zone).replace(tzinfo=None)
    while (instant := instant + minute) <= end:
        wall, fired = instant.astimezone(zone).replace(tzinfo=None), False
        while reached < wall:
            reached += minute
            fired |= (
                reached.minute in fields[0][1]
                and reached.hour in fields[1][1]
                and day_matches(fields, reached)
            )
        if fired and instant > start:
            yield instant


@seeded(100)
@given(cron_fields, places())
def test_cron_agrees_with_watching_the_clock(fields, place):
    zone, now = place
    line, end = " ".join(text for text, _ in fields), now + timedelta(days=2)
    expected = list(watch_the_clock(fields, ZoneInfo(zone), now, end))
    slots = []
    with suppress(TimingError):  # One that never fires.
        slots = parse(line, zone=zone, now=now).upcoming(now, len(expected) + 1)
    assert [slot for slot in slots if slot <= end] == expected


@seeded(150)
@given(cron_fields)
def test_cron_picks_the_same_days_as_going_through_the_calendar(fields):
    year = [NOW.replace(hour=0) + timedelta(day) for day in range(1, 430)]
    expected = [day for day in year if day_matches(fields, day)]
    assume(expected)
    timing = parse("0 0 " + " ".join(text for text, _ in fields[2:]), zone="UTC", now=NOW)
    assert timing.upcoming(NOW, len(expected)) == expected


texts = st.one_of(
    st.text(max_size=MAX_PHRASE),
    st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join),
    st.lists(st.sampled_from([*WORDS, "9" * 30, "9999", "0", "\0"]), max_size=4).map("".join),
)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["in", "at", "every", "cron", "start", "between", "days", "after", "times", "x"]),
            inner,
            max_size=2,
        )
    ),
    max_leaves=3,
)


@seeded(300)
@given(anything)
def test_any_input_gives_an_answer_or_a_refusal(value):
    calls = [
        lambda: parse(value, zone="Asia/Tokyo", now=NOW).description,
        lambda: parse("hourly", zone="UTC", now=NOW, ends=value).description,
        lambda: parse_instant(value, zone="UTC", now=NOW),
        lambda: split_phrase(str(value), zone="UTC", now=NOW),
        lambda: parse_duration(value),
        lambda: find_zone(value),
        lambda: Timing.from_json(value),
    ]
    for call in calls:
        try:
            outcome = call()
        except TimingError as error:
            outcome = str(error).isprintable() and error.field in ("when", "ends", "timezone")
        assert outcome


@seeded(100)
@given(st.timedeltas(timedelta(microseconds=1), timedelta(days=36500)))
def test_a_formatted_duration_reads_back(length):
    assert parse_duration(format_duration(length)) == length
