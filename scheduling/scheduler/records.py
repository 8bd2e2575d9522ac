"""The plain values that the Scheduler takes and gives."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypedDict

Kind = Literal["once", "interval", "cron"]
Status = Literal["active", "paused", "pending", "completed", "expired", "cancelled"]


class Retry(TypedDict, total=False):
    attempts: int
    base_seconds: float
    max_seconds: float


@dataclass(frozen=True, slots=True)
class ScheduleInfo:
    """A schedule as it was when it was read."""

    id: str
    name: str
    callback: str
    payload: Any  # As JSON.
    kind: str
    description: str
    status: str
    status_reason: str
    next_run_at: datetime | None
    last_run_at: datetime | None
    run_count: int
