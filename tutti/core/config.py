"""The daemon's settings, from `config.yaml` in the state folder."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from tutti.core.hosting import Hosting
from tutti.core.model import Closed
from tutti.core.problems import invalid_key
from tutti.core.yaml_input import read_settings

Provider = Literal["codex", "claude", "copilot", "acp"]


class AgentConfig(Closed):
    provider: Provider
    name: str = ""
    command: list[str] = []
    """How to start an ACP agent. For the other providers, a binary to use instead of theirs."""
    env: dict[str, str] = {}

    @model_validator(mode="after")
    def _can_be_started(self) -> Self:
        if self.provider == "acp" and not any(self.command[:1]):
            message = "An acp agent needs a command. Add one, such as `command: [opencode, acp]`."
            raise invalid_key("command", message)
        return self


class ModelPlan(Closed):
    agent: str
    model: str = ""
    reasoning_effort: str = ""


class Limits(Closed):
    runs_per_workspace: PositiveInt = 4
    reworks_per_task: int = Field(default=3, ge=0)
    added_tasks: int = Field(default=10, ge=0)
    follow_ups: int = Field(default=10, ge=0)


class Timers(Closed):
    watchdog_seconds: PositiveFloat = 300
    recovery_scan_seconds: PositiveFloat = 15
    lease_seconds: PositiveFloat = 60
    run_timeout_seconds: PositiveFloat = 45 * 60


def _web_address(url: str) -> str:
    if url and not re.fullmatch(r"https?://[^\s/@]+([/?][!-~]*)?", url):
        raise ValueError("Give a whole address with no password, such as https://example.com/hook.")
    return url


class Notifications(Closed):
    desktop: bool = True
    webhook: Annotated[str, AfterValidator(_web_address)] = ""


class Config(Closed):
    agents: dict[str, AgentConfig] = {}
    default_agent: str = ""
    model_plans: dict[str, ModelPlan] = {}
    forges: list[Hosting] = []
    limits: Limits = Limits()
    timers: Timers = Timers()
    notifications: Notifications = Notifications()


def load_config(path: Path) -> Config:
    """The settings in a file, which may be empty or missing."""
    return read_settings(path, Config) or Config()
