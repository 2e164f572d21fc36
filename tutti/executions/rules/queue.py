"""The ordered checkpoints, which are also the merge queue."""

from tutti.executions.evidence import Verification
from tutti.executions.model import (
    Acceptance,
    Checkpoint,
    CheckpointKind,
    CheckpointStatus,
    Run,
    Task,
)
from tutti.executions.promises import Published, PublishHead
from tutti.executions.rules import checking, consent, repairs, wakes
from tutti.executions.state import Execution
from tutti.runtime.change import Change


def enqueue(
    execution: Execution,
    name: str,
    kind: CheckpointKind,
    reason: str,
    change: Change,
    run: Run | None = None,
) -> Checkpoint:
    """Put a checkpoint last in the queue. One that was there before keeps its wakes."""
    id, issue = execution.checkpoint_id(name), execution.issue
    earlier = execution.checkpoints.get(id)
    execution.checkpoints[id] = Checkpoint(
        checkpoint_id=id,
        issue_id=issue.issue_id,
        kind=kind,
        sequence=issue.next_number(),
        graph_revision=issue.graph_revision,
        subject_task_id=run.task_id if run else None,
        subject_run_id=run.run_id if run else None,
        creation_reason=reason,
        since_unix_ms=change.now,
        wakes=[wake.model_copy() for wake in earlier.wakes] if earlier else [],
        created_at_unix_ms=earlier.created_at_unix_ms if earlier else change.now,
    )
    return execution.checkpoints[id]


def close(
    execution: Execution, checkpoint: Checkpoint, status: CheckpointStatus, change: Change
) -> None:
    wakes.withdraw(execution, checkpoint, change)
    if checkpoint.status == "active":
        wakes.stop_waiting_for_room(execution, change)
    checking.call_off(execution, checkpoint, change)
    checkpoint.status, checkpoint.wake_owed = status, False
    for wake in checkpoint.wakes:
        if wake.status in ("prepared", "turn_settled"):
            wake.status = "acknowledged" if status == "resolved" else "canceled"


def checked_front(execution: Execution, change: Change) -> Checkpoint | None:
    """The checkpoint whose turn it is, once it has been merged, checked and repaired."""
    issue = execution.issue
    front = next(checking.waiting_line(execution), None)
    if execution.active_checkpoint or issue.halted or not front:
        return None
    if not checking.has_its_verdict(execution, front):
        return None
    if repairs.begin(execution, front, change):
        return checked_front(execution, change)
    _fail_if_unmerged(execution, front)
    # With no source, this checkpoint completes the Issue, whose work must be on the branch by then.
    completes = front.requires_goal_review and not issue.managed
    held = completes and (issue.publishing or consent.end_is_in_question(execution))
    return None if held else front


def _fail_if_unmerged(execution: Execution, checkpoint: Checkpoint) -> None:
    run, task = execution.run_of(checkpoint), execution.acceptable(checkpoint)
    if run and task and run.start_commit and run.verification and not run.verification.candidate:
        task.status, task.approved = "failed", False
        checkpoint.kind, checkpoint.creation_reason = "task_failed", failure_code(run.verification)


def failure_code(verification: Verification) -> str:
    return "merge_conflict" if verification.conflict_paths else "merge_failed"


def accept(execution: Execution, task: Task, how: Acceptance, change: Change) -> None:
    """The one way in which the head moves."""
    issue, run = execution.issue, execution.runs[task.latest_run_id or ""]
    task.status, task.acceptance_state = "completed", how
    if run.start_commit and run.verification and run.verification.candidate != issue.head_commit:
        assert run.verification.head == issue.head_commit, "no other verdict is adopted"
        issue.head_commit, issue.head_checks = run.verification.candidate, run.verification.checks
        issue.final = None
        publish(execution, change)


def publish(execution: Execution, change: Change) -> None:
    issue = execution.issue
    if issue.head_commit:
        issue.publishing = True
        change.emit(PublishHead(issue.issue_id, issue.key, issue.next_number(), issue.head_commit))


def published(execution: Execution, report: Published, change: Change) -> None:
    issue = execution.issue
    issue.branch_note, issue.publishing = report.note, report.commit != issue.head_commit
    if not report.note:
        issue.published_commit = report.commit
