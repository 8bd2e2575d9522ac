from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from scheduling import visible
from scheduling.actions import channels
from scheduling.models import Channel
from scheduling.notifications.sending import service_of

from .base import ActorViewSet
from .headers import idempotent


class ChannelSerializer(serializers.ModelSerializer[Channel]):
    class Meta:
        model = Channel
        fields = ["name", "service", "shared", "created_at"]


class ChannelTestSerializer(serializers.Serializer[Any]):
    ok = serializers.BooleanField()


class ChannelViewSet(ListModelMixin, ActorViewSet):
    """The channels that you can be notified through. Changing one needs an admin token."""

    serializer_class = ChannelSerializer
    lookup_field = "name"
    ordering = ["pk"]
    bodies = {"create": channels.ChannelInput, "partial_update": channels.ChannelEditInput}

    def get_queryset(self) -> QuerySet[Channel]:
        return visible.channels(self.actor)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if self.action == "create" and self.actor.is_admin:
            # Apprise takes a moment to load, which must not be spent in an Idempotency-Key's transaction.
            service_of("json://localhost")

    @idempotent
    def create(self, request: Request) -> Response:
        return self.present(channels.create(self.actor, self.body), 201)

    def retrieve(self, request: Request, name: str) -> Response:
        return self.present(channels.find(self.actor, name))

    def partial_update(self, request: Request, name: str) -> Response:
        """Every `notify` follows a new name."""
        return self.present(channels.update(self.actor, name, self.body))

    def destroy(self, request: Request, name: str) -> Response:
        """Also takes the channel out of every `notify`."""
        channels.delete(self.actor, name)
        return Response(status=204)

    @action(["post"], detail=True, serializer_class=ChannelTestSerializer)
    def test(self, request: Request, name: str) -> Response:
        """Send a message through a channel now. A 400 gives the cause."""
        channels.test(self.actor, name)
        return self.present({"ok": True})
