"""JSON in and out, whatever the Content-Type and Accept headers say."""

import json
from collections.abc import Iterable
from typing import IO, Any

import orjson
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser, JSONParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from sessions_app.errors import Invalid
from sessions_app.inputs import why_unstorable
from sessions_app.text import one_line, storable

DEEPEST = 32


class Renderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, accepted_media_type: Any = None, renderer_context: Any = None) -> bytes:
        return (
            b"" if data is None else orjson.dumps(data, option=orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE)
        )


class Parser(JSONParser):
    def parse(self, stream: IO[Any], media_type: Any = None, parser_context: Any = None) -> dict[str, Any]:
        try:
            # Not orjson, which would round a long integer to a float without a word.
            data = json.loads(stream.read().strip() or b"{}")
        except ValueError as error:
            raise Invalid(f"The request's body is not JSON: {error}.") from None
        except RecursionError:
            raise Invalid(f"The request's body is nested more than {DEEPEST} levels deep.") from None
        if not isinstance(data, dict):
            raise Invalid("The request must be a JSON object.")
        for name, value in data.items():
            if fault := why_unstorable(value, DEEPEST):
                raise Invalid.field(storable(one_line(name, 100)), fault)
        return data


class AlwaysJson(BaseContentNegotiation):
    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser:
        return next(iter(parsers))

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> tuple[Any, str]:
        return renderers[0], renderers[0].media_type
