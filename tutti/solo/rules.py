"""Rules for what people ask of a solo task, and for closing it."""

from tutti.lib.errors import Refusal
from tutti.rounds import rules as rounds
from tutti.rounds.messages import LossReport
from tutti.runtime.change import Change, Receipt
from tutti.solo import gates
from tutti.solo.messages import (
    Cancel,
    Close,
    ClosedItself,
    CloseFailed,
    CloseTask,
    Create,
    Say,
    Snapshot,
    TaskClosed,
)
from tutti.solo.model import CloseIntent, Solo, SoloTask


def create(solo: Solo, command: Create, change: Change) -> Receipt:
    solo.task.add_round(change.now, command.prompt)
    return Receipt()


def say(solo: Solo, command: Say, change: Change) -> Receipt:
    task, limit = solo.task, solo.limits.follow_ups
    _require_unchanged(task, command.expected)
    if command.expected_turn_id not in (None, task.asked[-1].turn_id):
        raise _changed()
    if command.reopen and task.state == "closed":
        task.state, task.note = "open", ""
    _require_unfinished(task)
    if command.project:
        task.reload(command.project)
    if task.close_intent:
        raise Refusal("TASK_BUSY", f"Task {task.short_id} is being closed. {_carry_on(task)}")
    if task.unended and not command.interrupt:
        raise _still_at_work(task, "Or stop its turn with --interrupt.")
    if len(task.asked) > limit:
        raise Refusal(
            "FOLLOWUP_LIMIT",
            f"Task {task.short_id} has had its {limit} follow-ups. {_carry_on(task)} Or raise "
            "limits.followUps in config.yaml.",
        )
    gates.stop_all(solo, change)
    task.add_round(change.now, command.text)
    return Receipt()


def cancel(solo: Solo, command: Cancel, change: Change) -> None:
    if command.turn_id in (None, solo.task.asked[-1].turn_id):
        gates.stop_all(solo, change)


def close(solo: Solo, command: Close, change: Change) -> None:
    """Only records the intent. Asking again retries a close that failed."""
    task, intent = solo.task, solo.task.close_intent
    _require_unchanged(task, command.expected)
    if not command.expected and task.state == ("abandoned" if command.discard else "closed"):
        return
    _require_unfinished(task)
    if intent and intent.error:
        intent.discard, intent.error = command.discard, ""
    elif intent and intent.discard != command.discard:
        raise Refusal("TASK_BUSY", f"Task {task.short_id} is already being closed the other way.")
    elif not intent:
        if command.expected and task.unended:
            raise _still_at_work(task, "Only a result can be accepted.")
        gates.stop_all(solo, change)
        task.close_intent = CloseIntent(discard=command.discard)


def closed(solo: Solo, report: TaskClosed, change: Change) -> None:
    task, intent = solo.task, solo.task.close_intent
    assert intent, "nothing but this rule clears an intent"
    task.state = "abandoned" if intent.discard else "closed"
    task.close_intent, task.directory, task.note = None, None, report.note
    task.close_tries = intent.tries
    if report.head:
        task.head_commit, task.diffstat = report.head.commit, report.head.diffstat
        task.ignored_work = report.head.ignored_work
    if intent.automatic and not intent.discard:
        change.emit(ClosedItself(task.task_id, intent.tries))


def close_failed(solo: Solo, report: CloseFailed, change: Change) -> None:
    intent = solo.task.close_intent
    assert intent, "nothing but its success clears an intent"
    intent.under_way, intent.error = False, report.error


def lost(solo: Solo, report: LossReport, change: Change) -> None:
    lose(solo, report.error, change)


def lose(solo: Solo, why: str, change: Change) -> None:
    """Give up a task whose worktree is not this daemon's any more."""
    task = solo.task
    for round in task.unended:
        rounds.abandon(solo, round, "cancelled" if round.stopping else "failed", change)
        round.ended_at_unix_ms = change.now
    task.state, task.close_intent, task.directory = "lost", None, None
    task.note = f"{why} {_carry_on(task)}"


def advance(solo: Solo, change: Change) -> None:
    """Do all that the state now calls for. Doing it twice changes nothing."""
    if (task := solo.task).finished:
        return
    gates.pass_through(solo, change)
    intent = task.close_intent
    if intent and not (task.unended or intent.under_way or intent.error):
        intent.tries, intent.under_way = max(intent.tries, task.close_tries) + 1, True
        change.emit(CloseTask(task.task_id, intent.tries))
    if intent or not task.unended:
        task.state = "open"
    else:
        task.state = "active" if task.holds_a_slot or task.unended[0].repair else "queued"


def snapshot_of(task: SoloTask) -> Snapshot:
    return Snapshot(
        task_id=task.task_id,
        turn_id=task.asked[-1].turn_id,
        turn_count=len(task.asked),
        head_oid=task.head_commit,
        updated_at_millis=task.updated_at_unix_ms,
        state=task.state,
    )


def _require_unchanged(task: SoloTask, expected: Snapshot | None) -> None:
    if expected and expected != snapshot_of(task):
        raise _changed()


def _changed() -> Refusal:
    return Refusal(
        "TASK_REVISION_CONFLICT",
        "The task has changed since you last read it, so nothing was done. Look at it again.",
    )


def _require_unfinished(task: SoloTask) -> None:
    if task.finished:
        reopen = f"To go on, run `tutti task say {task.short_id} --reopen --message TEXT`."
        way = reopen if task.state == "closed" else _carry_on(task)
        message = f"Task {task.short_id} is {task.state}. {way}"
        if task.review_state == "closed_after_done":
            message += " With --close-on never, a task stays open for follow-ups."
        raise Refusal("TASK_CLOSED", message)


def _still_at_work(task: SoloTask, more: str) -> Refusal:
    wait = f"tutti task wait {task.short_id}"
    return Refusal("TASK_BUSY", f"Task {task.short_id} is {task.state}. Run `{wait}`. {more}")


def _carry_on(task: SoloTask) -> str:
    if not task.head_commit:
        return "Start anew with `tutti task submit`."
    return f"To build on its work, run `tutti task submit --base {task.head_commit[:12]}`."
