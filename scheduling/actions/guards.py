"""What holds for schedules that agents make or change: caps, and a person's approval."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Q

from scheduling.models import Run, Schedule
from scheduling.timing import format_duration
from sessions_app.access import Actor
from sessions_app.errors import Conflict, Invalid
from sessions_app.models import Agent

AWAITING = "An agent asked for this. It runs once you approve it."


def needs_approval(actor: Actor) -> bool:
    """Whether the request comes with a token that requires it, or during a run that nobody is watching."""
    if not actor.is_agent or actor.require_approval:
        return actor.require_approval
    if actor.is_attended is not None:
        return not actor.is_attended
    # A caller's word on its session is only a hint, so any unattended run that could be the caller counts.
    unattended = Run.objects.running().filter(actor.scope(), attended=False)
    if not actor.is_scoped:
        has_mcp = Q(agent__kind=Agent.Kind.CHAT) & ~Q(agent__tools=[])
        unattended = unattended.filter(Q(agent__kind__in=Agent.CODING_KINDS) | has_mcp)
    return unattended.exists()


def check_room(actor: Actor) -> None:
    """For one more live schedule. The caller holds the owner's lock."""
    most = settings.MEANWHILE_AGENT_MAX_SCHEDULES
    made = Schedule.objects.filter(owner=actor.user, origin=Schedule.Origin.AGENT, status__in=Schedule.LIVE)
    if actor.is_agent and made.count() >= most:
        raise Conflict(f"Agents may have at most {most} live schedules. Cancel one first.")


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
    if not schedule.is_live:
        # Or an agent could keep any number of them going, outside the cap.
        raise Conflict(f"'{schedule}' is {schedule.status}. An agent must give it a new time first.")
    if _made_a_run_since(schedule, now - _least_gap()):
        raise Conflict(
            f"'{schedule}' has just run. An agent must wait {format_duration(_least_gap())} between runs."
        )


def _least_gap() -> timedelta:
    return timedelta(seconds=settings.MEANWHILE_AGENT_MIN_SECONDS)


def _made_a_run_since(schedule: Schedule, since: datetime) -> bool:
    return (
        bool(schedule.last_number)
        and schedule.runs.filter(number=schedule.last_number, due_at__gt=since).exists()
    )
