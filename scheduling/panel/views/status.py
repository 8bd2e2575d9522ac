"""Whether beat and the workers are keeping up."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from scheduling import visible
from scheduling.models import Process, Run
from scheduling.operations import health
from scheduling.panel.forms.choices import agents_for
from scheduling.panel.pages import page
from sessions_app.access import Actor

MOST_COUNTED = 10_000
MOST_PROCESSES = 100


@page
def status(request: HttpRequest, actor: Actor) -> HttpResponse:
    now, runs = timezone.now(), visible.runs(actor)
    backlog = {
        "Running": runs & Run.objects.running(),
        "Waiting to start": runs.filter(ready_at__lte=now),
        "Waiting to try again": runs.filter(ready_at__gt=now),
        "Overdue schedules": visible.schedules(actor).filter(status="active", next_run_at__lt=now),
    }
    processes = list(Process.objects.alive().order_by("role", "pk")[:MOST_PROCESSES])
    served = {queue for process in processes for queue in process.queues}
    agents = agents_for(actor)
    context = {
        "health": health.check(),
        "processes": processes if actor.is_admin else [],
        "backlog": {label: found[:MOST_COUNTED].count() for label, found in backlog.items()},
        "most_counted": MOST_COUNTED,
        "oldest": runs.filter(ready_at__lte=now).order_by("ready_at").first(),
        "held": [agent for agent in agents if agent.waiting_until],
        "unserved": [agent for agent in agents if served and agent.queue not in served],
    }
    return render(request, "panel/settings/status.html", context)
