"""Runs a command in a network namespace that has only loopback, so that nothing it starts can reach out.

    python -m tests.support.loopback pytest tests/agents/opencode

Where the system allows no such namespace, the command runs as it is.
"""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

# From Linux's netdevice(7).
GET_FLAGS, SET_FLAGS, UP = 0x8913, 0x8914, 1
REQUEST = struct.Struct("16sH22x")


def interface_flags(operation, name, flags=0):
    with socket.socket() as handle:
        return REQUEST.unpack(fcntl.ioctl(handle, operation, REQUEST.pack(name.encode(), flags)))[1]


def interfaces_up():
    return [name for _, name in socket.if_nameindex() if interface_flags(GET_FLAGS, name) & UP]


def is_all_there_is():
    return sys.platform == "linux" and interfaces_up() == ["lo"]


def unshare_command():
    """The prefix that gives a command a new network namespace, or None if that is not allowed here."""
    command = ["unshare", "--net"]
    if os.geteuid() != 0:
        command += ["--user", "--map-current-user", "--keep-caps"]
    if not shutil.which("unshare") or subprocess.run([*command, "true"], capture_output=True).returncode:
        return None
    return command


def main(command):
    if command[0] == "--inside":
        interface_flags(SET_FLAGS, "lo", interface_flags(GET_FLAGS, "lo") | UP)
        command = command[1:]
    elif not is_all_there_is() and (unshare := unshare_command()):
        command = [*unshare, sys.executable, "-m", __spec__.name, "--inside", *command]
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
