"""Which merges are checked, and onto what. The queue looks ahead, as a merge train does."""

from collections.abc import Iterator

from tutti.checks.model import compare_with_accepted
from tutti.executions.evidence import Verification
from tutti.executions.model import Checkpoint
from tutti.executions.promises import Merged, Verified, Verify
from tutti.executions.state import Execution
from tutti.runtime.change import Change

LANES = 4
"""How many merges are checked at once, if the project has a `parallel` check."""


def waiting_line(execution: Execution) -> Iterator[Checkpoint]:
    """The queue in order. Results go ahead of one that is being repaired, but the end does not."""
    in_repair = {run.run_id for run in execution.live_runs if run.repair_rounds}
    for each in execution.queued_checkpoints:
        if each.subject_run_id not in in_repair and not (in_repair and each.requires_goal_review):
            yield each


def has_its_verdict(execution: Execution, front: Checkpoint) -> bool:
    """For the checkpoint whose turn it is. A verdict that was reached ahead now counts, or goes."""
    head, found, front.found = execution.issue.head_commit, front.found, None
    if found and found.head == head:
        _adopt(execution, front, found)
    return front.checking != "running" and not _needs_checking(execution, front, head)


def look_ahead(execution: Execution, change: Change) -> None:
    """Check each result on top of those before it, for as long as they look like being accepted."""
    issue, wanted = execution.issue, _assumptions(execution)
    for each in execution.being_checked:
        if wanted.get(each.checkpoint_id, "") != (each.onto or issue.head_commit):
            call_off(execution, each, change)
    for id, onto in () if issue.halted else wanted.items():
        checkpoint = execution.checkpoints[id]
        idle = checkpoint.status == "pending" and checkpoint.checking != "running"
        if idle and _needs_checking(execution, checkpoint, onto):
            _check_onto(execution, checkpoint, onto, change)
        if issue.pause:
            break


def _assumptions(execution: Execution) -> dict[str, str | None]:
    """By checkpoint, the head that it will meet, as far down the queue as that can be told."""
    onto, wanted = execution.issue.head_commit, dict[str, str | None]()
    settled = not any(task.status in ("failed", "canceled") for task in execution.active_tasks)
    for each in (*filter(None, [execution.active_checkpoint]), *waiting_line(execution)):
        run = execution.run_of(each)
        # The last check is dear, and work in place is checked in the user's own folder.
        must_wait = not run.start_commit if run else each.requires_goal_review and not settled
        if wanted and must_wait:
            break
        wanted[each.checkpoint_id] = onto
        if not (onto := _head_after(execution, each, onto)):
            break
        merges = run and _verdict(execution, each, wanted[each.checkpoint_id])
        settled &= not execution.acceptable(each) or bool(merges and merges.candidate == onto)
    return wanted


def is_ready_behind(execution: Execution) -> bool:
    """Whether another result would be on offer the moment that the active one is accepted."""
    active, following = execution.active_checkpoint, next(waiting_line(execution), None)
    if not (active and following and following.found and execution.acceptable(following)):
        return False
    onto = _head_after(execution, active, execution.issue.head_commit)
    return following.found.head == onto and _is_sound(following.found)


def call_off(execution: Execution, checkpoint: Checkpoint, change: Change) -> None:
    checkpoint.found = None
    if checkpoint.checking == "running" and not checkpoint.called_off:
        checkpoint.called_off = True
        change.interrupt(verification_of(execution, checkpoint))


def verification_of(execution: Execution, checkpoint: Checkpoint) -> Verify:
    issue, id = execution.issue, checkpoint.checkpoint_id
    number, onto = checkpoint.check_number, checkpoint.onto
    return Verify(issue.issue_id, issue.key, number, id, onto, checkpoint.lane)


def merged(execution: Execution, report: Merged, change: Change) -> None:
    checkpoint = execution.checkpoints.get(report.checkpoint_id)
    if checkpoint and checkpoint.check_number == report.number:
        checkpoint.candidate = report.commit


def verified(execution: Execution, report: Verified, change: Change) -> None:
    checkpoint = execution.checkpoints.get(report.checkpoint_id)
    if checkpoint and checkpoint.check_number == report.number:
        checkpoint.found = None if checkpoint.called_off else report.verification
        checkpoint.checking, checkpoint.candidate, checkpoint.called_off = "not_yet", None, False


def _adopt(execution: Execution, checkpoint: Checkpoint, found: Verification) -> None:
    issue, checkpoint.checking = execution.issue, "done"
    if run := execution.run_of(checkpoint):
        compare_with_accepted(found.checks, issue.head_checks or [] if run.start_commit else [])
        run.verification = found
    else:
        issue.final, issue.head_checks = found, found.checks


def _needs_checking(execution: Execution, checkpoint: Checkpoint, onto: str | None) -> bool:
    issue = execution.issue
    if _verdict(execution, checkpoint, onto):
        return False
    if run := execution.run_of(checkpoint):
        checkable = run.start_commit or execution.checked_in_place(run)
        return bool(execution.acceptable(checkpoint) and checkable)
    reviewer_needs_a_worktree = bool(issue.head_commit) and issue.review.mode == "independent"
    wanted = reviewer_needs_a_worktree or issue.footing.project.has_checks
    return checkpoint.requires_goal_review and wanted and checkpoint.checking != "done"


def _verdict(execution: Execution, checkpoint: Checkpoint, onto: str | None) -> Verification | None:
    run = execution.run_of(checkpoint)
    known = (checkpoint.found, run.verification if run else None)
    return next((each for each in known if each and each.head == onto), None)


def _check_onto(
    execution: Execution, checkpoint: Checkpoint, onto: str | None, change: Change
) -> None:
    """Unless it must wait for a lane."""
    issue, others = execution.issue, execution.being_checked
    lanes = LANES if issue.footing.project.checks_overlap else 1
    taken = {each.lane for each in others if not each.called_off}
    if free := [lane for lane in range(lanes) if lane not in taken]:
        checkpoint.checking, checkpoint.since_unix_ms = "running", change.now
        checkpoint.check_number, checkpoint.lane = issue.next_number(), free[0]
        checkpoint.onto, checkpoint.called_off = onto, False
        checkpoint.found = checkpoint.candidate = None
        change.emit(verification_of(execution, checkpoint))


def _head_after(execution: Execution, checkpoint: Checkpoint, onto: str | None) -> str | None:
    """What the head will be once the checkpoint is resolved as expected, if that can be told."""
    run, task = execution.run_of(checkpoint), execution.acceptable(checkpoint)
    if not (run and task):
        return None if checkpoint.requires_goal_review else onto
    found = _verdict(execution, checkpoint, onto)
    if not run.start_commit:
        return None
    if not (
        found or (checkpoint.onto == onto and checkpoint.candidate and not checkpoint.called_off)
    ):
        return None
    if not (execution.issue.managed or task.auto_accept or task.approved):
        return onto
    if found:
        return found.candidate if _is_sound(found) else None
    return checkpoint.candidate


def _is_sound(found: Verification) -> bool:
    return bool(found.candidate) and not any(check.is_red for check in found.checks)
