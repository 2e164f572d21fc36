"""What must be true of every execution after every commit. Tests and `tutti doctor` share it."""

from collections import Counter
from collections.abc import Iterator

from tutti.executions.progress import progress
from tutti.executions.rules import checking, wakes
from tutti.executions.state import Execution
from tutti.progress.model import unaccounted


def violations(execution: Execution) -> list[str]:
    return [*_in_the_graph(execution), *_in_progress(execution)]


def _in_the_graph(execution: Execution) -> Iterator[str]:
    checkpoints, issue = execution.checkpoints.values(), execution.issue
    if sum(each.status == "active" for each in checkpoints) > 1:
        yield "More than one checkpoint is active."
    if not issue.open and (execution.active_checkpoint or execution.queued_checkpoints):
        yield "A checkpoint is open, but the execution is not."
    if issue.execution_status in ("completed", "archived") and execution.live_runs:
        yield "A Run is running, but the execution is finished."
    wanted = (each for each in execution.being_checked if each.status == "pending")
    lanes = [each.lane for each in wanted if not each.called_off]
    if len(set(lanes)) < len(lanes):
        yield "Two merges are being checked in one worktree."
    settlements = Counter(each.subject_run_id for each in checkpoints)
    for run in execution.runs.values():
        if settlements[run.run_id] != (run.status != "running"):
            yield f"Run {run.run_id} is {run.status} and has {settlements[run.run_id]} settlements."
    running = Counter(run.task_id for run in execution.running_runs)
    for task in execution.tasks.values():
        if running[task.task_id] != (task.status == "running"):
            yield f"Task {task.task_id!r} is {task.status}, which its Runs contradict."
        if not task.active and task.status == "completed":
            yield f"Task {task.task_id!r} was both superseded and accepted."
        for id in task.dependency_task_ids if task.active and task.status != "not_started" else ():
            if id not in execution.tasks or execution.tasks[id].status != "completed":
                yield f"Task {task.task_id!r} started before {id!r} was accepted."


def _in_progress(execution: Execution) -> Iterator[str]:
    """Whatever is waited for must really be under way."""
    issue, effects = execution.issue, execution.around.effects
    for checkpoint in execution.being_checked:
        if checking.verification_of(execution, checkpoint).id not in effects:
            yield f"{checkpoint.checkpoint_id} is being checked, but no effect does it."
    if issue.execution_status in ("completed", "archived"):
        return
    yield from unaccounted(standing := progress(execution))
    watched = wakes.watchdog_timer(execution).id in effects
    if issue.managed and issue.open and not (watched or issue.pause or wakes.needs_user(execution)):
        yield f"No watchdog is due while it waits: {standing.reason}"
