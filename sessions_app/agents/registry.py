"""The kinds of agent, and what each can do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Abilities:
    # It ignores a message id that it has seen, so an unknown outcome is safe to repeat.
    ignores_repeats: bool = False
    # It acts only through tools, and says when the first starts. Until then a turn is safe to repeat.
    reports_tools: bool = False
    # It is given the session's history, the briefing and a note of the time.
    converses: bool = False
    # It is offered the scheduling tools within its turn.
    takes_tools: bool = False
    # It keeps a session of its own, which `Session.external_id` names.
    keeps_history: bool = False
    works_in_folder: bool = False
    # Its MCP calls say which of its sessions they come from.
    names_its_session: bool = False
    # Its reply is the user's own prompt, which is never read as a report.
    echoes_prompt: bool = False
    # Its prompt is the name of a Python function, so only Python code may write one.
    runs_function: bool = False


ABILITIES = {
    "chat": Abilities(reports_tools=True, converses=True, takes_tools=True),
    "webhook": Abilities(),
    "opencode": Abilities(
        ignores_repeats=True, converses=True, keeps_history=True, works_in_folder=True, names_its_session=True
    ),
    "acp": Abilities(converses=True, keeps_history=True, works_in_folder=True),
    "callback": Abilities(runs_function=True),
    "reminder": Abilities(echoes_prompt=True),
}


def kinds_with(ability: str) -> list[str]:
    return [name for name, abilities in ABILITIES.items() if getattr(abilities, ability)]
