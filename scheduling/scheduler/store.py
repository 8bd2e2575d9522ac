"""The Scheduler's verbs, in terms of the actions. It sees only schedules of callbacks."""

from collections.abc import Mapping
from datetime import datetime
from zoneinfo import ZoneInfo

from django.db import DatabaseError, connection
from django.db.models import F
from django.utils import timezone

from scheduling import visible
from scheduling.actions.schedules import lifecycle
from scheduling.actions.schedules.create import create
from scheduling.models import Schedule
from sessions_app.access import Actor, Via
from sessions_app.agents.registry import kinds_with
from sessions_app.errors import Conflict, Forbidden, NotFound
from sessions_app.inputs import Choice, Input
from sessions_app.models import Agent, User
from sessions_app.text import storable

from .records import ScheduleInfo

KINDS = kinds_with("runs_function")


class Filters(Input):
    kind = Choice(Schedule.Kind.values, allow_null=True)
    status = Choice(Schedule.Status.values, allow_null=True)


class Store:
    def __init__(self, owner: str) -> None:
        self.actor = Actor.person(_user(owner), Via.PYTHON)
        self.schedules = (
            visible.schedules(self.actor).filter(agent__kind__in=KINDS).select_related("revision")
        )

    def create(self, fields: Mapping[str, object]) -> ScheduleInfo:
        agent = Agent.objects.get(kind__in=KINDS, owner=None)
        return _info(create(self.actor, fields, agent=agent)[0])

    def get(self, name: str) -> ScheduleInfo | None:
        schedule = self.schedules.filter(key=Schedule.key_for(storable(name))).first()
        return _info(schedule) if schedule else None

    def find(
        self, kind: str | None, status: str | None, after: datetime | None, before: datetime | None
    ) -> list[ScheduleInfo]:
        asked = Filters.read({"kind": kind, "status": status})
        conditions = {
            "kind": asked["kind"],
            "status__in": [asked["status"]] if status else Schedule.LIVE,
            "next_run_at__gte": after and self._aware(after),
            "next_run_at__lte": before and self._aware(before),
        }
        found = self.schedules.filter(**{name: value for name, value in conditions.items() if value})
        soonest_first = found.order_by(F("next_run_at").asc(nulls_last=True), "pk")
        return [_info(each) for each in soonest_first.iterator()]

    def cancel(self, name: str) -> bool:
        schedule = self.get(name)
        if schedule is None or schedule.status not in Schedule.LIVE:
            return False
        lifecycle.cancel(self.actor, name)
        return True

    def delete(self, name: str) -> bool:
        if self.get(name) is None:
            return False
        lifecycle.delete(self.actor, name)
        return True

    def _aware(self, instant: datetime) -> datetime:
        zone = ZoneInfo(self.actor.user.zone)
        return instant if timezone.is_aware(instant) else instant.replace(tzinfo=zone)


def _user(name: str) -> User:
    try:
        user = User.objects.get_by_natural_key(name)
    except User.DoesNotExist:
        raise NotFound(f"There is no user called '{name}'. `meanwhile user add` makes one.") from None
    except DatabaseError:
        if User._meta.db_table in connection.introspection.table_names():
            raise
        raise Conflict("Meanwhile's database isn't set up yet. Run `meanwhile serve` once.") from None
    if not user.is_active:
        raise Forbidden(f"The user '{user}' is disabled.")
    return user


def _info(schedule: Schedule) -> ScheduleInfo:
    return ScheduleInfo(
        id=schedule.uid,
        name=schedule.name,
        callback=schedule.prompt,
        payload=schedule.definition.inputs,
        kind=schedule.kind,
        description=schedule.description,
        status=str(schedule.status),
        status_reason=schedule.status_reason,
        next_run_at=schedule.next_run_at,
        last_run_at=schedule.last_run_at,
        run_count=schedule.run_count,
    )
