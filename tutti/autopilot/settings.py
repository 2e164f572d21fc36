"""What autopilot's config file may say."""

import re
from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from tutti.agents.interface import Compaction
from tutti.config.problems import invalid_key, quoted
from tutti.config.project import LONGEST_TIMEOUT_MS, CheckEntry
from tutti.config.settings import Provider
from tutti.config.yaml_input import Miscalled
from tutti.forges import Hosting
from tutti.lib.model import Closed

OWN_WORKSPACES = ("worktree", "checkout")
DAY_MS = 24 * 3600 * 1000

_REFERENCE = re.compile(r".+\.py:[^\W\d]\w*")
_BAD_IN_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|^-|(^|/)[./]|(\.lock|\.)(/|$)|/$")


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", text):
        raise ValueError("Use up to 64 letters, digits, underscores and hyphens.")
    return text


def _branch(name: str) -> str:
    if not name or _BAD_IN_BRANCH.search(name):
        raise ValueError(f"{quoted(name)} cannot name a Git branch. Correct it.")
    return name


def _branch_template(template: str) -> str:
    rest = re.sub(r"\{(issue|attempt|run)\}", "", template)
    if "{issue}" not in template or re.search("[{}]", rest):
        raise ValueError("Use {issue}, and if you like {attempt} and {run}, but no other braces.")
    return _branch(template)


def _reference(text: str) -> str:
    if text and not _REFERENCE.fullmatch(text):
        raise ValueError("Name a Python file and something in it, such as `flows.py:careful`.")
    return text


def _workspace(text: str) -> str:
    if text.lower() in OWN_WORKSPACES:
        return text.lower()
    if not _REFERENCE.fullmatch(text):
        raise ValueError("Use `worktree`, `checkout`, or your own, such as `mine.py:Container`.")
    return text


Name = Annotated[str, AfterValidator(_name)]
Reference = Annotated[str, AfterValidator(_reference)]
Text = Annotated[str, Field(min_length=1)]
Timeout = Annotated[int, Field(gt=0, le=LONGEST_TIMEOUT_MS)]


class Profile(Closed):
    """Which agent works, and how. What is left out is the agent's own default."""

    provider: Provider | None = None
    agent_target_id: str = ""
    model: str = ""
    reasoning_effort: str = ""
    permission_mode_id: Annotated[str, Miscalled("permissionMode")] = ""
    context: Compaction | None = None

    def over(self, default: Self) -> Self:
        """Naming another agent drops the default's settings, which it might not understand."""
        own = {name: value for name, value in self if value}
        chosen = own.keys() & {"provider", "agent_target_id"}
        if any(own[name] != getattr(default, name) for name in chosen):
            return self
        return default.model_copy(update=own)


class Stage(Closed):
    """The settings of one agent stage: who takes it, what it is told, and for how long."""

    profile: Profile = Profile()
    prompt: str = ""
    skills: list[Text] = []
    """Paths of `SKILL.md` files, absolute or relative to the checkout."""
    timeout_ms: Timeout = 30 * 60 * 1000


class Stages(Closed):
    """The three agent stages of the default workflow."""

    implementation: Stage = Stage()
    writing: Stage = Stage()
    review: Stage = Stage()


class GitIdentity(Closed):
    """The author of autopilot's commits."""

    name: Text
    email: Text


class ValidationEntry(CheckEntry):
    """A validation command, as the config file has it."""

    timeout_ms: Timeout = 5 * 60 * 1000


class Policy(Closed):
    """The keys that the top of the file may set for all projects."""

    workspace: Annotated[str, AfterValidator(_workspace)] = "worktree"
    concurrency: int = Field(default=1, ge=1, le=32)
    max_repairs: int = Field(default=2, ge=0, le=20)
    max_attempts_per_day: int = Field(default=20, ge=1)
    trust_authors: Literal["members", "all"] = "members"
    status_comments: bool = False
    workflow: Reference = ""
    workflow_version: str = ""


class ProjectSettings(Policy):
    """One project, as the config file has it."""

    id: Name
    checkout: Annotated[Text, Miscalled("path", "folder")]
    hosting: Hosting | None = None
    forge: Reference = ""
    labels: list[Text] = Field(default=["ready-for-agent"], min_length=1)
    base_branch: Annotated[str, AfterValidator(_branch)] = "main"
    remote: Text = "origin"
    branch_template: Annotated[str, AfterValidator(_branch_template)] = "agent/{issue}-{attempt}"
    poll_interval_ms: int = Field(default=30_000, ge=100, le=DAY_MS)
    git_identity: GitIdentity
    validation: Annotated[list[ValidationEntry] | None, Miscalled("checks")] = None
    """With worktrees, by default the checks of the checkout's `.tutti.yaml`."""
    agent: Profile
    stages: Stages = Stages()

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.hosting or self.forge):
            raise invalid_key("hosting", "This key is required. Add it.")
        if not (self.agent.provider or self.agent.agent_target_id):
            raise invalid_key("agent", "Name a `provider`, such as codex, or an `agentTargetId`.")
        return self

    def branch_for(self, ticket: int, attempt: int, attempt_id: str) -> str:
        return self.branch_template.format(issue=ticket, attempt=attempt, run=attempt_id)


class AutopilotFile(Policy):
    """Autopilot's whole config file."""

    id: Name
    database_url_env: str | None = None
    state_directory: str | None = None
    projects: list[ProjectSettings] = Field(min_length=1, max_length=100)

    @model_validator(mode="after")
    def _hand_down_the_policy(self) -> Self:
        for project in self.projects:
            for name in Policy.model_fields.keys() - project.model_fields_set:
                setattr(project, name, getattr(self, name))
            if project.workspace == "checkout" and project.concurrency > 1:
                raise invalid_key(
                    "projects",
                    f"The checkout of {quoted(project.id)} has room for one attempt at a time. "
                    "Use `concurrency: 1`, or `workspace: worktree`.",
                )
        ((id, count),) = Counter(each.id for each in self.projects).most_common(1)
        if count > 1:
            raise invalid_key("projects", f"Two projects have the id {quoted(id)}. Rename one.")
        return self

    @property
    def notices(self) -> list[str]:
        given = {"databaseUrlEnv": self.database_url_env, "stateDirectory": self.state_directory}
        return [
            f"`{key}` is not needed, and is ignored: Tutti keeps all in its own state folder."
            for key, value in given.items()
            if value is not None
        ]
