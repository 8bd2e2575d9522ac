"""What the server itself has done: notifications, heartbeats, sign-ins, and administrators' changes."""

from typing import Any

from axes.models import AccessAttempt, AccessLog
from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest

from scheduling.models import Channel, Notification, Process
from sessions_app.models import User

from . import columns
from .acting import Acting
from .filters import by
from .history import LONG_IN_SCHEDULE, OF_SCHEDULE, OfSchedules
from .pages import Pages
from .site import site


@admin.register(Notification, site=site)
class Notifications(OfSchedules[Notification]):
    list_display = [
        *("id", columns.link("schedule"), columns.link("channel"), "kind", columns.status(), "attempts"),
        *(columns.excerpt("error"), columns.moment("created_at")),
    ]
    list_filter = ["status", "kind", by("channel", Channel, offered=True), OF_SCHEDULE]
    list_select_related = ["schedule", "channel"]
    unlisted = ["body", *LONG_IN_SCHEDULE]
    fields = [
        *("state", "schedule", "run_number", "channel", "kind", "title", "body"),
        *("attempts", "created_at", "next_attempt_at", "sent_at"),
    ]

    @admin.display(description="status")
    def state(self, row: Notification) -> str:
        return columns.explained(row.status, row.error)


@admin.register(Process, site=site)
class Processes(Pages[Process]):
    list_display = [
        *("__str__", "state", "queue_names", columns.moment("started_at")),
        columns.moment("seen_at", "last seen"),
    ]
    list_filter = ["role"]
    search_fields = ["host"]
    fields = ["role", "host", "pid", "queue_names", "started_at", "seen_at"]

    def listed(self, rows: QuerySet[Process]) -> QuerySet[Process]:
        return rows.annotate(is_alive=Exists(Process.objects.alive().filter(pk=OuterRef("pk"))))

    @admin.display(description="status")
    def state(self, row: Any) -> str | None:
        return columns.badge("alive" if row.is_alive else "silent")

    @admin.display(description="queues")
    def queue_names(self, row: Process) -> str:
        return ", ".join(row.queues)


@admin.register(AccessAttempt, site=site)
class FailedSignIns(Acting[AccessAttempt]):
    """Without the forms as they were posted, which django-axes also keeps."""

    list_display = [
        "username",
        "ip_address",
        "failures_since_start",
        columns.moment("attempt_time", "latest"),
    ]
    search_fields = ["username", "ip_address"]
    actions = ["unlock"]
    fields = ["username", "ip_address", "failures_since_start", "attempt_time", "user_agent"]

    def owner_of(self, row: AccessAttempt) -> None:
        return None

    @admin.action(description="Unlock")
    def unlock(self, request: HttpRequest, rows: QuerySet[AccessAttempt]) -> None:
        self.apply(request, rows, "Unlocked", lambda _, row: rows.filter(pk=row.pk).delete())


@admin.register(AccessLog, site=site)
class SignIns(Pages[AccessLog]):
    list_display = [
        *("username", "ip_address", columns.moment("attempt_time", "signed in")),
        *(columns.moment("logout_time", "signed out"), columns.excerpt("user_agent", "browser")),
    ]
    search_fields = ["username", "ip_address"]
    fields = ["username", "ip_address", "attempt_time", "logout_time", "user_agent"]


@admin.register(LogEntry, site=site)
class Changes(Pages[LogEntry]):
    list_display = ["id", "user", "kind", "object_repr", "what", columns.moment("action_time", "time")]
    list_filter = [by("user", User, offered=True)]
    list_select_related = ["user", "content_type"]
    search_fields = ["object_repr"]
    fields = ["user", "kind", "object_repr", "what", "action_time"]

    def kind(self, row: LogEntry) -> str | None:
        return row.content_type.name if row.content_type else None

    def what(self, row: LogEntry) -> str:
        return row.get_change_message()
