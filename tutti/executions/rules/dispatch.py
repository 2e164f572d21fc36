"""Pausing, resuming and canceling, and the bounds that pause an execution by themselves."""

from tutti.agents.menu import Menu
from tutti.config.project import Project
from tutti.executions.commands import CancelRuns, Halt, PauseDispatch, ResumeDispatch
from tutti.executions.model import Pause
from tutti.executions.rules import checking, consent, goal_review, queue, runs, wakes
from tutti.executions.rules.fence import require_open, require_source
from tutti.executions.rules.graph import Edits
from tutti.executions.state import Execution
from tutti.lib.errors import Refusal
from tutti.runtime.change import Change


def pause(execution: Execution, _: PauseDispatch, change: Change) -> None:
    require_open(execution.issue)
    _hold(
        execution, Pause(by="user", reason="The user paused it.", since_unix_ms=change.now), change
    )


def cancel_runs(execution: Execution, _: CancelRuns, change: Change) -> int:
    require_open(execution.issue)
    reason = "The user canceled its Runs."
    _hold(execution, Pause(by="user", reason=reason, since_unix_ms=change.now), change)
    canceled = [run for run in execution.live_runs if not run.rounds[-1].stopping]
    for run in canceled:
        runs.cancel(execution, run, change)
    return len(canceled)


def halt(execution: Execution, _: Halt, change: Change) -> None:
    if not (execution.issue.open and (execution.held_sessions or execution.being_checked)):
        return
    cancel_runs(execution, CancelRuns(), change)
    execution.issue.halted = True
    for checkpoint in execution.being_checked:
        checking.call_off(execution, checkpoint, change)


def resume(execution: Execution, command: ResumeDispatch, change: Change) -> None:
    issue = execution.issue
    if command.session_id:
        require_source(issue, command.session_id)
    require_open(issue)
    if command.project:
        _reload(execution, command.project, change)
    if issue.pause and issue.pause.by == "bounds":
        if command.session_id:
            raise Refusal(
                "dispatch_paused",
                f"{issue.pause.reason} Only the user can resume, with "
                f"`tutti execution resume {issue.short_id}`. Tell them, and end your turn.",
            )
        issue.bounds = issue.wanted_bounds or issue.bounds
        issue.bounds.added_tasks, issue.wanted_bounds = 0, None
    if not issue.managed and consent.end_is_in_question(execution):
        assert execution.terminal_checkpoint
        execution.terminal_checkpoint.checking = "not_yet"
    if issue.pause or not command.session_id:
        issue.pause, issue.halted = None, False
        wakes.wake_again(execution)
        wakes.reset_watchdog(execution, change)


def _reload(execution: Execution, project: Project, change: Change) -> None:
    """The last verdict, and those that do not count yet, are reached under the new settings."""
    execution.issue.reload(project)
    for checkpoint in execution.queued_checkpoints:
        checking.call_off(execution, checkpoint, change)
    if (terminal := execution.terminal_checkpoint) and terminal.status in ("pending", "active"):
        goal_review.cancel_reviews(execution, change)
        queue.close(execution, terminal, "superseded", change)
        execution.issue.final = None


def enforce_bounds(execution: Execution, edits: Edits, menu: Menu, change: Change) -> None:
    """A change that goes beyond what the user approved is kept, but does not run unasked."""
    issue, limits = execution.issue, execution.around.config.limits
    bounds, reasons = issue.bounds, []
    added = [execution.tasks[id] for id in edits.added]
    new_tasks = sum(not task.reworks for task in added)
    bounds.added_tasks += new_tasks
    if new_tasks and bounds.added_tasks > limits.added_tasks:
        reasons.append(f"The planner has added {bounds.added_tasks} tasks to the plan.")
    reasons += [
        f"Task {task.task_id!r} is rework number {task.reworks} of the same work."
        for task in added
        if task.reworks > limits.reworks_per_task
    ]
    wanted = (issue.wanted_bounds or bounds).model_copy(deep=True)
    for task in (*added, *(execution.tasks[id] for id in edits.updated)):
        if (width := menu.permission_width(task)) > bounds.permission_width:
            reasons.append(f"Task {task.task_id!r} has wider permissions than any approved.")
            wanted.permission_width = max(width, wanted.permission_width)
        if (
            task.execution_directory
            and (place := execution.place_of(task) or "") not in bounds.directories
        ):
            reasons.append(f"Task {task.task_id!r} works in {place}, which was not approved.")
            wanted.directories.append(place)
    if reasons:
        earlier = [issue.pause.reason] if issue.pause and issue.pause.by == "bounds" else []
        issue.wanted_bounds, issue.pause = wanted, None
        reason = " ".join(earlier + reasons)
        _hold(execution, Pause(by="bounds", reason=reason, since_unix_ms=change.now), change)


def _hold(execution: Execution, pause: Pause, change: Change) -> None:
    execution.issue.pause = execution.issue.pause or pause
    if checkpoint := execution.active_checkpoint:
        wakes.withdraw(execution, checkpoint, change)
    wakes.arm_watchdog(execution, change)
