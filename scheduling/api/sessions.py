from datetime import datetime
from typing import Annotated, Any

from scheduling.actions import sessions
from sessions_app import access, models
from sessions_app.inputs import Choice

from .endpoint import Call, operation
from .paging import PageQuery, page
from .shapes import OneOf, Page, Shape, pick


class Session(Shape):
    id: int
    title: str
    agent: str | None
    external_id: str | None
    workspace: str | None
    created_at: datetime


class Sessions(Page):
    sessions: list[Session]


class Message(Shape):
    """`call` has the `name` and `arguments` that a tool answered."""

    id: str
    role: Annotated[str, OneOf(models.Message.Role)]
    text: str
    call: dict[str, Any] | None
    created_at: datetime


class Messages(Page):
    messages: list[Message]


class PostedMessage(Message):
    """`run` is the turn that will answer; null for a command, or an id that was sent before."""

    run: int | None


class MessageQuery(PageQuery):
    order = Choice(["oldest", "newest"], default="oldest", help_text="Which come first.")


@operation(query=PageQuery)
def list_sessions(call: Call) -> Sessions:
    """List sessions, newest first."""
    rows, paging = page(call, access.sessions(call.actor).select_related("agent").defer("briefing"))
    return {"sessions": [_present(session) for session in rows], **paging}


@operation(201, body=sessions.SessionInput)
def create_session(call: Call) -> Session:
    """Open a session. It starts with the digest, if anything is unread."""
    return _present(sessions.open_session(call.actor, call.body))


@operation()
def get_session(call: Call, id: str) -> Session:
    """Read a session."""
    return _present(access.find_session(call.actor, id))


@operation(204)
def delete_session(call: Call, id: str) -> None:
    """Delete a session. Its schedules are cancelled, and keep their results."""
    sessions.delete_session(call.actor, id)


@operation(query=MessageQuery)
def list_messages(call: Call, id: str) -> Messages:
    """List a session's messages, oldest first."""
    order = ("-turn", "-id") if call.query["order"] == "newest" else ("turn", "id")
    rows, paging = page(call, access.messages(call.actor, access.find_session(call.actor, id)), *order)
    return {"messages": [pick(Message, message, id=message.key) for message in rows], **paging}


@operation(202, body=sessions.MessageInput)
def post_message(call: Call, id: str) -> PostedMessage:
    """Type into a session. The answer appears among its messages."""
    posted = sessions.post_message(call.actor, id, call.body)
    return pick(PostedMessage, posted.message, id=posted.message.key, run=posted.run and posted.run.pk)


def _present(session: models.Session) -> Session:
    return pick(
        Session,
        session,
        agent=session.agent and session.agent.name,
        external_id=session.external_id or None,
        workspace=session.workspace or None,
    )
