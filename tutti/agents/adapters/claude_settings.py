"""What Claude Code can be set to, and what Tutti starts it with."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import claude_agent_sdk as sdk

from tutti.agents.adapters.common import MCP_SERVER, every_effort
from tutti.agents.adapters.modes import ACCEPT_EDITS, FULL_ACCESS, READ_ONLY, SUPERVISED
from tutti.agents.interface import AgentOptions, Choice, Settings, TurnRequest
from tutti.lib.model import Json

ASK_TOOL = "AskUserQuestion"
READING_TOOLS = ["Read", "Grep", "Glob", ASK_TOOL]
FULL_ID = re.compile(r".*claude-.+|arn:.+|(sonnet|opus|haiku|opusplan)\[1m\]|opusplan")
"""Models that Claude Code takes though it does not list them."""

_LONGEST_LINE = 1 << 30
_LONGEST_COMMAND_MS = 3600 * 1000
_OTHER_ENDPOINTS = ("ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_FOUNDRY")
_WITHHELD_TOOLS = [
    # These leave the folder whose changes Tutti saves.
    *("EnterWorktree", "ExitWorktree", "Agent(isolation:worktree)"),
    # These promise to wake the model after its answer, when the turn has ended.
    *("Monitor", "ScheduleWakeup", "CronCreate", "CronDelete", "CronList"),
]


async def read_options(client: sdk.ClaudeSDKClient, *, with_policy: bool) -> AgentOptions:
    """The policy matters only to full access, which it may forbid."""
    listed = (await client.get_server_info() or {})["models"]
    efforts = {model["value"]: model.get("supportedEffortLevels", []) for model in listed}
    settings = await _effective_settings(client) if with_policy else {}
    forbids = settings.get("permissions", {}).get("disableBypassPermissionsMode") == "disable"
    variables = os.environ | settings.get("env", {})
    return AgentOptions(
        models=[
            Choice(id=model["value"], label=model["displayName"], description=model["description"])
            for model in listed
        ],
        other_models=".+" if any(map(variables.get, _OTHER_ENDPOINTS)) else FULL_ID.pattern,
        permission_modes=[READ_ONLY, SUPERVISED, ACCEPT_EDITS, *([] if forbids else [FULL_ACCESS])],
        reasoning_efforts=every_effort(efforts),
        efforts_by_model=efforts,
        defaults=Settings(permission_mode_id=ACCEPT_EDITS.id),
        takes_images=True,
    )


async def _effective_settings(client: sdk.ClaudeSDKClient) -> Json:
    """The one private name of the SDK that Tutti uses: it has no method for this request."""
    reply = await cast(Any, client)._query._send_control_request({"subtype": "get_settings"})
    return dict(reply["effective"])


def launch_to_read(cwd: str) -> sdk.ClaudeAgentOptions:
    """The repository's settings can name commands, so of those only what forbids is kept."""
    return sdk.ClaudeAgentOptions(
        cwd=cwd,
        setting_sources=["user"],
        strict_mcp_config=True,
        # The user's own allow rules would let a tool that is merely refused write.
        tools=READING_TOOLS,
        disallowed_tools=_denied_by_repository(Path(cwd)),
        # CLAUDE.md would otherwise go with the settings.
        add_dirs=[cwd],
        env={"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1"},
    )


def _denied_by_repository(cwd: Path) -> list[str]:
    rules: list[str] = []
    for name in ("settings.json", "settings.local.json"):
        with suppress(OSError, ValueError, LookupError, TypeError):
            if (file := cwd / ".claude" / name).is_file():
                rules += map(str, json.loads(file.read_bytes())["permissions"]["deny"])
    return rules


def _launch_to_work(cwd: str) -> sdk.ClaudeAgentOptions:
    return sdk.ClaudeAgentOptions(
        cwd=cwd,
        disallowed_tools=_WITHHELD_TOOLS,
        # Nothing waits for a command in the background, so a long one runs in the foreground.
        settings=json.dumps({"env": {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}}),
        env={"BASH_MAX_TIMEOUT_MS": os.getenv("BASH_MAX_TIMEOUT_MS", str(_LONGEST_COMMAND_MS))},
    )


def launch_for(request: TurnRequest, mode: str, context_file: str) -> sdk.ClaudeAgentOptions:
    launch = (launch_to_read if mode == READ_ONLY.id else _launch_to_work)(request.cwd)
    launch.add_dirs += request.attached_folders
    launch.resume = request.conversation_id
    launch.effort = cast(Any, request.settings.reasoning_effort or None)
    # With a snapshot, a resumed conversation would keep its first host context.
    launch.system_prompt = {"type": "preset", "preset": "claude_code", "snapshot": False}
    launch.extra_args = {"append-system-prompt-file": context_file}
    launch.permission_mode = "acceptEdits" if mode == ACCEPT_EDITS.id else "default"
    launch.include_partial_messages = launch.wait_for_background_agents = True
    launch.max_buffer_size = _LONGEST_LINE
    if FULL_ID.fullmatch(request.settings.model):
        launch.model = request.settings.model
    if request.mcp_url:
        server: Any = {
            "type": "http",
            "url": request.mcp_url,
            # Claude Code expands the variable, which keeps the token off its command line.
            "headers": {"Authorization": "Bearer ${TUTTI_TOKEN}"},
            "alwaysLoad": True,
            "timeout": request.mcp_seconds * 1000,
        }
        launch.mcp_servers = {MCP_SERVER: server}
        launch.env["MCP_TIMEOUT"] = str(request.mcp_seconds * 1000)  # For connecting.
    return launch
