from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone

from scheduling.actions import runs, search
from scheduling.actions.schedules import lifecycle
from scheduling.models import Event, Notification, Result, Run, Schedule, Spend
from sessions_app.access import Actor
from sessions_app.errors import Conflict
from sessions_app.models import Agent, Session, User

from . import columns
from .acting import Acting, check_enabled
from .filters import by
from .schedule_form import ScheduleForm
from .site import site

Rows = QuerySet[Schedule]
Status = Schedule.Status

STATE = ["owner", "state", "timing", "next_run_at", "last_run_at", "run_count", "in_session", "origin", "uid"]
DEFINITION = ["prompt", "when", "timezone", "agent", "name", "title"]
OPTIONS = [
    *("ends", "session", "model", "workspace", "inputs", "retry", "timeout", "overlap", "max_lateness"),
    *("jitter", "expect", "budget", "notify"),
]


class Due(admin.SimpleListFilter):
    title, parameter_name = "next run", "due"
    WITHIN = {"overdue": timedelta(minutes=-1), "hour": timedelta(hours=1), "day": timedelta(days=1)}

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("overdue", "Overdue"), ("hour", "Within an hour"), ("day", "Within a day")]

    def queryset(self, request: HttpRequest, queryset: Rows) -> Rows:
        within = self.WITHIN.get(self.value() or "")
        return queryset.filter(next_run_at__lte=timezone.now() + within) if within else queryset


@admin.register(Schedule, site=site)
class Schedules(Acting[Schedule]):
    list_display = [
        *("name", columns.link("owner"), columns.status(), columns.excerpt("description", "timing")),
        *(columns.link("agent"), columns.moment("next_run_at"), columns.status("last_result"), "run_count"),
    ]
    list_filter = [
        *("status", Due, "halted", "kind", "origin", by("owner", User, offered=True)),
        *(by("agent", Agent, offered=True), by("session", Session)),
    ]
    list_select_related = ["owner", "agent"]
    unlisted = ["prompt", "inputs"]
    search_fields = ["name", "title", "prompt"]
    search_help_text = "Words of the name, title or prompt."
    actions = ["pause", "resume", "run_now", "approve", "cancel", "delete_selected"]
    related = dict.fromkeys([Run, Result, Event, Notification, Spend], "schedule")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: Schedule | None = None) -> bool:
        return True

    def get_ordering(self, request: HttpRequest) -> tuple[str, ...]:
        return ("next_run_at", "owner_id") if request.GET.get("due") in Due.WITHIN else ("-id",)

    def listed(self, rows: Rows) -> Rows:
        newest = Result.objects.filter(schedule=OuterRef("pk")).order_by("-pk").values("status")[:1]
        return super().listed(rows).annotate(last_result=Subquery(newest))

    def search(self, request: HttpRequest, rows: Rows, text: str) -> Rows:
        return search.schedules(rows, text)

    def panel_address(self, row: Schedule) -> str:
        return reverse("panel:schedule", args=[row.name])

    def get_fieldsets(self, request: HttpRequest, obj: Schedule | None = None) -> Any:
        options = ("More options", {"fields": OPTIONS, "classes": ["collapse"]})
        if obj is None:
            return [(None, {"fields": ["owner", *DEFINITION]}), options]
        return [(None, {"fields": STATE}), ("Definition", {"fields": DEFINITION}), options]

    def get_readonly_fields(self, request: HttpRequest, obj: Schedule | None = None) -> list[str]:
        return STATE if obj else []

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"owner": request.user.pk}

    def get_form(self, request: HttpRequest, *args: Any, **options: Any) -> type[ScheduleForm]:
        return type("ScheduleForm", (ScheduleForm,), {"request": request})

    def save_model(self, request: HttpRequest, obj: Schedule, form: Any, change: bool) -> None:
        """The form's verb has saved it."""

    @admin.display(description="status")
    def state(self, row: Schedule) -> str | None:
        return columns.explained(row.status, row.status_reason)

    @admin.display(description="timing")
    def timing(self, row: Schedule) -> str:
        return row.description

    @admin.display(description="runs in")
    def in_session(self, row: Schedule) -> str | None:
        return columns.link_to(row.session) or row.get_session_mode_display()

    def buttons(self, row: Schedule) -> dict[str, bool]:
        return {
            "approve": row.status == Status.PENDING,
            "pause": row.status == Status.ACTIVE,
            "resume": row.status == Status.PAUSED,
            "run_now": row.status != Status.PENDING,
            "cancel": row.is_live,
            "delete_selected": True,
        }

    @admin.action(description="Pause")
    def pause(self, request: HttpRequest, rows: Rows) -> None:
        self.apply(request, rows, "Paused", lambda actor, row: lifecycle.pause(actor, row.name))

    @admin.action(description="Resume")
    def resume(self, request: HttpRequest, rows: Rows) -> None:
        self.apply(
            request, rows, "Resumed", lambda actor, row: lifecycle.resume(check_enabled(actor), row.name)
        )

    @admin.action(description="Run now")
    def run_now(self, request: HttpRequest, rows: Rows) -> None:
        self.apply(
            request, rows, "Queued a run", lambda actor, row: runs.run_now(check_enabled(actor), row.name)
        )

    @admin.action(description="Approve")
    def approve(self, request: HttpRequest, rows: Rows) -> HttpResponse | None:
        warning = "What you approve runs unattended, as its owner."
        if page := self.confirm(
            request, rows.select_related("owner", "agent"), "Approve", warning, "approve"
        ):
            return page
        read = request.POST.get("versions", "").split()

        def approve_as_read(actor: Actor, row: Schedule) -> None:
            if f"{row.pk}:{row.version}" not in read:
                raise Conflict("It has changed since you read it. Look at it again.")
            lifecycle.approve(check_enabled(actor), row.name, row.version)

        self.apply(request, rows, "Approved", approve_as_read)
        return None

    @admin.action(description="Cancel")
    def cancel(self, request: HttpRequest, rows: Rows) -> HttpResponse | None:
        if page := self.confirm(request, rows, "Cancel", "No more slots fall due. The history stays."):
            return page
        self.apply(request, rows, "Cancelled", lambda actor, row: lifecycle.cancel(actor, row.name))
        return None

    @admin.action(description="Delete")
    def delete_selected(self, request: HttpRequest, rows: Rows) -> HttpResponse | None:
        warning = "A schedule's runs, results and change log go with it, for good. Its session stays."
        if page := self.confirm(request, rows, "Delete", warning):
            return page
        self.apply(request, rows, "Deleted", lambda actor, row: lifecycle.delete(actor, row.name))
        return None
