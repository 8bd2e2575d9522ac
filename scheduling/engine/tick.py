"""Beat's work on schedules: fire what is due, and end what has run out of time."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from scheduling.checkpoints import Checkpoint
from scheduling.models import Run, Schedule
from scheduling.timing import TimingError
from scheduling.transitions import schedule_status, slots
from scheduling.transitions.fire import fire, give_up

from . import batches


def next_due() -> datetime | None:
    return _earliest(Schedule._meta.db_table, "next_run_at")


def has_ready_runs() -> bool:
    ready_at = _earliest(Run._meta.db_table, "ready_at")
    return ready_at is not None and ready_at <= timezone.now()


def _earliest(table: str, column: str) -> datetime | None:
    """In SQL, because an idle server asks it ten times a second."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL ORDER BY 1 LIMIT 1")
        row = cursor.fetchone()
    return row[0].replace(tzinfo=UTC) if row else None


def fire_due(silent_workers: Collection[int] = ()) -> int:
    """Fire one batch of due schedules, and return how many there were."""
    now = timezone.now()
    # Runs take their turns by id, so this order is that of schedules which are due together in a session.
    all_due = Schedule.objects.filter(next_run_at__lte=now).order_by("next_run_at", "owner_id", "pk")
    due = _unlocked(all_due)
    schedules: list[Schedule] = []

    def fire_some(ids: Sequence[int]) -> None:
        fire(list(due.filter(pk__in=ids)), now, silent_workers)

    def halt(pk: int, error: Exception) -> None:
        cause = str(error) if isinstance(error, TimingError) else type(error).__name__
        for schedule in due.filter(pk=pk):
            schedule_status.halt(schedule, cause, now)

    try:
        with batches.writing():
            schedules = batches.fairly(due)
            fire(schedules, now, silent_workers)
            if schedules:
                Checkpoint.FIRING.reach()
    except batches.OUTAGE:
        raise
    except Exception:
        batches.isolating(list(all_due.values_list("pk", flat=True)[: 2 * batches.SIZE]), fire_some, halt)
    Checkpoint.FIRED.reach()
    return len(schedules)


def miss_late_runs() -> None:
    """End the runs that `max_lateness` no longer lets start."""
    now = timezone.now()
    late = Run.objects.filter(start_by__lt=now)
    if ids := list(late.values_list("schedule", flat=True)[: 4 * batches.SIZE]):
        with batches.writing():
            schedules = list(_unlocked(Schedule.objects.filter(pk__in=ids)))
            runs = list(late.filter(schedule__in=schedules).select_for_update(skip_locked=True))
            give_up(runs, schedules, dict.fromkeys(ids, slots.TOO_LATE), now)


def expire_held() -> None:
    """Expire paused and pending schedules whose last slot has passed."""
    now = timezone.now()
    over = Schedule.objects.filter(
        status__in=[Schedule.Status.PAUSED, Schedule.Status.PENDING], ends_at__lt=now
    )
    # One that a person is running by hand, or that Meanwhile paused and they have yet to see, can wait.
    over = over.filter(halted=False).exclude(
        pk__in=Run.objects.live().exclude(schedule=None).values("schedule")
    )
    if over.exists():
        with batches.writing():
            for schedule in _unlocked(over)[: batches.SIZE // 5]:
                schedule_status.expire(schedule, now)


def _unlocked(schedules: QuerySet[Schedule]) -> QuerySet[Schedule]:
    """Lock them, leaving those that another beat or an edit holds for the next tick."""
    return schedules.select_for_update(skip_locked=True, no_key=True)
