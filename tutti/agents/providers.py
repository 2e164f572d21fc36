"""Which agents exist and whether they can start. Nothing here imports a vendor's SDK."""

import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from tutti.config.settings import AgentConfig, Provider
from tutti.config.variables import Variables, only

INSTALL_HINT = (
    "No coding agent was found on PATH. Install Codex, Claude Code, Copilot CLI, OpenCode or "
    "Gemini CLI (for example `npm install -g @openai/codex`) and log in to it, or name an ACP "
    "agent under `agents` in config.yaml. To try Tutti without one, run `tutti demo`."
)


@dataclass(frozen=True)
class Unavailable:
    """Why an agent cannot start, with the fix."""

    reason_code: Literal["program_missing", "extra_missing"]
    detail: str


@dataclass(frozen=True)
class _Known:
    name: str
    provider: Provider
    npm_package: str
    login: str
    variables: str
    """A pattern for the names of its keys and settings."""
    acp_arguments: tuple[str, ...] = ()


_OPENAI = "(AZURE_)?OPENAI_.+"
_KNOWN = {
    "codex": _Known("Codex", "codex", "@openai/codex", "codex login", _OPENAI + "|CODEX_.+"),
    "claude": _Known(
        "Claude Code",
        "claude",
        "@anthropic-ai/claude-code",
        "claude auth login",
        "(ANTHROPIC|CLAUDE)_.+|AWS_BEARER_TOKEN_BEDROCK|(AWS|CLOUD_ML)_REGION",
    ),
    "copilot": _Known(
        "Copilot", "copilot", "@github/copilot", "copilot login", "COPILOT_.+|GH_HOST"
    ),
    "opencode": _Known(
        "OpenCode",
        "acp",
        "opencode-ai",
        "opencode auth login",
        _OPENAI + "|OPENCODE_.+|(ANTHROPIC|GEMINI|GOOGLE_GENERATIVE_AI|OPENROUTER)_API_KEY",
        ("acp",),
    ),
    "gemini": _Known(
        "Gemini CLI",
        "acp",
        "@google/gemini-cli",
        "gemini",
        "GEMINI_.+|GOOGLE_(API_KEY|GEMINI_.+|GENAI_.+|CLOUD_(PROJECT|LOCATION))",
        ("--acp",),
    ),
}
"""By the name of the program, which is also the agent's id."""

_SDK_MODULES = {"codex": "openai_codex", "claude": "claude_agent_sdk", "copilot": "copilot"}


def adapter_module(provider: Provider) -> str:
    return f"tutti.agents.adapters.{provider}"


def discover(search_path: str) -> dict[str, AgentConfig]:
    return {
        program: AgentConfig(
            provider=known.provider,
            name=known.name,
            command=[program, *known.acp_arguments] if known.provider == "acp" else [],
        )
        for program, known in _KNOWN.items()
        if shutil.which(program, path=search_path)
    }


def program(agent: AgentConfig) -> str | None:
    """The program to start, or nothing for the one that comes with the provider's SDK."""
    if agent.command:
        return agent.command[0]
    return "copilot" if agent.provider == "copilot" else None


def display_name(agent: AgentConfig, id: str = "") -> str:
    known = _known(agent)
    return agent.name or (known.name if known else id or program(agent)) or "The agent"


def unavailable(agent: AgentConfig, search_path: str) -> Unavailable | None:
    wanted = program(agent)
    if wanted and not shutil.which(wanted, path=agent.env.get("PATH", search_path)):
        known = _known(agent)
        how = f" with `npm install -g {known.npm_package}`" if known else ""
        return Unavailable(
            "program_missing",
            f"The program `{wanted}` was not found, or is not executable. "
            f"Install it{how}, or correct the agent's `command` in config.yaml.",
        )
    if agent.adapter and not Path(file := agent.adapter.rpartition(":")[0]).is_file():
        detail = f"There is no file {file}. Correct the agent's `adapter` in config.yaml."
        return Unavailable("program_missing", detail)
    sdk = _SDK_MODULES.get(agent.provider)
    if sdk and not find_spec(sdk):
        return Unavailable(
            "extra_missing",
            f"{display_name(agent)} needs Tutti's `{agent.provider}` extra. "
            f"Run `{install_command(agent.provider)}`.",
        )
    return None


def login_hint(agent: AgentConfig) -> str:
    known = _known(agent)
    if known:
        return f"Run `{known.login}` in a terminal to log in to {known.name}."
    if agent.adapter:
        return f"Renew the login that {agent.adapter} uses."
    return f"Run `{program(agent)}` in a terminal and log in."


def own_variables(agent: AgentConfig, variables: Variables) -> dict[str, str]:
    """Those that hold the agent's key and settings. Tutti knows none for an agent of the user's."""
    known = _known(agent)
    return only(known.variables, variables) if known else {}


def located(agent: AgentConfig, search_path: str) -> AgentConfig:
    """With its program's whole path, so that it starts in a worktree that lacks the program."""
    wanted = program(agent)
    found = wanted and shutil.which(wanted, path=agent.env.get("PATH", search_path))
    if not (found and Path(found).is_absolute()):
        return agent
    return agent.model_copy(update={"command": [found, *agent.command[1:]]})


def known_program(agent: AgentConfig) -> str:
    """Which of the agents that Tutti knows this is, if any."""
    if agent.provider in _SDK_MODULES:
        return agent.provider
    return name if (name := Path(program(agent) or "").name) in _KNOWN else ""


def _known(agent: AgentConfig) -> _Known | None:
    return _KNOWN.get(known_program(agent))


def install_command(extra: str) -> str:
    """Adds the extra's packages to the very environment that Tutti runs from. It needs no clone."""
    from importlib.metadata import requires

    marked = (each.partition(";") for each in requires("tutti-daemon") or ())
    packages = [package for package, _, marker in marked if re.search(rf"\b{extra}\b", marker)]
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *packages])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *packages])
