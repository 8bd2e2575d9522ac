"""Pause, resume, cancel, approve and delete schedules."""

import time
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from scheduling import visible
from scheduling.actions import definition, guards
from scheduling.models import Event, Run, Schedule
from scheduling.transitions import schedule_status
from scheduling.transitions.fire import account_for_due_slots
from scheduling.transitions.report import lock_owners
from sessions_app.access import Actor
from sessions_app.errors import Conflict, Invalid
from sessions_app.models import User

from . import destination

Status = Schedule.Status
DELETED_AT_ONCE = 500


def pause(actor: Actor, name: str) -> Schedule:
    return _set_status(actor, name, Status.PAUSED)


def resume(actor: Actor, name: str) -> Schedule:
    return _set_status(actor, name, Status.ACTIVE)


def cancel(actor: Actor, name: str) -> Schedule:
    """Keeps the history. For a pending schedule, this is rejecting it."""
    return _set_status(actor, name, Status.CANCELLED)


@transaction.atomic
def approve(actor: Actor, name: str, version: int | None = None) -> Schedule:
    """With `version`, only if the schedule is still the one that the person read."""
    schedule = visible.find_schedule(actor, name, lock=True)
    actor.must_be_person("approve a schedule")
    if schedule.status != Status.PENDING:
        raise Conflict(f"'{schedule}' is {schedule.status}, so there is nothing to approve.")
    if version is not None and version != schedule.version:
        raise Conflict(f"'{schedule}' has changed since you read it. Look at it again.")
    schedule.is_approved, schedule.unseen = True, False
    schedule.save(update_fields=["is_approved", "unseen"])
    with definition.timing_errors():
        schedule_status.activate(schedule, timezone.now(), by=str(actor), kind=Event.Kind.APPROVED)
    return schedule


def delete(actor: Actor, name: str) -> None:
    """Removes its runs, results and change log. Its session stays, and a running turn finishes there."""
    schedule = cancel(actor, name)
    # A long history goes in parts, so that no transaction keeps the engine waiting.
    finished = schedule.runs.filter(finished_at__isnull=False).values_list("pk", flat=True)
    while len(ids := list(finished[:DELETED_AT_ONCE])) == DELETED_AT_ONCE:
        began = time.monotonic()
        Run.objects.filter(pk__in=ids).only("pk").delete()
        time.sleep(time.monotonic() - began)
    with transaction.atomic():
        for locked in Schedule.objects.filter(pk=schedule.pk).select_for_update():
            schedule_status.withdraw(locked.runs.all(), "Its schedule was deleted.", timezone.now())
            locked.runs.filter(finished_at=None).update(schedule=None, retry_of=None)
            locked.delete()


@transaction.atomic
def pause_all(user: User, actor: Actor | str, reason: str) -> int:
    """Stop everything of a user who is locked out, and return how many schedules were paused."""
    now = timezone.now()
    active = list(user.schedules.filter(status=Status.ACTIVE).order_by("pk").select_for_update(no_key=True))
    for schedule in active:
        stop(schedule, Status.PAUSED, now, by=str(actor), reason=reason)
    schedule_status.withdraw(Run.objects.filter(owner=user), reason, now)
    return len(active)


def change_status(actor: Actor, schedule: Schedule, status: str, now: datetime) -> None:
    """Of a locked schedule."""
    if status == schedule.status:
        return
    if status == Status.CANCELLED:
        rejected = schedule.status == Status.PENDING and not actor.is_agent
        stop(schedule, status, now, by=str(actor), kind=Event.Kind.REJECTED if rejected else "")
    elif status not in {Status.ACTIVE, Status.PAUSED}:
        raise Invalid.field("status", "Must be one of: active, paused, cancelled.")
    elif not schedule.is_live:
        raise Invalid.field(
            "status", f"'{schedule}' is {schedule.status}. To reopen it, give it a new `when`."
        )
    elif schedule.status == Status.PENDING:
        raise Conflict(f"'{schedule}' is waiting for a person to approve or reject it.")
    elif status == Status.PAUSED:
        stop(schedule, status, now, by=str(actor))
    else:
        _activate(actor, schedule, now, Event.Kind.RESUMED)


def reopen(actor: Actor, schedule: Schedule, now: datetime) -> None:
    """A finished schedule that an edit has given a future slot."""
    if schedule.agent is None:
        raise Invalid.field("agent", "Its agent was deleted. Name another.")
    if actor.is_agent:
        lock_owners([schedule.owner_id])
        guards.check_room(actor)
        schedule.origin = Schedule.Origin.AGENT
    destination.settle_session(schedule)
    schedule.save()
    _activate(actor, schedule, now, Event.Kind.REOPENED)


def hold_for_approval(actor: Actor, schedule: Schedule, now: datetime) -> None:
    schedule.guarded, schedule.is_approved = True, False
    schedule.save(update_fields=["guarded", "is_approved"])
    if schedule.status != Status.PENDING:
        stop(schedule, Status.PENDING, now, by=str(actor), reason=guards.AWAITING)


def stop(
    schedule: Schedule, status: str, now: datetime, *, by: str, reason: str = "", kind: str = ""
) -> None:
    account_for_due_slots(schedule, now)
    schedule_status.stop(schedule, status, now, by=by, reason=reason, kind=kind)


@transaction.atomic
def _set_status(actor: Actor, name: str, status: str) -> Schedule:
    schedule = visible.find_schedule(actor, name, lock=True)
    change_status(actor, schedule, status, timezone.now())
    return schedule


def _activate(actor: Actor, schedule: Schedule, now: datetime, kind: str) -> None:
    if guards.needs_approval(actor) or (actor.is_agent and schedule.guarded and not schedule.is_approved):
        hold_for_approval(actor, schedule, now)
        return
    with definition.timing_errors():
        schedule_status.activate(schedule, now, by=str(actor), kind=kind)
