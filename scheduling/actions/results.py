"""Mark results read or unread."""

from collections.abc import Iterable

from scheduling import visible
from sessions_app.access import Actor, as_id


def set_read(actor: Actor, ids: Iterable[object], read: bool) -> int:
    """Returns how many changed. Ids that the actor can't see are passed over."""
    return visible.results(actor).filter(pk__in=[as_id(pk) for pk in ids], read=not read).update(read=read)


def mark_all_read(actor: Actor, newest_id: object) -> int:
    """Up to the newest that was shown, so that what has arrived since stays unread."""
    return visible.results(actor).filter(read=False, pk__lte=as_id(newest_id)).update(read=True)
