"""What Codex can be set to, and how a turn's settings are put to it."""

import os
from pathlib import Path

from tutti.agents.adapters.codex_server import Server
from tutti.agents.adapters.common import MCP_SERVER, every_effort
from tutti.agents.interface import AgentOptions, Choice, PermissionMode, Settings, TurnRequest
from tutti.config.checkout_mark import top_of
from tutti.config.listener import AGENT_PATIENCE_SECONDS
from tutti.git.own_repository import OwnRepository
from tutti.lib.model import Json
from tutti.sandbox.reach import CONFINED

MODES = [
    PermissionMode(
        id="read-only",
        label="Read only",
        description="Commands run in a sandbox that can write nothing.",
        semantic="read-only",
    ),
    PermissionMode(
        id="supervised",
        label="Supervised",
        description="Asks before edits, and before commands that are not known to be safe.",
        semantic="ask",
    ),
    PermissionMode(
        id="auto",
        label="Auto",
        description="Never asks. Writes only the working and temporary folders, and caches.",
        semantic="auto",
    ),
    PermissionMode(
        id="full-access",
        label="Full access",
        description="Never asks. Only Tutti's sandbox holds it.",
        semantic="full-access",
    ),
]

# Sandbox and approval policy, by mode.
_POLICIES = {
    "read-only": ("read-only", "never"),
    "supervised": ("workspace-write", "untrusted"),
    "auto": ("workspace-write", "never"),
    "full-access": ("danger-full-access", "never"),
}


async def read_options(server: Server, cwd: str) -> AgentOptions:
    config = (await server.call("config/read", cwd=cwd))["config"]
    listed = (await server.call("model/list", limit=1000))["data"]
    rules = (await server.call("configRequirements/read"))["requirements"] or {}
    models = [
        Choice(id=model["model"], label=model["displayName"], description=model["description"])
        for model in listed
    ]
    efforts = {
        model["model"]: [effort["reasoningEffort"] for effort in model["supportedReasoningEfforts"]]
        for model in listed
    }
    default = config.get("model") or next((m["model"] for m in listed if m["isDefault"]), "")
    if default and default not in efforts:
        models.insert(0, Choice(id=default, label=default, description="From config.toml."))
    modes = [mode for mode in MODES if _allowed(mode.id, rules)]
    return AgentOptions(
        models=models,
        permission_modes=modes,
        reasoning_efforts=every_effort(efforts),
        efforts_by_model=efforts,
        takes_images=True,
        text_only_models=[
            each["model"]
            for each in listed
            if "image" not in each.get("inputModalities", ["image"])
        ],
        defaults=Settings(
            model=default,
            permission_mode_id="auto" if _allowed("auto", rules) else "supervised",
            reasoning_effort=config.get("model_reasoning_effort") or "",
        ),
    )


def _allowed(mode: str, rules: Json) -> bool:
    """Whether the organisation's policy lets Codex run in this mode."""
    sandbox, approval = _POLICIES[mode]
    sandboxes = rules.get("allowedSandboxModes") or [sandbox]
    approvals = rules.get("allowedApprovalPolicies") or [approval]
    return sandbox in sandboxes and approval in approvals


def thread_settings(request: TurnRequest, mode: str, users: Json) -> Json:
    """`users` are the settings in the user's own files."""
    sandbox, approval = _POLICIES["read-only" if request.read_only else mode]
    config: Json = {
        # The user's filters would strip the turn's token, and a login shell would reset PATH.
        "shell_environment_policy.inherit": "all",
        "shell_environment_policy.ignore_default_excludes": True,
        "shell_environment_policy.exclude": [],
        "shell_environment_policy.include_only": [],
        "shell_environment_policy.set.PATH": os.environ.get("PATH", os.defpath),
        "allow_login_shell": False,
        "features.default_mode_request_user_input": True,
    }
    if request.mcp_url:
        config[f"mcp_servers.{MCP_SERVER}"] = {
            "url": request.mcp_url,
            "bearer_token_env_var": "TUTTI_TOKEN",
            "default_tools_approval_mode": "approve",
            "omit_tools_from": ["deferred"],
            "required": True,
            "startup_timeout_sec": AGENT_PATIENCE_SECONDS + 10,
            "tool_timeout_sec": AGENT_PATIENCE_SECONDS * 3,
        }
    settings = {
        "cwd": request.cwd,
        "model": request.settings.model or None,
        "approvalPolicy": approval,
        "approvalsReviewer": "user",
        "config": config,
    }
    cwd, projects = Path(request.cwd), users.get("projects") or {}
    if sandbox != "read-only" and not any(str(each) in projects for each in (cwd, *cwd.parents)):
        # Left to itself, it would decide so too, and write that into the user's settings.
        config["projects"] = {str(top_of(cwd) or cwd): {"trust_level": "trusted"}}
    if sandbox == "danger-full-access":
        return settings | {"sandbox": sandbox}
    # The sandbox has no switch for loopback alone, and `tutti` must reach the daemon.
    profile: Json = {"extends": ":read-only", "network": {"enabled": True}}
    if sandbox == "workspace-write":
        more = (users.get("sandbox_workspace_write") or {}).get("writable_roots") or []
        paths = [*more, *_needed_for_ordinary_work(cwd)]
        profile["filesystem"] = dict.fromkeys(paths, "write")
    config |= {"permissions.tutti": profile, "default_permissions": "tutti"}
    return settings | {"permissions": "tutti"}


def turn_sandbox() -> Json | None:
    """Codex cannot make its own inside Tutti's, which allows no more."""
    external = {"type": "externalSandbox", "networkAccess": "enabled"}
    return external if CONFINED in os.environ else None


def _needed_for_ordinary_work(cwd: Path) -> list[str]:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    own = OwnRepository.of(top_of(cwd) or cwd)
    repository = [own.worktree, own.worktree / ".git", own.git_folder] if own.lender else []
    caches = [] if CONFINED in os.environ else [cache, Path.home() / ".npm"]
    for folder in caches:
        folder.mkdir(parents=True, exist_ok=True)
    return [":tmpdir", "/tmp", *map(str, [cwd, *caches, *repository])]
