"""Notice dead workers, and take their runs back."""

import logging
from time import monotonic
from typing import NamedTuple

from django.utils import timezone

from scheduling.models import Process, Run
from scheduling.models.process import HEARTBEAT_SECONDS
from scheduling.transitions.outcome import Ending, Outcome

from . import batches
from .record import record

logger = logging.getLogger(__name__)

# Leaves room within the promised 30 s to wait out a frozen process's locks, which last 10 s.
DEAD_AFTER = 15
SILENT_AFTER = 2.5 * HEARTBEAT_SECONDS
# After a longer gap between two looks, it is we or the database who were away, and it doesn't count.
LOOKED_AWAY_AFTER = 5


class Sighting(NamedTuple):
    pulse: int
    since: float
    # Whether it has been seen to beat, or to start, while we watched.
    vouched: bool


class Watch:
    """Dead means watched unchanged for DEAD_AFTER seconds. No clock is compared with another."""

    def __init__(self) -> None:
        self.sightings: dict[int, Sighting] = {}
        self.looked_at: float | None = None
        self.silent: set[int] = set()

    @property
    def is_current(self) -> bool:
        return self.looked_at is not None and monotonic() - self.looked_at < LOOKED_AWAY_AFTER

    def look(self) -> None:
        pulses = dict(Process.objects.values_list("pk", "pulse"))
        now = monotonic()
        watching = self.is_current
        before = self.sightings
        if self.looked_at is not None and not watching:
            away = now - self.looked_at
            before = {pk: Sighting(seen.pulse, seen.since + away, False) for pk, seen in before.items()}
        self.sightings = {
            pk: before[pk] if pk in before and before[pk].pulse == pulse else Sighting(pulse, now, watching)
            for pk, pulse in pulses.items()
        }
        self.looked_at = now
        self.silent = {
            pk for pk, seen in self.sightings.items() if not seen.vouched or now - seen.since > SILENT_AFTER
        }
        for pk, seen in self.sightings.items():
            if now - seen.since >= DEAD_AFTER:
                bury(pk, seen.pulse)
                self.looked_at = monotonic()


def bury(process_id: int, pulse: int) -> None:
    """Recover a process's runs and remove its row, unless it shows life first."""
    row = Process.objects.filter(pk=process_id, pulse=pulse)
    its_runs = Run.objects.filter(worker=process_id)
    while row.exists() and (orphans := list(its_runs[: batches.SIZE])):
        logger.warning("Worker %s is dead: recovering %s runs.", process_id, len(orphans))
        now = timezone.now()
        record([Outcome(run, Ending.LOST, "Its worker died.", at=now) for run in orphans], process_id)
    with batches.writing():
        if list(row.select_for_update(skip_locked=True)) and not its_runs.exists():
            row.delete()
