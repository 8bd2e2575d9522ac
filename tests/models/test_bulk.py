from datetime import timedelta

import pytest

from scheduling.models import Revision, Run, Schedule, bulk
from scheduling.models.revision import load_definitions

TEXTS = ["", "12", "null", '{"a": 1}', "2027-01-06T19:00:00+00:00", "%s \\ ' \" \n 🙂"]


def columns(row):
    return {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}


def test_a_new_row_is_what_the_constructor_makes(clock):
    first, second = (bulk.new(Run, reason="Hello") for _ in range(2))
    assert columns(first) == columns(Run(reason="Hello"))
    assert first.past_attempts is not second.past_attempts


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("microseconds", [0, 120_000])
def test_rows_agree_with_the_orms_in_both_directions(make_schedule, clock, text, microseconds):
    stored = make_schedule(inputs={"text": text, "numbers": [1, 0.1, None]})
    due = stored.next_run_at + timedelta(microseconds=microseconds)
    changes = {
        "prompt": text,
        "next_run_at": due,
        "fingerprint": -(2**63),
        "halted": True,
    }

    copy = bulk.changed(stored, changes)
    bulk.update([copy], changes)
    bulk.insert([bulk.changed(copy, {"key": "other"})])

    rows = Schedule.objects.filter(next_run_at=due).order_by("pk")
    assert columns(rows[0]) == columns(copy)
    assert columns(rows[1]) == columns(copy) | {"id": rows[1].pk, "key": "other"}
    assert list(map(columns, bulk.read(rows))) == list(map(columns, rows))


@pytest.mark.parametrize("text", TEXTS)
def test_json_agrees_with_the_orms_in_both_directions(make_schedule, text):
    revisions = [make_schedule(name=name).revision for name in "ab"]
    copies = [
        bulk.changed(row, {"stored": {"text": text, "numbers": [row.pk, 0.1, None]}}) for row in revisions
    ]
    bulk.update(copies, ["stored"])
    rows = Revision.objects.order_by("pk")
    assert list(map(columns, bulk.read(rows))) == list(map(columns, rows)) == list(map(columns, copies))


def test_definitions_are_loaded_in_one_query(make_schedule, django_assert_num_queries):
    for name in "ab":
        make_schedule(name=name)
    rows = bulk.read(Schedule.objects.order_by("pk"))
    with django_assert_num_queries(1):
        load_definitions(rows)
        load_definitions(rows)
        assert [row.definition.name for row in rows] == ["a", "b"]


def test_columns_that_were_not_read_load_on_first_use(make_schedule):
    stored = make_schedule()
    [row] = bulk.read(Schedule.objects.filter(pk__in=bulk.ids([stored.pk, None])), ["name"])
    assert "prompt" in row.get_deferred_fields()
    assert row.prompt == stored.prompt
    assert bulk.read(Schedule.objects.filter(pk__in=bulk.ids([]))) == bulk.read(Schedule.objects.none()) == []
