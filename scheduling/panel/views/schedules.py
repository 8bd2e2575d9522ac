"""The list of schedules, and what can be done to several at once."""

from collections.abc import Callable

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from scheduling import visible
from scheduling.actions import runs, search
from scheduling.actions.schedules import lifecycle
from scheduling.models import Schedule
from scheduling.panel.forms.choices import agents_for
from scheduling.panel.history import strips
from scheduling.panel.pages import action, cause, done, page
from scheduling.panel.paging import SIZE, page_of
from scheduling.panel.starters import STARTERS
from sessions_app.access import Actor, as_id
from sessions_app.errors import Invalid, Refusal

Status = Schedule.Status
TABS = {
    "active": Q(status=Status.ACTIVE),
    "paused": Q(status=Status.PAUSED),
    "pending": Q(proposal__isnull=False),
    "finished": Q(status__in=[Status.COMPLETED, Status.EXPIRED, Status.CANCELLED]),
}
# Each verb, and what is said once it is done.
VERBS: dict[str, tuple[Callable[[Actor, str], object], str]] = {
    "pause": (lifecycle.pause, "Paused"),
    "resume": (lifecycle.resume, "Resumed"),
    "run": (runs.run_now, "Started"),
    "cancel": (lifecycle.cancel, "Cancelled"),
    "delete": (lifecycle.delete, "Deleted"),
}


@page
def browse(request: HttpRequest, actor: Actor) -> HttpResponse:
    query = {name: request.GET.get(name, "") for name in ("q", "status", "kind", "agent", "session")}
    found = search.schedules(visible.schedules(actor), query["q"])
    if query["status"] in TABS:
        found = found.filter(TABS[query["status"]])
    if query["kind"] in Schedule.Kind.values:
        found = found.filter(kind=query["kind"])
    found = found.filter(**{name: as_id(query[name]) for name in ("agent", "session") if query[name]})
    shown = page_of(request, found.defer("prompt").prefetch_related("agent", "revision"))
    recent, last = strips(actor, shown.rows), visible.last_results(actor, shown.rows)
    context = {
        **query,
        "page": shown,
        "rows": [(schedule, recent[schedule.pk], last.get(schedule.pk)) for schedule in shown.rows],
        "is_filtered": any(query.values()) or not shown.is_first,
        "tabs": list(TABS),
        "agents": agents_for(actor),
        "starters": STARTERS,
    }
    return render(request, "panel/schedules/list.html", context)


@action
def bulk(request: HttpRequest, actor: Actor) -> HttpResponse:
    names = request.POST.getlist("name")
    if request.POST.get("verb") not in VERBS or not 0 < len(names) <= SIZE:
        raise Invalid(f"Select 1 to {SIZE} schedules, then what to do with them.")
    verb, did = VERBS[request.POST["verb"]]
    refusals = []
    for name in names:
        try:
            verb(actor, name)
        except Refusal as refusal:
            refusals.append(cause(refusal))
    if refusals:
        messages.error(request, f"{len(refusals)} left unchanged. {refusals[0]}")
    count = len(names) - len(refusals)
    return done(request, f"{did} {count} schedule{'s' * (count > 1)}." if count else "")
