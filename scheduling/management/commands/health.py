import socket
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from scheduling.models import Process


class Command(BaseCommand):
    help = "For a container's health check: fail unless this role is at work on this machine."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("role", choices=["web", *Process.Role.values])
        parser.add_argument("--port", type=int, default=8000, help="the web server's (default: %(default)s)")

    def handle(self, *args: Any, role: str, port: int, **options: Any) -> None:
        if not (answers(port) if role == "web" else has_heartbeat(role)):
            raise CommandError(f"No {role} process is at work on this machine.")


def answers(port: int) -> bool:
    """Any answer will do: a missing beat or worker is not the web server's fault."""
    try:
        with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
            connection.request("GET", "/healthz")
            connection.getresponse()
    except (HTTPException, OSError):
        return False
    return True


def has_heartbeat(role: str) -> bool:
    return Process.objects.alive().filter(role=role, host=socket.gethostname()).exists()
