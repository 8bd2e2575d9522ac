"""The API's description of itself, which needs no token."""

from functools import cache
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView


@cache
def document() -> dict[str, Any]:
    from drf_spectacular.generators import SchemaGenerator

    schema: dict[str, Any] = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    return schema


class ManualView(APIView):
    http_method_names = ["get", "head"]
    authentication_classes = permission_classes = ()
    schema = None


class SchemaView(ManualView):
    def get(self, request: Request) -> Response:
        return Response(document())


class DocsView(ManualView):
    def get(self, request: Request) -> HttpResponse:
        return render(request, "api/docs.html")
