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
    fence: Fence

    def identity(self) -> Identity:
        content = {name: value for name, value in vars(self).items() if name != "menu"}
        scope = f"{type(self).__name__}:{self.fence.session_id}"
        return Identity(self.fence.issue_id, scope, self.fence.request_id, content)


class FencedReceipt(Receipt):
    execution_id: str
    checkpoint_id: str
    graph_revision: int
    hint: str = ""
    next: str = ""
    """What a wake would say of the checkpoint that has become active, if one has."""


class Scheduled(FencedReceipt):
    run_ids: list[str]


@dataclass(frozen=True)
class Schedule(Fenced[Scheduled]):
    receipt = Scheduled
    task_ids: list[str]


class Acknowledged(FencedReceipt):
    next_checkpoint_id: str = ""
    next_checkpoint_kind: str = ""
    next_checkpoint_state: str = ""


@dataclass(frozen=True)
class Acknowledge(Fenced[Acknowledged]):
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
    kind: Literal["add", "update", "rework", "supersede"]
    task_id: str | None = None
    task: TaskFields | None = None


class Mutated(FencedReceipt):
    added_task_ids: list[str] = []
    updated_task_ids: list[str] = []
    superseded_task_ids: list[str] = []


@dataclass(frozen=True)
class Mutate(Fenced[Mutated]):
    receipt = Mutated
    operations: list[Mutation]
    menu: Menu


class Completed(FencedReceipt):
    decision: Literal["goal_satisfied"] = "goal_satisfied"


@dataclass(frozen=True)
class Complete(Fenced[Completed]):
    receipt = Completed
    disagreement_reason: str = ""


class Stopping(Receipt):
    execution_id: str
    issue_id: str
    operation_id: str
    request_id: str
    status: ArchiveStatus
    reason: str


@dataclass(frozen=True)
class Stop(Fenced[Stopping]):
    receipt = Stopping
    reason: str


class VerdictGiven(Receipt):
    review_id: str
    verdict: Verdict


@dataclass(frozen=True)
class GiveVerdict(Fenced[VerdictGiven]):
    receipt = VerdictGiven
    submit_id: str
    review_id: str
    verdict: Verdict
    summary: str


class SwitchedReview(Receipt):
    execution_id: str
    review_id: str
    review_mode: Literal["self"] = "self"


@dataclass(frozen=True)
class SwitchToSelfReview(Fenced[SwitchedReview]):
    receipt = SwitchedReview
    reason: str


@dataclass(frozen=True)
class AwaitRoom(Message[None]):
    """Follows a schedule that was refused for lack of capacity or quota."""

    checkpoint_id: str
    task_ids: list[str]


@dataclass(frozen=True)
class PauseDispatch(Message[None]):
    pass


@dataclass(frozen=True)
class ResumeDispatch(Message[None]):
    session_id: str | None = None
    """The agent that asks, if it is not the user."""
    project: Project | None = None
    """Settings to take the place of the frozen ones."""


@dataclass(frozen=True)
class CancelRuns(Message[int]):
    pass


@dataclass(frozen=True)
class Halt(Message[None]):
    """Cancel Runs and checks alike, so that no job is left. Resuming runs the checks again."""


@dataclass(frozen=True)
class Archive(Message[ArchiveOperation]):
    request_id: str
    reason: str


@dataclass(frozen=True)
class Reconcile(Message[None]):
    """Changes nothing unless something was left undone."""

    retry_failures: bool = False


@dataclass(frozen=True)
class Create(Message[None]):
    issue: Issue
    tasks: list[TaskSpec] = field(default_factory=list)


@dataclass(frozen=True)
class EditIssue(Message[None]):
    title: str | None = None
    content: str | None = None
    topic_id: str | None = None


@dataclass(frozen=True)
class EditTasks(Message[None]):
    operations: list[Mutation]
    menu: Menu


@dataclass(frozen=True)
class DeleteTask(Message[None]):
    task_id: str


@dataclass(frozen=True)
class AcceptTask(Message[None]):
    task_id: str
    run_id: str | None = None
    """The Run that was judged, which must still be the task's latest."""


@dataclass(frozen=True)
class ReworkTask(Message[None]):
    task_id: str
    feedback: str
    run_id: str | None = None
    edits: EditTasks | None = None
    """Made before the new Run starts, such as another model."""


@dataclass(frozen=True)
class DeleteIssue(Message[None]):
    pass
