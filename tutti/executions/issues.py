"""Makes Issues that no planner proposed, and gathers what edits to any graph need."""

import os
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from tutti.agents.catalog import Catalog
from tutti.agents.menu import Assignment, Menu
from tutti.config.profile import Budget, ExecutionProfile
from tutti.executions.actor import Executions
from tutti.executions.commands import Create, Mutation, TaskFields
from tutti.executions.model import Issue, Pause, TaskSpec
from tutti.executions.state import directory
from tutti.executions.store import ISSUES, TASKS
from tutti.lib.errors import Refusal
from tutti.lib.ids import derived_id
from tutti.lib.model import Model, WithoutNul
from tutti.sessions.model import BaseChoice
from tutti.sessions.workspaces import Environment, Workspace
from tutti.storage.database import Database
from tutti.worktrees.survey import Survey, learn_secrets_of

RESERVED_PREFIX = "tutti-mode-plan-"


class NewIssue(Model):
    """What an Issue without a planner is made from."""

    model_config = {"str_strip_whitespace": True}

    issue_id: WithoutNul = Field(default="", max_length=256)
    topic_id: WithoutNul = Field(default="default", min_length=1)
    title: str = Field(min_length=1)
    content: str = ""
    planning_source: Literal["manual", "traditional_plan"] = "manual"
    source_session_id: WithoutNul | None = None
    execution_profile: ExecutionProfile = ExecutionProfile()
    budget: Budget = Budget()
    base: BaseChoice = BaseChoice()
    tasks: list[TaskFields] = Field(default=[], max_length=1000)
    default_agent_target_id: str = ""
    """For tasks that name no agent. Without one they wait until they are given an agent."""
    environment: Environment = None


@dataclass(frozen=True)
class IssueService:
    """The maker of Issues that no planner proposed."""

    db: Database
    executions: Executions
    catalog: Catalog

    def create(self, workspace: Workspace, new: NewIssue, *, by_turn: str | None = None) -> str:
        """A turn that asks for the same Issue again, after a lost reply, gets the first."""
        key = derived_id("issue", by_turn, new.model_dump()) if by_turn else str(uuid.uuid4())
        with self.db.read() as reader:
            if made := ISSUES.select(reader, "key = ?", key):
                return made[0].issue_id
        if new.issue_id.startswith(RESERVED_PREFIX):
            raise Refusal(
                "malformed_request",
                f"Ids that start with {RESERVED_PREFIX} are for accepted plans.",
            )
        if new.budget.mode == "fixed" and new.budget.token_limit < (
            least := new.execution_profile.allowance
        ):
            raise Refusal(
                "malformed_request", f"A fixed budget needs at least {least} tokens, for one Run."
            )
        written = [_spec(fields, n) for n, fields in enumerate(new.tasks, 1)]
        menu = self.catalog.menu(workspace.place, written, new.default_agent_target_id)
        specs = [menu.complete(spec, new.default_agent_target_id) for spec in written]
        _require_folders(workspace, new.tasks)
        for spec in specs:
            if spec.agent_target_id or spec.model_plan_id:
                menu.require(spec, f"Task {spec.task_id!r}: ")
        learn_secrets_of(Path(workspace.path))
        issue = Issue(
            **dict(new) | {"issue_id": new.issue_id or key},
            key=key,
            workspace_id=workspace.id,
            workspace_path=workspace.path,
            variables=workspace.variables,
            profile=new.execution_profile,
            footing=Survey(Path(workspace.path), new.base).freeze(key, new.title),
        )
        if by_turn:
            reason = "An agent created it, and nobody has approved it."
            issue.pause = Pause(by="creator", reason=reason, since_unix_ms=self.db.clock.now())
        self.executions.ask(issue.issue_id, Create(issue, specs))
        return issue.issue_id

    def menu_for(self, workspace: Workspace, issue_id: str, operations: list[Mutation]) -> Menu:
        """What the rules need to judge every task that these operations touch."""
        changes = [operation.task for operation in operations if operation.task]
        _require_folders(workspace, changes)
        touched = {operation.task_id for operation in operations}
        with self.db.read() as reader:
            tasks = TASKS.select(reader, "issue_id = ?", issue_id)
        wanted = [
            *(task for task in tasks if task.task_id in touched),
            *(Assignment.model_validate(fields.given) for fields in changes),
        ]
        return self.catalog.menu(workspace.place, wanted)


def _spec(fields: TaskFields, number: int) -> TaskSpec:
    if not fields.title:
        raise Refusal("malformed_request", f"Task number {number} needs a title.")
    return TaskSpec.model_validate({"task_id": f"task-{number}"} | fields.given)


def _require_folders(workspace: Workspace, tasks: list[TaskFields]) -> None:
    for task in tasks:
        place = directory(workspace.path, task.execution_directory or "")
        if task.execution_directory and not os.path.isdir(place):
            raise Refusal("invalid_task_graph", f"{place} is not a folder. Name one that exists.")
