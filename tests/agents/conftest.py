import pytest

from tests.support.webhook import WebhookServer


@pytest.fixture
def hook():
    with WebhookServer() as server:
        yield server
