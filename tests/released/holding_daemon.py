"""A daemon that holds back an effect of work that is named after a stage, for `write_stages.py`.

Nothing is held that is not listed here.
"""

import os
import time
from pathlib import Path

from tests.reliability.points import around
from tutti import daemon
from tutti.autopilot.messages import StepEnded
from tutti.autopilot.store import ATTEMPTS
from tutti.config.paths import StateDir
from tutti.executions.store import ISSUES, round_of
from tutti.landing.model import HOLDER_PREFIX
from tutti.landing.store import RESULTS
from tutti.lib.errors import Refusal
from tutti.rounds.effects import RoundEffects
from tutti.rounds.messages import RoundEffect
from tutti.runtime import dispatcher
from tutti.runtime.aggregate import Aggregates
from tutti.sessions.store import SESSIONS
from tutti.solo.store import SOLO_TASKS

SCRIPT = Path(os.environ["SCRIPT"])
NOT_BEGUN = {
    "preparing": "prepare",
    "launching": "start_turn",
    "unheard": "turn_settled",
    "saving": "save",
    "interrupted": "save",
    "stopping": "stop_turn",
    "stopped": "turn_settled",
    "closing": "close_task",
    "syncing": "examine_result",
    "landing": "land_result",
    "tidying": "tidy_result",
    "pushing": "push_result",
}
DONE_BUT_NOT_REPORTED = {
    "prepared": "prepare",
    "paused": "prepare",
    "saved": "save",
    "synced": "examine_result",
    "landed": "land_result",
}


@around(dispatcher.Workers, "_attempt")
def _(self, work):
    _hold_if_listed(NOT_BEGUN, self._db, work.lease)
    yield


@around(dispatcher.Workers, "_conclude")
def _(self, work, report):
    _hold_if_listed(DONE_BUT_NOT_REPORTED, self._db, work.lease)
    yield


@around(RoundEffects, "_save")
def _(self, effect, work):
    name = _name(self.benches.db, effect)
    if self._setting(effect).round.repair:
        _hold(name)
    if name.endswith("-unsaved"):
        raise Refusal("workspace_operation_failed", "The repository cannot be written.")
    yield


@around(Aggregates, "ask")
def _(self, id, message):
    if isinstance(step := getattr(message, "message", None), StepEnded) and "request" in step.facts:
        with self._db.read() as reader:
            name = ATTEMPTS.require(reader, step.attempt_id).ticket.title
        _hold(name)
    yield


def _hold_if_listed(stages, db, lease):
    name = _name(db, lease.effect())
    if lease.kind == stages.get(name.partition("-")[2]):
        _hold(name)


def _name(db, effect):
    with db.read() as reader:
        work = _work_of(reader, effect)
    return work.title.removeprefix("$ : ") if work else ""


def _work_of(reader, effect):
    if isinstance(effect, RoundEffect) and effect.owner.kind == "issue":
        return round_of(reader, ISSUES.require(reader, effect.owner.id), effect.number)[0]
    result = RESULTS.get(reader, effect.subject.removeprefix(HOLDER_PREFIX))
    task = SOLO_TASKS.get(reader, result.work_id if result else effect.subject)
    return task or SESSIONS.get(reader, getattr(effect, "session_id", ""))


def _hold(name):
    (SCRIPT / f"at-{name}").touch()
    while not (SCRIPT / f"open-{name}").exists():
        time.sleep(0.2)


dispatcher.WORKERS.update(fast=64, git=64)
daemon.serve(StateDir())
