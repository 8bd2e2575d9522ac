"""Change a schedule in place."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from scheduling.models import Event, Schedule
from scheduling.timing import Timing, parse
from scheduling.transitions import standing
from scheduling.transitions.report import lock_owners
from sessions_app.access import Actor, Via
from sessions_app.errors import Invalid
from sessions_app.models import Agent

from . import definition, destination, guards, lifecycle, visible
from .create import name_taken
from .inputs import ScheduleEditInput

Status = Schedule.Status
TIMING = {"when", "ends", "timezone", "jitter"}


def update(actor: Actor, name: str, data: object) -> Schedule:
    """Apply any subset of the public fields, `status` among them."""
    with transaction.atomic():
        schedule = visible.find_schedule(actor, name, lock=True)
        before = definition.of(schedule)
        fields = ScheduleEditInput.read(_without_echoes(data, before, schedule))
        asked = fields.pop("status", None)
        now = timezone.now()
        if fields:
            lifecycle.account_for_due_slots(schedule, now)
        status_before = schedule.status
        was_live = schedule.is_live
        # A slot that has passed, but whose jitter hasn't, is still to run.
        unfired_since = max(now - schedule.offset, schedule.timed_at)

        _redefine(actor, schedule, fields)
        retimed = _retime(actor, schedule, fields, data, now)
        if retimed:
            guards.check_pace(actor, schedule, now)
        if schedule.status == Status.ACTIVE and fields.keys() & TIMING:
            schedule.next_run_at = schedule.due_after(max(unfired_since, schedule.timed_at))
        changes = {
            k: {"from": before[k], "to": new}
            for k, new in definition.of(schedule).items()
            if new != before[k]
        }
        reopens = (
            retimed and not was_live and asked != Status.CANCELLED and schedule.due_after(now) is not None
        )
        if changes or reopens:
            _record(actor, schedule, changes)

        if reopens:
            lifecycle.reopen(actor, schedule, now)
        elif changes and actor.is_agent and was_live and (schedule.guarded or guards.needs_approval(actor)):
            lifecycle.hold_for_approval(actor, schedule, now)
        if (
            asked
            and asked != status_before
            and not (asked == Status.ACTIVE and schedule.status != status_before)
        ):
            lifecycle.change_status(actor, schedule, asked, now)
        standing.complete_spent([schedule])
    return schedule


def _without_echoes(data: object, before: Mapping[str, Any], schedule: Schedule) -> object:
    """What is only sent back is no change, and is not held to today's limits."""
    if not isinstance(data, Mapping):
        return data
    restarting = not schedule.is_live and data.get("status") == Status.ACTIVE
    return {
        name: value
        for name, value in data.items()
        if name not in before or value != before[name] or (restarting and name == "when")
    }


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


def _retime(actor: Actor, schedule: Schedule, fields: Mapping[str, Any], data: Any, now: datetime) -> bool:
    """Apply `when`, `ends` and `timezone`. True if the first two gave it other slots."""
    if not fields.keys() & TIMING:
        return False
    zone = (fields["timezone"] or actor.user.zone) if "timezone" in fields else schedule.zone
    # Repeating the phrase of a live schedule that repeats keeps its phase.
    is_restated = (
        schedule.is_live
        and schedule.kind != Schedule.Kind.ONCE
        and schedule.readable_timing is not None
        and fields.get("when") == schedule.phrase
    )
    old_rule = schedule.rule
    with definition.timing_errors():
        if replaced := "when" in fields and not is_restated:
            timing = _replacement(fields, data.get("ends"), zone, now)
            schedule.phrase = fields["when"].strip() if isinstance(fields["when"], str) else ""
            schedule.timed_at, schedule.times_used = now, 0
        else:
            timing = schedule.timing.in_zone(zone, now) if zone != schedule.zone else schedule.timing
            if "ends" in fields:
                timing = timing.with_ends(fields["ends"], now)
        schedule.timing = timing
    if not replaced and schedule.rule != old_rule:
        schedule.phrase = ""  # It no longer tells the whole timing.
    return replaced or "ends" in fields


def _replacement(fields: Mapping[str, Any], sent_ends: object, zone: str, now: datetime) -> Timing:
    """A new timing has no end but its own, or one sent with it. An old end sent back yields to either."""
    timing = parse(fields["when"], zone=zone, now=now, ends=fields.get("ends"))
    if "ends" not in fields and sent_ends and timing.kind != Schedule.Kind.ONCE and not timing.as_ends():
        return timing.with_ends(sent_ends, now)
    return timing


def _record(actor: Actor, schedule: Schedule, changes: Mapping[str, Any]) -> None:
    schedule.version += 1
    if actor.is_agent:
        schedule.unseen, schedule.is_approved = True, False
    schedule.save()
    if changes:
        schedule.events.create(kind=Event.Kind.EDITED, actor=str(actor), changes=changes)
