import pytest

from tests.agents.coding_harness import server_spec
from tests.agents.opencode.watching import PROMPT
from tests.agents.turns import make_turn
from tests.support.model import ModelServer
from tests.support.opencode import opencode_server


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with ModelServer() as model, opencode_server(tmp_path_factory.mktemp("opencode"), model.url) as opencode:
        yield model, opencode


@pytest.fixture
def model(shared):
    shared[0].requests.clear()
    shared[0].script = "Done"
    return shared[0]


@pytest.fixture
def opencode(shared):
    return shared[1]


@pytest.fixture
def spec(opencode, model):
    return server_spec(opencode)


@pytest.fixture
def turn():
    return make_turn(PROMPT)


@pytest.fixture
def theirs(opencode):
    """The id of a person's own session."""
    return opencode.call("POST", "/api/session", {"title": "Mine"})["id"]
