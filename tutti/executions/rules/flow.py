"""How an execution begins, and what follows from each thing that happens to it."""

from tutti.executions.commands import Create, Reconcile
from tutti.executions.model import ExecutionStatus
from tutti.executions.promises import IssueCreated, RemoveWorktrees, WatchdogDue, WorkEnded
from tutti.executions.rules import (
    archive,
    checking,
    generic,
    goal_review,
    graph,
    queue,
    repairs,
    runs,
    wakes,
)
from tutti.executions.state import Execution
from tutti.lib.errors import Refusal
from tutti.rounds import rules as rounds
from tutti.runtime.change import Change
from tutti.sessions.messages import TurnSettled


def create(execution: Execution, command: Create, change: Change) -> None:
    issue = execution.issue
    if issue is not command.issue:
        raise Refusal("workspace_issue_exists", f"The Issue id {issue.issue_id!r} is taken.")
    for spec in command.tasks:
        graph.add(execution, spec)
    graph.validate(execution)
    issue.head_commit = issue.footing.base_commit
    if issue.workflow_id:
        places = {execution.place_of(task) for task in command.tasks}
        issue.bounds.directories = sorted(filter(None, places))
        queue.enqueue(execution, "initial-schedule", "initial_schedule", "plan_accepted", change)
        change.emit(IssueCreated(issue.issue_id, issue.workflow_id))
        wakes.arm_watchdog(execution, change)
    queue.publish(execution, change)


def turn_settled(execution: Execution, fact: TurnSettled, change: Change) -> None:
    if fact.session_id == execution.issue.source_session_id:
        wakes.source_turn_settled(execution, fact, change)
    rounds.turn_settled(execution, fact, change)
    for review in execution.working_reviews:
        if (review.session_id, review.submit_id) == (fact.session_id, fact.submit_id):
            goal_review.turn_settled(review, fact)


def watchdog_due(execution: Execution, _: WatchdogDue, change: Change) -> None:
    watchdog = execution.issue.watchdog
    only_the_user_can_act = goal_review.review_failed(execution)
    if not (only_the_user_can_act or wakes.something_is_coming(execution, change.now)):
        if execution.active_checkpoint:
            wakes.wake_again(execution)
        else:
            watchdog.checkpoints += 1
            name = f"watchdog:{watchdog.checkpoints}"
            queue.enqueue(execution, name, "watchdog", "no_progress", change)
    wakes.arm_watchdog(execution, change)


def reconcile(execution: Execution, command: Reconcile, change: Change) -> None:
    issue = execution.issue
    if command.retry_failures:
        archive.retry(execution, change)
        if issue.branch_note and not issue.publishing:
            queue.publish(execution, change)


def advance(execution: Execution, change: Change) -> None:
    """Do all that the state now calls for. Doing it twice changes nothing."""
    issue = execution.issue
    runs.pass_through_gates(execution, change)
    if issue.execution_status == "archiving":
        archive.progress(execution, change)
    elif issue.open and not execution.deleted:
        _move_on(execution, change)
    wakes.keep_place_current(execution)
    runs.let_go_of_worktrees(execution)
    given_up = issue.archive and issue.archive.requested_by != "user"
    if issue.execution_status == "completed" or (issue.execution_status == "archived" and given_up):
        change.emit(WorkEnded(issue.issue_id, issue.key, issue.graph_revision))
    in_use = execution.live_runs or execution.working_reviews or execution.being_checked
    if issue.execution_status in ("completed", "archived") and issue.head_commit and not in_use:
        path = issue.workspace_path
        change.emit(RemoveWorktrees(issue.issue_id, issue.key, issue.graph_revision, path))


def _move_on(execution: Execution, change: Change) -> None:
    issue = execution.issue
    _keep_terminal_current(execution, change)
    while issue.open and (front := queue.checked_front(execution, change)):
        if issue.managed:
            front.status, front.graph_revision = "active", issue.graph_revision
            front.since_unix_ms, front.wake_owed = change.now, True
            if front.requires_goal_review:
                goal_review.open_review(execution, front, change)
        else:
            generic.resolve(execution, front, change)
            _keep_terminal_current(execution, change)
    checking.look_ahead(execution, change)
    repairs.seek_slots(execution, change)
    if issue.managed:
        wakes.send_if_owed(execution, change)
        issue.execution_status = _status(execution)
    elif issue.open:
        generic.dispatch(execution, change)


def _keep_terminal_current(execution: Execution, change: Change) -> None:
    issue, terminal = execution.issue, execution.terminal_checkpoint
    finished = not execution.work_remains if issue.managed else generic.all_accepted(execution)
    if terminal and terminal.status == "pending" and not finished:
        queue.close(execution, terminal, "superseded", change)
    elif finished and issue.open and not (terminal and terminal.status in ("pending", "active")):
        queue.enqueue(
            execution, "all-tasks-terminal", "all_tasks_terminal", "nothing_left_to_run", change
        )


def _status(execution: Execution) -> ExecutionStatus:
    if not (checkpoint := execution.active_checkpoint):
        return "running"
    if checkpoint.kind == "initial_schedule" and execution.issue.graph_revision == 1:
        return "awaiting_schedule"
    if checkpoint.requires_goal_review and not execution.work_remains:
        return "pending_goal_review"
    return "awaiting_main"
