"""What a solo task needs of the user, and what must be true of it."""

from collections.abc import Iterator
from typing import NamedTuple

from tutti.sessions.messages import TurnSettled
from tutti.sessions.store import open_turns
from tutti.solo import messages
from tutti.solo.model import Outcome, SoloTask, Stage
from tutti.solo.views import contradiction
from tutti.storage import outbox
from tutti.storage.database import Reader
from tutti.worktrees.model import failing

_SAID: dict[Outcome | None, str] = {
    "done": "The result is ready for your review.",
    "needs_input": "The agent needs your answer.",
    "blocked": "The agent is blocked.",
    "unknown": "The agent ended without a report.",
    "failed": "The turn failed.",
    "cancelled": "The turn was cancelled.",
    "timed_out": "The turn ran out of time.",
}
_CARRIED_BY: dict[Stage, set[str]] = {
    "queued": {messages.TakeSlot.kind},
    "preparing": {messages.PrepareTask.kind},
    "working": {messages.LaunchTurn.kind, TurnSettled.kind},
    "saving": {messages.SaveTask.kind},
    "checking": {messages.CheckTask.kind},
}


class Need(NamedTuple):
    what: str
    command: str


def need_of(task: SoloTask) -> Need | None:
    intent, id = task.close_intent, task.short_id
    if intent and intent.error:
        return Need(f"The task could not be closed. {intent.error}", f"tutti task close {id}")
    if intent or task.state != "open":
        return None
    failed = ", ".join(check.name for check in failing(task.verified_checks))
    warning = contradiction(task) or (failed and f"Failing checks: {failed}.")
    return Need(f"{_SAID[task.outcome]} {warning}".strip(), f"tutti task result {id}")


def violations(reader: Reader, task: SoloTask) -> Iterator[str]:
    """Shared by the tests and `tutti doctor`."""
    intent, unended = task.close_intent, task.unended
    slots = reader.value("select count from slots where holder = ?", task.key) or 0
    if slots != task.holds_a_slot:
        yield f"It is {task.state}, and has {slots} of the workspace's slots."
    if task.finished:
        if intent or unended:
            yield f"It is {task.state}, but has work under way."
        return
    kinds = {effect.kind for effect in outbox.open_effects(reader, task.task_id)}
    turns = [turn.turn_id for turn in open_turns(reader, task.session_id)]
    if turns and turns != [each.turn_id for each in unended if each.stage == "working"]:
        yield "Its session has a turn that it does not know of."
    if unended and not (turns or kinds & _CARRIED_BY.get(unended[0].stage, set())):
        yield f"It is {unended[0].stage}, but nothing carries it on."
    if intent and not (unended or intent.error or messages.CloseTask.kind in kinds):
        yield "It is being closed, but nothing carries that on."
