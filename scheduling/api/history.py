"""What has happened to a schedule, beside its runs and results."""

from django.db.models import Max, QuerySet
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin

from scheduling import visible
from scheduling.models import Event, Notification

from .base import ActorViewSet


class EventSerializer(serializers.ModelSerializer[Event]):
    class Meta:
        model = Event
        fields = ["id", "kind", "actor", "detail", "changes", "created_at"]


class EventViewSet(ListModelMixin, ActorViewSet):
    """Who changed a schedule, and when, newest first."""

    serializer_class = EventSerializer

    def get_queryset(self) -> QuerySet[Event]:
        events = visible.find_schedule(self.actor, self.kwargs["name"]).events.all()
        if self.actor.is_scoped:
            # What a schedule said before it was moved here belongs to another agent or session.
            moves = events.filter(changes__has_any_keys=["agent", "session"])
            events = events.filter(pk__gt=moves.aggregate(last=Max("pk", default=0))["last"])
        return events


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
