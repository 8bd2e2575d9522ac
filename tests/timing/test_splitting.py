from datetime import UTC, datetime

import pytest

from scheduling.timing import TimingError, split_phrase


def split(text):
    return split_phrase(text, zone="America/New_York", now=datetime(2027, 1, 6, 19, tzinfo=UTC))


@pytest.mark.parametrize(
    ("phrase", "between", "prompt"),
    [
        ("15m", " ", "Check  the Build\n\n- and say why"),
        ("Every 2 hours from 9am to 5pm on weekdays", " ", "check mail"),
        ("in 20 minutes", ", ", "remind me to call at 5pm"),
        ("daily at 9 a.m.", " ", "run the tests"),
        ("daily at 9am", " ", "weekly report"),
        ("daily at 9am", " ", "morning briefing"),
        ("daily at 9am", " ", "first check mail"),
        ("daily at 9am", " ", "central bank news"),
        ("daily at 9am", " ", "UK news digest"),
        ("daily at 9am", " ", "Monday's agenda"),
        ("mondays at 9am", " ", "weekly report"),
        ("tomorrow morning", " ", "check"),
        ("march first", " ", "pay rent"),
        ("9am daily", " ", "check"),
        ("weekdays at 9am (Europe/Berlin)", " ", "news"),
        ("every 5m", " ", "stop the server"),
        ("every 5m", "\n", "Monday things"),
        ("every 2h", ": ", "3 things"),
        ("every hour", " - ", "check the site"),
        ('"every 5m"', " ", "at least check"),
        ("15m", " ", "* one * two"),
        ("0 9 * * 1-5", " ", "standup\nnotes"),
        ("0 9 * * * UTC", " ", "news"),
        ("CRON_TZ=Asia/Tokyo 0 9 * * *", " ", "news"),
        ("@daily", " ", "hello"),
        ("30 minutes", " ", "x" * 16_000),
        ("15m", "", ""),
    ],
    ids=lambda text: text[:20],
)
def test_the_prompt_is_what_follows_the_longest_timing(phrase, between, prompt):
    assert split(phrase + between + prompt) == (phrase, prompt)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("daily at 9 check mail", "9am or 9pm"),
        ("daily 9 check mail", "not understood"),
        ("daily\nat 9am check mail", "not understood"),
        ("every day except holidays do x", "'except holidays"),
        ("every day at sunrise do x", "'at sunrise"),
        ("every hour until done do x", "'until done"),
        ("every hour on weekdys do x", "'weekday'"),
        ("daily at 9am Sun report", "one day of the week"),
        ("monday at 9am and friday at 5pm do x", "two schedules"),
        ("0 0 9 * * * do x", "five fields"),
        ("yesterday do x", "in the past"),
        ("check the build", "not understood"),
        ("", "Give a phrase"),
    ],
)
def test_a_split_that_would_misread_is_refused(text, cause):
    with pytest.raises(TimingError, match=cause):
        split(text)
