from datetime import datetime
from functools import partial
from typing import Annotated, Any

from django.db.models import QuerySet
from rest_framework import serializers

from scheduling import models, visible
from scheduling.actions import results, search
from sessions_app.errors import NotFound
from sessions_app.inputs import Input

from .endpoint import Call, operation
from .paging import PageQuery, page
from .shapes import OneOf, Page, Shape, pick


class Result(Shape):
    id: int
    schedule: str
    run: int
    success: bool
    status: Annotated[str, OneOf(models.Run.Status)]
    summary: str
    text: str
    error: str
    timestamp: datetime
    read: bool


class Results(Page):
    results: list[Result]


class ScheduleResultQuery(PageQuery):
    success = serializers.BooleanField(required=False)
    q = serializers.CharField(
        max_length=200, required=False, help_text="Words in the text, the error or the schedule's name."
    )

    def get_fields(self) -> dict[str, Any]:
        return {**super().get_fields(), "read": serializers.BooleanField(required=False)}


class ResultQuery(ScheduleResultQuery):
    schedule = serializers.CharField(max_length=100, required=False, help_text="A schedule's name.")


class ResultInput(Input):
    ignored = frozenset(Result.__annotations__)

    def get_fields(self) -> dict[str, Any]:
        return {"read": serializers.BooleanField()}


@operation(query=ResultQuery)
def list_results(call: Call) -> Results:
    """List results, newest first."""
    if "schedule" not in call.query:
        return _list(call, visible.results(call.actor), is_all=True)
    try:
        return _list(call, _of_schedule(call, call.query["schedule"]))
    except NotFound:
        return {"results": [], "total": 0, "next": None}


@operation(query=ScheduleResultQuery)
def list_schedule_results(call: Call, name: str) -> Results:
    """List a schedule's results, newest first."""
    return _list(call, _of_schedule(call, name))


@operation()
def get_result(call: Call, id: str) -> Result:
    """Read a result. That doesn't mark it."""
    result = visible.find_result(call.actor, id)
    return _present(result, result.schedule.name)


@operation(body=ResultInput)
def update_result(call: Call, id: str) -> Result:
    """Mark a result read or unread."""
    result = visible.find_result(call.actor, id)
    result.read = ResultInput.read(call.body)["read"]
    results.set_read(call.actor, [result.pk], result.read)
    return _present(result, result.schedule.name)


def _of_schedule(call: Call, name: str) -> QuerySet[models.Result]:
    schedule = visible.find_schedule(call.actor, name)
    # Without the owner in the query, the database takes the schedule's index.
    found = visible.results(call.actor) if call.actor.is_scoped else models.Result.objects.all()
    return found.filter(schedule=schedule)


def _list(call: Call, found: QuerySet[models.Result], *, is_all: bool = False) -> Results:
    flags: dict[str, bool] = {name: call.query[name] for name in ("read", "success") if name in call.query}
    count = partial(visible.count_results, call.actor, flags) if is_all and "q" not in call.query else None
    rows, paging = page(call, search.results(found.filter(**flags), call.query.get("q", "")), count=count)
    named = models.Schedule.objects.filter(pk__in={row.schedule_id for row in rows})
    names = dict(named.values_list("pk", "name"))
    # A schedule may have been deleted between the two queries.
    return {"results": [_present(r, names[r.schedule_id]) for r in rows if r.schedule_id in names], **paging}


def _present(result: models.Result, schedule: str) -> Result:
    return pick(Result, result, schedule=schedule, run=result.run_id)
