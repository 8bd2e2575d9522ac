"""The small forms of the settings: the account, a channel and a token."""

from typing import Any

from django import forms
from django.http import QueryDict

from scheduling.definition.values import NOTIFY_ON
from sessions_app.access import Actor

from . import choices
from .base import Form, Pick, Secret, Text, Tick, Ticks


class AccountForm(Form):
    shown_at = {"notify": "channels"}

    timezone = Text("Time zone", "Times are shown in it, and new schedules keep it.")
    default_agent = Pick("Default agent", "For new schedules and sessions.")
    channels = Ticks("Notify me through", "For schedules that don’t choose for themselves.")
    on = Pick("When", choices=NOTIFY_ON)

    def __init__(self, actor: Actor, data: QueryDict | None) -> None:
        user = actor.user
        agent = user.default_agent.name if user.default_agent else ""
        super().__init__(data, initial={"timezone": user.zone, "default_agent": agent, **(user.notify or {})})
        self.fields["timezone"].widget.attrs["list"] = "zones"
        self.offer("default_agent", [("", "The first that I can use"), *choices.agent_choices(actor, agent)])
        self.offer("channels", choices.channel_choices(actor, self.initial.get("channels", ())))

    def to_fields(self) -> dict[str, Any]:
        fields = dict(self.cleaned_data)
        notify = {"channels": fields.pop("channels"), "on": fields.pop("on") or "result"}
        return fields | {"notify": notify if notify["channels"] else None}


class ChannelForm(Form):
    name = Text("Name", "", "phone", required=True)
    url = Secret(
        "Apprise URL",
        "Such as ntfy://topic, tgram://token/chat or mailtos://me:password@example.com. "
        "It is stored encrypted, and never shown again.",
    )
    shared = Tick("Shared", "Every user may notify through it.")

    def to_fields(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value != ""}


class TokenForm(Form):
    HOLDERS = {"agent": "An agent", "me": "My own programs", "admin": "Administration"}

    name = Text("Name", "So that you know later what it was for.", "Claude Code on my laptop")
    holder = Pick("It is for", widget=forms.RadioSelect, initial="agent")
    agent = Pick("Limit it to an agent")
    session = Pick("Limit it to a session")
    require_approval = Tick("Ask me first", "What it asks for waits in the inbox for your approval.")

    def __init__(self, actor: Actor, data: QueryDict | None) -> None:
        super().__init__(data)
        self.offer("holder", [each for each in self.HOLDERS.items() if each[0] != "admin" or actor.is_admin])
        self.offer("agent", [("", "Any"), *choices.agent_choices(actor)])
        self.offer("session", [("", "Any"), *choices.session_choices(actor, self["session"].value())])

    def to_fields(self) -> dict[str, Any]:
        given, holder = self.cleaned_data, self.cleaned_data["holder"] or "agent"
        if holder != "agent":
            return {"name": given["name"], "admin": holder == "admin"}
        kept = ("name", "agent", "session", "require_approval")
        return {"for_agent": True, **{name: given[name] for name in kept}}
