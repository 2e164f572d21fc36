"""The daemon's settings, from `config.yaml` in the state folder."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from tutti.config.hosting import USUAL_TOKEN_VARIABLES, Hosting
from tutti.config.problems import invalid_key
from tutti.config.profile import Level
from tutti.config.yaml_input import Miscalled, read_settings
from tutti.lib.model import Closed, WithoutNul

Provider = Literal["codex", "claude", "copilot", "acp", "custom"]
Tier = Literal["C0", "C1", "C2", "C3"]


def _python_name(reference: str) -> str:
    if reference and not re.fullmatch(r"(/|~/).+\.py:[^\W\d]\w*", reference):
        raise ValueError("Give a whole path and a name in it, such as `~/agents/mine.py:Mine`.")
    return os.path.expanduser(reference)


class AgentConfig(Closed):
    """How one agent is started."""

    provider: Provider
    name: str = ""
    command: list[str] = []
    """How to start an ACP agent. For the other providers, a binary to use instead of theirs."""
    adapter: Annotated[WithoutNul, AfterValidator(_python_name)] = ""
    """The `FILE.py:NAME` that makes a custom agent's adapter."""
    env: dict[str, str] = {}
    start_seconds: float = Field(default=50, gt=0, le=3600)

    @model_validator(mode="after")
    def _can_be_started(self) -> Self:
        if self.provider == "acp" and not any(self.command[:1]):
            message = "An acp agent needs a command. Add one, such as `command: [opencode, acp]`."
            raise invalid_key("command", message)
        if self.provider == "custom" and not self.adapter:
            message = "A custom agent needs an adapter. Add one, such as `~/agents/mine.py:Mine`."
            raise invalid_key("adapter", message)
        if self.provider != "custom" and self.adapter:
            raise invalid_key("adapter", "Use `provider: custom` with this key, or remove it.")
        return self


class ModelPlan(Closed):
    """A named choice of agent, model and effort."""

    agent: str
    model: str = ""
    reasoning_effort: str = ""


class ModelRating(Closed):
    """What the user says a model is good for, and how quick it is beside the others."""

    tier: Tier | None = None
    speed: Level | None = None


class Limits(Closed):
    """How much may run at once, and how far work may go without the user."""

    runs_per_workspace: PositiveInt = 4
    reworks_per_task: int = Field(default=3, ge=0)
    added_tasks: int = Field(default=10, ge=0)
    follow_ups: int = Field(default=10, ge=0)


_NEVER_SECONDS = 1e9
Seconds = Annotated[PositiveFloat, AfterValidator(lambda seconds: min(seconds, _NEVER_SECONDS))]
"""A huge number means never, and must not overflow a timer."""


class Timers(Closed):
    """The daemon's delays and timeouts."""

    watchdog_seconds: Seconds = 300
    silence_seconds: Seconds = 300
    recovery_scan_seconds: Seconds = 15
    lease_seconds: Seconds = 60
    draft_poll_seconds: Seconds = 60
    run_timeout_seconds: Seconds = 45 * 60


def _web_address(url: str) -> str:
    if url and not re.fullmatch(r"https?://[^\s/@]+([/?][!-~]*)?", url):
        raise ValueError("Give a whole address with no password, such as https://example.com/hook.")
    return url


class Notifications(Closed):
    """Where notices go."""

    desktop: bool = True
    webhook: Annotated[str, AfterValidator(_web_address)] = ""


ADDRESS = r"([\w.-]+|\[[0-9a-fA-F:]+\]):[0-9]{1,5}"
TEMPORAL_KEY_VARIABLE = "TEMPORAL_API_KEY"


def _host_and_port(address: str) -> str:
    if not re.fullmatch(ADDRESS, address):
        raise ValueError("Give HOST:PORT, such as temporal.example.com:7233.")
    return address


