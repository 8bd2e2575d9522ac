"""What was said in a session, as an agent is given it."""

from collections import defaultdict
from collections.abc import Mapping

from django.db.models import BigIntegerField, OuterRef, Subquery
from django.db.models.functions import Coalesce

from .models import Message, Session

HISTORY_MESSAGES = 40
SPOKEN = (Message.Role.USER, Message.Role.ASSISTANT)


def histories(turns: Mapping[int, int]) -> dict[int, list[tuple[str, str]]]:
    """For each session id, the recent (role, text) pairs before the given turn, oldest first."""
    # Reaching back further than is kept leaves room for the messages that wait behind this turn.
    reach = HISTORY_MESSAGES + 10
    recent = Message.objects.filter(session=OuterRef("pk"), role__in=SPOKEN).order_by("-turn")
    first_turn = Coalesce(
        Subquery(recent.values("turn")[reach : reach + 1]), 1, output_field=BigIntegerField()
    )
    rows = Session.objects.filter(
        pk__in=turns, messages__turn__gte=first_turn, messages__role__in=SPOKEN, messages__private=False
    ).values_list("pk", "messages__turn", "messages__id", "messages__role", "messages__text")

    found = defaultdict(list)
    for session, turn, _, role, text in sorted(rows):
        if 0 < turn < turns[session]:
            found[session].append((role, text))
    return {session: pairs[-HISTORY_MESSAGES:] for session, pairs in found.items()}
