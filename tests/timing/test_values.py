from datetime import UTC, datetime, timedelta

import pytest

from scheduling.timing import (
    TimingError,
    find_zone,
    format_duration,
    parse_duration,
    parse_instant,
    zone_names,
)

NOW = datetime(2027, 1, 6, 19, tzinfo=UTC)


@pytest.mark.parametrize(
    ("value", "short"),
    [
        ("10m", "10m"),
        (" 90 Seconds", "1m30s"),
        (600, "10m"),
        (0.5, "0.5s"),
        ("2 days", "48h"),
        ("PT1H30M", "1h30m"),
    ],
)
def test_a_duration_is_words_or_seconds(value, short):
    assert format_duration(parse_duration(value)) == short


@pytest.mark.parametrize(
    "value", [0, -1, 1e-9, True, None, float("inf"), "", "5", "0s", "-5m", "1 month", "5m 1h"]
)
def test_a_duration_that_is_not_a_positive_length_is_refused(value):
    with pytest.raises(TimingError):
        parse_duration(value)


def test_a_zone_is_found_in_any_letter_case():
    assert find_zone(" america/new york ") == "America/New_York"
    assert all(find_zone(name.upper()) == name for name in zone_names())


@pytest.mark.parametrize(
    ("name", "advice"),
    [("Berlin", "Europe/Berlin"), ("PST", "America/Los_Angeles"), ("../etc/passwd", "IANA"), (None, "IANA")],
)
def test_an_unknown_zone_is_refused_with_the_nearest(name, advice):
    with pytest.raises(TimingError, match=advice) as refusal:
        find_zone(name)
    assert refusal.value.field == "timezone"


def test_a_zone_that_would_ignore_summer_time_is_refused_for_the_one_meant():
    with pytest.raises(TimingError, match="Did you mean America/New_York"):
        find_zone("EST")


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("now", 0),
        ("2 hours ago", -2),
        ("today", -14),
        ("yesterday at 2pm", -24),
        ("2027-01-06", -14),
        ("2027-01-06T21:00:00+01:00", 1),
        ("2027-01-06T21:00:00 01:00", 1),
        ("2027-01-06T21:00 01", 1),
        ("2027-01-06 18:00:00.000+0000", -1),
    ],
)
def test_an_instant_may_be_past_and_a_day_is_its_start(text, hours):
    assert parse_instant(text, zone="America/New_York", now=NOW) == NOW + timedelta(hours=hours)
