"""Every result, read or not: to browse and to search."""

from itertools import pairwise

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from scheduling import visible
from scheduling.actions import results, search
from scheduling.panel import undo
from scheduling.panel.excerpts import readable
from scheduling.panel.pages import action, address, done, page
from scheduling.panel.paging import page_of
from sessions_app.access import Actor, as_id


@page
def browse(request: HttpRequest, actor: Actor) -> HttpResponse:
    query = {name: request.GET.get(name, "") for name in ("q", "failures", "schedule", "before")}
    found = search.results(visible.results(actor), query["q"])
    if query["failures"]:
        found = found.filter(success=False)
    of = visible.find_schedule(actor, query["schedule"]) if query["schedule"] else None
    if of:
        found = found.filter(schedule=of)
    shown = page_of(request, found.defer("text", "error").prefetch_related("schedule"))

    ids = [row.pk for row in shown.rows]
    how = "open" if "open" in request.GET else "shown"
    chosen = as_id(request.GET.get(how)) or next(iter(ids), 0)
    result = readable(actor, [chosen]).get(chosen)
    context = {
        **query,
        "of": of,
        "page": shown,
        "result": result,
        "is_open": result and how == "open",
        "back": address("results", **query),
        "here": address("results", **query, **{how: chosen}),
        "following": address("results", **query, **{how: dict(pairwise(ids)).get(chosen, chosen)}),
    }
    return render(request, "panel/inbox/results.html", context)


@action
def set_read(request: HttpRequest, actor: Actor, pk: str) -> HttpResponse:
    ids, read = [visible.find_result(actor, pk).pk], bool(request.POST.get("read"))
    results.set_read(actor, ids, read)
    if not read:
        return done(request, "Unread again.")
    undo.note(request, ids, [])
    return done(request, "Marked read.", tags="undo")
