"""Make, list and revoke a user's tokens."""

from django.db.models import QuerySet
from rest_framework import serializers

from scheduling import policy
from sessions_app import access
from sessions_app.access import Actor, as_id
from sessions_app.errors import Forbidden, Invalid, NotFound
from sessions_app.inputs import Input
from sessions_app.models import Session, Token


class TokenInput(Input):
    name = serializers.CharField(max_length=100, required=False, allow_blank=True, allow_null=True)
    admin = serializers.BooleanField(default=False, help_text="It may manage agents and channels.")
    for_agent = serializers.BooleanField(default=False, help_text="It is an agent's, as each below implies.")
    agent = serializers.CharField(
        max_length=100, required=False, allow_blank=True, allow_null=True, help_text="It sees only this one."
    )
    session = serializers.CharField(
        max_length=100, required=False, allow_blank=True, allow_null=True, help_text="It sees only this one."
    )
    require_approval = serializers.BooleanField(
        default=False, help_text="What it asks for waits for a person."
    )


def visible(actor: Actor) -> QuerySet[Token]:
    policy.check(actor, policy.Verb.CHANGE_ACCOUNT)
    return actor.user.tokens.select_related("agent", "session").order_by("-pk")


def create(actor: Actor, data: object) -> tuple[Token, str]:
    """The token, and its secret, which is never shown again."""
    policy.check(actor, policy.Verb.MAKE_TOKEN)
    fields = TokenInput.read(data)
    if fields["admin"]:
        if not actor.is_admin:
            raise Forbidden("Only an administrator may have a token that manages agents and channels.")
        if any(fields.get(name) for name in ("for_agent", "agent", "session", "require_approval")):
            raise Invalid.field(
                "admin",
                "An admin token can't also be scoped, be for an agent or require approval.",
            )
    agent = access.choose_agent(actor, fields["agent"]) if fields.get("agent") else None
    session = _session(actor, fields["session"]) if fields.get("session") else None
    if agent and session and session.agent_id != agent.pk:
        raise Invalid.field("session", f"That session is not with '{agent}'.")
    return Token.objects.issue(
        user=actor.user,
        name=" ".join((fields.get("name") or "").split()),
        is_admin=fields["admin"],
        for_agent=fields["for_agent"],
        agent=agent,
        session=session,
        require_approval=fields["require_approval"],
    )


def revoke(actor: Actor, pk: object) -> None:
    deleted, _ = visible(actor).filter(pk=as_id(pk)).delete()
    if not deleted:
        raise NotFound("There is no token with that id.")


def _session(actor: Actor, pk: str) -> Session:
    try:
        return access.find_session(actor, pk)
    except NotFound as error:
        raise Invalid.field("session", error.detail) from None
