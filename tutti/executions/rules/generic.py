"""Issues without a source agent: they dispatch by themselves, and a person accepts their work."""

from tutti.executions.commands import (
    AcceptTask,
    DeleteIssue,
    DeleteTask,
    EditIssue,
    EditTasks,
    ReworkTask,
)
from tutti.executions.model import Checkpoint, Task
from tutti.executions.promises import RemoveWorktrees
from tutti.executions.rules import admission, consent, graph, queue, runs, wakes
from tutti.executions.rules.fence import require_open
from tutti.executions.state import Execution
from tutti.lib.errors import Refusal
from tutti.runtime.change import Change


def edit_issue(execution: Execution, command: EditIssue, change: Change) -> None:
    _require_editable(execution)
    for name, value in vars(command).items():
        if value is not None:
            setattr(execution.issue, name, value)


def edit_tasks(execution: Execution, command: EditTasks, change: Change) -> None:
    _require_editable(execution)
    graph.apply(execution, command.operations, command.menu, change.now)
    _graph_changed(execution)


def delete_task(execution: Execution, command: DeleteTask, change: Change) -> None:
    task = _editable_task(execution, command.task_id)
    if task.status == "running":
        raise _busy(execution, f"Task {task.task_id!r} is running.")
    _leave_queue(execution, task, change)
    execution.deleted_tasks.append(execution.tasks.pop(task.task_id))
    graph.validate(execution)
    _graph_changed(execution)


def accept_task(execution: Execution, command: AcceptTask, change: Change) -> None:
    """Other work may have moved the head since this was checked, so it joins the queue again."""
    task = _judged_task(execution, command)
    if task.status == "completed":
        return
    if task.status != "pending_acceptance":
        raise Refusal(
            "malformed_request",
            f"Task {task.task_id!r} is {task.status}, so it has no work to accept.",
        )
    run = execution.runs[task.latest_run_id or ""]
    task.approved, task.seen = True, run.verification
    if execution.checkpoint_of(run).status != "pending":
        queue.enqueue(execution, f"run:{run.run_id}", "task_settled", "accepted", change, run)


def rework_task(execution: Execution, command: ReworkTask, change: Change) -> None:
    task = _judged_task(execution, command)
    if task.status not in ("pending_acceptance", "failed", "canceled"):
        raise Refusal(
            "malformed_request",
            f"Task {task.task_id!r} is {task.status}. Only work that failed, was canceled or waits "
            "for acceptance can be reworked.",
        )
    _leave_queue(execution, task, change)
    task.status, task.approved, task.feedback = "not_started", False, command.feedback
    task.rejected_run_id, task.reworks = task.latest_run_id, task.reworks + 1
    if command.edits:
        edit_tasks(execution, command.edits, change)


def delete_issue(execution: Execution, _: DeleteIssue, change: Change) -> None:
    issue = execution.issue
    require_unmanaged(execution)
    if execution.live_runs or execution.being_checked or issue.publishing:
        raise _busy(execution, "The Issue has work under way.")
    wakes.stop_waiting_for_room(execution, change)
    execution.deleted = True
    change.emit(RemoveWorktrees(issue.issue_id, issue.key, 0, issue.workspace_path))


def resolve(execution: Execution, checkpoint: Checkpoint, change: Change) -> None:
    """Nobody is woken, and work that waits for a person does not hold up the queue."""
    if task := execution.acceptable(checkpoint):
        if consent.may_accept(execution, task):
            queue.accept(
                execution, task, "user_accepted" if task.approved else "auto_checked", change
            )
        task.approved, task.seen = False, None
    queue.close(execution, checkpoint, "resolved", change)
    if checkpoint.requires_goal_review:
        execution.issue.execution_status = "completed"


def dispatch(execution: Execution, change: Change) -> None:
    for task in admission.startable(execution):
        runs.start(execution, task, change)
        # Its next task goes to the end of the line.
        execution.issue.place_in_line = None
    if not execution.issue.pause:
        for task in admission.ready_tasks(execution):
            wakes.wait_for_room(execution, [task], change)


def all_accepted(execution: Execution) -> bool:
    return {task.status for task in execution.active_tasks} == {"completed"}


def _graph_changed(execution: Execution) -> None:
    execution.issue.graph_revision += 1
    if not all_accepted(execution):
        execution.issue.execution_status = "running"


def _leave_queue(execution: Execution, task: Task, change: Change) -> None:
    for checkpoint in execution.queued_checkpoints:
        if checkpoint.subject_task_id == task.task_id:
            queue.close(execution, checkpoint, "superseded", change)


def _judged_task(execution: Execution, verdict: AcceptTask | ReworkTask) -> Task:
    task = _editable_task(execution, verdict.task_id)
    if verdict.run_id not in (None, task.latest_run_id):
        raise Refusal(
            "stale_run",
            f"Task {task.task_id!r} has a newer Run, so nothing was done. Look at that one first.",
        )
    return task


def _editable_task(execution: Execution, task_id: str) -> Task:
    _require_editable(execution)
    return execution.task(task_id)


def _require_editable(execution: Execution) -> None:
    require_unmanaged(execution)
    if execution.issue.archive:
        require_open(execution.issue)


def require_unmanaged(execution: Execution) -> None:
    issue = execution.issue
    if issue.managed:
        raise Refusal(
            "tutti_issue_managed",
            "This Issue belongs to a plan, and only its source conversation changes it. "
            f"Ask there: `tutti session send {issue.source_session_id} TEXT`.",
            issueId=issue.issue_id,
            sourceSessionId=issue.source_session_id,
            recommendedAction="open_source_session",
        )


def _busy(execution: Execution, cause: str) -> Refusal:
    fix = f"Wait, or end it with `tutti execution cancel {execution.issue.short_id}`."
    return Refusal("tutti_execution_active", f"{cause} {fix}")
