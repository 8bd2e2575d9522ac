"""What the operations on schedules answer with."""

from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired

from scheduling import models

from .shapes import OneOf, Page, Shape

When = str | dict[str, Any]


class Ends(Shape, total=False):
    at: datetime
    times: int


class Retry(Shape):
    attempts: int
    base_seconds: float
    max_seconds: float


class Expect(Shape, total=False):
    contains: str
    lacks: str


class Budget(Shape):
    tokens: NotRequired[int]
    usd: NotRequired[float]
    per: Literal["day", "month"]


class Notify(Shape):
    channels: list[str]
    on: Literal["result", "change", "failure"]


class LastResult(Shape):
    success: bool
    summary: str
    timestamp: datetime


class Schedule(Shape):
    id: str
    name: str
    title: str
    prompt: str
    when: When | None
    timezone: str
    ends: Ends | None
    agent: str | None
    session: int | Literal["per_run"] | None
    model: str | None
    workspace: str | None
    inputs: Any
    retry: Retry
    timeout: str
    overlap: Annotated[str, OneOf(models.Schedule.Overlap)]
    max_lateness: str | None
    jitter: str | None
    expect: Expect | None
    budget: Budget | None
    notify: Notify | None
    status: Annotated[str, OneOf(models.Schedule.Status)]
    status_reason: str
    session_id: int | None
    kind: Annotated[str, OneOf(models.Schedule.Kind)]
    description: str
    interval_seconds: int | None
    origin: Annotated[str, OneOf(models.Schedule.Origin)]
    version: int
    created_at: datetime
    next_run_at: datetime | None
    last_run_at: datetime | None
    run_count: int
    last_result: LastResult | None


class Schedules(Page):
    schedules: list[Schedule]
    now: datetime


class Preview(Shape):
    description: str
    when: When
    ends: Ends | None
    timezone: str
    kind: Annotated[str, OneOf(models.Schedule.Kind)]
    next_runs: list[datetime]
    note: str | None


class Event(Shape):
    id: int
    kind: Annotated[str, OneOf(models.Event.Kind)]
    actor: str
    detail: str
    changes: dict[str, dict[Literal["from", "to"], Any]]
    created_at: datetime


class Events(Page):
    events: list[Event]


class Notification(Shape):
    id: int
    channel: str
    run_number: int
    kind: Annotated[str, OneOf(models.Notification.Kind)]
    title: str
    status: Annotated[str, OneOf(models.Notification.Status)]
    attempts: int
    error: str
    created_at: datetime
    next_attempt_at: datetime | None
    sent_at: datetime | None


class Notifications(Page):
    notifications: list[Notification]
