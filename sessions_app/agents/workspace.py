"""The folder in which a coding agent works."""

from pathlib import Path

from .protocol import AgentError, Fault


def resolve(root: str | Path, relative: str = "") -> Path:
    """The real path of `relative` within `root`. Neither `..` nor a symbolic link leads out of it."""
    if not root:
        raise AgentError("The agent has no workspace. Give it one first.", Fault.MISCONFIGURED)
    try:
        base = Path(root).expanduser()
        if not base.is_absolute():
            raise AgentError(f"The agent's workspace, {root}, must be an absolute path.", Fault.MISCONFIGURED)
        base = base.resolve()
        folder = (base / relative).resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise AgentError(f"The workspace is not a usable path: {error}.", Fault.MISCONFIGURED) from error
    if not folder.is_relative_to(base):
        raise AgentError(f"The workspace {relative} lies outside the agent's folder.", Fault.MISCONFIGURED)
    return folder
