"""Chromium, and a person's ways with the panel."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.template import ROOT

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS) as it,
    ):
        yield it


def sign_in(page, cluster):
    page.goto(f"{cluster.url}/sign-in")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(cluster.password)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(f"{cluster.url}/")


def fill_with_examples(cluster, origin):
    """Before the cluster starts, because the examples are played through an engine of their own."""
    code = f"from tests.browser.example import fill; fill({origin!r})"
    cluster.prepare().command("shell", "--no-imports", "--pythonpath", ROOT, "-c", code)


def example_pages(cluster):
    """A name and a path for each page of a cluster that has the examples."""
    [(trends, session)] = cluster.sql(
        "SELECT id, session_id FROM scheduling_schedule WHERE name = 'morning_trends'"
    )
    [(pending,)] = cluster.sql("SELECT id FROM scheduling_schedule WHERE status = 'pending'")
    [(failed,)] = cluster.sql("SELECT max(id) FROM scheduling_run WHERE status = 'failed'")
    [(newest,)] = cluster.sql("SELECT max(id) FROM sessions_app_session")
    return {
        "home": f"/?shown={trends}",
        "approval": f"/?open={pending}",
        "results": "/results",
        "schedules": "/schedules",
        "schedule": "/schedules/morning_trends",
        "changes": "/schedules/errors/changes",
        "edit": "/schedules/morning_trends/edit",
        "run": f"/runs/{failed}",
        "sessions": "/sessions",
        "session": f"/sessions/{session}",
        "digest": f"/sessions/{newest}",
        "account": "/settings",
        "agents": "/settings/agents",
        "agent": "/settings/agents/researcher",
        "coding-agent": "/settings/new-agent?service=claude-code",
        "channels": "/settings/channels",
        "tokens": "/settings/tokens",
        "spend": "/settings/spend",
        "status": "/status",
    }
