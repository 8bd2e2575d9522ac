"""A user's own settings."""

from collections.abc import Callable
from typing import Any

from django.db import transaction
from rest_framework import serializers

from scheduling import policy
from scheduling.definition.values import NotifyInput, Zone
from sessions_app import access
from sessions_app.access import Actor
from sessions_app.errors import Invalid
from sessions_app.inputs import Input
from sessions_app.models import Agent, User

from .schedules.drafts import known_channels


class AccountInput(Input):
    """Null puts a setting back to its default."""

    ignored = frozenset(["username", "admin"])

    timezone = Zone(required=False, allow_null=True, allow_blank=True, help_text="An IANA name.")
    default_agent = serializers.CharField(max_length=100, required=False, allow_null=True, allow_blank=True)
    notify = NotifyInput(required=False, allow_null=True)


@transaction.atomic
def update(actor: Actor, data: object) -> User:
    policy.check(actor, policy.Verb.CHANGE_ACCOUNT)
    fields, user = AccountInput.read(data), actor.user
    readers: dict[str, Callable[[Any], Any]] = {
        "timezone": lambda zone: zone or "",
        "default_agent": lambda name: _agent(actor, name) if name else None,
        "notify": lambda notify: known_channels(actor, notify) if notify else None,
    }
    values = {name: read(fields[name]) for name, read in readers.items() if name in fields}
    for name, value in values.items():
        setattr(user, name, value)
    user.save(update_fields=values)
    return user


def _agent(actor: Actor, name: str) -> Agent:
    try:
        return access.choose_agent(actor, name)
    except Invalid as error:
        raise Invalid.of({"default_agent": error.fields["agent"]}) from None
