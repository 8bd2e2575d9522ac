from typing import Any

from django.db.models import F, QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from scheduling import visible
from scheduling.actions import results, search
from scheduling.models import Result
from sessions_app.inputs import Input

from .base import OfSchedulesViewSet
from .paging import PageQuery


class ResultSerializer(serializers.ModelSerializer[Result]):
    schedule = serializers.CharField(source="schedule_name")
    run = serializers.IntegerField(source="run_id")

    class Meta:
        model = Result
        fields = [
            "id", "schedule", "run", "success", "status", "summary", "text", "error", "timestamp", "read",
        ]  # fmt: skip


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
    ignored = frozenset(ResultSerializer.Meta.fields)

    def get_fields(self) -> dict[str, Any]:
        return {"read": serializers.BooleanField()}


class ScheduleResultViewSet(OfSchedulesViewSet):
    """A schedule's results, newest first."""

    serializer_class = ResultSerializer
    rows_for = visible.results
    list_query = ScheduleResultQuery
    annotations = {"schedule_name": F("schedule__name")}

    @property
    def flags(self) -> dict[str, bool]:
        return {name: self.query[name] for name in ("read", "success") if name in self.query}

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return search.results(queryset.filter(**self.flags), self.query.get("q", ""))


class ResultViewSet(ScheduleResultViewSet):
    """Results, newest first. Reading one doesn't mark it."""

    list_query = ResultQuery
    bodies = {"partial_update": ResultInput}

    def count(self, found: QuerySet[Result]) -> int:
        is_narrowed = "schedule" in self.query or "q" in self.query
        return found.count() if is_narrowed else visible.count_results(self.actor, self.flags)

    def retrieve(self, request: Request, id: str) -> Response:
        return self.present(visible.find_result(self.actor, id))

    def partial_update(self, request: Request, id: str) -> Response:
        """Mark a result read or unread."""
        result = visible.find_result(self.actor, id)
        result.read = ResultInput.read(self.body)["read"]
        results.set_read(self.actor, [result.pk], result.read)
        return self.present(result)
