"""Give each schedule its revisions, and point its runs and its change log at them."""

import json
import logging
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from time import monotonic
from typing import Any

from django.apps.registry import Apps
from django.db import connection, migrations

from .format_1 import definitions, history, reasons
from .format_1.history import Version

logger = logging.getLogger("scheduling.upgrade")

SCHEDULES_AT_ONCE = 200
ROWS_AT_ONCE = 500
REPORT_SECONDS = 5
RUN_COLUMNS = ["pk", "schedule", "due_at", "prompt", "terms", "status", "reason", "past_attempts"]


def fill(apps: Apps, schema_editor: object) -> None:
    schedules = apps.get_model("scheduling", "Schedule").objects.order_by("pk")
    agent_ids = dict(apps.get_model("sessions_app", "Agent").objects.values_list("name", "pk"))
    authors = history.Authors(apps)
    total, done, last, reported_at = schedules.count(), 0, 0, monotonic()
    while batch := list(schedules.filter(pk__gt=last)[:SCHEDULES_AT_ONCE]):
        within = {"schedule__gt": last, "schedule__lte": batch[-1].pk}
        events = defaultdict(list)
        for event in (
            apps.get_model("scheduling", "Event").objects.filter(**within).order_by("schedule", "pk")
        ):
            events[event.schedule_id].append(event)
        versions = {s.pk: history.versions(s, events[s.pk], authors, agent_ids) for s in batch}
        store_revisions(apps, batch, versions)
        point_runs(apps, within, versions)
        done, last = done + len(batch), batch[-1].pk
        if monotonic() - reported_at > REPORT_SECONDS:
            logger.info("Upgraded %s of %s schedules, with their runs.", f"{done:,}", f"{total:,}")
            reported_at = monotonic()
    point_runs(apps, {"schedule": None}, {})


def store_revisions(apps: Apps, schedules: list[Any], versions: dict[int, list[Version]]) -> None:
    Revision, ProposedName = (apps.get_model("scheduling", name) for name in ["Revision", "ProposedName"])
    same = ["stored", "status", "asks_status", "author", "by_agent", "approved_by", "created_at"]
    rows = [
        Revision(schedule_id=pk, version=version.number, **{name: getattr(version, name) for name in same})
        for pk, of_schedule in versions.items()
        for version in of_schedule
    ]
    Revision.objects.bulk_create(rows, batch_size=ROWS_AT_ONCE)
    for version, row in zip(chain(*versions.values()), rows, strict=True):
        version.pk = row.pk

    pointers, events, names = [], [], []
    for schedule in schedules:
        latest = versions[schedule.pk][-1]
        shown = next((version for version in versions[schedule.pk] if version.status == "current"), latest)
        pointers.append((schedule.pk, shown.pk, latest.pk if latest.status == "proposed" else None))
        if shown is not latest:
            type(schedule).objects.filter(pk=schedule.pk).update(status="paused", status_reason="")
        news = history.news(schedule, versions[schedule.pk])
        for version in versions[schedule.pk]:
            events += [(e.pk, version.pk, schedule.owner_id if e is news else None) for e in version.events]
        if schedule.guarded:
            names.append(ProposedName(owner_id=schedule.owner_id, key=schedule.key, version=latest.number))
    update(apps.get_model("scheduling", "Schedule"), ["revision", "proposal"], pointers)
    update(apps.get_model("scheduling", "Event"), ["revision", "unseen_by"], events)
    ProposedName.objects.bulk_create(names)


def point_runs(apps: Apps, which: dict[str, Any], versions: dict[int, list[Version]]) -> None:
    Run = apps.get_model("scheduling", "Run")

    def rows() -> Iterator[tuple[Any, ...]]:
        runs = Run.objects.filter(**which).values_list(*RUN_COLUMNS).iterator(ROWS_AT_ONCE)
        for pk, schedule, due_at, prompt, terms, status, reason, attempts in runs:
            revision, data = fit(definitions.of_run(prompt, terms), due_at, versions.get(schedule, []))
            yield pk, revision, json.dumps(data) if data else None, reasons.code(status, reason, attempts)

    update(Run, ["revision", "data", "reason_code"], rows())


def fit(had: dict[str, Any], due_at: Any, versions: list[Version]) -> tuple[int | None, dict[str, Any]]:
    """The revision of a run's time, or else the nearest that it matches; and what it must keep for itself."""
    if not versions:
        return None, definitions.differences(had, {})
    then = max(bisect_right(versions, due_at, key=lambda version: version.created_at) - 1, 0)
    for index in chain(range(then, len(versions)), reversed(range(then))):
        if not definitions.differences(had, versions[index].stored):
            return versions[index].pk, {}
    return versions[then].pk, definitions.differences(had, versions[then].stored)


def update(model: Any, names: list[str], rows: Iterable[tuple[Any, ...]]) -> None:
    """Each row is an id, then the values. `bulk_update` would take many times as long."""
    fields = [model._meta.get_field(name) for name in names]
    changes = ", ".join(
        f"{field.column} = CAST(new.column{place} AS {field.cast_db_type(connection)})"
        for place, field in enumerate(fields, 2)
    )
    blanks, table, rows = f"(%s{', %s' * len(names)})", model._meta.db_table, iter(rows)
    with connection.cursor() as cursor:
        while batch := list(islice(rows, ROWS_AT_ONCE)):
            values = ", ".join([blanks] * len(batch))
            query = f"UPDATE {table} SET {changes} FROM (VALUES {values}) AS new WHERE id = new.column1"
            cursor.execute(query, list(chain(*batch)))


class Migration(migrations.Migration):
    dependencies = [("scheduling", "0003_revisions")]
    operations = [migrations.RunPython(fill)]
