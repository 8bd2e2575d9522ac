"""A schedule's definition: its public fields, read from the row and written to it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from posixpath import join, normpath
from typing import Any

from scheduling import visible
from scheduling.models import Schedule, Spend
from scheduling.models.schedule import DEFAULT_RETRY, DEFAULT_TIMEOUT_SECONDS
from scheduling.timing import Timing, TimingError, format_duration
from sessions_app.access import Actor
from sessions_app.agents.protocol import Spec
from sessions_app.errors import Invalid
from sessions_app.models import Agent
from sessions_app.text import fingerprint, storable

# Public field: its column, and the value that null stands for.
OPTIONS: dict[str, tuple[str, Any]] = {
    "title": ("title", ""),
    "prompt": ("prompt", ""),
    "model": ("model", ""),
    "workspace": ("workspace", ""),
    "inputs": ("inputs", None),
    "retry": ("retry", None),
    "timeout": ("timeout_seconds", DEFAULT_TIMEOUT_SECONDS),
    "overlap": ("overlap", Schedule.Overlap.SKIP),
    "max_lateness": ("max_lateness_seconds", None),
    "jitter": ("jitter_seconds", None),
    "expect": ("expect", None),
    "budget": ("budget", None),
    "notify": ("notify", None),
}


def of(schedule: Schedule) -> dict[str, Any]:
    """The fields as every interface shows them. Sending them back changes nothing."""
    timing = schedule.readable_timing
    sessions = {Schedule.SessionMode.GIVEN: schedule.session_id, Schedule.SessionMode.PER_RUN: "per_run"}
    return {
        "name": schedule.name,
        "title": schedule.title,
        "prompt": schedule.prompt,
        "when": timing.as_when() if timing else None,
        "timezone": schedule.zone,
        "ends": timing.as_ends() if timing else None,
        "agent": schedule.agent.name if schedule.agent else None,
        "session": sessions.get(Schedule.SessionMode(schedule.session_mode)),
        "model": schedule.model or None,
        "workspace": schedule.workspace or None,
        "inputs": schedule.inputs,
        "retry": schedule.retry or DEFAULT_RETRY,
        "timeout": _duration(schedule.timeout_seconds),
        "overlap": str(schedule.overlap),
        "max_lateness": _duration(schedule.max_lateness_seconds),
        "jitter": _duration(schedule.jitter_seconds),
        "expect": schedule.expect,
        "budget": schedule.budget,
        "notify": schedule.notify,
    }


def set_name(schedule: Schedule, name: str) -> None:
    schedule.name, schedule.key = name, Schedule.key_for(name)


def set_timing(schedule: Schedule, when: object, timing: Timing, now: datetime) -> None:
    """The timing that `when` gave at `now`, with nothing left of an earlier one."""
    schedule.timed_at, schedule.times_used = now, 0
    schedule.timing, schedule.phrase = timing, when.strip() if isinstance(when, str) else ""


def set_options(actor: Actor, schedule: Schedule, fields: Mapping[str, Any]) -> None:
    """Write the plain fields, once the schedule's agent and session are settled."""
    for name, (column, default) in OPTIONS.items():
        if name in fields:
            setattr(schedule, column, default if fields[name] is None else fields[name])
    if fields.get("notify"):
        schedule.notify = known_channels(actor, fields["notify"])
    if schedule.agent and fields.keys() & {"agent", "session", "model", "workspace", "budget"}:
        _check_within_agent(schedule, schedule.agent)
    given = (
        schedule.session_id if schedule.session_mode == Schedule.SessionMode.GIVEN else schedule.session_mode
    )
    essence = [schedule.prompt, schedule.inputs, schedule.agent_id, given]
    schedule.fingerprint = fingerprint(json.dumps(essence, sort_keys=True))


def known_channels(actor: Actor, notify: Mapping[str, Any]) -> dict[str, Any]:
    """A `notify` setting with its channels spelled as they are stored."""
    known = {name.lower(): name for name in visible.channels(actor).values_list("name", flat=True)}
    for name in notify["channels"]:
        if name.lower() not in known:
            offer = f"You can use: {', '.join(known.values())}." if known else "An administrator can add one."
            raise Invalid.field("notify", f"There is no channel called '{name}'. {offer}")
    return {**notify, "channels": list(dict.fromkeys(known[name.lower()] for name in notify["channels"]))}


def check_workspace(agent: Agent | None, folder: str) -> None:
    """By its spelling. The worker, which has the files, also follows links."""
    if not folder:
        return
    if agent is None or agent.kind not in Agent.CODING_KINDS or not agent.workspace:
        raise Invalid.field(
            "workspace", "Only a coding agent that has a workspace can be given a folder in it."
        )
    if not PurePosixPath(normpath(join(agent.workspace, folder))).is_relative_to(normpath(agent.workspace)):
        raise Invalid.field("workspace", f"Must be a folder within the workspace of '{agent}'.")


@contextmanager
def timing_errors() -> Iterator[None]:
    try:
        yield
    except TimingError as error:
        raise Invalid.field(error.field, storable(str(error))) from error


def _check_within_agent(schedule: Schedule, agent: Agent) -> None:
    if not agent.allows(schedule.model):
        offered = ", ".join(filter(None, [agent.model, *agent.other_models]))
        advice = (
            f"Its models are: {offered}." if offered else "An administrator can add that to its `models`."
        )
        raise Invalid.field("model", f"'{agent}' doesn't offer '{schedule.model}'. {advice}")
    check_workspace(agent, schedule.workspace)
    if schedule.budget and "usd" in schedule.budget and (cause := _why_unpriced(schedule, agent)):
        raise Invalid.field("budget", f"{cause}, so a dollar budget might never be spent. Use tokens.")


def _why_unpriced(schedule: Schedule, agent: Agent) -> str:
    """A model's price is looked up; another agent must have reported a cost before."""
    if agent.kind == Agent.Kind.CHAT:
        from sessions_app.agents.prices import has_price

        spec = Spec(agent.name, agent.kind, agent.url, provider=agent.provider)
        return "" if has_price(spec, schedule.model or agent.model) else f"No price is known for '{agent}'"
    if agent.kind == Agent.Kind.ACP and schedule.session_mode != Schedule.SessionMode.PER_RUN:
        return f"'{agent}' gives a run's cost only in a fresh session, and this schedule is not per_run"
    has_reported = Spend.objects.filter(schedule__agent=agent, usd__gt=0).exists()
    return "" if has_reported else f"'{agent}' has not yet reported the cost of a run"


def _duration(seconds: float | None) -> str | None:
    return format_duration(timedelta(seconds=seconds)) if seconds else None
