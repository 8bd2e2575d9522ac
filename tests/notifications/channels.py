"""Channels for tests, and a real SMTP server on loopback."""

from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from scheduling.models import Channel
from tests.support.processes import free_port


def add_channel(owner, name, url, **fields):
    return Channel.objects.create(owner=owner, name=name, url=url, **fields)


class Mailbox:
    def __init__(self):
        self.mails = []
        self.recipients = []
        self.answer = "250 OK"
        self.controller = Controller(self, hostname="127.0.0.1", port=free_port(), ready_timeout=30)
        self.url = f"mailto://127.0.0.1:{self.controller.port}?from=meanwhile@example.com&to=ada@example.com"

    def __enter__(self):
        self.controller.start()
        return self

    def __exit__(self, *exception):
        self.controller.stop()

    async def handle_DATA(self, server, session, envelope):
        self.recipients += envelope.rcpt_tos
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return self.answer
