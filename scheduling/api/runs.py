from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from scheduling import visible
from scheduling.actions import runs
from scheduling.models import Run

from .base import ActorViewSet


class AttemptSerializer(serializers.Serializer[Any]):
    number = serializers.IntegerField()
    started_at = serializers.DateTimeField(allow_null=True)
    finished_at = serializers.DateTimeField(allow_null=True)
    outcome = serializers.CharField()
    error = serializers.CharField()


class UsageSerializer(serializers.ModelSerializer[Run]):
    """Null is unknown."""

    class Meta:
        model = Run
        fields = ["input_tokens", "output_tokens", "cost_usd"]


class RunSerializer(serializers.ModelSerializer[Run]):
    """One turn of a session. That of a typed message has no schedule."""

    schedule = serializers.CharField(allow_null=True)
    session_id = serializers.IntegerField(allow_null=True)
    attempts = AttemptSerializer(many=True)
    usage = UsageSerializer(source="*")
    retry_of = serializers.IntegerField(source="retry_of_id", allow_null=True)

    class Meta:
        model = Run
        fields = [
            "id", "schedule", "number", "status", "reason", "trigger", "session_id", "message_id", "slots",
            "due_at", "started_at", "finished_at", "next_attempt_at", "late", "attempts", "usage", "retry_of",
        ]  # fmt: skip
        read_only_fields = fields


class ScheduleRunViewSet(ListModelMixin, ActorViewSet):
    """A schedule's runs, newest first."""

    serializer_class = RunSerializer
    ordering = ["-number"]

    def get_queryset(self) -> QuerySet[Run]:
        # Through the schedule, so that each run knows it without a join.
        found = visible.find_schedule(self.actor, self.kwargs["name"]).runs.defer("data")
        return found.filter(self.actor.scope()) if self.actor.is_scoped else found

    @extend_schema("list_runs")
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return super().list(request)


class RunViewSet(ActorViewSet):
    """Your runs."""

    serializer_class = RunSerializer

    def retrieve(self, request: Request, id: str) -> Response:
        return self.present(visible.find_run(self.actor, id))

    @action(["post"], detail=True)
    def cancel(self, request: Request, id: str) -> Response:
        """A waiting run ends at once, and a running one within seconds."""
        return self.present(runs.cancel(self.actor, id))

    @extend_schema(responses={202: RunSerializer})
    @action(["post"], detail=True)
    def retry(self, request: Request, id: str) -> Response:
        """Make a new run in place of one that went wrong."""
        return self.present(runs.retry(self.actor, id), 202)
