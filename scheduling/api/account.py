from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from scheduling.actions import account, tokens
from scheduling.definition.values import NotifyInput
from sessions_app import access
from sessions_app.models import Token

from .base import ActorViewSet
from .headers import idempotent


class AccountSerializer(serializers.Serializer[Any]):
    username = serializers.CharField()
    admin = serializers.BooleanField(help_text="This token or browser may manage agents and channels.")
    timezone = serializers.CharField()
    default_agent = serializers.CharField(allow_null=True)
    notify = NotifyInput(allow_null=True)


class AccountViewSet(RetrieveModelMixin, ActorViewSet):
    """Your settings."""

    serializer_class = AccountSerializer
    bodies = {"partial_update": account.AccountInput}

    def get_object(self) -> dict[str, Any]:
        return {
            "username": self.actor.user.username,
            "admin": self.actor.is_admin,
            "timezone": self.actor.user.zone,
            "default_agent": access.default_agent(self.actor),
            "notify": None if self.actor.is_scoped else self.actor.user.notify,
        }

    def partial_update(self, request: Request) -> Response:
        account.update(self.actor, self.body)
        return self.retrieve(request)


class TokenSerializer(serializers.ModelSerializer[Token]):
    admin = serializers.BooleanField(source="is_admin")
    agent = serializers.CharField(allow_null=True)

    class Meta:
        model = Token
        fields = [
            "id", "name", "prefix", "admin", "for_agent", "agent", "session", "require_approval",
            "created_at",
        ]  # fmt: skip


class NewTokenSerializer(TokenSerializer):
    token = serializers.SerializerMethodField(help_text="Never shown again.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "token"]

    def get_token(self, token: Token) -> str:
        return str(self.context["secret"])


class TokenViewSet(ListModelMixin, ActorViewSet):
    """Your tokens, newest first."""

    serializer_class = TokenSerializer
    bodies = {"create": tokens.TokenInput}

    def get_queryset(self) -> QuerySet[Token]:
        return tokens.visible(self.actor)

    @extend_schema(responses=NewTokenSerializer)
    @idempotent
    def create(self, request: Request) -> Response:
        """Only a signed-in browser may make a token."""
        token, secret = tokens.create(self.actor, self.body)
        return Response(NewTokenSerializer(token, context={"secret": secret}).data, 201)

    @extend_schema(operation_id="revoke_token")
    def destroy(self, request: Request, id: str) -> Response:
        tokens.revoke(self.actor, id)
        return Response(status=204)
