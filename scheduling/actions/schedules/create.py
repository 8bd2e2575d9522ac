"""Make a schedule, or find the one that the same request made before."""

import secrets
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify

from scheduling.actions import definition, guards
from scheduling.actions.inputs import ScheduleInput
from scheduling.models import Event, Schedule
from scheduling.signals import Happening, emit
from scheduling.timing import Timing, TimingError, parse
from scheduling.transitions.report import lock_owners
from sessions_app.access import Actor
from sessions_app.errors import Conflict, Invalid
from sessions_app.models import Agent

from . import destination

LIKE_ONE_SHOTS = 10


def create(actor: Actor, data: object, *, agent: Agent | None = None) -> tuple[Schedule, bool]:
    """The schedule, and whether it is new. `agent` is for callers that bring a built-in one."""
    check_switched_on()
    fields = ScheduleInput.read(data)
    fields["timezone"] = fields.get("timezone") or actor.user.zone
    now = timezone.now()

    with transaction.atomic():
        # One owner's creations take turns, which keeps them idempotent and within the caps.
        lock_owners([actor.user.pk])
        schedule = Schedule(owner=actor.user, agent=agent, timed_at=now, created_at=now)
        destination.choose_session(actor, schedule, fields.get("session"))
        if agent is None:
            destination.choose_agent(actor, schedule, fields.get("agent"))
        definition.set_options(actor, schedule, fields)
        if twin := _twin(schedule, fields):
            return twin, False

        with definition.timing_errors():
            definition.set_timing(schedule, fields["when"], _timing(fields, now), now)
        guards.check_pace(actor, schedule, now)
        guards.check_room(actor)
        definition.set_name(schedule, fields.get("name") or _free_name(schedule))
        destination.settle_session(schedule)
        _set_status(actor, schedule, fields.get("status"), now)
        schedule.save()
        schedule.events.create(kind=Event.Kind.CREATED, actor=str(actor), detail=schedule.status_reason)
        emit([Happening("create", schedule.uid, schedule.name), *_duplicate_warning(schedule)])
    return schedule, True


def check_switched_on() -> None:
    if not settings.MEANWHILE_SCHEDULES:
        raise Conflict("Schedules are switched off on this server (MEANWHILE_SCHEDULES=off).")


def name_taken(holder: Schedule) -> Conflict:
    if holder.is_live:
        advice = "has another definition. Update it, or choose another name."
    else:
        advice = "has finished. Update it with a new time, delete it, or choose another name."
    message = f"The schedule '{holder}' already exists and {advice}"
    return Conflict(message, {"name": [message]})


def _timing(fields: Mapping[str, Any], now: datetime) -> Timing:
    return parse(fields["when"], zone=fields["timezone"], now=now, ends=fields.get("ends"))


def _twin(wanted: Schedule, fields: Mapping[str, Any]) -> Schedule | None:
    mine = Schedule.objects.filter(owner_id=wanted.owner_id).select_related("agent")
    if "name" not in fields:
        like = mine.filter(fingerprint=wanted.fingerprint).exclude(kind=Schedule.Kind.ONCE)
        return next((each for each in like if each.is_live and _same(each, wanted, fields)), None)
    holder = mine.filter(key=Schedule.key_for(fields["name"])).first()
    if holder and not (holder.is_live and _same(holder, wanted, fields)):
        raise name_taken(holder)
    return holder


def _same(stored: Schedule, wanted: Schedule, fields: Mapping[str, Any]) -> bool:
    """Whether this request, made when the stored timing was set, would have given the stored schedule."""
    try:
        wanted.timing = _timing(fields, stored.timed_at)
    except TimingError:
        return False
    theirs, ours = definition.of(stored), definition.of(wanted)
    aside = {"name"} if "name" in fields else {"name", "title"}
    return all(theirs[name] == ours[name] for name in ours.keys() - aside)


def _free_name(schedule: Schedule) -> str:
    words = slugify((schedule.title or schedule.prompt)[:200], allow_unicode=True).split("-")
    name = "_".join(words[:5])[:60].strip("_") or "schedule"
    taken = Schedule.objects.filter(owner_id=schedule.owner_id)
    choices = [name, *(f"{name}_{number}" for number in range(2, 10))]
    used = set(taken.filter(key__in=map(Schedule.key_for, choices)).values_list("key", flat=True))
    return next((c for c in choices if Schedule.key_for(c) not in used), f"{name}_{secrets.token_hex(4)}")


def _set_status(actor: Actor, schedule: Schedule, asked: str | None, now: datetime) -> None:
    if actor.is_agent:
        schedule.origin, schedule.unseen = Schedule.Origin.AGENT, True
    if guards.needs_approval(actor):
        schedule.status, schedule.status_reason = Schedule.Status.PENDING, guards.AWAITING
        schedule.guarded = True
    elif asked == Schedule.Status.PAUSED:
        schedule.status = Schedule.Status.PAUSED
    elif asked in {None, Schedule.Status.ACTIVE}:
        schedule.next_run_at = schedule.due_after(now)
    else:
        raise Invalid.field("status", "A new schedule is active or paused.")


def _duplicate_warning(schedule: Schedule) -> list[Happening]:
    if schedule.kind != Schedule.Kind.ONCE:
        return []
    like = Schedule.objects.filter(
        owner_id=schedule.owner_id, fingerprint=schedule.fingerprint, kind=schedule.kind
    )
    if like.filter(status__in=Schedule.LIVE)[: LIKE_ONE_SHOTS + 1].count() != LIKE_ONE_SHOTS:
        return []
    detail = f"{LIKE_ONE_SHOTS} one-shots like this are waiting. Is something making them in a loop?"
    return [Happening("duplicate_warning", schedule.uid, schedule.name, detail=detail)]
