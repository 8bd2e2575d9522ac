"""Change a schedule in place."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from scheduling import visible
from scheduling.actions import definition, guards
from scheduling.actions.inputs import ScheduleEditInput
from scheduling.models import Event, Schedule
from scheduling.timing import Timing, parse
from scheduling.transitions import schedule_status
from scheduling.transitions.fire import account_for_due_slots
from scheduling.transitions.report import lock_owners
from sessions_app.access import Actor, Via
from sessions_app.errors import Invalid
from sessions_app.models import Agent

from . import destination, lifecycle
from .create import name_taken

Status = Schedule.Status
TIMING = {"when", "ends", "timezone", "jitter"}


@transaction.atomic
def update(actor: Actor, name: str, data: object) -> Schedule:
    """Apply any subset of the public fields, `status` among them."""
    schedule = visible.find_schedule(actor, name, lock=True)
    now = timezone.now()
    sent = data if isinstance(data, Mapping) else {}
    fields = ScheduleEditInput.read(_without_echoes(sent, schedule) if sent else data)
    asked = fields.pop("status", None)
    # While schedules are switched off, due slots wait for their catch-up, unless their timing is about to go.
    if fields.keys() & TIMING or (fields and settings.MEANWHILE_SCHEDULES):
        account_for_due_slots(schedule, now)
    status, before = schedule.status, definition.of(schedule)
    unfired_since = now - schedule.offset  # A slot that has passed, but whose jitter hasn't, is still to run.

    _redefine(actor, schedule, fields)
    if fields.keys() & TIMING:
        _retime(actor, schedule, fields, sent.get("ends"), now)
        if status == Status.ACTIVE:
            schedule.next_run_at = schedule.due_after(max(unfired_since, schedule.timed_at))
    after = definition.of(schedule)
    changes = {name: {"from": old, "to": after[name]} for name, old in before.items() if old != after[name]}

    if _reopens(schedule, fields, asked, now):
        _record(actor, schedule, changes)
        schedule.guarded |= guards.edit_needs_approval(actor, schedule, changes)
        lifecycle.reopen(actor, schedule, now)
    elif changes:
        _record(actor, schedule, changes)
        if schedule.is_live and guards.edit_needs_approval(actor, schedule, changes):
            lifecycle.hold_for_approval(actor, schedule, now)

    # An edit that has just put the schedule up for approval leaves starting it to the person who approves.
    is_held = schedule.status == Status.PENDING and status != Status.PENDING
    if asked not in {None, status} and not (is_held and asked in {Status.ACTIVE, Status.PAUSED}):
        lifecycle.change_status(actor, schedule, asked, now)
    schedule_status.complete_spent([schedule])
    return schedule


def _without_echoes(sent: Mapping[str, Any], schedule: Schedule) -> dict[str, Any]:
    """What is only sent back is no change, and is not held to today's limits."""
    stored = definition.of(schedule)
    news = {name: value for name, value in sent.items() if name not in stored or value != stored[name]}
    is_restart = not schedule.is_live and str(sent.get("status")).strip().lower() == Status.ACTIVE
    if is_restart and "when" in sent and not news.keys() & {"when", "interval"}:
        # Sent with an end, the old timing carries on to that end. Sent alone, it begins anew.
        again = "ends" if "ends" in sent else "when"
        news[again] = sent[again]
    return news


def _reopens(schedule: Schedule, fields: Mapping[str, Any], asked: str | None, now: datetime) -> bool:
    """Only an edit that gives it a future slot does. A new end alone doesn't undo a cancellation."""
    if schedule.is_live or asked == Status.CANCELLED:
        return False
    may_extend = schedule.status != Status.CANCELLED or asked is not None
    return ("when" in fields or ("ends" in fields and may_extend)) and schedule.due_after(now) is not None


def _redefine(actor: Actor, schedule: Schedule, fields: Mapping[str, Any]) -> None:
    if "name" in fields:
        lock_owners([schedule.owner_id])
        others = Schedule.objects.filter(owner_id=schedule.owner_id).exclude(pk=schedule.pk)
        if holder := others.filter(key=Schedule.key_for(fields["name"])).first():
            raise name_taken(holder)
        definition.set_name(schedule, fields["name"])
    if "session" in fields:
        destination.choose_session(actor, schedule, fields["session"])
    follows_session = "session" in fields and schedule.session_mode == Schedule.SessionMode.GIVEN
    if "agent" in fields or (follows_session and schedule.agent and schedule.agent.owner_id):
        destination.choose_agent(actor, schedule, fields.get("agent"))
    is_callback = schedule.agent is not None and schedule.agent.kind == Agent.Kind.CALLBACK
    if is_callback and "prompt" in fields and actor.via != Via.PYTHON:
        raise Invalid.field("prompt", "It names a Python callback, which only Python code can change.")
    if fields.keys() & {"agent", "session"}:
        destination.settle_session(schedule)
    definition.set_options(actor, schedule, fields)


def _retime(
    actor: Actor, schedule: Schedule, fields: Mapping[str, Any], sent_ends: object, now: datetime
) -> None:
    zone = (fields["timezone"] or actor.user.zone) if "timezone" in fields else schedule.zone
    is_new = "when" in fields and not _is_restated(schedule, fields["when"])
    with definition.timing_errors():
        if is_new:
            definition.set_timing(schedule, fields["when"], _replacement(fields, sent_ends, zone, now), now)
        else:
            _adjust(schedule, fields, zone, now)
    if is_new or fields.keys() & TIMING - {"when"}:
        guards.check_pace(actor, schedule, now)


def _is_restated(schedule: Schedule, when: object) -> bool:
    """Repeating the phrase of a live schedule that repeats keeps its phase."""
    repeats = schedule.kind != Schedule.Kind.ONCE and schedule.readable_timing is not None
    return schedule.is_live and repeats and bool(when) and when == schedule.phrase


def _adjust(schedule: Schedule, fields: Mapping[str, Any], zone: str, now: datetime) -> None:
    """The same rule, in another zone or with another end."""
    timing = schedule.timing.in_zone(zone, now) if zone != schedule.zone else schedule.timing
    if "ends" in fields:
        timing = timing.with_ends(fields["ends"], now)
    if timing.to_json() != schedule.rule:
        schedule.timing, schedule.phrase = timing, ""  # The phrase no longer tells the whole timing.


def _replacement(fields: Mapping[str, Any], sent_ends: object, zone: str, now: datetime) -> Timing:
    """A new timing has no end but its own, or one sent with it. An old end sent back yields to either."""
    timing = parse(fields["when"], zone=zone, now=now, ends=fields.get("ends"))
    if "ends" not in fields and sent_ends and timing.kind != "once" and not timing.as_ends():
        return timing.with_ends(sent_ends, now)
    return timing


def _record(actor: Actor, schedule: Schedule, changes: Mapping[str, Any]) -> None:
    schedule.version += 1
    if actor.is_agent:
        schedule.unseen, schedule.is_approved = True, False
    schedule.save()
    if changes:
        schedule.events.create(kind=Event.Kind.EDITED, actor=str(actor), changes=changes)
