from datetime import datetime

from scheduling.actions import account, tokens
from sessions_app import access, models
from sessions_app.access import Actor

from .endpoint import Call, operation
from .paging import PageQuery, page
from .schedule_shapes import Notify
from .shapes import Page, Shape, pick


class Account(Shape):
    """`admin` says whether this token or browser may manage agents and channels."""

    username: str
    admin: bool
    timezone: str
    default_agent: str | None
    notify: Notify | None


class Token(Shape):
    id: int
    name: str
    prefix: str
    admin: bool
    agent: str | None
    session: int | None
    require_approval: bool
    created_at: datetime


class Tokens(Page):
    tokens: list[Token]


class NewToken(Token):
    """`token` is never shown again."""

    token: str


@operation()
def get_account(call: Call) -> Account:
    """Read your settings."""
    return _account(call.actor)


@operation(body=account.AccountInput)
def update_account(call: Call) -> Account:
    """Change your settings."""
    account.update(call.actor, call.body)
    return _account(call.actor)


@operation(query=PageQuery)
def list_tokens(call: Call) -> Tokens:
    """List your tokens, newest first."""
    rows, paging = page(call, tokens.visible(call.actor))
    return {"tokens": [_token(token) for token in rows], **paging}


@operation(201, body=tokens.TokenInput)
def create_token(call: Call) -> NewToken:
    """Make a token. Only a signed-in browser may."""
    token, secret = tokens.create(call.actor, call.body)
    return {**_token(token), "token": secret}


@operation(204)
def revoke_token(call: Call, id: str) -> None:
    """Revoke a token."""
    tokens.revoke(call.actor, id)


def _account(actor: Actor) -> Account:
    agent = access.default_agent(actor)
    return {
        "username": actor.user.username,
        "admin": actor.is_admin,
        "timezone": actor.user.zone,
        "default_agent": agent.name if agent else None,
        "notify": None if actor.is_scoped else actor.user.notify,
    }


def _token(token: models.Token) -> Token:
    agent = token.agent and token.agent.name
    return pick(Token, token, admin=token.is_admin, agent=agent, session=token.session_id)
