"""Plain functions as DRF views. A function's name, docstring and return type describe it in OpenAPI."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, cast

from django.urls import URLPattern, re_path
from rest_framework.exceptions import NotAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from sessions_app.access import Actor
from sessions_app.errors import Invalid
from sessions_app.inputs import Input
from sessions_app.text import one_line, storable

from . import bodies, errors
from .authentication import Bearer, Browser


@dataclass
class Call:
    """One request, as an operation is given it."""

    request: Request
    # Clean values.
    query: dict[str, Any]
    # As sent: the action reads it.
    body: dict[str, Any]
    # The operation's first, until it says otherwise.
    status: int

    @property
    def actor(self) -> Actor:
        return cast(Actor, self.request.auth)


@dataclass(frozen=True)
class Operation:
    function: Callable[..., Any]
    query: type[Input]
    body: type[Input] | None
    statuses: tuple[int, ...]
    is_public: bool


def operation(
    *statuses: int, query: type[Input] = Input, body: type[Input] | None = None, public: bool = False
) -> Callable[[Callable[..., Any]], Operation]:
    return lambda function: Operation(function, query, body, statuses or (200,), public)


class Endpoint(APIView):
    """The operations at one address, by method."""

    operations: ClassVar[dict[str, Operation]]
    authentication_classes = [Bearer, Browser]

    def perform_content_negotiation(self, request: Request, force: bool = False) -> tuple[Any, str]:
        return bodies.Renderer(), bodies.Renderer.media_type

    def get_exception_handler(self) -> Callable[..., Response]:
        return errors.respond

    def answer(self, request: Request, **path: str) -> Response:
        asked = self.operations["get" if request.method == "HEAD" else str(request.method).lower()]
        if not asked.is_public and request.auth is None:
            raise NotAuthenticated
        body = bodies.read(request._request)
        if body and asked.body is None:
            Input.read(body)
        call = Call(request, _query(request, asked.query), body, asked.statuses[0])
        return Response(asked.function(call, **path), call.status, headers={"Cache-Control": "no-store"})

    def perform_authentication(self, request: Request) -> None:
        """Left to `answer`, so that a public operation needs no database."""


def route(path: str, name: str, **operations: Operation) -> URLPattern:
    """`path` is written as in OpenAPI. One trailing slash is tolerated."""
    methods = [*operations, *(["head"] if "get" in operations else [])]
    members = {"operations": operations, "http_method_names": methods}
    view: type[Endpoint] = type(name, (Endpoint,), members | dict.fromkeys(methods, Endpoint.answer))
    pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", path)
    return re_path(f"^{pattern}/?$", view.as_view(), name=name)


def _query(request: Request, kind: type[Input]) -> dict[str, Any]:
    """A parameter that is left empty is not given."""
    for name, values in request.query_params.lists():
        if len(values) > 1:
            raise Invalid.field(storable(one_line(name, 100)), "Give this parameter only once.")
    return kind.read({name: value for name, value in request.query_params.items() if value != ""})
