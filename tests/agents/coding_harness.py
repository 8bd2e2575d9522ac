"""The real opencode as both kinds of coding agent, for the contract suite and for their own tests."""

from contextlib import contextmanager
from dataclasses import replace

from sessions_app.agents.acp import Acp
from sessions_app.agents.opencode import Opencode as OpencodeKind
from tests.agents.harness import dead_address, scripted
from tests.agents.turns import make_turn
from tests.support.model import Call, ModelServer
from tests.support.opencode import Opencode, opencode_server


def server_spec(opencode, **fields):
    usual = {"url": opencode.url, "api_key": opencode.password, "workspace": str(opencode.workspace)}
    return OpencodeKind(**usual | fields)


def acp_spec(opencode, **fields):
    usual = {"command": opencode.acp_command, "env": opencode.env, "workspace": str(opencode.workspace)}
    return Acp(**usual | fields)


def again(turn, **changes):
    """The same turn, as its next attempt is given it."""
    return replace(turn, external_id=turn.external_id or turn.journal.external_id, **changes)


def after(turn, prompt="And now?", **fields):
    """The next turn of the same session."""
    history = [("user", turn.prompt), ("assistant", "Done")]
    return make_turn(prompt, external_id=again(turn).external_id, history=history, **fields)


def shell(command):
    return Call("shell", {"command": command})


@contextmanager
def served(folder):
    with ModelServer() as model, opencode_server(folder, model.url) as opencode, dead_address() as dead:
        spec = server_spec(opencode)
        yield scripted(spec, model, lambda request: request.prompt, spec.replace(url=f"http://{dead}"))


@contextmanager
def over_acp(folder):
    with ModelServer() as model:
        spec = acp_spec(Opencode(folder, model.url))
        yield scripted(spec, model, lambda request: request.prompt, spec.replace(command=["no-such-agent"]))


HARNESSES = {"acp": over_acp, "opencode": served}
