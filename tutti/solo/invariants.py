"""What must be true of a solo task. The tests and `tutti doctor` share it."""

from collections.abc import Iterator

from tutti.config.settings import Config
from tutti.progress.model import unaccounted
from tutti.rounds import invariants
from tutti.sessions.holds import holders
from tutti.sessions.store import current_turn, open_turns
from tutti.solo import store
from tutti.solo.messages import CloseTask
from tutti.solo.model import SoloTask
from tutti.solo.progress import progress
from tutti.storage.database import Reader


def violations(reader: Reader, task: SoloTask) -> Iterator[str]:
    intent, unended, solo = task.close_intent, task.unended, store.load(reader, task, Config())
    yield from invariants.violations(reader, solo)
    yield from unaccounted(progress(task, current_turn(reader, task.session_id)))
    if task.finished:
        if intent or unended:
            yield f"It is {task.state}, but has work under way."
        return
    turns = [turn.turn_id for turn in open_turns(reader, task.session_id)]
    is_shared = holders(reader, task.session_id) != [task.task_id]
    if (
        turns
        and not is_shared
        and turns != [each.turn_id for each in unended if each.stage == "working"]
    ):
        yield "Its session has a turn that it does not know of."
    if unended and unended[0].stage in ("new", "ready", "unsaved"):
        yield f"It is {unended[0].stage}, but nothing carries it on."
    closing = intent and CloseTask(task.task_id, intent.tries).id in solo.promised
    if intent and not (unended or intent.error or closing):
        yield "It is being closed, but nothing carries that on."
