"""How to open an agent's own terminal program, for a person to go on with a conversation."""

from importlib.util import find_spec
from pathlib import Path

from tutti.agents import providers
from tutti.config.settings import AgentConfig
from tutti.lib.errors import Refusal

_BUNDLED = {
    "codex": ("codex_cli_bin", "bin/codex"),
    "claude": ("claude_agent_sdk", "_bundled/claude"),
}
_WORDS = {
    "codex": (["resume", "--cd", "."], []),
    "claude": (["--resume"], []),
    "copilot": (["--resume"], ["--interactive"]),
    "opencode": (["--session"], ["--prompt"]),
    "gemini": (["--resume"], ["--prompt-interactive"]),
}
"""Those before a conversation's id, and those before the first message of a new one."""


def terminal_command(agent: AgentConfig, conversation_id: str | None, opening: str) -> list[str]:
    """Of the very program that Tutti runs, since another version may not read the conversation."""
    if not (name := providers.known_program(agent)):
        raise Refusal(
            "agent_unavailable",
            f"Tutti knows no terminal program of {providers.display_name(agent)}. Commit on the "
            "result's branch yourself, and run `tutti check`.",
        )
    resume, begin = _WORDS[name]
    words = [*resume, conversation_id] if conversation_id else [*begin, opening]
    return [providers.program(agent) or _bundled(name), *words]


def _bundled(name: str) -> str:
    package, path = _BUNDLED[name]
    spec = find_spec(package)
    found = Path(spec.origin).parent / path if spec and spec.origin else None
    return str(found) if found and found.exists() else name
