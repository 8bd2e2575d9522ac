"""Write finished attempts together."""

from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate

from django.utils import timezone

from scheduling.checkpoints import Checkpoint
from scheduling.transitions.finish import finish
from scheduling.transitions.outcome import Outcome
from sessions_app.agents.protocol import Fault

from . import batches

# PostgreSQL refuses a JSON value of 256 MB, which a full batch of the longest replies would be.
BATCH_CHARACTERS = 4_000_000


def first_batch(outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
    """As many as one short transaction should hold."""
    totals = list(accumulate(len(outcome.text) for outcome in outcomes))
    return outcomes[: bisect(totals, BATCH_CHARACTERS) + 1]


def record(outcomes: Sequence[Outcome], worker_id: int) -> None:
    """Raises only in an outage, after which it is safe to call again with the same outcomes."""

    def write(some: Sequence[Outcome]) -> None:
        finish(some, worker_id, timezone.now())
        Checkpoint.STORING.reach()

    def reject(outcome: Outcome, error: Exception) -> None:
        write(
            [
                Outcome(
                    outcome.run, Fault.RUN_FAILED, f"Its reply could not be stored: {type(error).__name__}."
                )
            ]
        )

    batches.isolating(outcomes, write, reject)
