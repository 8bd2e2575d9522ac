import json
import re
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from scheduling.timing import Timing, TimingError, parse

HERE = Path(__file__).parent
ZONE = "America/New_York"
NOW = datetime(2027, 1, 6, 19, tzinfo=UTC)
CASES = json.loads((HERE / "cases.json").read_text())
CAUSES = {
    "zero duration": "more than zero",
    "a step past its field: offer 'every 90m'": "'every 90m'",
    "six fields": "five fields",
    "two shapes: offer 'start'": "'start'",
    "unknown zone: offer the nearest": "America/New_York",
}


def phrases(sign):
    answer = ""
    for line in (HERE / "phrases.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith(("= ", "! ")):
            answer = line
        elif line and not line.startswith("#") and answer[0] == sign:
            yield from ((phrase, answer[2:]) for phrase in line.split(" | "))


def local(slot):
    return f"{slot.astimezone(ZoneInfo(ZONE)):%Y-%m-%d %H:%M:%S}".removeprefix("2027-").removesuffix(":00")


@pytest.mark.parametrize(("phrase", "answer"), list(phrases("=")))
def test_a_phrase_means_what_its_writer_meant_in_every_form(phrase, answer):
    expected = answer.removesuffix(" .").split(", ")
    timing = parse(phrase, zone=ZONE, now=NOW)
    public = parse(timing.as_when(), zone=timing.zone, ends=timing.as_ends(), now=NOW)

    assert [local(slot) for slot in timing.upcoming(NOW, len(expected) + answer.endswith("."))] == expected
    assert public.upcoming(NOW, 12) == timing.upcoming(NOW, 12)
    assert Timing.from_json(json.loads(json.dumps(timing.to_json()))) == timing


@pytest.mark.parametrize(("phrase", "cause"), list(phrases("!")))
def test_a_phrase_that_is_unclear_or_wrong_is_refused_with_the_cause(phrase, cause):
    with pytest.raises(TimingError, match=re.escape(cause)):
        parse(phrase, zone=ZONE, now=NOW)


@pytest.mark.parametrize(
    "case", [case for case in CASES if "next_runs" in case], ids=lambda c: str(c["when"])
)
def test_a_worked_example_gives_its_slots(case):
    now = datetime.fromisoformat(case["from"])
    timing = parse(case["when"], zone=case["timezone"], now=now)
    assert timing.upcoming(now, case["count"]) == [datetime.fromisoformat(run) for run in case["next_runs"]]


@pytest.mark.parametrize("case", [case for case in CASES if "refused" in case], ids=lambda c: str(c["when"]))
def test_a_worked_example_is_refused_with_its_cause(case):
    with pytest.raises(TimingError, match=re.escape(CAUSES.get(case["refused"], case["refused"]))):
        parse(case["when"], zone=case["timezone"], now=datetime.fromisoformat(case["from"]))


@pytest.mark.parametrize(
    "pasted",
    [
        "mon\u2013fri\u00a0at 9\u202fam",
        "\ufeffMON\u2011FRI\tAT\n9AM\u200b",
        "ｍｏｎ－ｆｒｉ　ａｔ　９ａｍ",
        "“mon — fri at 9am”",
    ],
)
def test_pasted_spaces_dashes_and_wide_letters_change_nothing(pasted):
    assert parse(pasted, zone=ZONE, now=NOW) == parse("weekdays at 9am", zone=ZONE, now=NOW)
