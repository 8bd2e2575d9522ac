from datetime import datetime
from typing import Annotated

from scheduling import models, visible
from scheduling.actions import runs

from .endpoint import Call, operation
from .paging import PageQuery, page
from .shapes import OneOf, Page, Shape, pick


class Attempt(Shape):
    number: int
    started_at: datetime | None
    finished_at: datetime | None
    outcome: str
    error: str


class Usage(Shape):
    """Null is unknown."""

    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None


class Run(Shape):
    """One turn of a session. That of a typed message has no schedule."""

    id: int
    schedule: str | None
    number: int
    status: Annotated[str, OneOf(models.Run.Status)]
    reason: str
    trigger: Annotated[str, OneOf(models.Run.Trigger)]
    session_id: int | None
    message_id: str
    slots: int
    due_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    next_attempt_at: datetime | None
    late: bool
    attempts: list[Attempt]
    usage: Usage
    retry_of: int | None


class Runs(Page):
    runs: list[Run]


@operation(query=PageQuery)
def list_runs(call: Call, name: str) -> Runs:
    """List a schedule's runs, newest first."""
    schedule = visible.find_schedule(call.actor, name)
    # Through the schedule, so that each run knows it without a join.
    found = schedule.runs.filter(call.actor.scope()) if call.actor.is_scoped else schedule.runs.all()
    rows, paging = page(call, found.defer("prompt", "terms"), "-number")
    return {"runs": [_present(run) for run in rows], **paging}


@operation(202)
def run_schedule_now(call: Call, name: str) -> Run:
    """Run a schedule once more, now. Its cadence doesn't change."""
    return _present(runs.run_now(call.actor, name))


@operation()
def get_run(call: Call, id: str) -> Run:
    """Read a run."""
    return _present(visible.find_run(call.actor, id))


@operation()
def cancel_run(call: Call, id: str) -> Run:
    """Cancel a run.

    A waiting run ends at once. A running one ends within seconds, when its worker has stopped the call.
    """
    return _present(runs.cancel(call.actor, id))


@operation(202)
def retry_run(call: Call, id: str) -> Run:
    """Make a new run in place of one that went wrong."""
    return _present(runs.retry(call.actor, id))


def _present(run: models.Run) -> Run:
    return pick(Run, run, schedule=run.schedule and run.schedule.name, retry_of=run.retry_of_id)
