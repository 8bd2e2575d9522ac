"""Ready-made settings for coding agents that speak the Agent Client Protocol."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Preset:
    label: str
    command: list[str]
    # The environment variable for an API key. Without it, the agent uses its own sign-in.
    key_variable: str
    # The npm package that provides the command.
    package: str


PRESETS = {
    "claude-code": Preset(
        "Claude Code", ["claude-agent-acp"], "ANTHROPIC_API_KEY", "@agentclientprotocol/claude-agent-acp"
    ),
    "codex": Preset("Codex", ["codex-acp"], "CODEX_API_KEY", "@agentclientprotocol/codex-acp"),
    "gemini-cli": Preset("Gemini CLI", ["gemini", "--acp"], "GEMINI_API_KEY", "@google/gemini-cli"),
    "opencode": Preset("opencode", ["opencode", "acp"], "OPENCODE_API_KEY", "@opencode/cli"),
}
