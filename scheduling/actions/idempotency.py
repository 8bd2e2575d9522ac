"""Do what a request asks once, however often it is sent."""

import hashlib
import json
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from scheduling.models import IdempotencyKey
from sessions_app.access import Actor
from sessions_app.errors import Conflict, Invalid
from sessions_app.sealing import Unreadable, seal, unseal

Answer = TypeVar("Answer")
KEPT = timedelta(hours=24)
LONGEST = 255


class KeyReused(Invalid):
    status = 422


@transaction.atomic
def once(actor: Actor, key: str, request: object, act: Callable[[], Answer]) -> tuple[Answer, bool]:
    """The first answer to this key of the actor's token or browser, and whether this is a repeat.

    Request and answer are plain JSON. The answer commits with what `act` changed, so a refusal or a crash
    leaves the key unused, and `act` must be quick. The key's row is locked before any other, and a repeat
    that arrives meanwhile waits for it.
    """
    if not 0 < len(key) <= LONGEST:
        raise Invalid.field("Idempotency-Key", f"Must have 1 to {LONGEST} characters.")
    row, is_new = IdempotencyKey.objects.get_or_create(digest=_digest([actor.user.pk, actor.token_id, key]))
    if is_new:
        answer = act()
        row.answer = seal([_digest(request), answer])
        row.save(update_fields=["answer"])
        return answer, False
    try:
        first_request, answer = unseal(row.answer)
    except Unreadable:
        raise Conflict("This key was used, but its answer is under another MEANWHILE_SECRET_KEY.") from None
    if first_request != _digest(request):
        raise KeyReused.field("Idempotency-Key", "It was used for another request. Give each its own key.")
    return answer, True


def expired() -> QuerySet[IdempotencyKey]:
    return IdempotencyKey.objects.filter(created_at__lt=timezone.now() - KEPT)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
