"""What the tools give back. Times are in the user's zone, and every text is bounded."""

from datetime import datetime
from typing import Any, Self
from zoneinfo import ZoneInfo

from django.utils import timezone
from pydantic import BaseModel

from scheduling.definition import PER_RUN
from scheduling.models import Result, Schedule
from sessions_app.access import Actor
from sessions_app.text import one_line

PROMPT_CHARACTERS = 200


def local(instant: datetime, zone: str) -> datetime:
    return instant.astimezone(ZoneInfo(zone)).replace(microsecond=0)


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}… [{len(text) - most:,} more characters]"


class Answer(BaseModel):
    now: datetime
    timezone: str
    message: str

    @classmethod
    def to(cls, actor: Actor, message: str, **fields: Any) -> Self:
        zone = actor.user.zone
        return cls(now=local(timezone.now(), zone), timezone=zone, message=message, **fields)

    def as_text(self) -> str:
        return self.model_dump_json(exclude_none=True)


class LastResult(BaseModel):
    success: bool
    summary: str
    timestamp: datetime

    @classmethod
    def of(cls, result: Result, zone: str, **more: Any) -> Self:
        return cls(
            success=result.success, summary=result.summary, timestamp=local(result.timestamp, zone), **more
        )


class FullResult(LastResult):
    text: str
    error: str | None
    read: bool


class Summary(BaseModel):
    name: str
    status: str
    status_reason: str | None
    awaits_approval: bool | None
    description: str
    next_run_at: datetime | None
    prompt: str
    agent: str | None
    session_id: int | None
    goes_to: str
    run_count: int
    last_result: LastResult | None

    @classmethod
    def of(
        cls, actor: Actor, schedule: Schedule, last: Result | None, characters: int = PROMPT_CHARACTERS
    ) -> Self:
        zone = actor.user.zone
        return cls(
            name=schedule.name,
            status=schedule.status,
            status_reason=one_line(schedule.status_reason, 200) or None,
            awaits_approval=True if schedule.proposal_id else None,
            description=schedule.description,
            next_run_at=local(schedule.next_run_at, zone) if schedule.next_run_at else None,
            prompt=clip(schedule.prompt, characters),
            agent=schedule.agent.name if schedule.agent else None,
            session_id=schedule.session_id,
            goes_to=_destination(actor, schedule),
            run_count=schedule.run_count,
            last_result=LastResult.of(last, zone) if last else None,
        )


class OneSchedule(Answer):
    schedule: Summary


class Schedules(Answer):
    schedules: list[Summary]
    total: int


class Started(Answer):
    run: int


class Preview(Answer):
    description: str
    next_runs: list[datetime]


class Results(Answer):
    results: list[FullResult]


class Digest(Answer):
    text: str
    unread: int
    cursor: str


class Marked(Answer):
    marked: int


def _destination(actor: Actor, schedule: Schedule) -> str:
    if schedule.agent is None:
        return "nowhere, as its agent was deleted"
    if schedule.definition.session == PER_RUN:
        return f"a fresh session with '{schedule.agent}' each run"
    if actor.calling_session and actor.calling_session.pk == schedule.session_id:
        return f"this session, with '{schedule.agent}'"
    return f"a separate session with '{schedule.agent}', not this conversation"
