"""What a workflow can be told, and the effects that it promises."""

from dataclasses import dataclass
from typing import Literal

from actors import Message
from tutti.lib.model import Model
from tutti.plans.model import Decision, Plan, TaskAssignment, Terms
from tutti.runtime.change import Effect, Identity, Receipt, Request


class RevisionSummary(Model):
    """A revision as the planner is told of it."""

    id: str
    sequence: int
    phase: Literal["task_graph"] = "task_graph"
    title: str
    document_path: str
    sha256: str


class CheckpointSummary(Model):
    """A review as the planner is told of it."""

    id: str
    kind: str
    status: str
    decision_reason: str


class Standing(Model):
    """A workflow as its agent sees it."""

    workflow_id: str
    status: str
    current_revision_id: str
    checkpoint: CheckpointSummary
    revision: RevisionSummary
    next_action: Literal["stop", "revise_task_graph", "create_issue", "issue_created", "canceled"]


class Proposed(Standing, Receipt):
    """The reply to `AddRevision`."""

    request_id: str


def proposal_identity(session_id: str, workflow_id: str, request_id: str, sha256: str) -> Identity:
    """`workflow_id` is empty for a first proposal."""
    return Identity(session_id, f"plan:{workflow_id}", request_id, sha256)


@dataclass(frozen=True)
class AddRevision(Request[Proposed]):
    """The command to propose a plan, or to revise one."""

    receipt = Proposed
    session_id: str
    turn_id: str
    request_id: str
    title: str
    sha256: str
    revises: str = ""
    new: Plan | None = None
    """The workflow to create, for a first proposal."""

    def identity(self) -> Identity:
        return proposal_identity(self.session_id, self.revises, self.request_id, self.sha256)


@dataclass(frozen=True)
class Decide(Message[None]):
    """The user's command to accept, reject or cancel a plan."""

    checkpoint_id: str
    decision: Decision
    decided_by: str
    reason: str
    assignments: list[TaskAssignment]
    terms: Terms | None


@dataclass(frozen=True)
class ModeSwitchedOff(Message[None]):
    """The news that Tutti Mode is off, which cancels the reviews proposed before."""

    revision: int


@dataclass(frozen=True)
class GiveUp(Message[None]):
    """Cancel a plan that waits for its next revision."""


@dataclass(frozen=True)
class RetryMaterialization(Message[None]):
    """The command to try again to make an accepted plan's Issue."""


@dataclass(frozen=True)
class MaterializationFailed(Message[None]):
    """The report that an accepted plan's Issue could not be made."""

    error: str


@dataclass(frozen=True)
class WorkflowEffect(Effect):
    """The base of a workflow's effects."""

    workflow_id: str

    @property
    def subject(self) -> str:
        return self.workflow_id


@dataclass(frozen=True)
class CreateIssue(WorkflowEffect, kind="create_issue"):
    """The effect that makes an accepted plan's Issue."""

    attempt: int

    @property
    def key(self) -> str:
        return f"{self.workflow_id}:{self.attempt}"


@dataclass(frozen=True)
class SendFeedback(WorkflowEffect, kind="send_feedback"):
    """The effect that brings the user's feedback to the planner."""

    session_id: str
    checkpoint_id: str
    feedback: str

    @property
    def key(self) -> str:
        return self.checkpoint_id


def feedback_submit_id(checkpoint_id: str) -> str:
    return f"tutti-plan-feedback:{checkpoint_id}"
