import pytest

from sessions_app.agents.protocol import Spec
from tests.agents.harness import KEY
from tests.support.model import MODEL, ModelServer
from tests.support.webhook import WebhookServer


@pytest.fixture
def hook():
    with WebhookServer() as server:
        yield server


@pytest.fixture
def model():
    with ModelServer(key=KEY) as server:
        yield server


@pytest.fixture(params=["openai", "anthropic"])
def spec(request, model):
    """A chat agent of each provider in turn, on the scripted model."""
    return Spec("model", "chat", model.url, KEY, request.param, MODEL)
