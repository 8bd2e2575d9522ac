"""One schedule: its history, its change log, and its buttons."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from scheduling import spend_report, visible
from scheduling.actions import definition
from scheduling.actions.schedules import lifecycle
from scheduling.panel import history
from scheduling.panel.pages import action, address, done, page
from scheduling.panel.paging import page_of
from scheduling.panel.views.schedules import VERBS
from sessions_app.access import Actor, as_id


@page
def detail(request: HttpRequest, actor: Actor, name: str, tab: str = "runs") -> HttpResponse:
    schedule = visible.find_schedule(actor, name)
    runs = schedule.runs.defer("prompt", "terms", "past_attempts")
    recent = list(runs.order_by("-number")[: history.CHART])
    notifications = schedule.notifications.select_related("channel").defer("body")
    tabs: dict[str, tuple[QuerySet[Any], str]] = {
        "runs": (runs.select_related("result").defer("result__text", "result__error"), "number"),
        "changes": (schedule.events.all(), "pk"),
        "notifications": (notifications, "pk"),
    }
    context = {
        "schedule": schedule,
        "settings": definition.of(schedule),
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
    schedule = lifecycle.approve(actor, name, as_id(request.POST.get("version")))
    return done(request, f"Approved {schedule.title or schedule}.")
