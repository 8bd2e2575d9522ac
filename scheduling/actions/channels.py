"""Define the places that notifications go to."""

from typing import Any, TypeVar

from django.db import transaction
from django.db.models import QuerySet
from rest_framework import serializers

from scheduling import visible
from scheduling.models import Channel, Event, Schedule
from scheduling.notifications.sending import SendError, send, service_of
from sessions_app.access import Actor
from sessions_app.errors import Forbidden, Invalid
from sessions_app.inputs import Input
from sessions_app.models import User
from sessions_app.sealing import Unreadable

from . import names

Notified = TypeVar("Notified", Schedule, User)


class ChannelEditInput(Input):
    ignored = frozenset(["service", "created_at"])

    name = names.Name(required=False)
    url = serializers.CharField(max_length=2000, required=False, help_text="An Apprise URL. Never shown.")
    shared = serializers.BooleanField(required=False, help_text="Every user may notify through it.")


class ChannelInput(ChannelEditInput):
    name = names.Name()
    url = serializers.CharField(max_length=2000, help_text="An Apprise URL. Never shown.")


def find(actor: Actor, name: str) -> Channel:
    return names.find(visible.channels(actor), name)


def manages(actor: Actor, channel: Channel) -> bool:
    return actor.is_admin and channel.owner_id == actor.user.pk


def public(channel: Channel) -> dict[str, Any]:
    return {
        "name": channel.name,
        "service": channel.service,
        "shared": channel.shared,
        "created_at": channel.created_at,
    }


def create(actor: Actor, data: object) -> Channel:
    actor.must_be_admin("add a channel")
    channel = Channel(owner=actor.user)
    _save(channel, _read(ChannelInput, data))
    return channel


def update(actor: Actor, name: str, data: object) -> Channel:
    _managed(actor, name)
    fields = _read(ChannelEditInput, data)
    with transaction.atomic():
        channel = names.find(actor.user.channels.select_for_update(no_key=True), name)
        old_name, was_shared = channel.name, channel.shared
        _save(channel, fields)
        if was_shared and not channel.shared:
            _replace_in_notify(actor, old_name, None, spare=channel.owner_id)
        if channel.name != old_name:
            _replace_in_notify(actor, old_name, channel.name)
    return channel


@transaction.atomic
def delete(actor: Actor, name: str) -> None:
    """Takes it out of every `notify`, with a line in each schedule's change log."""
    channel = _managed(actor, name)
    _replace_in_notify(actor, channel.name, None)
    channel.delete()


def test(actor: Actor, name: str) -> None:
    """Send a message through it now, or raise Invalid with the cause."""
    channel = _managed(actor, name)
    try:
        send(channel.url, "A test from Meanwhile", f"The channel '{channel}' works.")
    except (SendError, Unreadable) as error:
        raise Invalid(str(error)) from None


def _managed(actor: Actor, name: str) -> Channel:
    channel = find(actor, name)
    actor.must_be_admin("manage a channel")
    if not manages(actor, channel):
        raise Forbidden(f"Only the administrator who added '{channel}' may manage it.")
    return channel


def _read(kind: type[Input], data: object) -> dict[str, Any]:
    """Before any transaction, because Apprise takes a moment to load."""
    fields = kind.read(data)
    if "url" in fields:
        try:
            fields["service"] = service_of(fields["url"])[:100]
        except SendError as error:
            raise Invalid.field("url", str(error)) from None
    return fields


def _save(channel: Channel, fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        setattr(channel, name, value)
    names.check_free(channel)
    channel.save()


def _replace_in_notify(actor: Actor, old: str, new: str | None, spare: int = 0) -> None:
    """`notify` holds channels by name. With no `new` one it is taken out, except for the user `spare`."""

    def replaced(notify: Any) -> dict[str, Any]:
        channels = (new if name == old else name for name in notify["channels"])
        return {**notify, "channels": [name for name in channels if name]}

    detail = f"The channel '{old}' " + (f"is now called '{new}'." if new else "is no longer available.")
    for schedule in _naming(Schedule.objects.exclude(owner=spare), old):
        changes = {"notify": {"from": schedule.notify, "to": replaced(schedule.notify)}}
        schedule.notify = changes["notify"]["to"]
        schedule.save(update_fields=["notify"])
        schedule.events.create(kind=Event.Kind.EDITED, actor=str(actor), detail=detail, changes=changes)
    for user in _naming(User.objects.exclude(pk=spare), old):
        user.notify = replaced(user.notify)
        user.save(update_fields=["notify"])


def _naming(rows: QuerySet[Notified], channel: str) -> list[Notified]:
    """Sifted here, because SQLite can't look inside a JSON list."""
    notifying = rows.filter(notify__isnull=False).order_by("pk").select_for_update(no_key=True)
    return [row for row in notifying.only("notify") if row.notify and channel in row.notify["channels"]]
