"""A Run's life: what its execution decides at the gates of its rounds."""

from tutti.executions.model import CheckpointKind, Run, RunStatus, Task, TaskStatus
from tutti.executions.rules import queue, repairs, wakes
from tutti.executions.state import Execution
from tutti.jobs.model import worker_of
from tutti.lib.ids import derived_id
from tutti.rounds import rules as rounds
from tutti.rounds.model import Outcome, Round, new_round
from tutti.runtime.change import Change
from tutti.sessions.model import Spending

_ENDINGS: dict[Outcome | None, RunStatus] = {
    "done": "completed",
    "unknown": "completed",
    "cancelled": "canceled",
}
_SETTLEMENTS: dict[RunStatus, tuple[TaskStatus, CheckpointKind]] = {
    "completed": ("pending_acceptance", "task_settled"),
    "failed": ("failed", "task_failed"),
    "canceled": ("canceled", "task_canceled"),
}


def start(execution: Execution, task: Task, change: Change) -> Run:
    issue, place = execution.issue, execution.place_of(task)
    number = issue.next_number()
    run = Run(
        run_id=derived_id(issue.key, "run", number),
        number=number,
        try_number=task.reworks + 1,
        replaces_run_id=task.rejected_run_id,
        task_id=task.task_id,
        title=task.title,
        issue_id=issue.issue_id,
        workspace_id=issue.workspace_id,
        agent_target_id=task.agent_target_id,
        settings=task.settings,
        agent_session_id=derived_id(issue.key, "session", number),
        rounds=[new_round(issue.key, number, change.now)],
        start_commit=None if place else issue.head_commit,
        execution_directory=place or "",
        created_at_unix_ms=change.now,
    )
    execution.runs[run.run_id] = run
    execution.own_tasks(task.task_id)
    task = execution.tasks[task.task_id]
    task.status, task.latest_run_id = "running", run.run_id
    rounds.enter(execution, run.rounds[0], "preparing", change)
    return run


def pass_through_gates(execution: Execution, change: Change) -> None:
    for run in execution.live_runs:
        run.usage = Spending.total(*(each.usage for each in run.rounds))
    for run in execution.live_runs:
        round = run.rounds[-1]
        if round.repair:
            repairs.stop_if_unwanted(execution, run, change)
        _pass_gate(execution, round, change)
    for run in execution.unsettled_runs:
        if run.status == "running":
            _show_progress(execution, run)
        for round in rounds.newly_ended(run.rounds, change):
            if round.commit:
                run.ignored_work = round.ignored_work
            if not round.repair:
                status = _ENDINGS.get(round.outcome, "failed")
                reason = "setup_failed" if round.unprepared and status == "failed" else ""
                settle(execution, run, status, change, reason)
            elif repairs.is_wanted(execution, run):
                repairs.conclude(run, round)
                execution.checkpoint_of(run).place = execution.issue.next_number()
                _call_off_watchdog(execution, change)


def let_go_of_worktrees(execution: Execution) -> None:
    """Once no repair can need them. Other work gets their paths, so a Run no longer names its."""
    if not execution.issue.footing.project.keep:
        return
    checked = {each.subject_run_id for each in execution.being_checked}
    for run in execution.unsettled_runs:
        if not run.worktree or worker_of(run.worktree) or run.live_round or run.run_id in checked:
            continue
        task = execution.tasks.get(run.task_id)
        replaced = not task or task.superseded_at_unix_ms or task.latest_run_id != run.run_id
        if replaced or not execution.issue.open or (task and task.status == "completed"):
            run.worktree, run.execution_directory = None, ""


def cancel(execution: Execution, run: Run, change: Change) -> None:
    run.cancel_requested |= run.status == "running"
    if round := run.live_round:
        rounds.stop(execution, round, change)


def _pass_gate(execution: Execution, round: Round, change: Change) -> None:
    """The merge queue checks a Run's work, so its rounds end once they are saved."""
    issue = execution.issue
    if round.stage == "ready" and not (repairs.held(execution) if round.repair else issue.pause):
        rounds.enter(execution, round, "working", change)
    elif round.stage == "saved":
        rounds.enter(execution, round, "ended", change)
    elif round.stage == "unsaved" and not issue.archive:
        rounds.give_up_saving(execution, round, change)
    elif round.stage == "unsaved" and issue.archive and issue.archive.status != "requested":
        issue.archive.status, issue.archive.last_error = "failed", round.note


def _show_progress(execution: Execution, run: Run) -> None:
    round = run.rounds[0]
    run.worktree, run.execution_directory = (
        round.worktree,
        round.directory or run.execution_directory,
    )
    run.branch = execution.issue.run_branch_prefix + run.name if round.worktree else None
    run.report, run.summary = round.report, round.summary or round.last_words
    run.result_commit, run.diffstat = round.commit, round.diffstat
    run.error_message = round.error
    if round.reached_agent:
        run.turn_id, run.ending = round.turn_id, run.ending or _ENDINGS.get(round.outcome, "failed")
    if round.outcome in ("blocked", "needs_input"):
        run.error_message = f"The agent reported {round.outcome}: {run.summary}"


def settle(
    execution: Execution, run: Run, status: RunStatus, change: Change, reason: str = ""
) -> None:
    run.status, run.completed_at_unix_ms = status, change.now
    execution.tasks[run.task_id].status, kind = _SETTLEMENTS[status]
    checkpoint = queue.enqueue(
        execution, f"run:{run.run_id}", kind, reason or f"run_{status}", change, run
    )
    if not execution.issue.open:
        checkpoint.status = "canceled"
    _call_off_watchdog(execution, change)


def _call_off_watchdog(execution: Execution, change: Change) -> None:
    if (active := execution.active_checkpoint) and active.kind == "watchdog":
        queue.close(execution, active, "superseded", change)
    wakes.reset_watchdog(execution, change)
