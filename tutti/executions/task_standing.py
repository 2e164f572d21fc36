"""The label and tone of each task of an execution."""

from tutti.checks.model import warning
from tutti.executions.model import Task
from tutti.executions.state import Execution
from tutti.lib.model import Model
from tutti.progress.tones import Tone, tone_of
from tutti.progress.waits import Wait


class TaskStanding(Model):
    """A task's state in words, with the stage or the wait that it is at."""

    label: str
    tone: Tone
    try_number: int
    """1, and one more for each time that this work was rejected."""
    replaces_task_id: str | None
    wait: Wait | None


def standings(execution: Execution, waits: list[Wait]) -> dict[str, TaskStanding]:
    own = {each.task_id: each for each in sorted(waits, key=lambda each: each.on == "user")}
    replaced = {task.superseded_by_task_id: id for id, task in execution.tasks.items()}

    def standing(task: Task) -> TaskStanding:
        label, tone = _look(execution, task, wait := own.get(task.task_id))
        return TaskStanding(
            label=label,
            tone=tone,
            try_number=task.reworks + 1,
            replaces_task_id=replaced.get(task.task_id),
            wait=wait,
        )

    return {id: standing(task) for id, task in execution.tasks.items()}


def _look(execution: Execution, task: Task, wait: Wait | None) -> tuple[str, Tone]:
    if not task.active:
        return "Replaced" if task.superseded_by_task_id else "Dropped", "neutral"
    if wait and task.status not in ("failed", "canceled"):
        return wait.label, "warning" if wait.idle else "active"
    if task.status == "pending_acceptance":
        return "Waits for a verdict", "neutral"
    if task.status == "running" and execution.issue.pause:
        return "Paused", "warning"
    if task.status == "completed":
        found = execution.runs[task.latest_run_id or ""].verification
        flawed = found and warning(found.checks)
        return ("Accepted, not green", "warning") if flawed else ("Accepted", "success")
    return task.status.replace("_", " ").capitalize(), tone_of(task.status)
