"""Home: "While you were away"."""

from typing import Any

from django.contrib import messages
from django.db.models import Count, Max, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from scheduling import digest, visible
from scheduling.actions import results
from scheduling.digest.cursor import Cursor
from scheduling.models import Run, Schedule
from scheduling.panel import undo
from scheduling.panel.excerpts import readable
from scheduling.panel.frame import frame_for, is_current, stamp_of
from scheduling.panel.pages import action, address, done, page
from scheduling.panel.starters import STARTERS
from scheduling.panel.threads import Thread, quiet_thread, threads_of
from sessions_app import access
from sessions_app.access import Actor, as_id

COMING_UP = 5


@page
def home(request: HttpRequest, actor: Actor) -> HttpResponse:
    due = visible.schedules(actor).filter(status=Schedule.Status.ACTIVE, next_run_at__isnull=False)
    coming = list(due.order_by("next_run_at")[:COMING_UP])
    under_way = _under_way(actor)
    frame = frame_for(actor)
    ahead = [(s.pk, s.next_run_at) for s in coming] + [(run.pk, run.ready_at) for run in under_way]
    stamp = stamp_of(frame, _latest(actor), ahead)
    if is_current(request, stamp):
        return HttpResponse(status=204)

    news = digest.build(actor)
    threads = threads_of(actor, news)
    context = {
        "frame": frame,
        "stamp": stamp,
        "digest": news,
        "trouble": [thread for thread in threads if thread.group.trouble],
        "findings": [thread for thread in threads if not thread.group.trouble],
        "coming": coming,
        "under_way": under_way,
        **_pane(request, actor, threads),
    }
    if not (threads or coming or visible.schedules(actor).exists()):
        context |= {"starters": STARTERS, "has_agent": access.default_agent(actor) is not None}
    return render(request, "panel/inbox/home.html", context)


@page
def pulse(request: HttpRequest, actor: Actor) -> HttpResponse:
    """The frame alone, for pages whose own content doesn't change."""
    return render(request, "panel/base.html")


@action
def mark_read(request: HttpRequest, actor: Actor) -> HttpResponse:
    covered, everything = Cursor.parse(request.POST.get("cursor", "")), "all" in request.POST
    can_undo = undo.remember(request, actor, covered, everything=everything)
    count = results.mark_digest_read(actor, str(covered))
    if everything:
        count += results.mark_all_read(actor, covered.newest)
    news = f"Marked {count:,} results read." if count > 1 else "Marked read."
    return done(request, news, tags="undo" if can_undo else "")


@action
def undo_mark(request: HttpRequest, actor: Actor) -> HttpResponse:
    if place := undo.restore(request, actor):
        return done(request, "Unread again.", to=place)
    messages.info(request, "There is nothing to undo.")
    return done(request)


def _under_way(actor: Actor) -> list[Run]:
    runs = visible.runs(actor).filter(number__gt=0).prefetch_related("schedule")
    running, waiting = runs & Run.objects.running(), runs & Run.objects.in_line().order_by("ready_at")
    found = [*running[:COMING_UP], *waiting[:COMING_UP]]
    return [run for run in found if run.schedule][:COMING_UP]


def _latest(actor: Actor) -> list[object]:
    """What changes when the digest does, at a fraction of its cost."""
    mine = visible.schedules(actor).values_list("pk", "revision", "proposal")
    asking = [Q(proposal__isnull=False), Q(halted=True)]
    news = visible.news(actor).aggregate(Count("pk"), Max("pk"))
    newest = visible.results(actor).order_by("-pk").values_list("pk", flat=True).first()
    return [newest, news, *(sorted(mine.filter(condition)[:50]) for condition in asking)]


def _pane(request: HttpRequest, actor: Actor, threads: list[Thread]) -> dict[str, Any]:
    """`open` was chosen, and fills a phone's screen; `shown` only holds a wide screen's pane still."""
    how = "open" if "open" in request.GET else "shown"
    asked = as_id(request.GET.get(how))
    by_id = {thread.schedule.pk: thread for thread in threads}
    thread = by_id.get(asked) or (quiet_thread(actor, asked) if asked else None)
    if thread is None:
        how, thread = "shown", next(iter(threads), None)
    if thread is None:
        return {"here": address("home")}

    place = threads.index(thread) if thread.cursor else 0
    others = [*threads[place:], *reversed(threads[:place])]
    following = next((other.schedule.pk for other in others if other is not thread), None)
    texts = readable(actor, [item.result.pk for item in thread.group.items])
    return {
        "thread": thread,
        "is_open": how == "open",
        "items": [(texts[i.result.pk], i.count) for i in thread.group.items if i.result.pk in texts],
        "here": address("home", **{how: thread.schedule.pk}),
        "following": address("home", **{how: following}),
    }
