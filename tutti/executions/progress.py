"""How an execution stands: what it waits for now, since when, and what moves it on."""

import shlex
from collections.abc import Iterator

from tutti.checks.model import warning
from tutti.executions.model import Checkpoint, CheckpointKind, Issue, Run, Task
from tutti.executions.rules import admission, consent, goal_review, repairs, wakes
from tutti.executions.state import Execution
from tutti.progress.actions import Action, ActionKind, WorkRef
from tutti.progress.model import Heading, Progress
from tutti.progress.status import StatusInput
from tutti.progress.waits import Wait, WaitReason, setbacks, wait
from tutti.rounds.progress import round_waits
from tutti.sessions.progress import how_it_ended, mode_on, reply, turn_waits

_DECISIONS: dict[CheckpointKind, str] = {
    "initial_schedule": "which tasks to start",
    "task_settled": "whether to accept {task!r}",
    "task_failed": "what to do now that {task!r} has failed",
    "task_canceled": "what to do now that {task!r} was canceled",
    "watchdog": "how to go on",
    "all_tasks_terminal": "whether the goal is met",
}


def progress(execution: Execution) -> Progress:
    issue, around = execution.issue, execution.around
    parts = (execution.tasks, execution.runs, execution.checkpoints, around.turns)
    times = (each.updated_at_unix_ms for part in parts for each in part.values())
    heading = Heading(
        subject=subject_of(issue),
        workspace_id=issue.workspace_id,
        title=issue.title,
        updated_at_unix_ms=max(issue.updated_at_unix_ms, max(times, default=0)),
    )
    waits = [*setbacks(heading.subject, around.effects.values()), *_waits(execution)]
    return heading.standing(_known(execution), waits, _actions(execution))


def subject_of(issue: Issue) -> WorkRef:
    return WorkRef(kind="execution", id=issue.issue_id)


def _action(issue: Issue, kind: ActionKind, verb: str, **arguments: str | int) -> Action:
    return subject_of(issue).action(kind, f"tutti execution {verb} {issue.short_id}", **arguments)


def _known(execution: Execution) -> StatusInput:
    issue = execution.issue
    known = StatusInput(raw_status=issue.execution_status)
    if issue.execution_status == "archived" and issue.archive:
        known.ended_at, known.reason = issue.archive.completed_at_unix_ms, issue.archive.reason
        if {task.status for task in execution.active_tasks} != {"completed"}:
            return known
        known.raw_status = "completed"
    elif issue.execution_status == "completed":
        known.ended_at = (execution.terminal_checkpoint or issue).updated_at_unix_ms
        accepted = (task for task in execution.active_tasks if task.status == "completed")
        if all(execution.runs[task.latest_run_id or ""].changed_nothing for task in accepted):
            known.effective_health, known.reason = "no_result", "It changed nothing."
    if known.raw_status == "completed" and (flaw := warning(issue.head_checks)):
        known.effective_health, known.reason = "flawed", flaw
    return known


def _actions(execution: Execution) -> Iterator[Action]:
    if not (issue := execution.issue).open:
        return
    yield _resume(issue) if issue.pause else _action(issue, "pause", "pause")
    if any(not run.rounds[-1].stopping for run in execution.live_runs):
        yield _action(issue, "cancel_runs", "cancel")
    yield _action(issue, "archive", "archive")


def _resume(issue: Issue) -> Action:
    assert issue.pause
    action = _action(issue, "resume", "resume", paused_at=issue.pause.since_unix_ms)
    action.risk += f" It was paused because: {issue.pause.reason}"
    return action


def _waits(execution: Execution) -> Iterator[Wait]:
    issue, subject = execution.issue, subject_of(execution.issue)
    for run in execution.live_runs:
        yield from (each.but(task_id=run.task_id) for each in _run_waits(execution, run))
    for checkpoint in execution.being_checked:
        task, since = checkpoint.subject_task_id, checkpoint.since_unix_ms
        text = f"Merging and checking {repr(task) if task else 'the result'}."
        checks = wait(subject, "tutti", "checks", text, since, key=checkpoint.checkpoint_id)
        yield checks.but(task_id=task)
    if issue.publishing and issue.open and not issue.managed:
        text = "Updating the result branch."
        yield wait(subject, "tutti", "saving", text, issue.updated_at_unix_ms)
    for review in execution.working_reviews:
        text = "The independent reviewer is at work."
        if turn := execution.around.turns.get(review.session_id):
            yield from turn_waits(turn, issue.review.agent_target_id, "reviewer", text)
        else:
            yield wait(subject, "agent", "reviewer", text, review.since_unix_ms)
    if (archive := issue.archive) and archive.status == "failed":
        text = f"Archiving failed. {archive.last_error} To give that work up, delete its folder."
        recover = subject.action("recover", "tutti recover")
        yield wait(subject, "user", "failure", text, archive.updated_at_unix_ms, recover)
    elif archive and archive.status != "completed":
        text = "Ending all work in order to archive."
        yield wait(subject, "tutti", "ending", text, archive.created_at_unix_ms)
    elif issue.open:
        yield from _dispatch_waits(execution)


def _dispatch_waits(execution: Execution) -> Iterator[Wait]:
    issue, subject = execution.issue, subject_of(execution.issue)
    if pause := issue.pause:
        text = f"Paused. {pause.reason}"
        paused = wait(subject, "user", "paused", text, pause.since_unix_ms, _resume(issue))
        yield paused.but(expected=pause.by == "user")
    elif (room := issue.room_wait) and room.reason == "quota":
        text = "An agent's quota must reset."
        yield wait(subject, "provider", "provider", text, room.since_unix_ms)
    elif room:
        yield wait(subject, "agent", "slot", "Another Run must end first.", room.since_unix_ms)
    elif (active := execution.active_checkpoint) and not execution.working_reviews:
        yield from _source_waits(execution, active)
    if not (issue.managed or issue.pause):
        yield from _person_waits(execution)