class Temporal(Closed):
    """How to reach the Temporal server that carries calls to workers."""

    address: Annotated[str, AfterValidator(_host_and_port)]
    namespace: str = "default"
    api_key_env: str = TEMPORAL_KEY_VARIABLE
    tls: bool = False
    """An API key or any of the settings below turns it on too."""
    ca_file: str = ""
    cert_file: str = ""
    key_file: str = ""
    server_name: str = ""

    @model_validator(mode="after")
    def _in_pairs(self) -> Self:
        if bool(self.cert_file) != bool(self.key_file):
            given = "certFile" if self.cert_file else "keyFile"
            raise invalid_key(given, "Give certFile and keyFile together.")
        return self


class WorkspaceWorkers(Closed):
    """Which workers one workspace uses, and through which remote."""

    worker: str = ""
    label: str = ""
    remote: str = "origin"


def _absolute(path: str) -> str:
    if not (expanded := os.path.expanduser(path)).startswith("/"):
        raise ValueError("Name a workspace by its whole path, such as ~/code/shop.")
    return os.path.realpath(expanded)


class WorkerSettings(Closed):
    """The settings for work on other machines."""

    temporal: Temporal | None = None
    local_slots: int = Field(default=4, ge=0)
    workspaces: dict[Annotated[str, AfterValidator(_absolute)], WorkspaceWorkers] = {}
    check_in_seconds: Seconds = 10
    lost_after_seconds: Seconds = 3600

    @property
    def api_key_env(self) -> str:
        return self.temporal.api_key_env if self.temporal else TEMPORAL_KEY_VARIABLE

    def of(self, workspace_path: str) -> WorkspaceWorkers:
        return self.workspaces.get(workspace_path) or WorkspaceWorkers()


_PATH_MISTAKES = {
    "^~$": "To YAML, `~` can mean nothing. Remove it, or write ~/ for the whole home folder.",
    r"\*": "Patterns are not expanded. Name the folder, which takes in all that it holds.",
    r"\$[\w{]": "Variables are not expanded. Write the path itself, with ~/ for the home folder.",
    r"\s~?/": "This looks like several paths. List each by itself.",
}


def _whole_path(path: str) -> str:
    for mistake, fix in _PATH_MISTAKES.items():
        if re.search(mistake, path) and not os.path.exists(path):
            raise ValueError(fix)
    if not os.path.isabs(path := os.path.expanduser(path)):
        raise ValueError("Give an absolute path, or one that starts with ~/")
    return path


def _folder(path: str) -> str:
    return path and os.path.realpath(_whole_path(path))


Paths = list[Annotated[WithoutNul, AfterValidator(_whole_path)]]


class Sandbox(Closed):
    """Whether jobs are confined, and what more they may reach."""

    enabled: bool = True
    write: Paths = []
    read: Paths = []
    sockets: Paths = []

    def allowances(self) -> dict[str, list[str]] | None:
        """Nothing, if jobs are not confined."""
        return self.model_dump(exclude={"enabled"}) if self.enabled else None


class Config(Closed):
    """The whole of `config.yaml`."""

    agents: dict[str, AgentConfig] = {}
    default_agent: str = ""
    model_plans: dict[str, ModelPlan] = {}
    models: Annotated[dict[str, ModelRating], Miscalled("tiers", "modelTiers")] = {}
    forges: list[Hosting] = []
    job_niceness: int = Field(default=3, ge=0, le=19)
    limits: Limits = Limits()
    timers: Timers = Timers()
    notifications: Notifications = Notifications()
    sandbox: Sandbox = Sandbox()
    workers: WorkerSettings = WorkerSettings()
    worktrees: Annotated[WithoutNul, AfterValidator(_folder)] = ""

    @property
    def secret_variables(self) -> frozenset[str]:
        """Those that no job may inherit."""
        forges = {each.token_env for each in self.forges}
        return USUAL_TOKEN_VARIABLES | forges | {self.workers.api_key_env}


def load_config(path: Path) -> Config:
    """The settings in a file, which may be empty or missing."""
    return read_settings(path, Config) or Config()
