"""What Meanwhile costs when it does nothing, and how soon it starts."""

import statistics
import subprocess
import tempfile
import time
from itertools import pairwise

from tests.benchmarks.contenders import meanwhile
from tests.benchmarks.work import DAY, Work
from tests.support.cluster import MEANWHILE, Cluster
from tests.support.processes import wait_until

IDLE_SECONDS = 10


def idle(mode, repeats):
    """With 100,000 schedules stored: the percent of a core, and the resident MiB, of all its processes."""
    work = Work(100_000, rate=20, receiver="http://127.0.0.1:9", start=int(time.time()) + DAY)
    with tempfile.TemporaryDirectory() as folder, meanwhile(mode, work, folder) as running:
        tree = [member for process in running.processes for member in process.tree()]
        time.sleep(5)
        used = [sum(sum(member.cpu_times()[:2]) for member in tree)]
        for _ in range(repeats):
            time.sleep(IDLE_SECONDS)
            used.append(sum(sum(member.cpu_times()[:2]) for member in tree))
        percents = [(after - before) / IDLE_SECONDS * 100 for before, after in pairwise(used)]
        return statistics.median(percents), sum(member.memory_info().rss for member in tree) / 2**20


def start_up(repeats):
    """Median seconds for `meanwhile --help`, and from `serve` to healthy: the first time, and later."""
    times = {"--help": [], "serve, first start": [], "serve": []}

    def timed(name, step):
        began = time.perf_counter()
        step()
        times[name].append(time.perf_counter() - began)

    def serve():
        cluster.web.start()
        wait_until(lambda: is_healthy(cluster))

    for _ in range(repeats):
        timed("--help", lambda: subprocess.run([MEANWHILE, "--help"], capture_output=True, check=True))
        with tempfile.TemporaryDirectory() as folder:
            cluster = Cluster("embedded", folder)
            for name in ("serve, first start", "serve"):
                timed(name, serve)
                cluster.term()
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def is_healthy(cluster):
    try:
        return cluster.api.request("GET", "/healthz").status == 200
    except ConnectionError:
        return False
