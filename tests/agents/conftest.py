import pytest

from sessions_app.agents.chat import Chat
from tests.agents.harness import KEY
from tests.api.conftest import api, api_for  # noqa: F401
from tests.panel.conftest import form_at, panel  # noqa: F401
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
    return Chat(url=model.url, api_key=KEY, provider=request.param, model=MODEL)
