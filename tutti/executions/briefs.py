"""What Runs, reviewers and the woken source are told."""

import json
from collections import defaultdict
from contextlib import suppress

from tutti.executions import guidance
from tutti.executions.model import Checkpoint, Run
from tutti.executions.rules import admission, goal_review
from tutti.executions.state import Execution
from tutti.git import GitError, Patch
from tutti.lib.errors import Refusal
from tutti.lib.templates import render
from tutti.rounds.repairs import repair_views
from tutti.worktrees.model import repository_of

PATCH_BYTES = 8000


def for_run(execution: Execution, run: Run) -> str:
    task = execution.tasks[run.task_id]
    needed = [execution.tasks[id] for id in task.dependency_task_ids]
    return render(
        __package__,
        "run.md",
        repair_views=repair_views,
        issue=execution.issue,
        run=run,
        task=task,
        dependencies=[(each, execution.runs.get(each.latest_run_id or "")) for each in needed],
        rejected=execution.runs.get(task.rejected_run_id or ""),
    )


def for_wake(execution: Execution) -> str:
    issue, checkpoint = execution.issue, _active(execution)
    marker = {
        "v": 1,
        "kind": checkpoint.kind,
        "issueId": issue.issue_id,
        "checkpointId": checkpoint.checkpoint_id,
        "graphRevision": issue.graph_revision,
    }
    line = json.dumps(marker, ensure_ascii=False, separators=(",", ":"))
    return f"<!-- TUTTI_MODE_CHECKPOINT_WAKE {line} -->\n{for_checkpoint(execution)}"


def for_checkpoint(execution: Execution) -> str:
    """The evidence at the active checkpoint, and the commands that resolve it."""
    checkpoint = _active(execution)
    run, on_offer = execution.run_of(checkpoint), execution.acceptable(checkpoint)
    return render(
        __package__,
        "wake.md",
        repair_views=repair_views,
        execution=execution,
        issue=execution.issue,
        checkpoint=checkpoint,
        run=run,
        on_offer=on_offer,
        patch=_patch(execution, run) if run and on_offer else None,
        tasks=_tasks_by_state(execution),
        objections=goal_review.objections(execution),
        review_failed=goal_review.review_failed(execution),
        steps=guidance.ways_to_judge(execution) if on_offer else guidance.next_steps(execution),
    )


def _patch(execution: Execution, run: Run) -> Patch | None:
    if run.start_commit and run.result_commit and not run.changed_nothing:
        # The wake names the command that shows it, which then gives the cause.
        with suppress(GitError, Refusal):
            old = run.merged_commit or run.start_commit
            return repository_of(execution.issue).patch(old, run.result_commit, [], PATCH_BYTES)
    return None


def _tasks_by_state(execution: Execution) -> dict[str, list[str]]:
    blockers, found = admission.blockers(execution), defaultdict[str, list[str]](list)
    for task in execution.active_tasks:
        found[task.status if blockers[task.task_id] else "ready"].append(task.task_id)
    return found


def for_reviewer(execution: Execution, review_id: str) -> str:
    verdict = ("--review-id", review_id, "--verdict", "VERDICT", "--summary", "WHAT YOU FOUND")
    command = guidance.fenced_command(
        execution, _active(execution), "goal-review verdict", *verdict
    )
    return render(
        __package__, "reviewer.md", execution=execution, issue=execution.issue, command=command
    )


def _active(execution: Execution) -> Checkpoint:
    if checkpoint := execution.active_checkpoint:
        return checkpoint
    raise Refusal("inactive_checkpoint", "The checkpoint was resolved first.")
