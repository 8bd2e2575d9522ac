"""What every call has in common."""

from collections.abc import Callable
from typing import Any, ClassVar, cast

from django.db.models import QuerySet
from rest_framework.exceptions import MethodNotAllowed
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from scheduling import visible
from sessions_app.access import Actor
from sessions_app.errors import Invalid, NotFound
from sessions_app.inputs import Input
from sessions_app.text import one_line, storable

from .paging import PageQuery


class ActorViewSet(GenericViewSet[Any]):
    """Knows who is asking, and refuses a parameter or a field that the call would ignore."""

    http_method_names = ["get", "post", "put", "patch", "delete", "head"]
    lookup_field = "id"
    # A name may hold dots, and a malformed id gets the same 404 as an unknown one.
    lookup_value_regex = "[^/]+"
    list_query: ClassVar[type[PageQuery]] = PageQuery
    # By view action, the input that its body is read with.
    bodies: ClassVar[dict[str, type[Input]]] = {}

    @property
    def actor(self) -> Actor:
        return cast(Actor, self.request.auth)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        if request.method not in self.allowed_methods:
            raise MethodNotAllowed(str(request.method))
        super().initial(request, *args, **kwargs)
        # DRF takes an empty form for a QueryDict, in which a missing boolean means false.
        self.body = dict(request.data)
        if self.body and self.action not in self.bodies:
            Input.read(self.body)
        self.query = (self.list_query if self.action == "list" else Input).read(_parameters(request))

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        response["Cache-Control"] = "no-store"
        return super().finalize_response(request, response, *args, **kwargs)

    def present(self, instance: object, status: int = 200) -> Response:
        return Response(self.get_serializer(instance).data, status)


class OfSchedulesViewSet(ListModelMixin, ActorViewSet):
    """Rows that schedules leave: those of the one in the path, or in `?schedule=`, or else of all."""

    rows_for: ClassVar[Callable[[Actor], QuerySet[Any]]]

    def get_queryset(self) -> QuerySet[Any]:
        found = type(self).rows_for(self.actor)
        if not (name := self.kwargs.get("name") or self.query.get("schedule")):
            return found
        try:
            schedule = visible.find_schedule(self.actor, name)
        except NotFound:
            if "name" in self.kwargs:
                raise
            return found.none()
        # Without the owner in the query, the database takes the schedule's index.
        return (found if self.actor.is_scoped else found.model.objects.all()).filter(schedule=schedule)


def _parameters(request: Request) -> dict[str, Any]:
    """A parameter that is left empty is not given."""
    for name, values in request.query_params.lists():
        if len(values) > 1:
            raise Invalid.field(storable(one_line(name, 100)), "Give this parameter only once.")
    return {name: value for name, value in request.query_params.items() if value != ""}
