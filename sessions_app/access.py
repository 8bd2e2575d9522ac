"""Who is asking, and through what."""

from dataclasses import dataclass
from enum import StrEnum

from django.db.models import Q, QuerySet

from .agents.registry import kinds_with
from .errors import Invalid, NotFound
from .models import Agent, Message, Session, Token, User

LARGEST_ID = 2**63 - 1


class Via(StrEnum):
    PANEL = "panel"
    ADMIN = "admin"
    REST = "REST"
    MCP = "MCP"
    TOOL = "tool call"
    PYTHON = "Python"
    COMMAND = "command line"


@dataclass(frozen=True)
class Actor:
    """Every verb takes one. `agent` and `session` narrow what it sees to that part of the user's."""

    user: User
    via: Via
    agent: Agent | None = None
    session: Session | None = None
    # Where the call comes from: the default for new schedules. It grants nothing.
    calling_session: Session | None = None
    for_agent: bool = False
    require_approval: bool = False
    # Whether a person typed the turn that is calling. Known only for our own tool loop.
    is_attended: bool | None = None
    is_admin: bool = False
    # Who the change log names, where that is not the user.
    label: str = ""
    token_id: int | None = None

    @classmethod
    def person(cls, user: User, via: Via = Via.PANEL) -> "Actor":
        return cls(user, via, is_admin=user.is_superuser)

    @classmethod
    def bearer(cls, token: Token, via: Via) -> "Actor":
        return cls(
            token.user,
            via,
            agent=token.agent,
            session=token.session,
            calling_session=token.session,
            for_agent=token.for_agent,
            require_approval=token.require_approval,
            is_admin=token.is_admin and token.user.is_superuser,
            label=f"{token.agent or token.user} (token {token})",
            token_id=token.pk,
        )

    def __str__(self) -> str:
        return f"{self.label or self.user}, by {self.via}"

    @property
    def is_scoped(self) -> bool:
        return self.agent is not None or self.session is not None

    @property
    def is_agent(self) -> bool:
        return self.for_agent or self.is_scoped or self.require_approval or self.via in {Via.MCP, Via.TOOL}

    def scope(self, agent: str = "agent", session: str = "session") -> Q:
        """The filter for this actor's rows, given the paths from a row to its agent and its session."""
        narrowed = {agent: self.agent and self.agent.pk, session: self.session and self.session.pk}
        return Q(owner=self.user, **{path: pk for path, pk in narrowed.items() if pk})


def as_id(value: object) -> int:
    """A row's id from what was typed; 0, which matches nothing, when it can't be one."""
    text = str(value).strip()
    return int(text) if text.isdecimal() and len(text) < len(str(LARGEST_ID)) else 0


def agents(actor: Actor) -> QuerySet[Agent]:
    """The agents that an actor may send prompts to."""
    usable = Agent.objects.filter(Q(owner=actor.user) | Q(shared=True))
    if actor.agent:
        return usable.filter(pk=actor.agent.pk)
    if actor.session:
        return usable.filter(Q(pk=actor.session.agent_id) | Q(kind__in=kinds_with("echoes_prompt")))
    return usable


def choose_agent(actor: Actor, name: str) -> Agent:
    if agent := agents(actor).filter(name__iexact=name).first():
        return agent
    known = ", ".join(agents(actor).order_by("name").values_list("name", flat=True)[:20])
    raise Invalid.field("agent", f"There is no agent called '{name}'. You can use: {known}.")


def default_agent(actor: Actor) -> Agent | None:
    """The user's choice, else the first that they can use. `reminder` is never chosen silently."""
    if actor.agent:
        return agents(actor).first()
    usable = agents(actor)
    chosen = actor.user.default_agent_id and usable.filter(pk=actor.user.default_agent_id).first()
    return chosen or usable.exclude(owner=None).order_by("pk").first()


def sessions(actor: Actor) -> QuerySet[Session]:
    return Session.objects.filter(actor.scope(session="pk"))


def find_session(actor: Actor, pk: object) -> Session:
    if session := sessions(actor).select_related("agent").filter(pk=as_id(pk)).first():
        return session
    raise NotFound("There is no session with that id.")


def messages(actor: Actor, session: Session) -> QuerySet[Message]:
    found = session.messages.order_by("turn", "id")
    return found.filter(private=False) if actor.is_scoped else found
