"""Make, copy and edit a schedule, with a preview of its timing."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_POST

from scheduling import visible
from scheduling.actions import runs
from scheduling.actions.preview import preview
from scheduling.actions.schedules.create import create
from scheduling.actions.schedules.edit import update
from scheduling.models import Schedule
from scheduling.panel.forms.base import posted
from scheduling.panel.forms.schedule import ScheduleForm, initial_of
from scheduling.panel.pages import address, cause, done, page
from scheduling.panel.starters import STARTERS
from scheduling.timing import zone_names
from sessions_app import access
from sessions_app.access import Actor
from sessions_app.errors import Conflict, Invalid

SHOWN_RUNS = 4
EXAMPLES = ["every 30 minutes", "daily at 9am", "weekdays at 17:30", "in 2 hours", "0 8 1 * *"]


@page
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ScheduleForm(actor, posted(request), _initial(request, actor))
    if form.is_valid():
        with form.showing_refusals():
            with transaction.atomic():
                schedule, is_new = create(actor, form.to_fields())
                if "run" in request.POST and is_new:
                    runs.run_now(actor, schedule.name)
            if "run" in request.POST:
                if not is_new:  # Apart, since `create` locks the owner, and this the schedule.
                    runs.run_now(actor, schedule.name)
                return done(request, "Scheduled, and running now.", to=address("home", shown=schedule.pk))
            message = "Scheduled." if is_new else "You already have this schedule."
            return done(request, message, to=address("schedule", schedule.name))
    return _render(request, actor, form)


@page
def edit(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    schedule = visible.find_schedule(actor, name)
    form = ScheduleForm(actor, posted(request), initial_of(schedule), schedule)
    if form.is_valid():
        with form.showing_refusals():
            saved = update(actor, name, form.to_fields())
            message = "Saved." if saved.revision_id != schedule.revision_id else "Nothing was changed."
            return done(request, message, to=address("schedule", saved.name))
    return _render(request, actor, form)


@page
@require_POST
def preview_timing(request: HttpRequest, actor: Actor, name: str = "") -> HttpResponse:
    stored = visible.find_schedule(actor, name) if name else None
    form = ScheduleForm(actor, request.POST, {}, stored)
    return render(request, "panel/schedules/preview.html", _preview(actor, form))


def _render(request: HttpRequest, actor: Actor, form: ScheduleForm) -> HttpResponse:
    context = {"form": form, "schedule": form.stored, "zones": zone_names(), "examples": EXAMPLES}
    timing = {"is_starter": "starter" in request.GET, **_preview(actor, form)}
    return render(request, "panel/schedules/form.html", {**context, **timing})


def _initial(request: HttpRequest, actor: Actor) -> dict[str, Any]:
    if name := request.GET.get("copy"):
        original = visible.find_schedule(actor, name)
        title = original.title and f"{original.title} (copy)"
        return initial_of(original) | {"name": f"{original.name[:95]}_copy", "title": title}
    initial: dict[str, Any] = {"timezone": actor.user.zone}
    agent = access.default_agent(actor)
    if pk := request.GET.get("session"):
        session = access.find_session(actor, pk)
        initial["session"], agent = session.pk, session.agent or agent
    if agent:
        initial["agent"] = agent.name
    if starter := STARTERS.get(request.GET.get("starter", "")):
        initial |= {name: value for name, value in starter._asdict().items() if value}
    return initial


def _preview(actor: Actor, form: ScheduleForm) -> dict[str, Any]:
    if not (form["when"].value() or "").strip():
        return {}
    try:
        if form.stored:
            return _next_runs(_as_edited(actor, form.stored, form.timing_fields() if form.is_bound else {}))
        found = preview(actor, {**form.timing_fields(), "count": SHOWN_RUNS})
    except (Invalid, Conflict) as refusal:
        folded = [str(form[name].label) for name in ("ends", "timezone") if name in refusal.fields]
        return {"problem": ": ".join([*folded, cause(refusal)])}
    return _shown(found.description, found.timezone, found.next_runs, found.note)


def _as_edited(actor: Actor, schedule: Schedule, fields: dict[str, Any]) -> Schedule:
    """Makes the edit and rolls it back, because only `update` knows which changes move the next slots."""
    if not fields:
        return schedule
    with transaction.atomic():
        edited = update(actor, schedule.name, fields)
        transaction.set_rollback(True)
    return edited


def _next_runs(schedule: Schedule) -> dict[str, Any]:
    if (timing := schedule.definition.readable_timing) is None:
        return {}
    now, left = timezone.now(), schedule.times_left
    count = min(SHOWN_RUNS if left is None else left, SHOWN_RUNS) if schedule.is_live else 0
    slots, note = timing.upcoming(now, count), timing.clock_change_note(now, count)
    return _shown(timing.description, timing.zone, slots, note)


def _shown(description: str, zone: str, slots: list[datetime], note: str | None) -> dict[str, Any]:
    clock = "H:i:s" if len({slot.second for slot in slots}) > 1 else "H:i"
    return {"description": description, "zone": zone, "slots": slots, "note": note, "clock": clock}
