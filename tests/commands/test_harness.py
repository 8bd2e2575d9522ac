"""The servers and processes that other tests stand on."""

import sys

import psutil

from tests.support.cluster import wait_until
from tests.support.processes import Process, has_ended
from tests.support.services import Redis
from tests.support.template import ROOT

STARTS_A_CHILD = """
import sys, time
from tests.support.processes import Process
print(Process("sleep", ["sleep", "600"], sys.argv[1]).start().pid, flush=True)
time.sleep(600)
"""


def test_children_die_with_the_tests(tmp_path):
    with Process("tests", [sys.executable, "-c", STARTS_A_CHILD, tmp_path], tmp_path, cwd=ROOT) as tests:
        child = psutil.Process(int(wait_until(tests.log)))
        tests.popen.kill()
        wait_until(lambda: has_ended(child))


def test_freezing_and_killing_reach_the_whole_tree(tmp_path):
    with Process("shell", ["sh", "-c", "sleep 600; true"], tmp_path) as shell:
        tree = wait_until(lambda: len(found := shell.tree()) == 2 and found)
        shell.freeze()
        wait_until(lambda: {process.status() for process in tree} == {psutil.STATUS_STOPPED})
    assert all(map(has_ended, tree))


def test_redis_can_be_flushed_and_restarted():
    with Redis() as server, server.client() as client:
        for empty in (server.flush, server.restart):
            client.set("key", 1)
            empty()
            assert client.get("key") is None
