"""Every page, list, call and tool, over HTTP, on a small database and on a large one."""

import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from subprocess import run

from tests.benchmarks.routes import REQUESTS
from tests.support.client import MCP_HEADERS, Api
from tests.support.cluster import Cluster
from tests.support.newcomer import sign_in
from tests.support.template import ROOT

# Schedules, results, unread results, and messages in one session. The small one just fills a page of each.
SIZES = {"small": (60, 600, 100, 100), "large": (100_000, 1_000_000, 10_000, 50_000)}
REPEATS = 7


def start(mode, size, stack):
    cluster = Cluster(mode, stack.enter_context(tempfile.TemporaryDirectory()), own_postgres=True)
    stack.callback(cluster.stop)
    cluster.prepare()
    run(
        [sys.executable, "-m", "tests.benchmarks.history", *map(str, size)],
        env=cluster.env,
        cwd=ROOT,
        check=True,
    )
    cluster.start()
    cookie = sign_in(cluster.command("user", "link", "admin").stdout.split()[-1])
    return (
        cluster.api,
        cluster.api_with("--for-agent"),
        Api(cluster.url),
        {"Cookie": f"{cookie.name}={cookie.value}"},
    )


def time_one(server, method, path, body):
    api, agent, browser, cookie = server
    began = time.perf_counter()
    if path == "/mcp":
        response = agent.request(method, path, body, headers=MCP_HEADERS)
    elif path.startswith(("/api", "/metrics")):
        response = api.request(method, path, body)
    else:
        response = browser.request(method, path, body, headers=cookie)
    assert response.status < 300, f"{method} {path} gave {response.status}: {response.text[:300]}"
    return (time.perf_counter() - began) * 1000


def measure(mode):
    """For each request, the median milliseconds on the small and on the large database, taken in turn."""
    with ExitStack() as stack:
        servers = [start(mode, size, stack) for size in SIZES.values()]
        found = {}
        for name, request in REQUESTS.items():
            rounds = [[time_one(server, *request) for server in servers] for _ in range(1 + REPEATS)]
            found[name] = [statistics.median(times) for times in zip(*rounds[1:], strict=True)]
        return found
