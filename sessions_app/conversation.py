"""What was said in a session, as an agent is given it."""

from collections.abc import Mapping
from typing import Any

import orjson
from django.db.models import OuterRef, Subquery, TextField
from django.db.models.functions import JSONArray, Left

from .models import Message, Session

HISTORY_MESSAGES = 40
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
    spoken = Message.objects.filter(session=OuterRef("pk"), role__in=SPOKEN, private=False, turn__gt=0)
    items = spoken.order_by("-turn", "-pk").values(
        item=JSONArray("turn", "pk", "role", Left("text", LONGEST))
    )
    # Reaching back further than is kept leaves room for the messages that wait behind this turn.
    recent = Gathered(items[: HISTORY_MESSAGES + 10])
    found = {}
    for session, listed in Session.objects.filter(pk__in=turns).values_list("pk", recent):
        before = [
            (role, text) for turn, _, role, text in sorted(orjson.loads(listed)) if turn < turns[session]
        ]
        found[session] = before[-HISTORY_MESSAGES:]
    return found
