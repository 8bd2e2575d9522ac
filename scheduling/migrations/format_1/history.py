"""Rebuild a schedule's revisions from its change log."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.apps.registry import Apps

from . import definitions
from .timings import Json

LIVE = {"active", "paused", "pending"}
ENDINGS = {"completed", "expired", "cancelled", "rejected"}
STARTS = {"approved", "resumed", "reopened"}


class Authors:
    """The log names who acted in words, such as "ann (token laptop), by REST"."""

    def __init__(self, apps: Apps) -> None:
        self.usernames = dict(apps.get_model("sessions_app", "User").objects.values_list("pk", "username"))
        self.tokens = defaultdict(list)
        for token in apps.get_model("sessions_app", "Token").objects.select_related("agent"):
            holder = token.agent.name if token.agent else self.usernames[token.user_id]
            self.tokens[token.user_id, f"{holder} (token {token.name or token.prefix + '…'})"].append(token)

    def is_agent(self, owner: int, actor: str) -> bool:
        label, _, via = actor.rpartition(", by ")
        tokens = self.tokens.get((owner, label))
        is_scoped = " (token " in label and not label.startswith(f"{self.usernames[owner]} (token ")
        return via in {"MCP", "tool call"} or (all(t.for_agent for t in tokens) if tokens else is_scoped)

    def needs_approval(self, owner: int, actor: str) -> bool:
        tokens = self.tokens.get((owner, actor.rpartition(", by ")[0]))
        return bool(tokens and all(token.require_approval for token in tokens))


@dataclass
class Version:
    author: str
    created_at: datetime
    by_agent: bool
    # When its timing was set.
    timed_at: datetime
    events: list[Any] = field(default_factory=list)
    # Whether it was waiting for a person from the start, and none has let it run.
    is_held: bool = False
    approved_by: str = ""
    pk: int = 0
    number: int = 0
    status: str = ""
    asks_status: str = ""
    stored: Json = field(default_factory=dict)

    def has(self, kinds: set[str]) -> bool:
        return any(event.kind in kinds for event in self.events)


def versions(schedule: Any, events: list[Any], authors: Authors, agent_ids: dict[str, int]) -> list[Version]:
    """Oldest first. The last is the schedule as it stands."""
    found = _replay(schedule, events, authors)
    stored = definitions.of_schedule(schedule)
    for index, version in reversed(list(enumerate(found))):
        version.number, version.stored = index + 1, stored
        version.status = _unaccepted(version) if version.is_held else "superseded"
        if index:
            # A renamed channel was logged as an edit, but raised no version.
            for event in reversed([event for event in version.events if event.kind == "edited"]):
                stored = definitions.before(event.changes, stored, found[index - 1].timed_at, agent_ids)
    # Reopening raised the version even where it changed nothing.
    found[-1].number = max(schedule.version, len(found))
    last = found[-1]
    last.status = _last_status(schedule, last)
    if schedule.status == "pending" and last.status == "current":
        # An agent only asked to resume it, so the definition is still the accepted one.
        asked = next(event for event in reversed(events) if event.kind == "pending")
        found.append(Version(asked.actor, asked.created_at, True, last.timed_at, stored=last.stored))
        found[-1].number, found[-1].status, found[-1].asks_status = last.number + 1, "proposed", "active"
    return found


def news(schedule: Any, versions: list[Version]) -> Any:
    """The event that the digest has yet to tell, if any. An owner who rejected a change has seen it."""
    if not schedule.unseen or versions[-1].status == "rejected":
        return None
    told = next((each for each in reversed(versions) if each.by_agent and each.events), versions[-1])
    return told.events[0] if told.events else None


def _replay(schedule: Any, events: list[Any], authors: Authors) -> list[Version]:
    found = [_first(schedule, events, authors)]
    is_waiting, is_finished = found[0].is_held, False
    for event in events:
        version = found[-1]
        if event.kind == "edited" and not event.detail:
            # The first release let such an edit of a finished schedule through, with nobody asked.
            is_waiting |= is_finished and authors.needs_approval(schedule.owner_id, event.actor)
            timed_at = event.created_at if "when" in event.changes else version.timed_at
            by_agent = authors.is_agent(schedule.owner_id, event.actor)
            found.append(Version(event.actor, event.created_at, by_agent, timed_at, is_held=is_waiting))
        elif event.kind == "pending":
            is_waiting, is_finished = True, False
            if [(each.kind, each.actor) for each in version.events] == [("edited", event.actor)]:
                version.is_held = version.by_agent = True
        elif event.kind in STARTS:
            is_waiting = is_finished = version.is_held = False
            version.approved_by = event.actor if event.kind == "approved" else version.approved_by
        is_finished |= event.kind in ENDINGS
        found[-1].events.append(event)
    return found


def _first(schedule: Any, events: list[Any], authors: Authors) -> Version:
    created = next((event for event in events if event.kind == "created"), None)
    author, is_held = (created.actor, bool(created.detail)) if created else ("Meanwhile", False)
    # An agent that reopened a person's schedule also became its origin.
    kinds = {event.kind for event in events}
    was_reopened = bool(kinds & ENDINGS and kinds & {"reopened", "pending"})
    is_agents = is_held or not was_reopened or authors.is_agent(schedule.owner_id, author)
    by_agent = schedule.origin == "agent" and is_agents
    return Version(author, schedule.created_at, by_agent, schedule.created_at, is_held=is_held)


def _last_status(schedule: Any, version: Version) -> str:
    was_only_resumed = version.has({"pending"}) and not version.is_held
    if schedule.status in LIVE:
        return "proposed" if schedule.status == "pending" and not was_only_resumed else "current"
    is_unapproved = schedule.guarded and not schedule.is_approved and not version.has(STARTS)
    return _unaccepted(version) if version.is_held or (is_unapproved and not was_only_resumed) else "current"


def _unaccepted(version: Version) -> str:
    return "rejected" if version.has({"rejected"}) else "withdrawn"
