import pytest

from tests.support.model import ModelServer
from tests.support.webhook import WebhookServer
from tests.upgrades.stored import Stored
from tests.upgrades.story import MODEL_KEY


@pytest.fixture
def hook():
    with WebhookServer("Done") as server:
        yield server


@pytest.fixture
def model():
    with ModelServer(key=MODEL_KEY) as server:
        yield server


@pytest.fixture
def open_stored(make_cluster, hook, model):
    return lambda kind, mode=None: Stored(make_cluster, kind, hook=hook.url, model=model.url, mode=mode)
