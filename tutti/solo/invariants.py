"""What must be true of a solo task. The tests and `tutti doctor` share it."""

from collections.abc import Iterator

from tutti.sessions.messages import TurnSettled
from tutti.sessions.store import open_turns
from tutti.solo import messages
from tutti.solo.model import SoloTask, Stage
from tutti.storage import outbox
from tutti.storage.database import Reader

_CARRIED_BY: dict[Stage, set[str]] = {
    "queued": {messages.TakeSlot.kind},
    "preparing": {messages.PrepareTask.kind},
    "working": {messages.LaunchTurn.kind, TurnSettled.kind},
    "saving": {messages.SaveTask.kind},
    "checking": {messages.CheckTask.kind},
}


def violations(reader: Reader, task: SoloTask) -> Iterator[str]:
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
