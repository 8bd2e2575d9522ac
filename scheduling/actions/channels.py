"""Define the places that notifications go to."""

from typing import Any

from django.db import transaction
from django.utils import timezone
from rest_framework import serializers

from scheduling import policy, visible
from scheduling.models import Channel, Event, Revision, Schedule
from scheduling.notifications.sending import SendError, send, service_of
from scheduling.transitions.results import lock_owners
from sessions_app.access import Actor
from sessions_app.errors import Invalid
from sessions_app.inputs import Input, Name
from sessions_app.models import User
from sessions_app.sealing import Unreadable

from . import names
from .schedules import revisions


class ChannelEditInput(Input):
    ignored = frozenset(["service", "created_at"])

    name = Name(required=False)
    url = serializers.CharField(max_length=2000, required=False, help_text="An Apprise URL. Never shown.")
    shared = serializers.BooleanField(required=False, help_text="Every user may notify through it.")


class ChannelInput(ChannelEditInput):
    name = Name()
    url = serializers.CharField(max_length=2000, help_text="An Apprise URL. Never shown.")


def find(actor: Actor, name: str) -> Channel:
    return names.find(visible.channels(actor), name)


def find_managed(actor: Actor, name: str) -> Channel:
    channel = find(actor, name)
    policy.check(actor, policy.Verb.MANAGE, channel)
    return channel


def create(actor: Actor, data: object) -> Channel:
    policy.check(actor, policy.Verb.MANAGE)
    channel = Channel(owner=actor.user)
    _save(channel, _read(ChannelInput, data))
    return channel


def update(actor: Actor, name: str, data: object) -> Channel:
    find_managed(actor, name)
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
    channel = find_managed(actor, name)
    _replace_in_notify(actor, channel.name, None)
    channel.delete()


def test(actor: Actor, name: str) -> None:
    """Send a message through it now, or raise Invalid with the cause."""
    channel = find_managed(actor, name)
    try:
        send(channel.url, "A test from Meanwhile", f"The channel '{channel}' works.")
    except (SendError, Unreadable) as error:
        raise Invalid(str(error)) from None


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

    def names_it(notify: Any) -> bool:
        """Sifted here, because SQLite can't look inside a JSON list."""
        return bool(notify) and old in notify["channels"]

    detail = f"The channel '{old}' " + (f"is now called '{new}'." if new else "is no longer available.")
    notifying = Revision.objects.filter(status__in=["current", "proposed"], stored__has_key="notify")
    theirs = notifying.exclude(schedule__owner=spare).values_list("schedule", "stored__notify")
    ids = [pk for pk, notify in theirs if names_it(notify)]
    schedules = list(Schedule.objects.filter(pk__in=ids).order_by("pk").select_for_update(no_key=True))
    users = [user.pk for user in User.objects.exclude(pk=spare).only("notify") if names_it(user.notify)]
    defaults = lock_owners([*users, *(schedule.owner_id for schedule in schedules)])
    for schedule in schedules:
        if schedule.is_accepted and names_it(notify := schedule.definition.notify):
            wanted = schedule.definition.replace(notify=replaced(notify))
            revisions.revise(actor, schedule, wanted, timezone.now(), Event.Kind.EDITED, detail)
        if (waiting := schedule.proposal) and names_it(notify := waiting.definition.notify):
            wanted = waiting.definition.replace(notify=replaced(notify))
            revisions.carry_over(actor, schedule, wanted, waiting.asks_status)
    for pk in users:
        if names_it(defaults[pk]):
            User.objects.filter(pk=pk).update(notify=replaced(defaults[pk]))
