"""A schedule as it is shown. The fields of its definition come from where they are declared."""

from typing import Any

from drf_spectacular.utils import extend_schema_field, extend_schema_serializer
from rest_framework import serializers

from scheduling.models import Result, Schedule


class LastResultSerializer(serializers.ModelSerializer[Result]):
    class Meta:
        model = Result
        fields = ["success", "summary", "timestamp"]


@extend_schema_field(LastResultSerializer)
class LastResult(serializers.Field[Any, Any, Any, Any]):
    """From the context's `last_results`, which a whole page gets in one query."""

    def get_attribute(self, schedule: Schedule) -> Result | None:
        return self.context["last_results"].get(schedule.pk)  # type: ignore[no-any-return]

    def to_representation(self, result: Result) -> dict[str, Any]:
        return {name: getattr(result, name) for name in LastResultSerializer.Meta.fields}


class ScheduleSerializer(serializers.ModelSerializer[Schedule]):
    id = serializers.CharField(source="uid")
    session_id = serializers.IntegerField(allow_null=True)
    interval_seconds = serializers.IntegerField(
        source="definition.readable_timing.interval_seconds", allow_null=True
    )
    last_result = LastResult(allow_null=True)

    class Meta:
        model = Schedule
        fields = [
            "id", "status", "status_reason", "session_id", "kind", "description", "interval_seconds",
            "origin", "version", "created_at", "next_run_at", "last_run_at", "run_count", "last_result",
        ]  # fmt: skip

    def to_representation(self, schedule: Schedule) -> dict[str, Any]:
        return {"id": schedule.uid, **schedule.public, **super().to_representation(schedule)}


@extend_schema_serializer(many=False)
class SchedulesSerializer(serializers.Serializer[Any]):
    schedules = ScheduleSerializer(many=True)
    total = serializers.IntegerField()
    next = serializers.CharField(allow_null=True)
    now = serializers.DateTimeField()


class PreviewSerializer(serializers.Serializer[Any]):
    description = serializers.CharField()
    when = serializers.JSONField()
    ends = serializers.JSONField()
    timezone = serializers.CharField()
    kind = serializers.ChoiceField(Schedule.Kind.choices)
    next_runs = serializers.ListField(child=serializers.DateTimeField())
    note = serializers.CharField(allow_null=True)
