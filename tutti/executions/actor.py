"""The execution actors, one for each Issue."""

from typing import Any

from actors import Message
from tutti.config.live import LiveConfig
from tutti.executions import commands, promises, store
from tutti.executions.rules import (
    archive,
    checking,
    dispatch,
    flow,
    generic,
    goal_review,
    queue,
    repairs,
    source,
    wakes,
)
from tutti.executions.state import Execution
from tutti.lib.errors import Refusal
from tutti.rounds.rules import REPORTS
from tutti.runtime.aggregate import Aggregates
from tutti.runtime.change import Change
from tutti.sessions.messages import TurnSettled
from tutti.storage.database import Database, Transaction


class Executions(Aggregates[Execution]):
    """The actors of executions, one for each Issue."""

    rules = {
        **REPORTS,
        commands.Create: flow.create,
        commands.Reconcile: flow.reconcile,
        commands.Schedule: source.schedule,
        commands.Acknowledge: source.acknowledge,
        commands.Mutate: source.mutate,
        commands.Complete: source.complete,
        commands.AwaitRoom: wakes.await_room,
        commands.GiveVerdict: goal_review.give_verdict,
        commands.SwitchToSelfReview: goal_review.switch_to_self,
        commands.PauseDispatch: dispatch.pause,
        commands.ResumeDispatch: dispatch.resume,
        commands.CancelRuns: dispatch.cancel_runs,
        commands.Halt: dispatch.halt,
        commands.Archive: archive.archive,
        commands.Stop: archive.stop,
        commands.EditIssue: generic.edit_issue,
        commands.EditTasks: generic.edit_tasks,
        commands.DeleteTask: generic.delete_task,
        commands.AcceptTask: generic.accept_task,
        commands.ReworkTask: generic.rework_task,
        commands.DeleteIssue: generic.delete_issue,
        promises.ModeIsOn: repairs.mode_is_on,
        promises.Merged: checking.merged,
        promises.Verified: checking.verified,
        promises.Published: queue.published,
        promises.WatchdogDue: flow.watchdog_due,
        promises.RoomFreed: wakes.room_freed,
        promises.WindDown: archive.wind_down,
        TurnSettled: flow.turn_settled,
    }

    def __init__(self, db: Database, config: LiveConfig) -> None:
        super().__init__(db)
        self._config = config

    def load(self, tx: Transaction, id: str, message: Message[Any]) -> Execution | None:
        issue = store.ISSUES.get(tx, id)
        if not issue and isinstance(message, commands.Create):
            issue = message.issue
        return store.load(tx, issue, self._config.current) if issue else None

    def conclude(self, state: Execution, change: Change) -> None:
        flow.advance(state, change)

    def save(self, tx: Transaction, state: Execution) -> None:
        store.save(tx, state)

    def missing(self, id: str) -> Refusal:
        return store.not_found(id)
