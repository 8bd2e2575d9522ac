"""Part of a session, turn by turn, each with the run that it belongs to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Left

from scheduling import visible
from scheduling.models import Run
from sessions_app import access
from sessions_app.access import Actor, as_id
from sessions_app.models import Message, Session

from .markdown import EXCERPT

MESSAGES = 60
# An open page keeps what it has shown while more arrives, up to this many.
MOST_MESSAGES = 200
MOST_WAITING = 10


@dataclass
class ShownTurn:
    run: Run | None
    messages: list[Message] = field(default_factory=list)


@dataclass(frozen=True)
class Transcript:
    turns: list[ShownTurn]
    # Where its first message stands, as "turn.id".
    start: str
    has_earlier: bool

    @property
    def state(self) -> list[object]:
        """For the page's stamp: it changes whenever the transcript does."""
        runs = [turn.run for turn in self.turns if turn.run]
        return [
            [(run.pk, run.status, run.reason, run.cancel_requested, vars(run)["is_retried"]) for run in runs],
            [message.pk for turn in self.turns for message in turn.messages],
        ]


def transcript_of(actor: Actor, session: Session, before: str = "", since: str = "") -> Transcript:
    """The newest messages, or those `before` a place, or those `since` one."""
    said = access.messages(actor, session).reverse()
    found = said.filter(_before(before)) if before else said.filter(_since(since)) if since else said
    shortened = found.defer("text").annotate(excerpt=Left("text", EXCERPT + 1))
    messages = list(shortened[: MOST_MESSAGES if since else MESSAGES])[::-1]
    start = f"{messages[0].turn}.{messages[0].pk}" if messages else ""

    runs = (
        visible.runs(actor)
        .filter(session=session)
        .select_related("schedule__revision")
        .defer("schedule__revision__stored")
    )
    runs = runs.annotate(is_retried=Exists(Run.objects.filter(retry_of=OuterRef("pk"))))
    by_id = runs.in_bulk({message.turn for message in messages})
    turns = _turns(messages, by_id)
    if not before:
        # A scheduled prompt enters the session only when its run starts.
        waiting = runs.filter(finished_at=None, started_at=None).exclude(trigger=Run.Trigger.MESSAGE)
        turns += [ShownTurn(run) for run in waiting.order_by("pk")[:MOST_WAITING]]
    return Transcript(turns, start, said.filter(_before(start)).exists())


def _turns(messages: Sequence[Message], runs: Mapping[int, Run]) -> list[ShownTurn]:
    """A command such as /schedule has no run. It carries the previous turn's number, but is shown apart."""
    turns: list[ShownTurn] = []
    for message in messages:
        run, is_prompt = runs.get(message.turn), message.role == Message.Role.USER
        if run and is_prompt:
            turns.append(ShownTurn(run if message.key == run.message_id else None))
        elif is_prompt or not turns or turns[-1].messages[-1].turn != message.turn:
            turns.append(ShownTurn(run))
        turns[-1].messages.append(message)
    return turns


def _before(place: str) -> Q:
    turn, _, pk = place.partition(".")
    return Q(turn__lte=as_id(turn)) & (Q(turn__lt=as_id(turn)) | Q(pk__lt=as_id(pk)))


def _since(place: str) -> Q:
    turn, _, pk = place.partition(".")
    return Q(turn__gte=as_id(turn)) & (Q(turn__gt=as_id(turn)) | Q(pk__gte=as_id(pk)))
