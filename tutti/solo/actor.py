"""The solo task actors."""

from typing import Any

from actors import Message
from tutti.config.live import LiveConfig
from tutti.lib.errors import Refusal
from tutti.rounds import rules as rounds
from tutti.rounds.messages import LossReport
from tutti.runtime.aggregate import Aggregates
from tutti.runtime.change import Change
from tutti.sessions.messages import TurnSettled
from tutti.solo import messages, rules, store
from tutti.solo.model import Solo
from tutti.storage.database import Database, Transaction


class SoloTasks(Aggregates[Solo]):
    """The actors of solo tasks."""

    rules = {
        **rounds.REPORTS,
        messages.Create: rules.create,
        messages.Say: rules.say,
        messages.Cancel: rules.cancel,
        messages.Close: rules.close,
        messages.TaskClosed: rules.closed,
        messages.CloseFailed: rules.close_failed,
        LossReport: rules.lost,
        TurnSettled: rounds.turn_settled,
    }

    def __init__(self, db: Database, config: LiveConfig) -> None:
        super().__init__(db)
        self._config = config

    def load(self, tx: Transaction, id: str, message: Message[Any]) -> Solo | None:
        task = store.SOLO_TASKS.get(tx, id)
        if not task and isinstance(message, messages.Create):
            task = message.task
        return store.load(tx, task, self._config.current) if task else None

    def conclude(self, state: Solo, change: Change) -> None:
        rules.advance(state, change)

    def save(self, tx: Transaction, state: Solo) -> None:
        store.save(tx, state.task)

    def missing(self, id: str) -> Refusal:
        return store.not_found(id)
