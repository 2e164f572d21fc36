"""The exact commands that the source agent may run next."""

import json
import shlex
from dataclasses import dataclass

from tutti.executions.model import Checkpoint, Task
from tutti.executions.rules import admission, checking, goal_review
from tutti.executions.state import Execution


@dataclass(frozen=True)
class Step:
    """A command that the source may run next, and what it is for."""

    verb: str
    purpose: str
    command: str


def next_steps(execution: Execution) -> list[Step]:
    checkpoint, issue = execution.active_checkpoint, execution.issue
    if not (checkpoint and issue.open):
        return []

    def step(verb: str, purpose: str, *arguments: str) -> Step:
        words = ["tutti", "plan", "issue", verb, "--at", place_of(execution, checkpoint)]
        return Step(verb, purpose, shlex.join([*words, *arguments]))

    on_offer = execution.acceptable(checkpoint)
    steps = []
    ready = admission.startable(execution)
    if not (ready or issue.pause or execution.runs_at_work):
        # The refusal says what is missing, and has the source woken when that changes.
        ready = admission.ready_tasks(execution)[:1]
    if ready:
        ids = _json([task.task_id for task in ready])
        purpose = "Accept, and start tasks" if on_offer else "Start tasks"
        steps.append(step("schedule", purpose, "--task-ids-json", ids))
    if checking.is_ready_behind(execution):
        # Tasks that start after the last of the ready results build on all of them.
        steps.insert(
            0, step("acknowledge", "Accept, and see the next" if on_offer else "See the next")
        )
    elif not checkpoint.requires_goal_review and (
        execution.running_runs or execution.queued_checkpoints
    ):
        steps.append(step("acknowledge", "Only accept" if on_offer else "Start nothing"))
    if issue.execution_status == "pending_goal_review" and not goal_review.lacks_verdict(execution):
        overrule = ["--disagreement-reason", "WHY"] if goal_review.objections(execution) else []
        steps.append(step("complete", "The goal is met", "--decision", "goal_satisfied", *overrule))
    purpose, operation = _likely_mutation(execution, checkpoint)
    steps.append(step("mutate", purpose, "--operations-json", _json([operation])))
    steps.append(step("stop", "Give up", "--reason", "WHY"))
    return steps


def ways_to_judge(execution: Execution) -> list[Step]:
    """For work on offer: the best way to accept it, and the way to reject it.

    With nothing to start, `schedule` may be refused, so the other way to accept stays.
    """
    *accepting, rejecting, _giving_up = next_steps(execution)
    return [*(accepting[:1] if admission.startable(execution) else accepting), rejecting]


def place_of(execution: Execution, checkpoint: Checkpoint) -> str:
    """The fence in one word: the Issue, the checkpoint and the graph's revision."""
    issue = execution.issue
    return f"{issue.short_id}.{checkpoint.sequence}.{issue.graph_revision}"


def fenced_command(execution: Execution, checkpoint: Checkpoint, path: str, *arguments: str) -> str:
    issue = execution.issue
    request_id = f"{path.split()[-1]}-{checkpoint.sequence}-{issue.graph_revision}"
    fence = {
        "--issue-id": issue.issue_id,
        "--checkpoint-id": checkpoint.checkpoint_id,
        "--expected-graph-revision": str(issue.graph_revision),
        "--request-id": request_id,
    }
    flags = [word for pair in fence.items() for word in pair]
    return shlex.join(["tutti", *path.split(), *flags, *arguments, "--json"])


def allowed_actions(execution: Execution) -> list[str]:
    pause = execution.issue.pause
    verbs = [step.verb for step in next_steps(execution)]
    if not execution.around.mode_is_on:
        verbs = [verb for verb in verbs if verb not in ("schedule", "mutate")]
    resume = ["resume"] if pause and pause.by == "user" else []
    return [f"plan issue {verb}" for verb in ["get", *resume, *verbs]]


def hint(execution: Execution) -> str:
    issue = execution.issue
    if not issue.open:
        return f"The execution is {issue.execution_status}. Nothing is left to do."
    if not issue.managed:
        return "This Issue dispatches its tasks by itself."
    if issue.pause:
        return f"Dispatch is paused. {issue.pause.reason} Tell the user, and end your turn."
    if execution.working_reviews:
        return "A reviewer is at work. End your turn; you will be woken."
    if execution.being_checked and not execution.active_checkpoint:
        return "Tutti is merging and checking. End your turn; you will be woken."
    if not execution.active_checkpoint:
        return "Runs are at work. End your turn; you will be woken."
    if goal_review.review_failed(execution):
        return "The review failed. Only the user can switch to self review; tell them so."
    first = next_steps(execution)[0]
    return f"{first.purpose}: {first.command}"


def _likely_mutation(execution: Execution, checkpoint: Checkpoint) -> tuple[str, object]:
    task = execution.tasks.get(checkpoint.subject_task_id or "")
    if not (task and task.active):
        task = next((t for t in execution.active_tasks if t.status in ("failed", "canceled")), None)
    if task:
        replacement = {
            "taskId": _unused_id(execution, task),
            "content": "WHOLE NEW TASK",
        }
        operation = {"kind": "rework", "taskId": task.task_id, "task": replacement}
        return "Reject, and redo", operation
    agent = execution.active_tasks[-1].agent_target_id
    new = {
        "taskId": f"added-{len(execution.tasks) + 1}",
        "title": "TITLE",
        "content": "WHAT TO DO",
        "agentTargetId": agent,
    }
    return "Add a task", {"kind": "add", "task": new}


def _unused_id(execution: Execution, task: Task) -> str:
    number = task.reworks + 2
    stem = task.task_id.removesuffix(f"-{number - 1}") if task.reworks else task.task_id
    while f"{stem}-{number}" in execution.tasks:
        number += 1
    return f"{stem}-{number}"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
