from datetime import datetime
from typing import Any

from django.db.models import Max, QuerySet
from django.utils import timezone
from rest_framework import serializers

from scheduling import visible
from scheduling.actions import definition, preview, search
from scheduling.actions.inputs import ScheduleEditInput, ScheduleInput
from scheduling.actions.schedules import create, edit, lifecycle
from scheduling.models import Result, Schedule
from scheduling.timing import TimingError, parse_instant
from sessions_app.access import LARGEST_ID, Actor
from sessions_app.errors import Invalid
from sessions_app.inputs import Choice, Input

from . import schedule_shapes as shapes
from .endpoint import Call, operation
from .paging import PageQuery, page
from .shapes import pick


class ScheduleQuery(PageQuery):
    status = Choice(Schedule.Status.values, required=False)
    kind = Choice(Schedule.Kind.values, required=False)
    session = serializers.IntegerField(min_value=1, max_value=LARGEST_ID, required=False)
    agent = serializers.CharField(max_length=100, required=False)
    q = serializers.CharField(max_length=200, required=False, help_text="Words in the name, title or prompt.")
    due_after = serializers.CharField(max_length=200, required=False, help_text="Next due at or after this.")
    due_before = serializers.CharField(
        max_length=200, required=False, help_text="Next due at or before this."
    )


class ApprovalInput(Input):
    version = serializers.IntegerField(
        min_value=1, required=False, allow_null=True, help_text="Approve only if this is still its version."
    )


@operation(query=ScheduleQuery)
def list_schedules(call: Call) -> shapes.Schedules:
    """List schedules, newest first."""
    now = timezone.now()
    rows, paging = page(call, _filtered(call.actor, call.query, now).select_related("agent"))
    return {"schedules": _present_all(call.actor, rows), **paging, "now": now}


@operation(201, 200, body=ScheduleInput)
def create_schedule(call: Call) -> shapes.Schedule:
    """Create a schedule.

    The name and definition of a live schedule again give 200 with that schedule.
    """
    schedule, is_new = create.create(call.actor, call.body)
    if is_new:
        return _present(schedule, None)
    call.status = 200
    return _present_one(call.actor, schedule)


@operation()
def get_schedule(call: Call, name: str) -> shapes.Schedule:
    """Read a schedule."""
    return _present_one(call.actor, visible.find_schedule(call.actor, name))


@operation(body=ScheduleEditInput)
def update_schedule(call: Call, name: str) -> shapes.Schedule:
    """Change any of a schedule's fields.

    Set `status` to pause, resume or cancel it. What was read can be sent back.
    """
    return _present_one(call.actor, edit.update(call.actor, name, call.body))


@operation(204)
def delete_schedule(call: Call, name: str) -> None:
    """Delete a schedule, with its runs and results."""
    lifecycle.delete(call.actor, name)


@operation(body=ApprovalInput)
def approve_schedule(call: Call, name: str) -> shapes.Schedule:
    """Approve a schedule that an agent asked for."""
    version = ApprovalInput.read(call.body).get("version")
    return _present_one(call.actor, lifecycle.approve(call.actor, name, version))


@operation(query=PageQuery)
def list_events(call: Call, name: str) -> shapes.Events:
    """List who changed a schedule, and when, newest first."""
    events = visible.find_schedule(call.actor, name).events.all()
    if call.actor.is_scoped:
        # What a schedule said before it was moved here belongs to another agent or session.
        moves = events.filter(changes__has_any_keys=["agent", "session"])
        events = events.filter(pk__gt=moves.aggregate(last=Max("pk", default=0))["last"])
    rows, paging = page(call, events)
    return {"events": [pick(shapes.Event, event) for event in rows], **paging}


@operation(query=PageQuery)
def list_notifications(call: Call, name: str) -> shapes.Notifications:
    """List a schedule's notifications and how each fared, newest first."""
    schedule = visible.find_schedule(call.actor, name)
    found = schedule.notifications.select_related("channel").defer("body")
    if call.actor.is_scoped:
        found = found.filter(
            run_number__in=visible.runs(call.actor).filter(schedule=schedule).values("number")
        )
    rows, paging = page(call, found)
    sent = [pick(shapes.Notification, row, channel=row.channel.name) for row in rows]
    return {"notifications": sent, **paging}


@operation(body=preview.PreviewInput)
def preview_timing(call: Call) -> shapes.Preview:
    """Show what a timing means. Nothing is stored."""
    return pick(shapes.Preview, preview.preview(call.actor, call.body))


def _filtered(actor: Actor, query: dict[str, Any], now: datetime) -> QuerySet[Schedule]:
    lookups = {"status": "status", "kind": "kind", "session": "session", "agent": "agent__name__iexact"}
    found = visible.schedules(actor).filter(**{lookups[name]: query[name] for name in query.keys() & lookups})
    for name, lookup in {"due_after": "next_run_at__gte", "due_before": "next_run_at__lte"}.items():
        if name in query:
            try:
                instant = parse_instant(query[name], zone=actor.user.zone, now=now)
            except TimingError as error:
                raise Invalid.field(name, str(error)) from error
            found = found.filter(status=Schedule.Status.ACTIVE, **{lookup: instant})
    return search.schedules(found, query.get("q", ""))


def _present_one(actor: Actor, schedule: Schedule) -> shapes.Schedule:
    return _present_all(actor, [schedule])[0]


def _present_all(actor: Actor, schedules: list[Schedule]) -> list[shapes.Schedule]:
    last = visible.last_results(actor, schedules)
    return [_present(schedule, last.get(schedule.pk)) for schedule in schedules]


def _present(schedule: Schedule, last: Result | None) -> shapes.Schedule:
    timing = schedule.readable_timing
    return pick(
        shapes.Schedule,
        schedule,
        **definition.of(schedule),
        id=schedule.uid,
        interval_seconds=timing and timing.interval_seconds,
        last_result=last and pick(shapes.LastResult, last),
    )
