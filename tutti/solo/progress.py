"""How a solo task stands, what it needs of the user, and what they should be warned of."""

from collections.abc import Iterator

from tutti.checks.model import CheckResult, failing, warning
from tutti.progress.actions import Action, WorkRef
from tutti.progress.model import Heading, Progress
from tutti.progress.status import StatusInput
from tutti.progress.waits import Wait, WaitReason, wait
from tutti.rounds.model import Outcome
from tutti.rounds.progress import round_waits
from tutti.sessions.model import Turn
from tutti.sessions.progress import turn_actions
from tutti.sessions.reports import ReportedCheck
from tutti.solo.model import ReviewState, SoloTask

_SAID: dict[Outcome | None, str] = {
    "done": "The result is ready for your review.",
    "needs_input": "The agent needs your answer.",
    "blocked": "The agent is blocked.",
    "unknown": "The agent ended without a report.",
    "failed": "The turn failed.",
    "cancelled": "The turn was cancelled.",
    "timed_out": "The turn ran out of time.",
}
_REASONS: dict[Outcome | None, WaitReason] = {"done": "result_review", "needs_input": "question"}
_ENDINGS: dict[ReviewState, str] = {
    "accepted": "Accepted",
    "closed_after_done": "Closed after done",
}


def progress(task: SoloTask, turn: Turn | None) -> Progress:
    """`turn` is the open one of its session."""
    heading = Heading(
        subject=WorkRef(kind="task", id=task.task_id),
        workspace_id=task.workspace_id,
        title=task.title,
        updated_at_unix_ms=max(task.updated_at_unix_ms, turn.updated_at_unix_ms if turn else 0),
    )
    if task.finished:
        return heading.standing(_ending(task))
    subject = heading.subject
    closing = task.close_intent and not task.close_intent.error
    known = StatusInput(raw_status="close_pending" if closing else task.state)
    return heading.standing(known, _waits(subject, task, turn), _actions(subject, task, turn))


def _waits(subject: WorkRef, task: SoloTask, turn: Turn | None) -> Iterator[Wait]:
    intent, since = task.close_intent, task.updated_at_unix_ms
    if task.unended:
        yield from round_waits(subject, task.unended[0], turn, task.agent_target_id, "the task")
    elif intent and intent.error:
        text = f"The task could not be closed. {intent.error}"
        yield wait(subject, "user", "failure", text, since, _close(subject, task), key=intent.tries)
    elif intent:
        yield wait(subject, "tutti", "ending", "Closing the task.", since, key=intent.tries)
    else:
        said = (_SAID[task.outcome], contradiction(task), warning(task.verified_checks))
        review = subject.action("review_result", f"tutti task result {task.short_id}")
        reason, text = _REASONS.get(task.outcome, "follow_up"), " ".join(filter(None, said))
        need = wait(subject, "user", reason, text, since, review, key=task.latest.turn_id)
        yield need.but(expected=task.outcome == "cancelled")


def _actions(subject: WorkRef, task: SoloTask, turn: Turn | None) -> Iterator[Action]:
    if any(not each.stopping for each in task.unended):
        command = f"tutti task cancel {task.short_id}"
        yield subject.action("cancel_task", command, turn_id=task.asked[-1].turn_id)
    if turn:
        yield from (a for a in turn_actions(turn, task.agent_target_id) if a.kind != "cancel_turn")
    elif task.close_intent and task.close_intent.error:
        yield _close(subject, task)


def _close(subject: WorkRef, task: SoloTask) -> Action:
    return subject.action("retry_close", f"tutti task close {task.short_id}")


def _ending(task: SoloTask) -> StatusInput:
    known = StatusInput(raw_status=task.state, ended_at=task.updated_at_unix_ms)
    if task.state != "closed" or task.outcome in ("failed", "timed_out", "cancelled"):
        known.raw_status = task.outcome if task.state == "closed" else task.state
        known.reason = task.note or task.latest.error or None
        known.label = None if task.state == "closed" else task.state.capitalize()
    elif task.diffstat and not (task.diffstat.files_changed or task.ignored_work):
        known.effective_health, known.reason = "no_result", "It changed nothing."
        known.label = f"{_ENDINGS.get(task.review_state, 'Closed')}, with no change"
    else:
        unfinished = None if task.outcome == "done" else f"It was closed as {task.outcome}."
        known.reason = contradiction(task) or warning(task.verified_checks) or unfinished
        known.effective_health = "flawed" if known.reason else None
        known.label = _ENDINGS.get(task.review_state, "Closed")
    return known


def contradiction(task: SoloTask) -> str | None:
    claims = [] if task.unended else task.account.reported_checks
    denied = [each.name for each in failing(task.verified_checks) if _claimed(each, claims)]
    if not denied:
        return None
    names, them = ", ".join(f"“{name}”" for name in denied), "them" if denied[1:] else "it"
    return f"The agent claims passing checks, but {names} did not pass when Tutti ran {them}."


def _claimed(check: CheckResult, claims: list[ReportedCheck]) -> bool:
    """Agents name checks freely. If none is clearly this one, their claims count as a whole."""
    names = {check.name.casefold(), check.command.casefold()}
    same = [each for each in claims if names & {each.name.casefold(), each.command.casefold()}]
    said = {each.status for each in same or claims}
    return "pass" in said and not said & {"fail", "error"}
