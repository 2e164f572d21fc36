"""Rules of plan review. Only a person's decision moves a plan on."""

from dataclasses import dataclass
from typing import Literal

from tutti.executions.promises import IssueCreated
from tutti.lib.errors import Refusal
from tutti.lib.ids import derived_id
from tutti.plans import messages
from tutti.plans.document import SCHEMA
from tutti.plans.files import document_path
from tutti.plans.model import Operation, OperationKind, Plan, ReviewCheckpoint, Revision
from tutti.runtime.change import Change
from tutti.sessions.activation import mode_is_off
from tutti.sessions.model import ActivationRevision
from tutti.storage.events import Event


@dataclass
class UnderReview:
    """A plan, with the facts around it as of the same transaction."""

    plan: Plan
    mode: ActivationRevision | None
    """The source's activation now."""
    holds_source: bool | None = None
    """Set to take or release the hold that the execution inherits."""


def no_workflow(id: str) -> Refusal:
    return Refusal(
        "execution_not_found",
        f"This conversation has no workflow {id!r}. Use the workflowId that `tutti plan propose` "
        "returned, or propose a new plan.",
    )


def require_revisable(plan: Plan, session_id: str) -> None:
    if plan.workflow.source_session_id != session_id:
        raise no_workflow(plan.workflow.id)
    if plan.workflow.status in ("accepted", "canceled"):
        raise Refusal(
            "inactive_execution",
            f"This plan is {plan.workflow.status}, so it cannot be revised. Change accepted work "
            "with `tutti plan issue mutate`, or start anew with `tutti plan propose`.",
        )


def add_revision(
    state: UnderReview, command: messages.AddRevision, change: Change
) -> messages.Proposed:
    plan, workflow = state.plan, state.plan.workflow
    require_revisable(plan, command.session_id)
    if not state.mode or state.mode.status != "active":
        raise mode_is_off()
    if plan.checkpoints and plan.checkpoints[-1].status == "pending":
        plan.checkpoints[-1].status = "superseded"
        plan.checkpoints[-1].updated_at_unix_ms = change.now
    for operation in plan.operations:
        if operation.status == "pending":
            _end(operation, "succeeded", change)
    sequence = len(plan.revisions) + 1
    revision = Revision(
        id=derived_id(workflow.id, "revision", sequence),
        workflow_id=workflow.id,
        sequence=sequence,
        schema_version=SCHEMA,
        title=command.title,
        document_path=document_path(workflow.id, command.sha256),
        sha256=command.sha256,
        produced_by_turn_id=command.turn_id,
        created_at_unix_ms=change.now,
    )
    plan.revisions.append(revision)
    plan.checkpoints.append(
        ReviewCheckpoint(
            id=derived_id(workflow.id, "checkpoint", sequence),
            workflow_id=workflow.id,
            revision_id=revision.id,
            created_at_unix_ms=change.now,
            updated_at_unix_ms=change.now,
        )
    )
    plan.mode_revision = state.mode.revision
    workflow.status, workflow.current_revision_id = "pending_review", revision.id
    workflow.created_at_unix_ms = workflow.created_at_unix_ms or change.now
    _announce(plan, "revision_created" if sequence > 1 else "proposal_created", change)
    return messages.Proposed(**dict(standing(plan)), request_id=command.request_id)


def checkpoint_to_decide(plan: Plan, checkpoint_id: str) -> ReviewCheckpoint:
    if (current := plan.checkpoints[-1]).id != checkpoint_id:
        raise Refusal(
            "workspace_workflow_not_found",
            "That is not the plan's current review; it may have been revised. Read it again.",
        )
    return current


def decide(state: UnderReview, command: messages.Decide, change: Change) -> None:
    plan, workflow = state.plan, state.plan.workflow
    checkpoint = checkpoint_to_decide(plan, command.checkpoint_id)
    if checkpoint.status != "pending":
        same = command.assignments in ([], checkpoint.task_assignments)
        if checkpoint.status != command.decision or not same:
            raise Refusal(
                "workspace_workflow_decision_conflict",
                f"{checkpoint.decided_by} has already decided this review: {checkpoint.status}.",
            )
        retry_materialization(state, messages.RetryMaterialization(), change)
        return
    if command.decision == "accepted" and not state.mode:
        message = "The conversation that proposed this plan was deleted, so nothing could run it."
        raise Refusal("workspace_agent_session_not_found", message)
    checkpoint.status, checkpoint.decided_by = command.decision, command.decided_by
    checkpoint.decision_reason, checkpoint.task_assignments = command.reason, command.assignments
    checkpoint.decided_at_unix_ms = checkpoint.updated_at_unix_ms = change.now
    if command.decision == "accepted":
        workflow.status, plan.terms, state.holds_source = "accepted", command.terms, True
        _begin(plan, "create_issue", change)
        change.emit(messages.CreateIssue(workflow.id, 1))
    elif command.decision == "rejected":
        workflow.status = "in_progress"
        _begin(plan, "create_revision", change)
        source = workflow.source_session_id
        change.emit(messages.SendFeedback(workflow.id, source, checkpoint.id, command.reason))
    else:
        workflow.status = "canceled"
    _announce(plan, "checkpoint_decided", change)


