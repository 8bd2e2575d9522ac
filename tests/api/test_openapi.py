"""The schema is valid, and generated requests meet no 500 and no answer that breaks it."""

import subprocess
import sys

import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from scheduling.api.openapi import EXAMPLES
from scheduling.models import Process

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
NOWHERE = "127.0.0.1:9/never-called"
# Generated text is hardly ever a valid phrase or a row's name, so most requests are given real ones.
REQUIRED = {
    "/api/schedules": {"when": "every 10m"},
    "/api/preview": {"when": "daily at 9am"},
    "/api/agents": {"url": f"http://{NOWHERE}"},
}


def test_the_schema_is_valid_needs_no_token_and_states_the_limits(client):
    schema = client.get("/api/schema").json()

    validate_schema(schema)
    assert not GENERATOR_STATS
    assert schema["components"]["schemas"]["ScheduleInput"]["properties"]["prompt"]["maxLength"] == 16_000
    limit = next(p for p in schema["paths"]["/api/results"]["get"]["parameters"] if p["name"] == "limit")
    assert limit["schema"] == {"type": "integer", "minimum": 1, "maximum": 500, "default": 50}


def test_the_views_load_without_the_schemas_generator():
    load = "import sys, django; django.setup(); import config.urls"
    check = "sys.exit('drf_spectacular.openapi' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", f"{load}; {check}"]).returncode == 0


def test_each_example_is_accepted(api):
    api.post("/api/agents", EXAMPLES["AgentInput"])
    api.patch("/api/agents/local", EXAMPLES["AgentEditInput"])
    api.post("/api/schedules", EXAMPLES["ScheduleInput"])
    api.patch("/api/schedules/stretch", EXAMPLES["ScheduleEditInput"])
    api.post("/api/preview", EXAMPLES["PreviewInput"], 200)
    api.patch("/api/me", EXAMPLES["AccountInput"])
    session = api.post("/api/sessions", EXAMPLES["SessionInput"])
    api.post(f"/api/sessions/{session['id']}/messages", EXAMPLES["MessageInput"], 202)


def test_the_docs_load_only_this_servers_files(client):
    page = client.get("/api/docs")

    assert "default-src 'self'" in page["Content-Security-Policy"]
    assert b"//" not in page.content
    for path in [part.split('"')[0] for part in page.text.split('="/')[1:]]:
        assert client.get(f"/{path}").status_code == 200


@pytest.fixture
def rows(transactional_db, api, api_for, engine, clock):
    """One of each, by the first part of its address."""
    for role in Process.Role:
        Process.objects.register(role)
    schedule = api.schedule("errors")
    run = api.post("/api/schedules/errors/run", status=202)
    engine.fail(engine.start())
    api.post("/api/channels", {"name": "team", "url": f"json://{NOWHERE}"})
    api.post("/api/agents", {"name": "chat", "kind": "chat", "url": f"http://{NOWHERE}"})
    api_for()
    return {
        "schedules": "errors",
        "runs": run["id"],
        "results": api.get("/api/results")["results"][0]["id"],
        "sessions": schedule["session_id"],
        "agents": "chat",
        "channels": "team",
        "tokens": api.get("/api/tokens")["tokens"][0]["id"],
    }


@pytest.mark.parametrize("mode", GenerationMode)
def test_generated_requests_get_answers_that_the_schema_describes(rows, api, mode):
    schema = schemathesis.openapi.from_wsgi("/api/schema", get_wsgi_application())
    # The two tests are the only operations that call out, and no worker runs.
    operations = [found.ok() for found in schema.exclude(path_regex="/test$").get_all_operations()]
    headers = {"Authorization": api.client.defaults["HTTP_AUTHORIZATION"], "Host": "localhost"}
    statuses = set()

    def fuzz(operation):
        takes_input = operation.body or operation.query or operation.path_parameters

        @settings(
            max_examples=12 if operation.body else 3,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(mode if takes_input else GenerationMode.POSITIVE), st.integers(0, 3))
        def call(case, keep_as_generated):
            if keep_as_generated != 3:
                for name in case.path_parameters or {}:
                    case.path_parameters[name] = rows[case.path.split("/")[2]]
                if isinstance(case.body, dict):
                    case.body = case.body | REQUIRED.get(case.path, {})
            if case.path.startswith("/api/channels") and isinstance(case.body, dict) and "url" in case.body:
                case.body = case.body | {"url": f"json://{NOWHERE}"}
            statuses.add(case.call_and_validate(headers=headers, checks=CHECKS).status_code)

        call()

    for operation in sorted(operations, key=lambda operation: operation.method == "delete"):
        fuzz(operation)

    assert statuses >= {200, 202, 204, 400, 404}
