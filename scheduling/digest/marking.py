from django.db import transaction

from scheduling import visible
from sessions_app.access import Actor

from .cursor import Cursor
from .folding import is_told


@transaction.atomic
def mark_read(actor: Actor, cursor: str, schedule: str | None = None) -> int:
    """Mark exactly what a digest covered, or one schedule's part of it. Returns how many results that was."""
    covered = Cursor.parse(cursor)
    shown = covered.shown
    if schedule:
        pk = visible.find_schedule(actor, schedule).pk
        shown = {pk: shown[pk]} if pk in shown else {}
    for pk, version in sorted(shown.items()):
        if version and is_told(actor):
            visible.schedules(actor).filter(pk=pk, version=version).update(unseen=False)
    return (
        visible.results(actor)
        .filter(read=False, schedule__in=shown, pk__lte=covered.newest)
        .update(read=True)
    )
