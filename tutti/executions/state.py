"""The aggregate that execution rules work on, and the questions that they ask of it."""

import os
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path

from tutti.config.settings import Config
from tutti.executions import shared
from tutti.executions.model import Checkpoint, Issue, Review, Run, Task, TaskSpec
from tutti.lib.errors import Refusal
from tutti.rounds.messages import Owner
from tutti.rounds.model import Round
from tutti.rounds.rules import claims_of
from tutti.runtime.outbox import OpenEffect
from tutti.sessions.model import AgentQuota, Spending, Turn
from tutti.worktrees import slots


@dataclass
class Surroundings:
    """Facts from outside the aggregate, read in the same transaction."""

    config: Config = field(default_factory=Config)
    source_agent: str = ""
    mode_is_on: bool = True
    turns: dict[str, Turn] = field(default_factory=dict)
    """The first open turn of the source's, each Run's and the reviewer's session, by session."""
    source_ended: Turn | None = None
    """The source's last turn, if nothing has followed it."""
    other_runs: list[Run] = field(default_factory=list)
    """The running Runs of other Issues, in any workspace."""
    line: slots.Line = field(default_factory=lambda: slots.Line(0))
    quotas: dict[str, AgentQuota] = field(default_factory=dict)
    effects: dict[str, OpenEffect] = field(default_factory=dict)


@dataclass
class Execution:
    """The aggregate: an Issue with its tasks, Runs and checkpoints."""

    issue: Issue
    tasks: dict[str, Task] = field(default_factory=dict)
    runs: dict[str, Run] = field(default_factory=dict)
    checkpoints: dict[str, Checkpoint] = field(default_factory=dict)
    around: Surroundings = field(default_factory=Surroundings)
    deleted_tasks: list[Task] = field(default_factory=list)
    deleted: bool = False

    @property
    def owner(self) -> Owner:
        return Owner("issue", self.issue.issue_id, self.issue.key)

    @property
    def unsettled_runs(self) -> list[Run]:
        """All that a rule may change."""
        return list(filterfalse(shared.is_shared, self.runs.values()))

    @property
    def rounds(self) -> list[Round]:
        return [round for run in self.unsettled_runs for round in run.rounds]

    @property
    def line(self) -> slots.Line:
        return self.around.line

    @property
    def claims(self) -> slots.Claims:
        ticket = self.issue.place_in_line
        return claims_of(self.rounds) | ({ticket: False} if ticket else {})

    @property
    def promised(self) -> Container[str]:
        return self.around.effects

    @property
    def live_runs(self) -> list[Run]:
        """Those that are running, or being repaired."""
        return [run for run in self.unsettled_runs if run.live_round]

    @property
    def runs_at_work(self) -> list[Run]:
        """The live ones, but for repairs that wait for other Runs to end."""
        return [run for run in self.live_runs if run.rounds[-1].stage != "new"]

    @property
    def active_tasks(self) -> list[Task]:
        return [task for task in self.tasks.values() if task.active]

    @property
    def running_runs(self) -> list[Run]:
        return [run for run in self.unsettled_runs if run.status == "running"]

    @property
    def active_checkpoint(self) -> Checkpoint | None:
        return next((each for each in self.checkpoints.values() if each.status == "active"), None)

    @property
    def queued_checkpoints(self) -> list[Checkpoint]:
        pending = (each for each in self.checkpoints.values() if each.status == "pending")
        return sorted(
            pending, key=lambda each: (each.requires_goal_review, each.place or each.sequence)
        )

    @property
    def being_checked(self) -> list[Checkpoint]:
        return [each for each in self.checkpoints.values() if each.checking == "running"]

    @property
    def terminal_checkpoint(self) -> Checkpoint | None:
        return self.checkpoints.get(self.checkpoint_id("all-tasks-terminal"))

    @property
    def work_remains(self) -> bool:
        return any(task.status in ("not_started", "running") for task in self.active_tasks)

    @property
    def latest_review(self) -> Review | None:
        return self.issue.reviews[-1] if self.issue.reviews else None

    @property
    def working_reviews(self) -> list[Review]:
        return [review for review in self.issue.reviews if review.working]

    @property
    def usage(self) -> Spending | None:
        return Spending.total(*(run.usage for run in self.runs.values()))

    @property
    def consumed_tokens(self) -> int:
        return usage.tokens if (usage := self.usage) else 0

    @property
    def held_sessions(self) -> list[str]:
        issue = self.issue
        closed = issue.execution_status in ("completed", "archived")
        source = issue.source_session_id if issue.managed and not closed else None
        return [
            *([source] if source else []),
            *(run.agent_session_id for run in self.live_runs),
            *(review.session_id for review in self.working_reviews),
        ]

    def own_tasks(self, *ids: str) -> None:
        """Before a rule changes these tasks, or without ids, any."""
        self.tasks |= {id: shared.own(self.tasks[id]) for id in ids or self.tasks}

    def checkpoint_id(self, name: str) -> str:
        return f"{self.issue.execution_id}:checkpoint:{name}"

    def checkpoint_of(self, run: Run) -> Checkpoint:
        """A Run has one once it has settled."""
        return self.checkpoints[self.checkpoint_id(f"run:{run.run_id}")]

    def task(self, task_id: str) -> Task:
        if task := self.tasks.get(task_id):
            return task
        raise Refusal("task_not_found", f"There is no task {task_id!r}. {self.look_again}")

    def run_of(self, checkpoint: Checkpoint | None) -> Run | None:
        return self.runs.get(checkpoint.subject_run_id or "") if checkpoint else None

    def acceptable(self, checkpoint: Checkpoint | None) -> Task | None:
        """The task whose work resolving this checkpoint would accept."""
        if not (run := self.run_of(checkpoint)) or not (task := self.tasks.get(run.task_id)):
            return None
        current = task.active and task.latest_run_id == run.run_id
        return task if current and task.status == "pending_acceptance" else None

    def place_of(self, task: TaskSpec) -> str | None:
        """The directory of a task that runs in place, and nothing for one in a worktree."""
        if task.execution_directory or not self.issue.footing.base_commit:
            return directory(self.issue.workspace_path, task.execution_directory)
        return None

    def checked_in_place(self, run: Run) -> bool:
        """The workspace's checks say nothing about a folder outside it."""
        issue = self.issue
        inside = Path(run.execution_directory).is_relative_to(issue.workspace_path)
        return bool(not run.start_commit and inside and issue.footing.project.checks)

    @property
    def look_again(self) -> str:
        if self.issue.managed:
            return f"Run `tutti plan issue get --issue-id {self.issue.issue_id} --json`."
        return f"Run `tutti execution show {self.issue.short_id}`."


def directory(workspace_path: str, execution_directory: str) -> str:
    return os.path.normpath(os.path.join(workspace_path, execution_directory))
