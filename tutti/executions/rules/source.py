"""The commands with which the source agent answers a checkpoint."""

from typing import Any

from tutti.executions import commands
from tutti.executions.guidance import hint
from tutti.executions.model import Audit, Checkpoint
from tutti.executions.rules import admission, dispatch, flow, goal_review, graph, queue, runs, wakes
from tutti.executions.rules.fence import source_checkpoint
from tutti.executions.state import Execution
from tutti.lib.errors import Refusal
from tutti.runtime.change import Change


def schedule(
    execution: Execution, command: commands.Schedule, change: Change
) -> commands.Scheduled:
    """Accept the checkpoint's work, then start exactly these tasks from the new head."""
    checkpoint = source_checkpoint(execution, command.fence, needs_mode=True)
    tasks = admission.admit(execution, command.task_ids)
    _resolve(execution, checkpoint, change)
    run_ids = [runs.start(execution, task, change).run_id for task in tasks]
    execution.issue.place_in_line = None
    return commands.Scheduled(**_answered(execution, checkpoint, change), run_ids=run_ids)


def acknowledge(
    execution: Execution, command: commands.Acknowledge, change: Change
) -> commands.Acknowledged:
    """Accept the checkpoint's work without scheduling anything new."""
    checkpoint = source_checkpoint(execution, command.fence)
    if checkpoint.requires_goal_review:
        message = f"Goal Review cannot be acknowledged. {hint(execution)}"
        raise Refusal("goal_review_required", message)
    if not (execution.running_runs or execution.queued_checkpoints):
        message = (
            f"Nothing is running or queued, so nothing would wake you again. {hint(execution)}"
        )
        raise Refusal("nothing_in_flight", message)
    _resolve(execution, checkpoint, change)
    receipt = commands.Acknowledged(**_answered(execution, checkpoint, change))
    if following := execution.active_checkpoint or next(iter(execution.queued_checkpoints), None):
        receipt.next_checkpoint_id = following.checkpoint_id
        receipt.next_checkpoint_kind = following.kind
        receipt.next_checkpoint_state = following.status
    return receipt


def mutate(execution: Execution, command: commands.Mutate, change: Change) -> commands.Mutated:
    """Change the graph. The checkpoint stays active, at the new revision."""
    checkpoint = source_checkpoint(execution, command.fence, needs_mode=True)
    edits = graph.apply(execution, command.operations, command.menu, change.now)
    if not execution.active_tasks:
        message = "No task would be left. To give up, run `tutti plan issue stop`."
        raise Refusal("invalid_task_graph", message)
    if unassigned := [task.task_id for task in execution.active_tasks if not task.agent_target_id]:
        message = f"{unassigned} need an agentTargetId. Run `tutti agent list`."
        raise Refusal("missing_agent_target", message)
    execution.issue.graph_revision += 1
    checkpoint.graph_revision = execution.issue.graph_revision
    wakes.stop_waiting_for_room(execution, change)
    dispatch.enforce_bounds(execution, edits, command.menu, change)
    if checkpoint.requires_goal_review:
        goal_review.cancel_reviews(execution, change)
        if not execution.work_remains:
            goal_review.open_review(execution, checkpoint, change)
    return commands.Mutated(
        **_answered(execution, checkpoint, change),
        added_task_ids=edits.added,
        updated_task_ids=edits.updated,
        superseded_task_ids=edits.superseded,
    )


def complete(
    execution: Execution, command: commands.Complete, change: Change
) -> commands.Completed:
    checkpoint, issue = source_checkpoint(execution, command.fence), execution.issue
    if issue.execution_status != "pending_goal_review":
        raise Refusal("goal_review_required", f"This is not Goal Review yet. {hint(execution)}")
    if goal_review.lacks_verdict(execution):
        message = f"The independent reviewer has given no verdict. {hint(execution)}"
        raise Refusal("goal_review_required", message)
    if (objections := goal_review.objections(execution)) and not command.disagreement_reason:
        raise Refusal(
            "disagreement_reason_required",
            f"Completing would overrule this: {'; '.join(objections)}. Add a task that mends it "
            "with `tutti plan issue mutate`, or repeat this command with --disagreement-reason, "
            "which the user will read.",
        )
    if reason := command.disagreement_reason:
        issue.audit.append(
            Audit(action="completed_in_disagreement", reason=reason, at_unix_ms=change.now)
        )
    queue.close(execution, checkpoint, "resolved", change)
    issue.execution_status, issue.pause = "completed", None
    return commands.Completed(**_answered(execution, checkpoint, change))


def _resolve(execution: Execution, checkpoint: Checkpoint, change: Change) -> None:
    if task := execution.acceptable(checkpoint):
        queue.accept(execution, task, "user_accepted", change)
    queue.close(execution, checkpoint, "resolved", change)


def _answered(execution: Execution, checkpoint: Checkpoint, change: Change) -> dict[str, Any]:
    """Let the command take its course, so that the receipt can say what comes next."""
    wakes.reset_watchdog(execution, change)
    flow.advance(execution, change)
    return {
        "execution_id": execution.issue.execution_id,
        "checkpoint_id": checkpoint.checkpoint_id,
        "graph_revision": execution.issue.graph_revision,
        "hint": hint(execution) if checkpoint.status == "active" else _what_follows(execution),
    }


def _what_follows(execution: Execution) -> str:
    if wakes.is_due(execution):
        return "Done. Another checkpoint is active: read `next`, and resolve it in this turn."
    return "Done. End your turn."
