"""Names are part of an address. Agents' and channels' are unique on the server, in any letter case."""

from typing import TypeVar

from django.db.models import QuerySet

from scheduling.models import Channel
from sessions_app.errors import Conflict, NotFound
from sessions_app.inputs import Name
from sessions_app.models import Agent
from sessions_app.text import one_line, storable

Named = TypeVar("Named", Agent, Channel)


def find(among: QuerySet[Named], name: str) -> Named:
    name = one_line(storable(name), Name.LONGEST + 1)
    if found := among.filter(name__iexact=name).first():
        return found
    raise NotFound(f"There is no {among.model._meta.verbose_name} called '{name}'.")


def check_free(row: Named) -> None:
    if type(row).objects.filter(name__iexact=row.name).exclude(pk=row.pk).exists():
        message = f"The name '{row.name}' is taken. Update that {row._meta.verbose_name}, or choose another."
        raise Conflict(message, {"name": [message]})
