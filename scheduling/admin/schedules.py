from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.utils import timezone

from scheduling.actions import runs, search
from scheduling.actions.schedules import lifecycle, proposals
from scheduling.actions.schedules.create import create
from scheduling.actions.schedules.edit import update
from scheduling.models import Event, Notification, Result, Revision, Run, Schedule, Spend
from scheduling.panel.forms.base import posted
from scheduling.panel.forms.schedule import ScheduleForm, initial_of
from sessions_app.access import as_id, default_agent
from sessions_app.errors import Conflict
from sessions_app.models import User
from sessions_app.text import storable

from . import columns
from .acting import Acting, Action, acting_for, action, by_name
from .filters import by
from .site import site

Rows = QuerySet[Schedule]
Status = Schedule.Status


class Due(admin.SimpleListFilter):
    title, parameter_name = "next run", "due"
    WITHIN = {"overdue": timedelta(minutes=-1), "hour": timedelta(hours=1), "day": timedelta(days=1)}

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("overdue", "Overdue"), ("hour", "Within an hour"), ("day", "Within a day")]

    def queryset(self, request: HttpRequest, queryset: Rows) -> Rows:
        within = self.WITHIN.get(self.value() or "")
        return queryset.filter(next_run_at__lte=timezone.now() + within) if within else queryset


class Proposed(admin.SimpleListFilter):
    title = parameter_name = "proposal"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("waiting", "Waiting")]

    def queryset(self, request: HttpRequest, queryset: Rows) -> Rows:
        return queryset.filter(proposal__isnull=False) if self.value() else queryset


def decision(label: str, done: str, verb: Callable[..., object], warning: str) -> Action:
    """An action that shows each proposal first, and decides on the version that it showed."""

    @admin.action(description=label)
    def decide(self: Acting[Schedule], request: HttpRequest, rows: Rows) -> HttpResponse | None:
        shown = rows.select_related("owner", "agent", "revision", "proposal")
        if page := self.confirm(request, shown, label, warning, "approve"):
            return page
        read = dict(pair.partition(":")[::2] for pair in request.POST.get("versions", "").split())
        self.apply(
            request, rows, done, lambda actor, row: verb(actor, row.name, as_id(read.get(str(row.pk))))
        )
        return None

    return decide


@admin.register(Schedule, site=site)
class Schedules(Acting[Schedule]):
    list_display = [
        *(
            "name",
            columns.link("owner"),
            columns.status(),
            "proposal",
            columns.excerpt("description", "timing"),
        ),
        *(columns.link("agent"), columns.moment("next_run_at"), columns.status("last_result"), "run_count"),
    ]
    list_filter = [
        "status",
        Proposed,
        Due,
        "halted",
        "kind",
        "origin",
        by("owner"),
        by("agent"),
        by("session"),
    ]
    list_select_related = ["owner", "agent", "revision", "proposal"]
    unlisted = ["prompt"]
    search_fields = ["name", "title", "prompt"]
    search_help_text = "Words of the name, title or prompt."
    actions = ["pause", "resume", "run_now", "approve", "reject", "cancel", "delete_selected"]
    related = dict.fromkeys([Run, Result, Revision, Event, Notification, Spend], "schedule")
    fields = [
        *("owner", "state", "settings", "revision", "proposal", "next_run_at", "last_run_at"),
        *("run_count", "session", "origin", "uid"),
    ]
    explained_by = "status_reason"
    panel_key = "name"

    pause = action("Pause", "Paused", by_name(lifecycle.pause))
    resume = action("Resume", "Resumed", by_name(lifecycle.resume))
    run_now = action("Run now", "Queued a run", by_name(runs.run_now))
    approve = decision(
        "Approve", "Approved", proposals.approve, "What you approve runs unattended, as its owner."
    )
    reject = decision(
        "Reject",
        "Rejected",
        proposals.reject,
        "A new schedule is cancelled, and can never run. Any other stays as it is.",
    )
    cancel = action(
        "Cancel", "Cancelled", by_name(lifecycle.cancel), "No more slots fall due. The history stays."
    )
    delete_selected = action(
        "Delete",
        "Deleted",
        by_name(lifecycle.delete),
        "A schedule's runs, results and change log go with it, for good. Its session stays.",
    )

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def get_ordering(self, request: HttpRequest) -> tuple[str, ...]:
        return ("next_run_at", "owner_id") if request.GET.get("due") in Due.WITHIN else ("-id",)

    def listed(self, rows: Rows) -> Rows:
        newest = Result.objects.filter(schedule=OuterRef("pk")).order_by("-pk").values("status")[:1]
        return super().listed(rows).annotate(last_result=Subquery(newest))

    def search(self, request: HttpRequest, rows: Rows, text: str) -> Rows:
        return search.schedules(rows, text)

    def links(self, request: HttpRequest, row: Schedule) -> dict[Any, str]:
        return {"Edit": columns.address(row, "edit", row.pk), **super().links(request, row)}

    def get_urls(self) -> list[URLPattern]:
        edit = path("<pk>/edit/", self.admin_site.admin_view(self.edit_view), name="scheduling_schedule_edit")
        return [edit, *super().get_urls()]

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not (name := storable(request.GET.get("owner", "")).strip()):
            return self.page(request, "schedule_form", title="Add a schedule")
        if (owner := User.objects.filter(username__iexact=name).first()) is None:
            self.message_user(request, f"There is no user called “{name}”.", "error")
            return redirect(request.path)
        return self._form_page(request, owner, None)

    def edit_view(self, request: HttpRequest, pk: str) -> HttpResponse:
        stored = get_object_or_404(Schedule, pk=as_id(pk))
        return self._form_page(request, stored.owner, stored)

    def _form_page(self, request: HttpRequest, owner: User, stored: Schedule | None) -> HttpResponse:
        """With the panel's form, as its owner would see it."""
        actor = acting_for(request, owner)
        initial = (
            initial_of(stored)
            if stored
            else {"timezone": owner.zone, "agent": str(default_agent(actor) or "")}
        )
        form = ScheduleForm(actor, posted(request), initial, stored)
        if form.is_valid():
            with form.showing_refusals(), transaction.atomic():
                if stored:
                    saved = update(actor, stored.name, form.to_fields())
                else:
                    saved, is_new = create(actor, form.to_fields())
                    if not is_new:
                        raise Conflict(f"{owner} already has this very schedule, as '{saved}'.")
                (self.log_change if stored else self.log_addition)(request, saved, "Saved its definition.")
                self.message_user(request, f"Saved “{saved}”.", "success")
                return redirect(columns.address(saved, "change", saved.pk))
        title = f"Edit “{stored}”" if stored else f"Add a schedule for {owner}"
        return self.page(request, "schedule_form", title=title, form=form)

    @admin.display(description="definition")
    def settings(self, row: Schedule) -> str:
        return columns.definition(row.definition, row.agent)

    def buttons(self, row: Schedule) -> dict[str, bool]:
        return {
            "approve": row.proposal_id is not None,
            "reject": row.proposal_id is not None,
            "pause": row.status == Status.ACTIVE,
            "resume": row.status == Status.PAUSED,
            "run_now": row.is_accepted,
            "cancel": row.is_live,
            "delete_selected": True,
        }
