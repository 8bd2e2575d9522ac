import pytest

from sessions_app.access import Actor, Via
from tests.panel.conftest import form_at, panel  # noqa: F401


@pytest.fixture
def bot(user, agent):
    """An agent that is trusted until a run of its own is going."""
    return Actor(user, Via.REST, agent=agent)


@pytest.fixture
def asker(user):
    """An agent that is never trusted."""
    return Actor(user, Via.REST, require_approval=True)
