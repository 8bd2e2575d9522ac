"""JSON in and out, whatever the Content-Type and Accept headers say."""

import json
import math
from typing import Any

import orjson
from django.http import HttpRequest
from rest_framework.renderers import BaseRenderer

from sessions_app.errors import Invalid
from sessions_app.text import UNSTORABLE, one_line, storable

DEEPEST = 32


class Renderer(BaseRenderer):
    media_type = "application/json"
    charset = None

    def render(self, data: Any, accepted_media_type: Any = None, renderer_context: Any = None) -> bytes:
        return (
            b"" if data is None else orjson.dumps(data, option=orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE)
        )


def read(request: HttpRequest) -> dict[str, Any]:
    """The body's fields. No body is the same as `{}`."""
    try:
        # Not orjson, which would round a long integer to a float without a word.
        data = json.loads(request.body.strip() or b"{}")
    except ValueError as error:
        raise Invalid(f"The request's body is not JSON: {error}.") from None
    except RecursionError:
        raise Invalid(f"The request's body is nested more than {DEEPEST} levels deep.") from None
    if not isinstance(data, dict):
        raise Invalid("The request must be a JSON object.")
    for name, value in data.items():
        if fault := _fault(value, DEEPEST):
            raise Invalid.field(storable(one_line(name, 100)), fault)
    return data


def _fault(value: object, depth: int) -> str | None:
    """Why no database could keep the value, if none could."""
    if isinstance(value, str) and UNSTORABLE.search(value):
        return "Must not hold NUL or half of a surrogate pair."
    if isinstance(value, float) and not math.isfinite(value):
        return "Must not hold NaN or an infinite number."
    if not isinstance(value, dict | list):
        return None
    if depth == 0:
        return "Is nested too deeply."
    parts = [*value, *value.values()] if isinstance(value, dict) else value
    return next(filter(None, (_fault(part, depth - 1) for part in parts)), None)
