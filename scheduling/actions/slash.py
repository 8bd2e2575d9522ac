"""`/schedule`, typed into a session. Meanwhile answers it, and no agent is asked."""

import re
from dataclasses import replace
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from scheduling import visible
from scheduling.definition.serializers import timing_errors
from scheduling.models import Run, Schedule
from scheduling.timing import split_phrase
from scheduling.transitions.results import lock_owners
from sessions_app.access import Actor
from sessions_app.errors import Invalid, NotFound, Refusal
from sessions_app.models import Session
from sessions_app.text import one_line

from .schedules import lifecycle
from .schedules.create import create

COMMAND = re.compile(r"\s*/schedules?(?:\s+|\Z)", re.IGNORECASE)
MOST_LISTED = 50
USAGE = """\
- `/schedule 15m Check the error rates` repeats a prompt in this session. Other timings work too, such as \
`weekdays at 9am` or `in 2 hours`.
- `/schedule list` shows this session's schedules.
- `/schedule off` cancels them all, and `/schedule off NAME` one."""


def lock_ahead_of(session: Session) -> None:
    """All that a command may change, since a session is the last to be locked."""
    live = session.schedules.filter(status__in=Schedule.LIVE).order_by("pk").select_for_update(no_key=True)
    Run.objects.live().filter(schedule__in=list(live.values_list("pk", flat=True))).lock()
    lock_owners([session.owner_id])


def reply_to(actor: Actor, session: Session, text: str) -> str | None:
    """Carry out the command, and say what was done. None where the text is no command."""
    if not (command := COMMAND.match(text)):
        return None
    try:
        with transaction.atomic():
            return _carry_out(actor, session, text[command.end() :].strip())
    except Invalid as refusal:
        causes = [cause for causes in refusal.fields.values() for cause in causes] or [refusal.detail]
        return f"Nothing was changed. {' '.join(causes)}\n\n{USAGE}"
    except Refusal as refusal:
        return f"Nothing was changed. {refusal.detail}"


def _carry_out(actor: Actor, session: Session, words: str) -> str:
    live = visible.schedules(actor).filter(session=session, status__in=Schedule.LIVE)
    live = live.select_related("revision").order_by("pk")
    match words.lower().split():
        case [] | ["help"]:
            return USAGE
        case ["list"]:
            return _list(live, actor.user.zone)
        case ["off" | "stop" | "cancel", *name]:
            return _off(actor, live, " ".join(name))
    with timing_errors():
        when, prompt = split_phrase(words, zone=actor.user.zone, now=timezone.now())
    if not prompt.strip():
        raise Invalid("After the timing, say what to do.")
    schedule, is_new = create(replace(actor, calling_session=session), {"prompt": prompt, "when": when})
    return f"{'Scheduled' if is_new else 'Already scheduled as'} {_line(schedule, actor.user.zone)}"


def _list(live: QuerySet[Schedule], zone: str) -> str:
    lines = [f"- {_line(each, zone)} “{one_line(each.prompt, 80)}”" for each in live[:MOST_LISTED]]
    if beyond := live[MOST_LISTED:].count():
        lines.append(f"- And {beyond:,} more.")
    return "\n".join(lines) or "This session has no schedules."


def _off(actor: Actor, live: QuerySet[Schedule], name: str) -> str:
    # The name may come with the quotes that it was shown in.
    keys = {Schedule.key_for(name), Schedule.key_for(name.strip("`'\"“”"))}
    chosen = list(live.filter(key__in=keys) if name else live)
    if name and not chosen:
        raise NotFound(
            f"This session has no schedule called '{one_line(name, 100)}'. `/schedule list` shows its own."
        )
    for schedule in chosen:
        lifecycle.cancel(actor, schedule.name)
    if len(chosen) > 1:
        return f"Cancelled this session's {len(chosen):,} schedules."
    return f"Cancelled `{chosen[0]}`." if chosen else "This session has no schedules."


def _line(schedule: Schedule, zone: str) -> str:
    if schedule.next_run_at:
        state = f"Next run: {schedule.next_run_at.astimezone(ZoneInfo(zone)):%a %Y-%m-%d %H:%M %Z}"
    elif schedule.status == Schedule.Status.PENDING:
        state = "It is waiting for approval"
    else:
        state = f"It is {schedule.status}"
    return f"`{schedule}`: {schedule.description}. {state}."
