"""Mark results read or unread."""

from collections.abc import Iterable

from django.db import transaction

from scheduling import policy, visible
from scheduling.digest.cursor import Cursor
from scheduling.models import Event
from sessions_app.access import Actor, as_id


def set_read(actor: Actor, ids: Iterable[object], read: bool) -> int:
    """Returns how many changed. Ids that the actor can't see are passed over."""
    policy.check(actor, policy.Verb.MARK_READ)
    return visible.results(actor).filter(pk__in=[as_id(pk) for pk in ids], read=not read).update(read=read)


def mark_all_read(actor: Actor, newest_id: object) -> int:
    """Up to the newest that was shown, so that what has arrived since stays unread."""
    policy.check(actor, policy.Verb.MARK_READ)
    return visible.results(actor).filter(read=False, pk__lte=as_id(newest_id)).update(read=True)


@transaction.atomic
def mark_digest_read(actor: Actor, cursor: str, schedule: str | None = None) -> int:
    """Mark exactly what a digest covered, or one schedule's part of it. Returns how many results that was."""
    policy.check(actor, policy.Verb.MARK_READ)
    covered = Cursor.parse(cursor)
    if schedule:
        covered = covered.part(visible.find_schedule(actor, schedule).pk)
    visible.news(actor).filter(covered.events).update(unseen_by=None)
    unread = visible.results(actor).filter(read=False, pk__lte=covered.newest)
    return unread.filter(schedule__in=covered.shown).update(read=True)


def mark_news_unseen(actor: Actor, event_ids: Iterable[int]) -> None:
    """For an undo, which noted the ids of this user's news."""
    policy.check(actor, policy.Verb.MARK_READ)
    Event.objects.filter(pk__in=event_ids).update(unseen_by=actor.user)
