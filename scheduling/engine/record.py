"""Write finished attempts together."""

from collections.abc import Sequence

from django.utils import timezone

from scheduling.transitions.outcome import Outcome
from scheduling.transitions.settle import settle
from sessions_app.agents.protocol import Fault

from . import batches


def record(outcomes: Sequence[Outcome], worker_id: int) -> None:
    """Raises only in an outage, after which it is safe to call again with the same outcomes."""

    def write(some: Sequence[Outcome]) -> None:
        settle(some, worker_id, timezone.now())

    def reject(outcome: Outcome, error: Exception) -> None:
        write([Outcome(outcome.run, Fault.FINAL, f"Its reply could not be stored: {type(error).__name__}.")])

    batches.isolating(outcomes, write, reject)
