"""Child processes that tests can kill, freeze and restart, and that never outlive the tests."""

import random
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

# Seconds that a test waits for anything. Only a failing test should use them up, however slow the machine.
PATIENCE = 120


def wait_until(condition, timeout=PATIENCE, *, what=None):
    """The first truthy value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout} s in vain for {what or condition}")
        time.sleep(0.05)
    return value


def free_port():
    """From below the ports that outgoing connections take, so that it stays free across a restart."""
    while True:
        port = random.SystemRandom().randrange(12_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Process:
    """`options` go to Popen. `orphan_signal` is what it gets if the tests die first."""

    def __init__(self, name, command, folder, *, orphan_signal="KILL", **options):
        self.name = name
        self.command = [str(part) for part in command]
        self.log_file = Path(folder) / f"{name}.log"
        self.orphan_signal = orphan_signal
        self.options = {"cwd": folder} | options
        self.popen = self.guard = None

    def __repr__(self):
        return f"<{self.name}>"

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.kill()

    @property
    def pid(self):
        return self.popen.pid

    @property
    def alive(self):
        return self.popen is not None and self.popen.poll() is None

    def log(self):
        return self.log_file.read_text(errors="replace") if self.log_file.exists() else ""

    def tree(self):
        """The process and its descendants, as psutil's."""
        with suppress(psutil.NoSuchProcess):
            if self.alive:
                root = psutil.Process(self.pid)
                return [root, *root.children(recursive=True)]
        return []

    def start(self):
        assert not self.alive, f"{self.name} is already running"
        self._dismiss_guard()
        with self.log_file.open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.popen = subprocess.Popen(self.command, start_new_session=True, **streams, **self.options)
        # Its input ends when this process does, however that happens.
        guard = f"read line; kill -s {self.orphan_signal} -- -{self.pid} 2>/dev/null"
        self.guard = subprocess.Popen(["sh", "-c", guard], stdin=subprocess.PIPE, start_new_session=True)
        return self

    def signal(self, number):
        """Send a signal to the whole tree, and return those that got it."""
        tree = self.tree()
        for process in tree:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        return tree

    def wait(self, timeout=PATIENCE):
        """The exit code."""
        return self.popen.wait(timeout)

    def kill(self):
        """SIGKILL the whole tree. It is frozen first, so that no part sees another die."""
        self.freeze()
        tree = self.signal(signal.SIGKILL)
        if self.popen:
            self.wait()
        wait_until(lambda: all(map(has_ended, tree)), what=f"{self.name} to die")
        self._dismiss_guard()

    def term(self, *, wait=True):
        """SIGTERM, as a supervisor sends it: the process stops its own children. Returns the exit code."""
        self.popen.terminate()
        self.thaw()
        return self.wait() if wait else None

    def freeze(self):
        self.signal(signal.SIGSTOP)

    def thaw(self):
        self.signal(signal.SIGCONT)

    def restart(self):
        """Start it again, killing it first if it still runs."""
        self.kill()
        return self.start()

    def _dismiss_guard(self):
        if self.guard:
            self.guard.kill()
            self.guard.communicate()
            self.guard = None
