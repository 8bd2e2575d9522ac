"""Choose the waiting runs that a worker starts next."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import zip_longest

from django.db.models import Count, Q
from django.utils import timezone

from scheduling.checkpoints import Checkpoint
from scheduling.models import Run, bulk
from scheduling.transitions.outcome import LOSSES_ALLOWED, Ending
from scheduling.transitions.start import start
from sessions_app.models import Agent

from . import batches
from .tick import has_ready_runs

# The part of a worker's capacity that one owner may fill, so that another's run can always start.
OWNER_SHARE = 0.9


def is_suspect(run: Run) -> bool:
    """Whether it may be what kills workers. A worker tries one such run at a time."""
    return bool(run.past_attempts) and run.count_attempts(Ending.LOST) >= LOSSES_ALLOWED


class Claims:
    """One worker's claims, within its capacity and each agent's limit, taking owners in turn."""

    def __init__(self, queues: Sequence[str], capacity: int) -> None:
        self.queues = queues
        self.capacity = capacity
        self.held: dict[int, Run] = {}
        self.by_owner: Counter[int] = Counter()
        self.last_served: Counter[int] = Counter()
        self.served = 0
        self.suspect: int | None = None
        self.waiting_suspects: set[int] = set()

    def take(self, worker_id: int) -> list[Run]:
        """Start a batch of runs. They are this worker's until `drop`."""
        now = timezone.now()
        if self.suspect not in self.held:
            self.suspect = None
            self.waiting_suspects.clear()
        room = min(self.capacity - len(self.held), batches.SIZE)
        if room <= 0 or not has_ready_runs():
            return []
        with batches.writing():
            candidates, is_limited = self._candidates(room, now)
            allowances = _allowances(now, lock={run.agent_id for run in candidates}) if is_limited else {}
            runs = self._one_suspect(self._admit(self._in_turn(candidates), room, allowances))
            # Read afresh: the turn ahead of one of these may have ended since `now`.
            start(runs, worker_id, timezone.now())
            if runs:
                Checkpoint.CLAIMING.reach()
        for run in runs:
            self.held[run.id] = run
            self.by_owner[run.owner_id] += 1
            self.served += 1
            self.last_served[run.owner_id] = self.served
            if is_suspect(run):
                self.suspect = run.id
        return runs

    def drop(self, run_ids: Collection[int]) -> None:
        for pk in run_ids:
            if run := self.held.pop(pk, None):
                self.by_owner[run.owner_id] -= 1

    @property
    def share(self) -> int:
        return max(int(self.capacity * OWNER_SHARE), 1)

    def _candidates(self, room: int, now: datetime) -> tuple[list[Run], bool]:
        """Locked runs that may start, and whether any agent has a limit."""
        allowances = _allowances(now)
        closed = [pk for pk, free in allowances.items() if free <= 0]
        closed += Agent.objects.exclude(queue__in=self.queues).values_list("pk", flat=True)
        full = [owner for owner, count in self.by_owner.items() if count >= self.share]
        startable = Run.objects.startable(now).order_by("ready_at", "pk").select_for_update(skip_locked=True)
        for column, ids in {"agent": closed, "owner": full, "pk": self.waiting_suspects}.items():
            if ids:
                startable = startable.exclude(**{f"{column}__in": ids})
        return batches.fairly(startable, room), bool(allowances)

    def _in_turn(self, candidates: Sequence[Run]) -> list[Run]:
        """One of each owner's, then the next of each, starting with whoever was served longest ago."""
        lines = defaultdict(list)
        for run in candidates:
            lines[run.owner_id].append(run)
        order = sorted(lines, key=lambda owner: self.last_served[owner])
        return [run for round_ in zip_longest(*(lines[owner] for owner in order)) for run in round_ if run]

    def _admit(self, candidates: Sequence[Run], room: int, allowances: dict[int | None, int]) -> list[Run]:
        by_owner, share = self.by_owner.copy(), self.share
        admitted: list[Run] = []
        for run in candidates:
            if (
                len(admitted) < room
                and by_owner[run.owner_id] < share
                and allowances.get(run.agent_id, 1) > 0
            ):
                admitted.append(run)
                by_owner[run.owner_id] += 1
                if run.agent_id in allowances:
                    allowances[run.agent_id] -= 1
        return admitted

    def _one_suspect(self, runs: Collection[Run]) -> list[Run]:
        suspects = [run.id for run in runs if is_suspect(run)]
        self.waiting_suspects.update(suspects if self.suspect else suspects[1:])
        # One that is still held was recovered from us, and its old call has yet to stop.
        return [run for run in runs if run.id not in self.waiting_suspects and run.id not in self.held]


def _allowances(now: datetime, lock: Collection[int | None] | None = None) -> dict[int | None, int]:
    """How many more calls each limited agent may take. With `lock`, for those agents, and exactly."""
    limited = Agent.objects.filter(Q(max_concurrency__isnull=False) | Q(ramp__isnull=False))
    if lock is not None:
        limited = limited.filter(pk__in=bulk.ids(lock)).order_by("pk").select_for_update(no_key=True)
    allowances: dict[int | None, int] = {
        pk: 0 if held_until and held_until > now else min(filter(None, limits))
        for pk, held_until, *limits in limited.values_list("pk", "held_until", "max_concurrency", "ramp")
    }
    if not allowances:
        return {}
    running = Run.objects.running().filter(agent__in=allowances).values_list("agent").annotate(Count("pk"))
    for agent, count in running:
        allowances[agent] -= count
    return allowances
