"""What the server itself has done: heartbeats, sign-ins and administrators' changes."""

from typing import Any

from axes.models import AccessAttempt, AccessLog
from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.db.models import Exists, OuterRef, QuerySet

from scheduling.models import Process

from . import columns
from .acting import Acting, action
from .filters import by
from .pages import Pages
from .site import site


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
    """django-axes also stores what was posted. That is not shown."""

    list_display = [
        "username",
        "ip_address",
        "failures_since_start",
        columns.moment("attempt_time", "latest"),
    ]
    search_fields = ["username", "ip_address"]
    actions = ["unlock"]
    fields = ["username", "ip_address", "failures_since_start", "attempt_time", "user_agent"]

    unlock = action("Unlock", "Unlocked", lambda _, row: AccessAttempt.objects.filter(pk=row.pk).delete())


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
    list_filter = [by("user")]
    list_select_related = ["user", "content_type"]
    search_fields = ["object_repr"]
    fields = ["user", "kind", "object_repr", "what", "action_time"]

    def kind(self, row: LogEntry) -> str | None:
        return row.content_type.name if row.content_type else None

    def what(self, row: LogEntry) -> str:
        return row.get_change_message()
