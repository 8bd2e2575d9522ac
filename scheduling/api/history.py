"""What has happened to a schedule, beside its runs and results."""

from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin

from scheduling import visible
from scheduling.models import Event, Notification, Revision
from sessions_app.models import Agent

from .base import ActorViewSet
from .schedule_serializers import DefinitionSerializer


class RevisionSerializer(serializers.ModelSerializer[Revision]):
    definition = serializers.SerializerMethodField()

    class Meta:
        model = Revision
        fields = [
            "version", "definition", "status", "asks_status", "author", "by_agent", "approved_by",
            "created_at",
        ]  # fmt: skip

    @cached_property
    def agent_names(self) -> dict[int | None, str]:
        """Of the whole page, in one query."""
        ids = {revision.definition.agent for revision in self.root.instance or []}
        return dict(Agent.objects.filter(pk__in=ids).values_list("pk", "name"))

    @extend_schema_field(DefinitionSerializer)
    def get_definition(self, revision: Revision) -> dict[str, Any]:
        return revision.definition.public(self.agent_names.get(revision.definition.agent))


class RevisionViewSet(ListModelMixin, ActorViewSet):
    """Each definition that a schedule has had or was proposed, newest first."""

    serializer_class = RevisionSerializer
    ordering = ["-version"]

    def get_queryset(self) -> QuerySet[Revision]:
        return visible.revisions(self.actor, visible.find_schedule(self.actor, self.kwargs["name"]))


class EventSerializer(serializers.ModelSerializer[Event]):
    class Meta:
        model = Event
        fields = ["id", "kind", "actor", "detail", "changes", "created_at"]


class EventViewSet(ListModelMixin, ActorViewSet):
    """Who changed a schedule, and when, newest first."""

    serializer_class = EventSerializer

    def get_queryset(self) -> QuerySet[Event]:
        return visible.events(self.actor, visible.find_schedule(self.actor, self.kwargs["name"]))


class NotificationSerializer(serializers.ModelSerializer[Notification]):
    channel = serializers.CharField()

    class Meta:
        model = Notification
        fields = [
            "id", "channel", "run_number", "kind", "title", "status", "attempts", "error", "created_at",
            "next_attempt_at", "sent_at",
        ]  # fmt: skip


class NotificationViewSet(ListModelMixin, ActorViewSet):
    """A schedule's notifications and how each fared, newest first."""

    serializer_class = NotificationSerializer

    def get_queryset(self) -> QuerySet[Notification]:
        schedule = visible.find_schedule(self.actor, self.kwargs["name"])
        found = schedule.notifications.select_related("channel").defer("body")
        numbers = visible.runs(self.actor).filter(schedule=schedule).values("number")
        return found.filter(run_number__in=numbers) if self.actor.is_scoped else found
