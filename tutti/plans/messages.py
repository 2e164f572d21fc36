"""What a workflow can be told, and the effects that it promises."""

from dataclasses import dataclass
from typing import Literal

from actors import Message
from tutti.lib.model import Model
from tutti.plans.model import Decision, Plan, TaskAssignment, Terms
from tutti.runtime.change import Effect, Identity, Receipt, Request


class RevisionSummary(Model):
    id: str
    sequence: int
    phase: Literal["task_graph"] = "task_graph"
    title: str
    document_path: str
    sha256: str


class CheckpointSummary(Model):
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
    request_id: str


def proposal_identity(session_id: str, workflow_id: str, request_id: str, sha256: str) -> Identity:
    """`workflow_id` is empty for a first proposal."""
    return Identity(session_id, f"plan:{workflow_id}", request_id, sha256)


@dataclass(frozen=True)
class AddRevision(Request[Proposed]):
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
    checkpoint_id: str
    decision: Decision
    decided_by: str
    reason: str
    assignments: list[TaskAssignment]
    terms: Terms | None


@dataclass(frozen=True)
class ModeSwitchedOff(Message[None]):
    revision: int


@dataclass(frozen=True)
class GiveUp(Message[None]):
    """Cancel a plan that waits for its next revision."""


@dataclass(frozen=True)
class RetryMaterialization(Message[None]):
    pass


@dataclass(frozen=True)
class MaterializationFailed(Message[None]):
    error: str


@dataclass(frozen=True)
class WorkflowEffect(Effect):
    workflow_id: str

    @property
    def subject(self) -> str:
        return self.workflow_id


@dataclass(frozen=True)
class CreateIssue(WorkflowEffect, kind="create_issue"):
    attempt: int

    @property
    def key(self) -> str:
        return f"{self.workflow_id}:{self.attempt}"


@dataclass(frozen=True)
class SendFeedback(WorkflowEffect, kind="send_feedback"):
    session_id: str
    checkpoint_id: str
    feedback: str

    @property
    def key(self) -> str:
        return self.checkpoint_id


def feedback_submit_id(checkpoint_id: str) -> str:
    return f"tutti-plan-feedback:{checkpoint_id}"
