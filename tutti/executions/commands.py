"""What agents and people can ask of an execution, and what they get back."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from actors import Message
from tutti.agents.menu import Menu
from tutti.config.project import Project
from tutti.executions.model import (
    ArchiveOperation,
    ArchiveStatus,
    Issue,
    Priority,
    TaskSpec,
    Verdict,
)
from tutti.lib.model import Closed, Model, WithoutNul
from tutti.runtime.change import Identity, R, Receipt, Request


class Fence(Model):
    """The state that a command was decided on, and who decided it."""

    session_id: str
    issue_id: str
    checkpoint_id: str
    graph_revision: int
    request_id: str


@dataclass(frozen=True)
class Fenced(Request[R]):
    """The base of the commands that hold only at one checkpoint and graph revision."""

    fence: Fence

    def identity(self) -> Identity:
        content = {name: value for name, value in vars(self).items() if name != "menu"}
        scope = f"{type(self).__name__}:{self.fence.session_id}"
        return Identity(self.fence.issue_id, scope, self.fence.request_id, content)


class FencedReceipt(Receipt):
    """The reply to a fenced command, with what to do next."""

    execution_id: str
    checkpoint_id: str
    graph_revision: int
    hint: str = ""
    next: str = ""
    """What a wake would say of the checkpoint that has become active, if one has."""


class Scheduled(FencedReceipt):
    """The reply to `Schedule`, which names the new Runs."""

    run_ids: list[str]


@dataclass(frozen=True)
class Schedule(Fenced[Scheduled]):
    """The command to resolve the checkpoint and start these tasks."""

    receipt = Scheduled
    task_ids: list[str]


class Acknowledged(FencedReceipt):
    """The reply to `Acknowledge`, which names the next checkpoint."""

    next_checkpoint_id: str = ""
    next_checkpoint_kind: str = ""
    next_checkpoint_state: str = ""


@dataclass(frozen=True)
class Acknowledge(Fenced[Acknowledged]):
    """The command to resolve the checkpoint and start nothing."""

    receipt = Acknowledged


class TaskFields(Closed):
    """Changes to a task. What is absent stays."""

    model_config = {"str_strip_whitespace": True}

    task_id: WithoutNul | None = Field(default=None, min_length=1)
    title: str | None = Field(default=None, min_length=1)
    content: str | None = None
    priority: Priority | None = None
    due_at_unix_ms: int | None = Field(default=None, ge=0, lt=2**53)
    agent_target_id: str | None = None
    model_plan_id: str | None = None
    model: str | None = None
    permission_mode_id: str | None = None
    reasoning_effort: str | None = None
    execution_directory: str | None = None
    dependency_task_ids: list[str] | None = None
    parallelizable: bool | None = None
    auto_accept: bool | None = None

    @property
    def given(self) -> dict[str, object]:
        return {name: value for name, value in self if value is not None}


class Mutation(Closed):
    """One change to the task graph."""

    kind: Literal["add", "update", "rework", "supersede"]
    task_id: str | None = None
    task: TaskFields | None = None


class Mutated(FencedReceipt):
    """The reply to `Mutate`, which names the tasks that changed."""

    added_task_ids: list[str] = []
    updated_task_ids: list[str] = []
    superseded_task_ids: list[str] = []


@dataclass(frozen=True)
class Mutate(Fenced[Mutated]):
    """The source's command to change the task graph."""

    receipt = Mutated
    operations: list[Mutation]
    menu: Menu


class Completed(FencedReceipt):
    """The reply to `Complete`."""

    decision: Literal["goal_satisfied"] = "goal_satisfied"


@dataclass(frozen=True)
class Complete(Fenced[Completed]):
    """The command to end the execution with its goal met."""

    receipt = Completed
    disagreement_reason: str = ""


class Stopping(Receipt):
    """The reply to `Stop`, which names the archive operation."""

    execution_id: str
    issue_id: str
    operation_id: str
    request_id: str
    status: ArchiveStatus
    reason: str


@dataclass(frozen=True)
class Stop(Fenced[Stopping]):
    """The source's command to give up and archive the execution."""

    receipt = Stopping
    reason: str


class VerdictGiven(Receipt):
    """The reply to `GiveVerdict`."""

    review_id: str
    verdict: Verdict


@dataclass(frozen=True)
class GiveVerdict(Fenced[VerdictGiven]):
    """An independent reviewer's command that gives its verdict."""

    receipt = VerdictGiven
    submit_id: str
    review_id: str
    verdict: Verdict
    summary: str


class SwitchedReview(Receipt):
    """The reply to `SwitchToSelfReview`."""

    execution_id: str
    review_id: str
    review_mode: Literal["self"] = "self"


@dataclass(frozen=True)
class SwitchToSelfReview(Fenced[SwitchedReview]):
    """The user's command to have the source judge the goal after a failed review."""

    receipt = SwitchedReview
    reason: str


@dataclass(frozen=True)
class AwaitRoom(Message[None]):
    """The command to wait for room, after a schedule was refused for lack of capacity or quota."""

    checkpoint_id: str
    task_ids: list[str]


@dataclass(frozen=True)
class PauseDispatch(Message[None]):
    """The command to start nothing more, while Runs finish."""


@dataclass(frozen=True)
class ResumeDispatch(Message[None]):
    """The command to go on after a pause, perhaps with new settings."""

    session_id: str | None = None
    """The agent that asks, if it is not the user."""
    project: Project | None = None
    """Settings to take the place of the frozen ones."""


@dataclass(frozen=True)
class CancelRuns(Message[int]):
    """The command to pause and to cancel the running Runs. The reply is their number."""


@dataclass(frozen=True)
class Halt(Message[None]):
    """Cancel Runs and checks alike, so that no job is left. Resuming runs the checks again."""


@dataclass(frozen=True)
class Archive(Message[ArchiveOperation]):
    """The user's command to end the execution for good."""

    request_id: str
    reason: str


@dataclass(frozen=True)
class Reconcile(Message[None]):
    """The command to do whatever was left undone. Usually it changes nothing."""

    retry_failures: bool = False


@dataclass(frozen=True)
class Create(Message[None]):
    """The command to make an Issue with its tasks."""

    issue: Issue
    tasks: list[TaskSpec] = field(default_factory=list)


@dataclass(frozen=True)
class EditIssue(Message[None]):
    """The command to change an Issue's title, text or topic."""

    title: str | None = None
    content: str | None = None
    topic_id: str | None = None


@dataclass(frozen=True)
class EditTasks(Message[None]):
    """The command to change the task graph of an Issue without a planner."""

    operations: list[Mutation]
    menu: Menu


@dataclass(frozen=True)
class DeleteTask(Message[None]):
    """The command to delete a task of an Issue without a planner."""

    task_id: str


@dataclass(frozen=True)
class AcceptTask(Message[None]):
    """The user's command to take a task's work into the result."""

    task_id: str
    run_id: str | None = None
    """The Run that was judged, which must still be the task's latest."""


@dataclass(frozen=True)
class ReworkTask(Message[None]):
    """The user's command to reject a task's work and have it tried again."""

    task_id: str
    feedback: str
    run_id: str | None = None
    edits: EditTasks | None = None
    """Made before the new Run starts, such as another model."""


@dataclass(frozen=True)
class DeleteIssue(Message[None]):
    """The command to delete an Issue without a planner."""