def mode_switched_off(state: UnderReview, fact: messages.ModeSwitchedOff, change: Change) -> None:
    plan = state.plan
    if plan.mode_revision >= fact.revision:
        return
    if plan.workflow.status == "pending_review":
        reason = "Tutti Mode was switched off."
        cancel = messages.Decide(plan.checkpoints[-1].id, "canceled", "tutti", reason, [], None)
        decide(state, cancel, change)
    else:
        give_up(state, messages.GiveUp(), change)


def give_up(state: UnderReview, _: messages.GiveUp, change: Change) -> None:
    if (plan := state.plan).workflow.status == "in_progress":
        plan.workflow.status = "canceled"
        _end(plan.operations[-1], "canceled", change)
        _announce(plan, "operation_updated", change)


def issue_created(state: UnderReview, fact: IssueCreated, change: Change) -> None:
    operation = state.plan.operations[-1]
    operation.issue_id = fact.issue_id
    _end(operation, "succeeded", change)
    _announce(state.plan, "operation_updated", change)


def materialization_failed(
    state: UnderReview, report: messages.MaterializationFailed, change: Change
) -> None:
    operation = state.plan.operations[-1]
    operation.error_code, operation.error_message = "issue_materialization_failed", report.error
    _end(operation, "failed", change)
    state.holds_source = False
    _announce(state.plan, "operation_updated", change)


def retry_materialization(
    state: UnderReview, _: messages.RetryMaterialization, change: Change
) -> None:
    operation = state.plan.materialization
    if operation and operation.status == "failed" and state.mode:
        operation.status, operation.attempts = "pending", operation.attempts + 1
        operation.error_code = operation.error_message = ""
        operation.completed_at_unix_ms, state.holds_source = None, True
        change.emit(messages.CreateIssue(operation.workflow_id, operation.attempts))
        _announce(state.plan, "operation_updated", change)


def standing(plan: Plan) -> messages.Standing:
    workflow, operation = plan.workflow, plan.materialization
    next_actions = {
        "pending_review": "stop",
        "in_progress": "revise_task_graph",
        "accepted": "issue_created" if operation and operation.issue_id else "create_issue",
        "canceled": "canceled",
    }
    return messages.Standing.model_validate(
        {
            "workflow_id": workflow.id,
            "status": workflow.status,
            "current_revision_id": workflow.current_revision_id,
            "checkpoint": dict(plan.checkpoints[-1]),
            "revision": dict(plan.revisions[-1]),
            "next_action": next_actions[workflow.status],
        }
    )


def _begin(plan: Plan, kind: OperationKind, change: Change) -> None:
    plan.operations.append(
        Operation(
            id=derived_id(plan.workflow.id, plan.checkpoints[-1].id, kind),
            workflow_id=plan.workflow.id,
            kind=kind,
            revision_id=plan.workflow.current_revision_id,
            started_at_unix_ms=change.now,
            created_at_unix_ms=change.now,
            updated_at_unix_ms=change.now,
        )
    )


def _end(
    operation: Operation, status: Literal["succeeded", "failed", "canceled"], change: Change
) -> None:
    operation.status = status
    operation.completed_at_unix_ms = operation.updated_at_unix_ms = change.now


def _announce(plan: Plan, kind: str, change: Change) -> None:
    workflow = plan.workflow
    workflow.updated_at_unix_ms = change.now
    payload = {
        "workflowId": workflow.id,
        "checkpointId": plan.checkpoints[-1].id,
        "sourceSessionId": workflow.source_session_id,
        "changeKind": kind,
    }
    change.events.append(Event("workspace.workflow.updated", workflow.workspace_id, payload))
