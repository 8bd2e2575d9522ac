"""One schedule: its history, its change log, and its buttons."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from scheduling import spend_report, visible
from scheduling.actions.schedules import edit, proposals
from scheduling.definition import Definition, diff
from scheduling.models import Schedule
from scheduling.panel import history
from scheduling.panel.pages import action, address, done, page
from scheduling.panel.paging import page_of
from scheduling.panel.views.schedules import VERBS
from sessions_app.access import Actor, as_id


@page
def detail(request: HttpRequest, actor: Actor, name: str, tab: str = "runs") -> HttpResponse:
    schedule = visible.find_schedule(actor, name)
    runs = schedule.runs.defer("data", "past_attempts")
    recent = list(runs.order_by("-number")[: history.CHART])
    notifications = schedule.notifications.select_related("channel").defer("body")
    tabs: dict[str, tuple[QuerySet[Any], str]] = {
        "runs": (runs.select_related("result").defer("result__text", "result__error"), "number"),
        "changes": (schedule.events.select_related("revision").defer("revision__stored"), "pk"),
        "notifications": (notifications, "pk"),
    }
    context = {
        "schedule": schedule,
        "settings": _settings(schedule),
        "tab": tab,
        "page": page_of(request, *tabs[tab], size=20),
        "durations": history.chart(recent, history.seconds_of),
        "tokens": history.chart(recent, history.tokens_of),
        "spend": spend_report.for_schedule(schedule),
        "notification": notifications.order_by("-pk").first(),
    }
    return render(request, "panel/schedules/detail.html", context)


@action
def act(request: HttpRequest, actor: Actor, name: str, verb: str) -> HttpResponse:
    schedule = visible.find_schedule(actor, name)
    do, did = VERBS[verb]
    do(actor, name)
    to = address("schedules") if verb == "delete" else ""
    return done(request, f"{did} {schedule.title or schedule}.", to=to)


@action
def approve(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    schedule = proposals.approve(actor, name, as_id(request.POST.get("version")))
    # An approval may have renamed it.
    to = "" if schedule.name == name or request.POST.get("next") else address("schedule", schedule.name)
    return done(request, f"Approved {schedule.title or schedule}.", to=to)


@action
def reject(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    schedule = proposals.reject(actor, name, as_id(request.POST.get("version")))
    what = "the change to " if schedule.is_accepted else ""
    return done(request, f"Rejected {what}{schedule.title or schedule}.")


@action
def rollback(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    version, shown = as_id(request.POST.get("version")), request.POST.getlist("shown")
    schedule = edit.rollback(actor, name, version, if_match=shown)
    news = (
        f"It is already as in version {version}."
        if schedule.etag in shown
        else f"Went back to version {version}."
    )
    return done(request, news, to=address("changes", schedule.name))


def _settings(schedule: Schedule) -> list[diff.Difference]:
    """Those that the page has no place of their own for, where they are not the defaults."""
    changes = diff.changes(Definition({}).public(None), schedule.public)
    placed = {"name", "title", "prompt", "when", "ends", "timezone", "agent", "session", "budget"}
    return [each for each in diff.in_words(changes) if each.name not in placed]
