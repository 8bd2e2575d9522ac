"""Let a user in, or lock them out."""

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from sesame.utils import get_query_string

from sessions_app.access import Actor
from sessions_app.models import User

from .schedules import lifecycle


def sign_in_link(user: User) -> str:
    query = get_query_string(user)  # type: ignore[no-untyped-call]
    return f"{settings.MEANWHILE_URL}{reverse('panel:link')}{query}"


@transaction.atomic
def disable(actor: Actor) -> None:
    """Lock the actor's user out, and pause their schedules."""
    lifecycle.pause_all(actor)
    User.objects.filter(pk=actor.user.pk).update(is_active=False)
