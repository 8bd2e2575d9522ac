"""The headers that make a change safe to repeat, and safe from another's change."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from scheduling.actions import idempotency

from .bodies import Renderer

Handler = Callable[..., Response]

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key", location="header", description="For 24 hours, a repeat gives the first answer."
)
IF_MATCH = OpenApiParameter("If-Match", location="header", description="Only if this is still its `ETag`.")

conditional = extend_schema(parameters=[IF_MATCH])


def if_match(request: Request) -> list[str] | None:
    """The tags that a change may act on; None for any. A proxy that compresses puts `W/` before ours."""
    listed = request.headers.get("If-Match", "*").split(",")
    tags = [tag.strip().removeprefix("W/").strip('"') for tag in listed]
    return None if "*" in tags else tags


def idempotent(handler: Handler) -> Handler:
    """With an `Idempotency-Key`, the handler runs once, in the transaction that stores its answer."""

    @extend_schema(parameters=[IDEMPOTENCY_KEY])
    @wraps(handler)
    def handle(view: Any, request: Request, **path: str) -> Response:
        if (key := request.headers.get("Idempotency-Key")) is None:
            return handler(view, request, **path)

        def act() -> dict[str, Any]:
            response = handler(view, request, **path)
            tag = {"ETag": response["ETag"]} if "ETag" in response else {}
            data = json.loads(Renderer().render(response.data))
            return {"data": data, "status": response.status_code, "headers": tag}

        asked = [request.path.rstrip("/"), view.body]
        answer, is_repeat = idempotency.once(view.actor, key, asked, act)
        response = Response(**answer)
        response["Idempotent-Replayed"] = str(is_repeat).lower()
        return response

    return handle
