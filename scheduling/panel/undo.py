"""Take back the last "mark read" of a browser session."""

from django.http import HttpRequest

from scheduling import visible
from scheduling.actions import results
from scheduling.digest.cursor import Cursor
from sessions_app.access import Actor

KEY = "undo"
MOST_RESULTS = 20_000


def remember(request: HttpRequest, actor: Actor, covered: Cursor, *, everything: bool) -> bool:
    """Note what marking is about to change. False if that is too much to keep."""
    unread = visible.results(actor).filter(read=False, pk__lte=covered.newest)
    if not everything:
        unread = unread.filter(schedule__in=covered.shown)
    news = visible.news(actor).filter(covered.events)
    ids = list(unread.values_list("pk", flat=True)[: MOST_RESULTS + 1])
    if len(ids) > MOST_RESULTS:
        request.session.pop(KEY, None)
        return False
    note(request, ids, list(news.values_list("pk", flat=True)))
    return True


def note(request: HttpRequest, result_ids: list[int], event_ids: list[int]) -> None:
    request.session[KEY] = {"results": result_ids, "events": event_ids, "at": request.POST.get("here", "/")}


def restore(request: HttpRequest, actor: Actor) -> str:
    """Returns the address of the page where they were marked, or "" if there is nothing to undo."""
    if not (marked := request.session.pop(KEY, None)):
        return ""
    results.set_read(actor, marked["results"], read=False)
    results.mark_news_unseen(actor, marked.get("events", []))
    return str(marked["at"])
