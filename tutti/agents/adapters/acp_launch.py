"""How to start the ACP agents that Tutti knows, so that they behave as its modes promise."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tutti.agents.adapters.common import has_settings
from tutti.agents.adapters.modes import FULL_ACCESS, READ_ONLY
from tutti.agents.interface import Trouble, TurnRequest
from tutti.lib.model import Json

_EMPTY_FOLDER = str(Path(__file__).with_name("empty"))


@dataclass(frozen=True)
class Launch:
    """The folder, arguments and variables with which an ACP agent is started."""

    cwd: str
    arguments: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    stops: dict[str, Trouble] = field(default_factory=dict)
    """What this agent means by a stop reason."""

    @property
    def is_apart(self) -> bool:
        """It reads the project from another folder, since it would run what its own one names."""
        return self.cwd == _EMPTY_FOLDER


def launch_for(request: TurnRequest, mode: str) -> Launch:
    match Path(request.agent.command[0]).name:
        case "opencode":
            return _opencode(request, mode)
        case "gemini":
            return _gemini(request, mode)
    return Launch(request.cwd)


def _opencode(request: TurnRequest, mode: str) -> Launch:
    # A sub-agent's permission request never reaches us, and the turn would wait for ever.
    rules: Json = {"task": "deny"}
    if mode != FULL_ACCESS.id:
        # Left to itself OpenCode asks for neither, and a mode would have nothing to answer.
        rules |= {"edit": "ask", "bash": "ask"}
    # It loads a folder's plugins even when it is told to ignore that folder's settings.
    settings = (".opencode", "opencode.json", "opencode.jsonc")
    apart = mode == READ_ONLY.id and has_settings(request.cwd, *settings)
    if outside := [request.cwd] * apart + request.attached_folders:
        rules["external_directory"] = {f"{folder}/*": "allow" for folder in outside}
    variables = {"OPENCODE_PERMISSION": json.dumps(rules)}
    if apart:
        variables["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
    with suppress(json.JSONDecodeError):  # It also takes comments; leave such a value be.
        config = json.loads(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}")
        config.setdefault("experimental", {}).update(
            # Or at a refusal it would end the turn as if it had finished.
            continue_loop_on_deny=True,
            mcp_timeout=request.mcp_seconds * 1000,
        )
        if mode == READ_ONLY.id:
            config["lsp"] = False  # It would run the language servers of the repository.
        if apart:
            config.setdefault("instructions", []).append(str(Path(request.cwd, "AGENTS.md")))
        variables["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    return Launch(_EMPTY_FOLDER if apart else request.cwd, variables=variables)


def _gemini(request: TurnRequest, mode: str) -> Launch:
    """It uses MCP only in a folder that it trusts, and there it runs what the folder names."""
    trusts = mode != READ_ONLY.id or request.mcp_url is not None
    variables = {
        "GEMINI_CLI_TRUST_WORKSPACE": json.dumps(trusts),
        # Despite its name, it also ends a call to an MCP server, by default after a minute.
        "GEMINI_API_HEADERS_TIMEOUT_MS": str(request.mcp_seconds * 1000),
    }
    stops: dict[str, Trouble] = {"max_tokens": "context"}
    apart = mode == READ_ONLY.id and trusts and has_settings(request.cwd, ".gemini", ".env")
    outside = [request.cwd] * apart + request.attached_folders
    arguments = [word for folder in outside for word in ("--include-directories", folder)]
    return Launch(_EMPTY_FOLDER if apart else request.cwd, arguments, variables, stops)
