import logging
from io import StringIO

import pytest

from tests.notifications.channels import Mailbox, add_channel
from tests.operations.conftest import closed_port  # noqa: F401
from tests.support.webhook import WebhookServer


@pytest.fixture
def receiver():
    with WebhookServer() as server:
        yield server


@pytest.fixture
def mailbox():
    with Mailbox() as box:
        yield box


@pytest.fixture
def channel(user, receiver):
    return add_channel(user, "phone", f"json://127.0.0.1:{receiver.port}/s3cret-path")


@pytest.fixture
def log():
    """All that reaches the server's log. `caplog` also listens to loggers that are cut off from it."""
    root, stream = logging.getLogger(), StringIO()
    root.addHandler(handler := logging.StreamHandler(stream))
    yield stream
    root.removeHandler(handler)
