"""A workflow: a plan under review, with its revisions, decisions and their consequences."""

from typing import Literal

from pydantic import computed_field

from tutti.config.settings import ModelPlan
from tutti.lib.model import Closed, Model, Stamped
from tutti.worktrees.model import Footing

Decision = Literal["accepted", "rejected", "canceled"]
OperationKind = Literal["create_issue", "create_revision"]


class Workflow(Stamped):
    """The head of a plan under review: its source, status and current revision."""

    id: str
    workspace_id: str
    type: Literal["tutti_mode_plan"] = "tutti_mode_plan"
    owner: Literal["tutti"] = "tutti"
    trigger_kind: Literal["agent_cli"] = "agent_cli"
    source_session_id: str
    source_turn_id: str
    source_tool_call_id: str = ""
    status: Literal["pending_review", "in_progress", "accepted", "canceled"] = "pending_review"
    current_revision_id: str = ""

    @property
    def issue_id(self) -> str:
        return f"tutti-mode-plan-{self.id}"


class Revision(Model):
    """One version of a plan, whose text is in a file."""

    id: str
    workflow_id: str
    sequence: int
    schema_version: str
    title: str
    document_path: str
    sha256: str
    produced_by_turn_id: str
    created_at_unix_ms: int


class TaskAssignment(Closed):
    """A change made at review. What is absent is kept, and what is empty is cleared."""

    model_config = {"str_strip_whitespace": True}

    task_id: str
    agent_target_id: str | None = None
    model_plan_id: str | None = None
    model: str | None = None
    permission_mode_id: str | None = None
    reasoning_effort: str | None = None
    parallelizable: bool | None = None
    auto_accept: bool | None = None


class ReviewCheckpoint(Stamped):
    """The user's review of one revision."""

    id: str
    workflow_id: str
    kind: Literal["task_review"] = "task_review"
    revision_id: str
    status: Literal["pending", "superseded"] | Decision = "pending"
    decided_by: str = ""
    decision_reason: str = ""
    decided_at_unix_ms: int | None = None
    task_assignments: list[TaskAssignment] = []


class Operation(Stamped):
    """What follows from a decision: making the Issue, or getting a new revision."""

    id: str
    workflow_id: str
    kind: OperationKind
    status: Literal["pending", "running", "succeeded", "failed", "canceled"] = "pending"
    revision_id: str
    issue_id: str = ""
    error_code: str = ""
    error_message: str = ""
    attempts: int = 1
    started_at_unix_ms: int | None = None
    completed_at_unix_ms: int | None = None


class Terms(Model):
    """What acceptance froze besides the document."""

    footing: Footing
    default_agent: str
    model_plans: dict[str, ModelPlan]
    permission_width: int


class Plan(Model):
    """The aggregate: a workflow with its revisions, reviews and operations."""

    workflow: Workflow
    goal: str = ""
    mode_revision: int = 0
    """The activation revision at which the current revision was proposed."""
    revisions: list[Revision] = []
    checkpoints: list[ReviewCheckpoint] = []
    operations: list[Operation] = []
    terms: Terms | None = None

    @property
    def materialization(self) -> Operation | None:
        return next((each for each in self.operations if each.kind == "create_issue"), None)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def open(self) -> bool:
        """Indexed, for the scans that look for unfinished work."""
        unfinished = self.materialization is not None and self.materialization.status != "succeeded"
        return unfinished or self.workflow.status == "pending_review"
