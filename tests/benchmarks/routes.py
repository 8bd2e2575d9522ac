"""The pages, admin lists, REST calls and MCP tools that are timed on a small and on a large database."""

from tests.support.client import tool_call

# In tests.benchmarks.history, `ticket 0007919` is in one result and `latency` in most.
REST = """
/api/schedules /api/schedules?status=active /api/schedules?status=paused /api/schedules?kind=once
/api/schedules?session=1 /api/schedules?agent=bench /api/schedules?due_before=2000-01-01T00:00:00Z
/api/schedules?q=nothing /api/schedules?q=error /api/schedules/check_0 /api/schedules/check_0/results
/api/schedules/check_0/runs /api/schedules/check_0/events /api/schedules/check_0/notifications
/api/schedules/check_0/revisions /api/runs /api/runs?status=failed
/api/schedules/check_0/spend /api/runs/1 /api/results /api/results?read=false /api/results?read=true
/api/results?success=false /api/results?schedule=check_0 /api/results?q=0007919 /api/results?q=latency
/api/results/1 /api/digest /api/sessions /api/sessions/1 /api/sessions/1/messages /api/agents /api/channels
/api/spend /api/me /healthz /metrics
"""
PAGES = """
/ /pulse /results /results?q=0007919 /results?q=latency /new /schedules /schedules?status=paused
/schedules?q=nothing /schedules/check_0 /schedules/check_0/changes /schedules/check_0/edit /runs/1 /sessions
/sessions/1 /settings /settings/agents /settings/channels /settings/tokens /settings/spend /status
"""
ADMIN = """
scheduling/schedule/ scheduling/run/ scheduling/result/ scheduling/event/ scheduling/notification/
scheduling/spend/ scheduling/result/?q=0007919 scheduling/schedule/?q=nothing sessions_app/session/
sessions_app/message/ sessions_app/agent/ sessions_app/user/ sessions_app/token/
"""
WRITES = [
    ("POST", "/api/schedules", {"prompt": "Stand up", "when": "in 2 days"}),
    ("PATCH", "/api/schedules/check_0", {"when": "in 3 days"}),
    ("POST", "/api/schedules/check_2/run", {}),
    ("POST", "/api/preview", {"when": "weekdays at 9am"}),
    ("PATCH", "/api/results/1", {"read": True}),
    ("POST", "/api/digest/read", {"cursor": "c1.1"}),
    ("POST", "/api/sessions", {}),
    ("POST", "/api/sessions/1/messages", {"text": "/schedule list"}),
]
TOOLS = {
    "schedule_task": {"prompt": "Stretch", "interval": "daily at 9am"},
    "list_schedules": {},
    "update_schedule": {"name": "check_1", "prompt": "Check again"},
    "pause_schedule": {"name": "check_1"},
    "resume_schedule": {"name": "check_1"},
    "cancel_schedule": {"name": "check_3"},
    "run_schedule_now": {"name": "check_4"},
    "get_schedule_results": {"name": "check_0"},
    "preview_schedule": {"interval": "every 2h"},
    "while_you_were_away": {},
    "mark_results_read": {"cursor": "c1.1"},
}

REQUESTS = {
    **{f"GET {path}": ("GET", path, None) for path in [*REST.split(), *PAGES.split()]},
    **{f"GET /admin/{path}": ("GET", f"/admin/{path}", None) for path in ADMIN.split()},
    **{f"{method} {path}": (method, path, body) for method, path, body in WRITES},
    **{f"MCP {name}": ("POST", "/mcp", tool_call(name, arguments)) for name, arguments in TOOLS.items()},
}
