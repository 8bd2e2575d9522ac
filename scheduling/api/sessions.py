from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from scheduling.actions import sessions
from sessions_app import access
from sessions_app.inputs import Choice
from sessions_app.models import Message, Session

from .base import ActorViewSet
from .headers import idempotent
from .paging import PageQuery


class BlankAsNull(serializers.CharField):
    def get_attribute(self, instance: object) -> str | None:
        return super().get_attribute(instance) or None


class SessionSerializer(serializers.ModelSerializer[Session]):
    agent = serializers.CharField(allow_null=True)
    external_id = BlankAsNull(allow_null=True)
    workspace = BlankAsNull(allow_null=True)

    class Meta:
        model = Session
        fields = ["id", "title", "agent", "external_id", "workspace", "created_at"]


class SessionViewSet(ListModelMixin, ActorViewSet):
    """Your sessions, newest first."""

    serializer_class = SessionSerializer
    bodies = {"create": sessions.SessionInput}

    def get_queryset(self) -> QuerySet[Session]:
        return access.sessions(self.actor).select_related("agent").defer("briefing")

    @idempotent
    def create(self, request: Request) -> Response:
        """A session starts with the digest, if anything is unread."""
        return self.present(sessions.open_session(self.actor, self.body), 201)

    def retrieve(self, request: Request, id: str) -> Response:
        return self.present(access.find_session(self.actor, id))

    def destroy(self, request: Request, id: str) -> Response:
        """The session's schedules are cancelled, and keep their results."""
        sessions.delete_session(self.actor, id)
        return Response(status=204)


class MessageSerializer(serializers.ModelSerializer[Message]):
    id = serializers.CharField(source="key")
    call = serializers.DictField(
        allow_null=True, help_text="The `name` and `arguments` that a tool answered."
    )

    class Meta:
        model = Message
        fields = ["id", "role", "text", "call", "created_at"]


class PostedMessageSerializer(MessageSerializer):
    """`run` is the turn that will answer; null for a command, or an id that was sent before."""

    run = serializers.SerializerMethodField()

    class Meta(MessageSerializer.Meta):
        fields = [*MessageSerializer.Meta.fields, "run"]

    def get_run(self, message: Message) -> int | None:
        return self.context["run"].pk if self.context["run"] else None


class MessageQuery(PageQuery):
    order = Choice(["oldest", "newest"], default="oldest", help_text="Which come first.")


class MessageViewSet(ListModelMixin, ActorViewSet):
    """A session's messages, oldest first."""

    serializer_class = MessageSerializer
    list_query = MessageQuery
    bodies = {"create": sessions.MessageInput}

    @property
    def ordering(self) -> list[str]:
        return ["-turn", "-id"] if self.query["order"] == "newest" else ["turn", "id"]

    def get_queryset(self) -> QuerySet[Message]:
        return access.messages(self.actor, access.find_session(self.actor, self.kwargs["id"]))

    @extend_schema("post_message", responses={202: PostedMessageSerializer})
    @idempotent
    def create(self, request: Request, id: str) -> Response:
        """Type into a session. The answer appears among its messages."""
        message, run = sessions.post_message(self.actor, id, self.body)
        return Response(PostedMessageSerializer(message, context={"run": run}).data, 202)
