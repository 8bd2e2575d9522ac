"""What was said in a session, as an agent is given it."""

from collections.abc import Collection, Mapping
from typing import Any

import orjson
from django.db.models import OuterRef, Q, Subquery, TextField
from django.db.models.functions import JSONArray, Left

from .models import Message, Session

HISTORY_MESSAGES = 40
# One query reads this many, which usually leaves room for the messages that wait behind a turn.
REACH = HISTORY_MESSAGES + 10
# No agent is given more of one message. A chat agent clips sooner, and says so.
LONGEST = 10_000
SPOKEN = (Message.Role.USER, Message.Role.ASSISTANT)


class Gathered(Subquery):
    """The `item` of each of a subquery's rows, as the text of one JSON list."""

    template = "(SELECT json_group_array(json(item)) FROM (%(subquery)s))"
    output_field: TextField[str, str] = TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        template = "(SELECT coalesce(jsonb_agg(item), '[]')::text FROM (%(subquery)s) AS items)"
        return self.as_sql(compiler, connection, template=template)


def histories(turns: Mapping[int, int]) -> dict[int, list[tuple[str, str]]]:
    """For each session id, the recent (role, text) pairs before the given turn, oldest first."""
    found = {}
    for session, latest in _latest(turns, Q()).items():
        before = [(role, text) for turn, _, role, text in latest if turn < turns[session]]
        if len(before) < HISTORY_MESSAGES and len(latest) == REACH:
            earlier = _latest([session], Q(turn__lt=turns[session])).get(session, [])
            before = [(role, text) for _, _, role, text in earlier]
        found[session] = before[-HISTORY_MESSAGES:]
    return found


def _latest(sessions: Collection[int], among: Q) -> dict[int, list[list[Any]]]:
    spoken = Message.objects.filter(among, session=OuterRef("pk"), role__in=SPOKEN, private=False, turn__gt=0)
    items = spoken.order_by("-turn", "-pk").values(
        item=JSONArray("turn", "pk", "role", Left("text", LONGEST))
    )
    rows = Session.objects.filter(pk__in=sessions).values_list("pk", Gathered(items[:REACH]))
    return {session: sorted(orjson.loads(listed)) for session, listed in rows}
