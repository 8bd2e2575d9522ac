"""The servers and processes that other tests stand on."""

import subprocess
import sys

import psutil

from tests.support import loopback
from tests.support.cluster import wait_until
from tests.support.deadlock import deadlock
from tests.support.needs import need
from tests.support.processes import Process, has_ended
from tests.support.services import Postgres, Redis
from tests.support.template import ROOT

STARTS_A_CHILD = """
import sys, time
from tests.support.processes import Process
print(Process("sleep", ["sleep", "600"], sys.argv[1]).start().pid, flush=True)
time.sleep(600)
"""
USES_LOOPBACK = """
import socket
from tests.support.loopback import interfaces_up
with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
    print(*interfaces_up())
"""


def test_a_command_can_be_given_a_network_that_has_only_loopback():
    need(loopback.is_all_there_is() or bool(loopback.unshare_command()), "network namespaces (unshare)")
    command = [sys.executable, "-m", loopback.__name__, sys.executable, "-c", USES_LOOPBACK]
    assert subprocess.check_output(command, cwd=ROOT, text=True) == "lo\n"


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


def test_a_deadlock_is_still_known_after_postgresql_restarts():
    with Postgres(durable=False) as server:
        assert server.deadlocks() == []
        deadlock(server.url)
        server.restart()
        [said] = server.deadlocks()
    assert said.count("pg_advisory_xact_lock") == 2
