"""What holds for schedules that agents make or change: caps, and a person's approval."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from scheduling.models import Run, Schedule
from scheduling.timing import format_duration
from sessions_app.access import Actor
from sessions_app.errors import Conflict, Invalid
from sessions_app.models import Agent

AWAITING = "An agent asked for this. It runs once you approve it."


def needs_approval(actor: Actor) -> bool:
    return actor.require_approval or is_unattended(actor)


def edit_needs_approval(actor: Actor, schedule: Schedule, changes: Mapping[str, Any]) -> bool:
    """Also where an agent changes a budget, or a schedule that is quicker than it could have made."""
    if not actor.is_agent:
        return False
    gap = schedule.readable_timing and schedule.timing.shortest_gap()
    had_budget = "budget" in changes and changes["budget"]["from"] is not None
    return schedule.guarded or had_budget or bool(gap and gap < _least_gap()) or needs_approval(actor)


def is_unattended(actor: Actor) -> bool:
    """Whether an agent's request comes during a run that its user isn't watching."""
    if not actor.is_agent:
        return False
    if actor.is_attended is not None:
        return not actor.is_attended
    # A caller's word on its session is only a hint, so any run that could be the caller counts.
    unwatched = actor.scope() & Q(attended=False)
    if not actor.session:
        # A shared agent holds its administrator's token, whoever it is working for.
        theirs = Q(agent=actor.agent) if actor.agent else Q()
        unwatched |= theirs & Q(agent__owner=actor.user) & ~Q(owner=actor.user)
    runs = Run.objects.filter(unwatched)
    if not actor.is_scoped:
        has_mcp = Q(agent__kind=Agent.Kind.CHAT) & ~Q(agent__tools=[])
        runs = runs.filter(Q(agent__kind__in=Agent.CODING_KINDS) | has_mcp)
    # An agent works on after its worker has died, while the run waits for the next.
    orphans = runs.filter(ready_at__lte=timezone.now(), started_at__isnull=False)
    return runs.running().exists() or orphans.exists()


def check_room(actor: Actor) -> None:
    """For one more live schedule. The caller holds the owner's lock."""
    if not actor.is_agent:
        return
    most = settings.MEANWHILE_AGENT_MAX_SCHEDULES
    made = Schedule.objects.filter(owner=actor.user, origin=Schedule.Origin.AGENT)
    if (live := made.filter(status__in=Schedule.LIVE).count()) >= most:
        raise Conflict(f"Agents may have at most {most} live schedules. Cancel one first.")
    # Or a stream of short-lived schedules could run at any rate.
    just_ran = Q(last_run_at__gt=timezone.now() - _least_gap()) | Exists(
        Run.objects.live().filter(schedule=OuterRef("pk"))
    )
    if live + made.exclude(status__in=Schedule.LIVE).filter(just_ran).count() >= most:
        raise Conflict(
            f"Agents may have at most {most} schedules that are live or ran in the last "
            f"{format_duration(_least_gap())}. Try again after that."
        )


def check_pace(actor: Actor, schedule: Schedule, now: datetime) -> None:
    if not actor.is_agent:
        return
    gap, first = schedule.timing.shortest_gap(), schedule.due_after(now)
    if gap is not None and gap < _least_gap():
        raise Invalid.field(
            "when", f"An agent's schedule may run at most every {format_duration(_least_gap())}."
        )
    if first and _made_a_run_since(schedule, first - _least_gap()):
        raise Invalid.field(
            "when", f"An agent's schedule must rest {format_duration(_least_gap())} between runs."
        )


def check_extra_run(actor: Actor, schedule: Schedule, now: datetime) -> None:
    if not actor.is_agent:
        return
    if schedule.guarded and not schedule.is_approved:
        raise Conflict(f"'{schedule}' was not approved, so it can't be run.")
    if is_unattended(actor):
        # Or runs could keep starting one another, at times that nobody approved.
        raise Conflict("An agent can't start an extra run during a run that nobody is watching.")
    if not schedule.is_live:
        # Or an agent could keep any number of them going, outside the cap.
        raise Conflict(f"'{schedule}' is {schedule.status}. An agent must give it a new time first.")
    if _made_a_run_since(schedule, now - _least_gap()):
        raise Conflict(
            f"'{schedule}' has just run. An agent must wait {format_duration(_least_gap())} between runs."
        )
    # Trying out a new schedule is allowed at any time.
    if schedule.last_number and schedule.next_run_at and schedule.next_run_at < now + _least_gap():
        raise Conflict(f"'{schedule}' runs by itself within {format_duration(_least_gap())}. Wait for that.")


def _least_gap() -> timedelta:
    return timedelta(seconds=settings.MEANWHILE_AGENT_MIN_SECONDS)


def _made_a_run_since(schedule: Schedule, since: datetime) -> bool:
    return (
        bool(schedule.last_number)
        and schedule.runs.filter(number=schedule.last_number, due_at__gt=since).exists()
    )
