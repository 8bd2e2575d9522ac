"""The web server of `meanwhile serve` and `meanwhile web`."""

import errno
import os
import socket
from ipaddress import ip_address
from types import FrameType

import uvicorn
from django.conf import settings
from django.core.management import CommandError
from django.urls import get_resolver

from config import home
from config.child import Child

LAST_REQUESTS_SECONDS = 5


def listen(host: str, port: int) -> socket.socket:
    """Open the port and write the address to the home. Call it before loading settings, which read that."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CommandError(f"Port {port} is taken by another program. Choose one with --port.") from None
        raise CommandError(f"Meanwhile can't listen on {host}, port {port}: {error.strerror}.") from None
    if is_on_all_interfaces(listener):
        host = "::1" if ":" in host else "127.0.0.1"
    name = f"[{host}]" if ":" in host else host.lower()
    # Replaced atomically, because other processes may be reading it.
    draft = home.ADDRESS.with_suffix(f".{os.getpid()}")
    draft.write_text(f"http://{name}:{listener.getsockname()[1]}")
    draft.replace(home.ADDRESS)
    return listener


def is_on_all_interfaces(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_unspecified


def announce(listener: socket.socket) -> None:
    print(f"Meanwhile is running at {settings.MEANWHILE_URL}", flush=True)
    if is_on_all_interfaces(listener) and not os.environ.get("MEANWHILE_URL"):
        example = f"http://{socket.gethostname()}:{listener.getsockname()[1]}"
        print(f"Other machines are refused until you set MEANWHILE_URL, such as {example}", flush=True)


class WebServer(uvicorn.Server):
    """Runs until it is told to stop, or `child` ends."""

    def __init__(self, child: Child | None = None) -> None:
        config = uvicorn.Config(
            "config.asgi:application",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,  # It would log sign-in links.
            server_header=False,
            timeout_graceful_shutdown=LAST_REQUESTS_SECONDS,
        )
        super().__init__(config)
        self.child = child
        self.was_stopped = False
        # Load every view now, so that the first request doesn't wait for it.
        config.load()
        get_resolver().check()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's, this doesn't raise the signal again: a requested stop exits with 0."""
        self.was_stopped = self.should_exit = True
        if self.child:
            self.child.stop()

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or bool(self.child and self.child.has_ended())
