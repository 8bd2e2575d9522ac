"""One run: its attempts, its exact prompt, and its result."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from scheduling.actions import runs, visible
from scheduling.models import Notification
from scheduling.panel.pages import action, address, done, page
from sessions_app.access import Actor

MOST_ATTEMPTS = 100


@page
def detail(request: HttpRequest, actor: Actor, pk: str) -> HttpResponse:
    run = visible.find_run(actor, pk)
    notifications = Notification.objects.filter(schedule=run.schedule_id or 0, run_number=run.number)
    context = {
        "run": run,
        "attempts": run.attempts[-MOST_ATTEMPTS:],
        "result": visible.results(actor).filter(run=run).first(),
        "retry": run.retries.order_by("-pk").first(),
        "notifications": notifications.select_related("channel").defer("body"),
    }
    return render(request, "panel/run.html", context)


@action
def cancel(request: HttpRequest, actor: Actor, pk: str) -> HttpResponse:
    return done(request, "Stopping the run." if runs.cancel(actor, pk).is_live else "Cancelled the run.")


@action
def retry(request: HttpRequest, actor: Actor, pk: str) -> HttpResponse:
    run = runs.retry(actor, pk)
    return done(request, "Trying again.", to=address("run", run.pk) if "follow" in request.POST else "")
