"""Agents and channels are defined in the panel, whose forms test them and keep their secrets."""

import shlex
from types import ModuleType
from typing import Any, ClassVar

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from scheduling.actions import agents, channels
from scheduling.actions.names import Named
from scheduling.models import Channel, Notification, Schedule
from sessions_app.agents.settings import Command
from sessions_app.models import Agent, Session, User

from . import columns
from .acting import Acting
from .filters import by
from .site import site

MOST_TESTED = 5


class Defined(Acting[Named]):
    ordering = ["name"]
    sortable_by = ["name"]
    list_select_related = ["owner"]
    actions = ["test", "share", "stop_sharing", "delete_selected"]

    verbs: ModuleType
    added_at: ClassVar[str]
    on_sharing: ClassVar[str]
    on_deleting: ClassVar[str]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        return redirect(self.added_at)

    def panel_address(self, row: Named) -> str:
        return reverse(f"panel:{self.opts.model_name}", args=[row.name])

    @admin.display(description="used by")
    def sharing(self, row: Named) -> str:
        return "Everyone" if row.shared else "Its owner" if row.owner_id else "Python code"

    def buttons(self, row: Named) -> dict[str, bool]:
        suited = {"test": True, "share": not row.shared, "stop_sharing": row.shared, "delete_selected": True}
        return suited if row.owner_id else {}

    @admin.action(description="Test")
    def test(self, request: HttpRequest, rows: QuerySet[Named]) -> None:
        if len(rows) > MOST_TESTED:
            self.message_user(request, f"Test at most {MOST_TESTED} at a time.", messages.ERROR)
        else:
            self.apply(request, rows, "Passed the test", lambda actor, row: self.verbs.test(actor, row.name))

    @admin.action(description="Share")
    def share(self, request: HttpRequest, rows: QuerySet[Named]) -> HttpResponse | None:
        if page := self.confirm(request, rows, "Share", self.on_sharing):
            return page
        self._set_shared(request, rows, "Shared", shared=True)
        return None

    @admin.action(description="Stop sharing")
    def stop_sharing(self, request: HttpRequest, rows: QuerySet[Named]) -> HttpResponse | None:
        if page := self.confirm(request, rows, "Stop sharing", "Other users' schedules lose the use of it."):
            return page
        self._set_shared(request, rows, "No longer shared", shared=False)
        return None

    @admin.action(description="Delete")
    def delete_selected(self, request: HttpRequest, rows: QuerySet[Named]) -> HttpResponse | None:
        if page := self.confirm(request, rows, "Delete", self.on_deleting):
            return page
        self.apply(request, rows, "Deleted", lambda actor, row: self.verbs.delete(actor, row.name))
        return None

    def _set_shared(self, request: HttpRequest, rows: QuerySet[Named], done: str, **fields: bool) -> None:
        self.apply(request, rows, done, lambda actor, row: self.verbs.update(actor, row.name, fields))


@admin.register(Agent, site=site)
class Agents(Defined[Agent]):
    verbs = agents
    added_at = "panel:new-agent"
    on_sharing = (
        "Every user may then send it prompts, at its owner's cost. A coding agent shares its machine."
    )
    on_deleting = "Its key and the tokens scoped to it go with it. Its sessions and results stay."

    list_display = [
        "name",
        "kind",
        columns.link("owner"),
        "model",
        "sharing",
        "queue",
        columns.moment("waiting_until"),
    ]
    list_filter = ["kind", "shared", by("owner", User, offered=True)]
    search_fields = ["name", "settings__model"]
    related = dict.fromkeys([Schedule, Session], "agent")
    fields = ["name", "kind", "owner", "sharing", "definition", "created_at", "updated_at"]

    def definition(self, row: Agent) -> str:
        spec = row.readable_spec()
        shown = spec.masked()
        shown["waiting_until"] = row.waiting_until
        for name, setting in spec.settings().items():
            if isinstance(setting, Command):
                shown[name] = shlex.join(shown[name])
        lines = [(name, value) for name, value in shown.items() if value and name != "shared"]
        return columns.table(["Field", "Value"], lines)


@admin.register(Channel, site=site)
class Channels(Defined[Channel]):
    verbs = channels
    added_at = "panel:channels"
    on_sharing = "Every user may then notify through it."
    on_deleting = "It is taken out of every schedule and account, and its notifications go with it."

    list_display = ["name", "service", columns.link("owner"), "sharing", columns.moment("created_at")]
    list_filter = ["shared", by("owner", User, offered=True)]
    search_fields = ["name", "service"]
    related = {Notification: "channel"}
    fields = ["name", "service", "owner", "sharing", "created_at"]
