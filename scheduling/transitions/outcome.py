"""How an attempt ended, and what that means for its run."""

import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

from django.utils import timezone

from scheduling.models import Run
from sessions_app.agents.protocol import Fault, Usage
from sessions_app.models import Agent

from . import states

LONGEST_WAIT = timedelta(hours=24)
LOSSES_ALLOWED = 2


class Ending(StrEnum):
    """The ways an attempt ends, besides an agent's Fault."""

    SUCCEEDED = "succeeded"
    CANCELLED = "cancelled"
    LOST = "lost"  # Its worker died.
    RELEASED = "released"  # Its worker shut down.
    UNSENT = "unsent"  # It was claimed, but certainly never sent.


@dataclass(slots=True)
class Outcome:
    run: Run
    kind: Ending | Fault
    reason: str = ""
    text: str = ""
    usage: Usage | None = None
    retry_after: float | None = None
    at: datetime = field(default_factory=timezone.now)


def apply(outcome: Outcome, agent: Agent | None) -> None:
    """Close the run's attempt, and finish the run or set the time of its next attempt."""
    run, kind, reason, now = outcome.run, outcome.kind, outcome.reason, outcome.at
    attempt = run.attempt(kind, "" if kind == Ending.SUCCEEDED else reason, now)
    run.past_attempts = [*run.past_attempts, attempt]
    unknown = kind in {Fault.UNKNOWN, Ending.LOST, Ending.RELEASED}

    if kind == Ending.SUCCEEDED:
        states.finish(run, Run.Status.SUCCEEDED, reason, now)
    elif run.cancel_requested:
        states.finish(run, Run.Status.CANCELLED, "It was cancelled while it ran.", now)
    elif unknown and not _safe_to_repeat(run, agent):
        states.finish(
            run, Run.Status.INTERRUPTED, f"{reason} The agent may have acted, so it was not repeated.", now
        )
    elif run.count_attempts(Ending.LOST) > LOSSES_ALLOWED:
        states.finish(
            run, Run.Status.FAILED, "Three workers died while running it; it may be the cause.", now
        )
    elif run.last_attempt or (wait := _wait(outcome)) is None:
        states.finish(
            run, Run.Status.INTERRUPTED if isinstance(kind, Ending) else Run.Status.FAILED, reason, now
        )
    else:
        states.retry(run, reason, now + wait)


def limit_wait(outcome: Outcome) -> timedelta:
    """How long a rate or usage limit holds. The longer it has lasted, the less often it is tried."""
    run = outcome.run
    if outcome.retry_after is None:
        return _backoff(run, run.count_attempts(Fault.LIMIT))
    return _at_least(
        outcome.retry_after, timedelta(seconds=max(min(_age(outcome).total_seconds() / 10, 300), 1))
    )


def _wait(outcome: Outcome) -> timedelta | None:
    """The time until the next attempt, or None if there is to be none."""
    run = outcome.run
    match outcome.kind:
        case Ending.LOST | Ending.RELEASED | Ending.UNSENT:
            return timedelta()
        case Fault.LIMIT:
            wait = limit_wait(outcome)
            return wait if _age(outcome) + wait < LONGEST_WAIT else None
        case Fault.TEMPORARY | Fault.UNKNOWN:
            used = run.count_attempts(Fault.TEMPORARY, Fault.UNKNOWN)
            if used < run.retry_policy["attempts"]:
                return _at_least(outcome.retry_after or 0, _backoff(run, used))
    return None


def _backoff(run: Run, failures: int) -> timedelta:
    policy = run.retry_policy
    doubled = policy["base_seconds"] * 2 ** min(failures - 1, 30)
    return timedelta(seconds=min(doubled, policy["max_seconds"]) * random.uniform(0.8, 1))


def _at_least(seconds: float, wait: timedelta) -> timedelta:
    return max(wait, timedelta(seconds=min(seconds, LONGEST_WAIT.total_seconds())))


def _age(outcome: Outcome) -> timedelta:
    return outcome.at - (outcome.run.started_at or outcome.at)


def _safe_to_repeat(run: Run, agent: Agent | None) -> bool:
    if agent is None:
        return False
    untouched = agent.kind == Agent.Kind.CHAT and not run.tool_started
    return agent.idempotent or agent.kind == Agent.Kind.OPENCODE or untouched
