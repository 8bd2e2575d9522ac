import pytest
from django.db import IntegrityError, OperationalError, connection

from sessions_app.errors import DATABASE_AWAY
from sessions_app.models import Token
from tests.mcp.rpc import ACCEPT, Rpc


@pytest.mark.parametrize(
    "header", ["", "Bearer", "Bearer mw_wrong", "Basic {secret}", "{secret}", "Bearer é"]
)
def test_only_a_bearer_token_opens_it_even_to_a_signed_in_browser(client, user, header):
    secret = Token.objects.issue(user=user)[1]
    client.force_login(user)
    response = client.post("/mcp", headers={"Authorization": header.format(secret=secret)})
    assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")


def test_a_disabled_users_token_is_refused(user):
    rpc = Rpc.of(user)
    user.is_active = False
    user.save()
    assert rpc.post("tools/list").status_code == 401


def test_the_schemes_case_and_a_trailing_slash_do_not_matter(client, user):
    headers = ACCEPT | {"Authorization": f"bearer  {Token.objects.issue(user=user, for_agent=True)[1]} "}
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert client.post("/mcp/", ping, "application/json", headers=headers).json()["result"] == {}


def test_a_header_need_not_be_ascii(user):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    response = Rpc.of(user).client.post("/mcp", ping, "application/json", headers={"User-Agent": "Zoë"})
    assert response.json()["result"] == {}


def test_no_request_can_hold_a_thread_with_a_stream(user):
    rpc = Rpc.of(user)
    assert rpc.client.get("/mcp").status_code == 405
    version = "2026-07-28"
    meta = {
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"_meta": meta, "notifications": {"toolsListChanged": True}}
    listen = {"jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen", "params": params}
    headers = {"MCP-Protocol-Version": version, "Mcp-Method": "subscriptions/listen"}
    response = rpc.client.post("/mcp", listen, "application/json", headers=headers)
    assert response.json()["error"]["code"] == -32601


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"\xff", b"[" * 100_000, b'{"jsonrpc": "2.0"}', b'{"method": "\\ud800", "id": 1}'],
    ids=lambda body: repr(body[:20]),
)
def test_what_is_no_request_gets_an_error(user, body):
    response = Rpc.of(user).client.generic("POST", "/mcp", body, CONTENT_TYPE="application/json")
    assert response.status_code == 400
    assert response.json()["error"]["message"]


def test_an_unknown_tool_is_answered_with_those_that_exist(user):
    error = Rpc.of(user).post("tools/call", {"name": "approve_schedule"}).json()["error"]
    assert "schedule_task, list_schedules" in error["message"]


def test_the_tools_say_which_only_read_and_which_destroy(user):
    tools = Rpc.of(user).post("tools/list").json()["result"]["tools"]

    def hinted(hint):
        return {tool["name"] for tool in tools if tool["annotations"][hint]}

    assert hinted("readOnlyHint") == {
        "list_schedules",
        "get_schedule_results",
        "preview_schedule",
        "while_you_were_away",
    }
    assert hinted("destructiveHint") == {"update_schedule", "cancel_schedule"}
    assert all(tool["description"] and "now" in tool["outputSchema"]["properties"] for tool in tools)


def failing_on(table, error=OperationalError):
    def execute(run, sql, *rest):
        if table in sql:
            raise error("No route to db.internal")
        return run(sql, *rest)

    return connection.execute_wrapper(execute)


def test_a_database_outage_is_named_without_the_databases_own_words(user):
    rpc = Rpc.of(user)

    with failing_on("sessions_app_token"):
        response = rpc.post("tools/list")
    assert (response.status_code, response.json()["detail"]) == (503, DATABASE_AWAY)
    with failing_on("scheduling_schedule"):
        assert rpc.refusal("list_schedules") == DATABASE_AWAY


@pytest.mark.parametrize(("error", "said"), [(IntegrityError, "Another request"), (KeyError, "has a fault")])
def test_no_other_error_reaches_the_caller_in_its_own_words(user, error, said):
    rpc = Rpc.of(user)
    with failing_on("scheduling_schedule", error):
        refusal = rpc.refusal("list_schedules")
    assert said in refusal
    assert "db.internal" not in refusal
