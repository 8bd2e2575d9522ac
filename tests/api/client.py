"""Calls the API in this process, and holds every answer to the OpenAPI schema."""

import json
import re
from functools import cache

from django.test import Client
from django.urls import resolve
from jsonschema import Draft202012Validator

from scheduling.api.manual import document


class Api:
    """Each call asserts its status, and returns the body."""

    def __init__(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.client = Client(enforce_csrf_checks=True, headers=headers)

    def get(self, path, status=200, **query):
        return self.send("GET", path, b"", status, **({"query_params": query} if query else {}))

    def post(self, path, body=b"", status=201, **options):
        return self.send("POST", path, body, status, **options)

    def patch(self, path, body, status=200):
        return self.send("PATCH", path, body, status)

    def delete(self, path, status=204):
        return self.send("DELETE", path, b"", status)

    def send(self, method, path, body, status, content_type="application/json", **options):
        content = body if isinstance(body, bytes) else json.dumps(body)
        self.response = response = self.client.generic(method, path, content, content_type, **options)
        assert response.status_code == status, response.content
        answer = response.json() if response.content else None
        if validator := validator_for(method.lower(), response.resolver_match.url_name, status):
            validator.validate(answer)
        return answer

    def schedule(self, name, when="every 10m", **fields):
        return self.post("/api/schedules", {"name": name, "prompt": "Check", "when": when, **fields})

    def pages(self, path, **query):
        pages = [self.get(path, **query)]
        while pages[-1]["next"]:
            pages.append(self.get(pages[-1]["next"]))
        return pages


@cache
def validator_for(method, route, status):
    """Stricter than the schema, which leaves room for new fields: here each must be described."""
    shapes = {
        name: {"additionalProperties": False, **shape}
        for name, shape in document()["components"]["schemas"].items()
    }
    if described := described_at(route).get(method):
        content = described["responses"][str(status)].get("content")
        schema = content["application/json"]["schema"] if content else {"type": "null"}
    else:
        schema = shapes["Error"] if status >= 400 else None
    return schema and Draft202012Validator({**schema, "components": {"schemas": shapes}})


def described_at(route):
    paths = document()["paths"]
    return next((paths[p] for p in paths if resolve(re.sub(r"\{\w+\}", "1", p)).url_name == route), {})
