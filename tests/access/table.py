"""Every way in, each aimed at the planted rows. A new route or tool needs one line here.

The {placeholders} are those of World.names. A row must succeed for the owner, unless `status` says otherwise.
"""

from dataclasses import dataclass, field


@dataclass
class Row:
    request: str
    body: dict = field(default_factory=dict)
    public: bool = False
    status: int | None = None


def tool(tool, /, **arguments):
    params = {"name": tool, "arguments": arguments}
    return Row("POST /mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})


TASK = {"prompt": "Mine now", "when": "every 1h"}

MCP = [
    tool("schedule_task", **TASK, session="{session}"),
    tool("schedule_task", **TASK, agent="{agent}"),
    tool("list_schedules"),
    tool("update_schedule", name="{schedule}", prompt="Mine now"),
    tool("update_schedule", name="{pending}", interval="2h"),
    tool("pause_schedule", name="{schedule}"),
    tool("resume_schedule", name="{paused}"),
    tool("cancel_schedule", name="{schedule}"),
    tool("run_schedule_now", name="{schedule}"),
    tool("get_schedule_results", name="{schedule}"),
    tool("preview_schedule", interval="1h"),
    tool("while_you_were_away"),
    tool("mark_results_read", cursor="{cursor}"),
]

REST = [
    Row("GET /api/schedules"),
    Row("GET /api/schedules?session={session}"),
    Row("GET /api/schedules?agent={agent}&q=prompt"),
    Row("POST /api/schedules", TASK | {"session": "{session}"}),
    Row("POST /api/schedules", TASK | {"agent": "{agent}"}),
    Row("POST /api/schedules", TASK | {"notify": {"channels": ["{channel}"]}}),
    Row("POST /api/schedules", TASK | {"name": "{schedule}"}, status=409),
    Row("GET /api/schedules/{schedule}"),
    Row("PUT /api/schedules/{schedule}", TASK),
    Row("PATCH /api/schedules/{paused}", {"status": "active"}),
    Row("PATCH /api/schedules/{pending}", {"status": "active"}, status=409),
    Row("DELETE /api/schedules/{schedule}"),
    Row("POST /api/schedules/{schedule}/run"),
    Row("POST /api/schedules/{pending}/run", status=409),
    Row("POST /api/schedules/{pending}/approve"),
    Row("GET /api/schedules/{schedule}/results"),
    Row("GET /api/schedules/{schedule}/runs"),
    Row("GET /api/schedules/{schedule}/events"),
    Row("GET /api/schedules/{schedule}/notifications"),
    Row("GET /api/schedules/{schedule}/spend"),
    Row("POST /api/preview", {"when": "every 1h"}),
    Row("GET /api/runs/{failed_run}"),
    Row("POST /api/runs/{waiting_run}/cancel"),
    Row("POST /api/runs/{failed_run}/retry"),
    Row("GET /api/results"),
    Row("GET /api/results?schedule={schedule}&q=reply"),
    Row("GET /api/results/{result}"),
    Row("PATCH /api/results/{result}", {"read": True}),
    Row("GET /api/digest"),
    Row("POST /api/digest/read", {"cursor": "{cursor}"}),
    Row("GET /api/sessions"),
    Row("POST /api/sessions"),
    Row("POST /api/sessions", {"agent": "{agent}"}),
    Row("GET /api/sessions/{session}"),
    Row("DELETE /api/sessions/{session}"),
    Row("GET /api/sessions/{session}/messages"),
    Row("POST /api/sessions/{session}/messages", {"text": "Hello"}),
    Row("POST /api/sessions/{session}/messages", {"text": "/schedule off"}),
    Row("GET /api/agents"),
    Row("POST /api/agents", {"name": "fresh", "kind": "webhook", "url": "{server}"}),
    Row("GET /api/agents/{agent}"),
    Row("PATCH /api/agents/{agent}", {"shared": True}),
    Row("DELETE /api/agents/{spare}"),
    Row("POST /api/agents/{agent}/test"),
    Row("GET /api/channels"),
    Row("POST /api/channels", {"name": "fresh", "url": "{apprise}"}),
    Row("GET /api/channels/{channel}"),
    Row("PATCH /api/channels/{channel}", {"shared": True}),
    Row("DELETE /api/channels/{channel}"),
    Row("POST /api/channels/{channel}/test"),
    Row("GET /api/spend"),
    Row("GET /api/me"),
    Row("PATCH /api/me", {"default_agent": "{spare}"}),
    Row("GET /api/tokens"),
    Row("POST /api/tokens", {"session": "{session}"}),
    Row("DELETE /api/tokens/{token}"),
    Row("GET /api/schema", public=True),
    Row("GET /api/docs", public=True),
    Row("GET /api/nothing", public=True, status=404),
    Row("GET /healthz", public=True, status=503),
    Row("GET /metrics"),
]

PANEL = [
    Row("GET /sign-in", public=True),
    Row("POST /sign-out"),
    Row("GET /link", public=True),
    Row("GET /welcome"),
    Row("GET /"),
    Row("GET /?open={schedule_id}"),
    Row("GET /pulse"),
    Row("POST /inbox/read", {"cursor": "{cursor}", "all": "1"}),
    Row("POST /inbox/undo"),
    Row("GET /results?open={result}"),
    Row("GET /results?schedule={schedule}"),
    Row("POST /results/{result}/read", {"read": "1"}),
    Row("GET /new?copy={schedule}"),
    Row("GET /new?session={session}"),
    Row("POST /new", TASK | {"session": "{session}", "agent": "{agent}"}),
    Row("POST /new/preview", TASK),
    Row("POST /bulk", {"verb": "delete", "name": "{schedule}"}),
    Row("GET /schedules"),
    Row("GET /schedules?agent={agent_id}"),
    Row("GET /schedules/{schedule}"),
    Row("GET /schedules/{schedule}/changes"),
    Row("GET /schedules/{schedule}/notifications"),
    Row("GET /schedules/{schedule}/edit"),
    Row("POST /schedules/{schedule}/edit", TASK),
    Row("POST /schedules/{schedule}/preview", TASK),
    Row("POST /schedules/{pending}/approve", {"version": "1"}),
    Row("POST /schedules/{pending}/reject", {"version": "1"}),
    Row("POST /schedules/{paused}/rollback", {"version": "1", "shown": "{paused_etag}"}),
    Row("POST /schedules/{schedule}/pause"),
    Row("POST /schedules/{paused}/resume"),
    Row("POST /schedules/{schedule}/run"),
    Row("POST /schedules/{schedule}/cancel"),
    Row("POST /schedules/{schedule}/delete"),
    Row("GET /runs/{failed_run}"),
    Row("POST /runs/{waiting_run}/cancel"),
    Row("POST /runs/{failed_run}/retry"),
    Row("GET /sessions"),
    Row("POST /sessions/open", {"agent": "{agent}"}),
    Row("GET /sessions/{session}"),
    Row("POST /sessions/{session}/messages", {"text": "Hello"}),
    Row("POST /sessions/{session}/delete"),
    Row("GET /settings"),
    Row("POST /settings", {"default_agent": "{spare}"}),
    Row("GET /settings/agents"),
    Row("GET /settings/new-agent"),
    Row("POST /settings/new-agent/try?service=webhook"),
    Row("GET /settings/agents/{agent}"),
    Row("POST /settings/agents/{agent}", {"name": "taken", "url": "{server}"}),
    Row("POST /settings/agents/{agent}/try", {"name": "taken", "url": "{server}"}),
    Row("POST /settings/agents/{agent}/test"),
    Row("POST /settings/agents/{spare}/delete"),
    Row("GET /settings/channels"),
    Row("GET /settings/channels/{channel}"),
    Row("POST /settings/channels/{channel}", {"name": "taken"}),
    Row("POST /settings/channels/{channel}/test"),
    Row("POST /settings/channels/{channel}/delete"),
    Row("GET /settings/tokens"),
    Row("POST /settings/tokens", {"name": "mine", "session": "{session}"}),
    Row("POST /settings/tokens/{token}/revoke"),
    Row("GET /settings/spend"),
    Row("GET /status"),
]

ROWS = [*MCP, *REST, *PANEL]
