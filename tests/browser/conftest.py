"""Real Chromium against `meanwhile serve`.

`page` is signed in to `server` as `admin`, takes paths such as `page.goto("/admin/")`, and fails its test on
any console error. `audit(page)` fails on a serious accessibility finding.
"""

from contextlib import ExitStack, contextmanager
from urllib.parse import quote

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser import browsing
from tests.support.cluster import Cluster
from tests.support.model import MODEL, ModelServer
from tests.support.needs import need
from tests.support.processes import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    """For one module at a time: while Playwright runs, its event loop keeps Django from the database."""
    need(browsing.CHROMIUM is not None, "Chromium")
    with browsing.chromium() as running:
        yield running


@pytest.fixture(scope="session")
def model_server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def model(model_server):
    """Answers for the agent `model`, which is the default."""
    model_server.script = "All is well."
    model_server.requests.clear()
    return model_server


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory, model_server):
    need(browsing.CHROMIUM is not None, "Chromium")
    with Cluster("embedded", tmp_path_factory.mktemp("browser")) as cluster:
        cluster.api.post("/api/agents", name="model", kind="chat", url=model_server.url, model=MODEL)
        yield cluster


@pytest.fixture
def server(shared_server, model):
    """With no schedules left from another test."""
    for schedule in shared_server.api.get("/api/schedules")["schedules"]:
        shared_server.api.delete(f"/api/schedules/{quote(schedule['name'])}")
    return shared_server


@contextmanager
def watched(browser, cluster, **options):
    with browser.new_context(base_url=cluster.url, **(browsing.DESKTOP | options)) as context:
        context.set_default_timeout(PATIENCE * 1000)
        page, errors = context.new_page(), []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on(
            "request", lambda sent: sent.url.startswith((cluster.url, "data:")) or errors.append(sent.url)
        )
        page.errors = errors
        yield page
        assert errors == []


@pytest.fixture
def visit(browser):
    """Opens a page on a cluster, not signed in. Options are those of Playwright's contexts."""
    with ExitStack() as pages:
        yield lambda cluster, **options: pages.enter_context(watched(browser, cluster, **options))


@pytest.fixture
def page(visit, server):
    page = visit(server)
    browsing.sign_in(page, server)
    return page


@pytest.fixture(scope="session")
def audit():
    axe = Axe()

    def check(page):
        found = axe.run(page).response["violations"]
        serious = [each for each in found if each["impact"] in {"serious", "critical"}]
        assert [(page.url, each["id"], node["html"]) for each in serious for node in each["nodes"]] == []

    return check