def _run_waits(execution: Execution, run: Run) -> list[Wait]:
    issue, round, task = execution.issue, run.rounds[-1], repr(run.task_id)
    if round.repair and round.stage in ("new", "queued", "ready"):
        if issue.pause:
            return []
        if repairs.held(execution):
            return [_mode_is_off(issue, f"{task} is not repaired", run.updated_at_unix_ms, task)]
    turn = execution.around.turns.get(run.agent_session_id)
    return round_waits(subject_of(issue), round, turn, run.agent_target_id, task)


def _mode_is_off(issue: Issue, result: str, since: int, key: str) -> Wait:
    text = f"Tutti Mode is off in the source conversation, so {result}."
    switch = mode_on(issue.source_session_id or "")
    return wait(subject_of(issue), "user", "paused", text, since, switch, key=key)


def _source_waits(execution: Execution, checkpoint: Checkpoint) -> Iterator[Wait]:
    issue, around, since = execution.issue, execution.around, checkpoint.since_unix_ms
    subject, turn = subject_of(issue), around.turns.get(issue.source_session_id or "")
    decision = _DECISIONS[checkpoint.kind].format(task=checkpoint.subject_task_id)
    deciding = f"The planner decides {decision}."
    if turn and turn.phase == "waiting":
        yield from turn_waits(turn, around.source_agent)
    elif goal_review.review_failed(execution):
        text = f"The independent review failed: {issue.reviews[-1].summary}"
        id, revision = checkpoint.checkpoint_id, issue.graph_revision
        switch = _action(issue, "self_review", "self-review", checkpoint_id=id, revision=revision)
        yield wait(subject, "user", "failure", text, since, switch)
    elif not around.mode_is_on:
        yield _mode_is_off(issue, "the planner is not woken", since, checkpoint.checkpoint_id)
    elif turn:
        yield from turn_waits(turn, around.source_agent, "planner", deciding)
    elif any(wake.status == "prepared" for wake in checkpoint.wakes):
        yield wait(subject, "agent", "planner", deciding, since)
    else:
        yield from _undecided(execution, checkpoint, f"The planner has not decided {decision}.")


def _undecided(execution: Execution, checkpoint: Checkpoint, text: str) -> Iterator[Wait]:
    issue, ended, since = execution.issue, execution.around.source_ended, checkpoint.since_unix_ms
    subject, source = subject_of(issue), issue.source_session_id or ""
    wake, gave_up = _action(issue, "wake", "resume"), wakes.needs_user(execution)
    if ended and (ended.settled_at_unix_ms or 0) < since:
        ended = None
    if gave_up or ended:
        said = [text, f"It left {wakes.UNANSWERED_LIMIT} wakes unanswered." * gave_up]
        said += [how_it_ended(ended)] if ended else []
        spoke = ended and ended.outcome == "completed" and ended.summary and not gave_up
        reason: WaitReason = "reply" if spoke else "failure"
        actions = [reply(source), wake] if spoke else [wake, reply(source)]
        at = (ended and ended.settled_at_unix_ms) or since
        need = wait(subject, "user", reason, " ".join(filter(None, said)), at, *actions)
        yield need.but(expected=bool(ended and ended.outcome == "canceled" and not ended.timed_out))
    if ended and not gave_up:
        yield wait(subject, "tutti", "backoff", "Tutti will wake the planner again.", since)
    elif not gave_up:
        yield wait(subject, "tutti", "backoff", f"{text} Tutti will wake it again.", since, wake)


def _person_waits(execution: Execution) -> Iterator[Wait]:
    issue, blockers = execution.issue, admission.blockers(execution)
    subject, id = subject_of(issue), issue.short_id
    queued = {checkpoint.subject_task_id for checkpoint in execution.queued_checkpoints}

    def about(task: Task, reason: WaitReason, text: str, verb: str, extra: str = "") -> Wait:
        command = f"tutti issue task {verb} {id} {shlex.quote(task.task_id)}{extra}"
        action = subject.action("open_task", command, task_id=task.task_id)
        text, key = f"Task {task.task_id!r} {text}", (task.task_id, task.latest_run_id, verb)
        need = wait(subject, "user", reason, text, task.updated_at_unix_ms, action, key=key)
        return need.but(task_id=task.task_id, expected=task.status == "canceled")

    add = subject.action("add_task", f"tutti issue task create {id} --title TITLE")
    if consent.end_is_in_question(execution):
        text = (
            f"Every task is accepted, but the result is not green. {warning(issue.head_checks)} "
            f"Add a task that mends it, check again with `tutti execution resume {id}`, or take "
            f"it as it is with `tutti execution archive {id}`."
        )
        yield wait(
            subject, "user", "decision", text, issue.updated_at_unix_ms, add, key=issue.head_commit
        )
    if not execution.tasks:
        yield wait(subject, "user", "decision", "It has no tasks.", issue.created_at_unix_ms, add)
    busy = execution.live_runs or queued or issue.room_wait
    for task in execution.active_tasks:
        if task.status == "pending_acceptance" and task.task_id not in queued:
            found = execution.runs[task.latest_run_id or ""].verification
            text = f"waits to be accepted or reworked. {warning(found.checks if found else [])}"
            yield about(task, "result_review", text.strip(), "accept")
        elif task.status in ("failed", "canceled"):
            yield about(task, "decision", f"is {task.status}.", "rework")
        elif blockers[task.task_id] == "missing_agent_target":
            yield about(task, "decision", "has no agent.", "update", " --agent ID")
        elif not (blockers[task.task_id] or busy):
            yield about(task, "decision", "does not fit the token budget.", "delete")
