from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from scheduling import digest
from scheduling.actions.results import mark_digest_read
from scheduling.models import Schedule
from sessions_app.inputs import Input

from .base import ActorViewSet


class DigestItemSerializer(serializers.Serializer[Any]):
    """The newest of `count` unread results that said the same. `id` is that result's."""

    id = serializers.IntegerField(source="result.pk")
    run = serializers.IntegerField(source="result.run_id")
    success = serializers.BooleanField(source="result.success")
    summary = serializers.CharField(source="result.summary")
    error = serializers.CharField(source="result.error")
    timestamp = serializers.DateTimeField(source="result.timestamp")
    count = serializers.IntegerField()


class DigestGroupSerializer(serializers.Serializer[digest.Group]):
    schedule = serializers.CharField(source="schedule.name")
    title = serializers.CharField(source="schedule.title")
    status = serializers.ChoiceField(Schedule.Status.choices, source="schedule.status")
    text = serializers.CharField()
    unread = serializers.IntegerField()
    trouble = serializers.BooleanField()
    needs_approval = serializers.BooleanField()
    counts = serializers.DictField(child=serializers.IntegerField(), help_text="By how the runs ended.")
    items = DigestItemSerializer(many=True)


class DigestSerializer(serializers.Serializer[Any]):
    text = serializers.CharField()
    unread = serializers.IntegerField()
    groups = DigestGroupSerializer(many=True)
    cursor = serializers.CharField()


class MarkedSerializer(serializers.Serializer[Any]):
    marked = serializers.IntegerField()


class DigestReadInput(Input):
    cursor = serializers.CharField(max_length=15_000, help_text="As the digest gave it.")
    schedule = serializers.CharField(
        max_length=100, required=False, allow_null=True, help_text="Mark only this schedule's part."
    )


class DigestViewSet(ActorViewSet):
    serializer_class = DigestSerializer
    bodies = {"mark_read": DigestReadInput}

    def retrieve(self, request: Request) -> Response:
        """Read "While you were away": one group a schedule, trouble first. Nothing is marked."""
        return self.present(digest.build(self.actor))

    @extend_schema("mark_digest_read", responses=MarkedSerializer)
    def mark_read(self, request: Request) -> Response:
        """Mark what a digest covered, and nothing that has arrived since."""
        return Response({"marked": mark_digest_read(self.actor, **DigestReadInput.read(self.body))})
