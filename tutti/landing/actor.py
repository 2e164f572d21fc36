"""The result actors, each known by its `holder`."""

from typing import Any

from actors import Message
from tutti.config.live import LiveConfig
from tutti.landing import drafts, messages, origins, rules, store
from tutti.landing.model import Delivery
from tutti.lib.errors import Refusal
from tutti.rounds import rules as rounds
from tutti.runtime.aggregate import Aggregates
from tutti.runtime.change import Change
from tutti.sessions.messages import TurnSettled
from tutti.storage.database import Database, Transaction


class Results(Aggregates[Delivery]):
    """The actors of results."""

    rules = {
        **rounds.REPORTS,
        TurnSettled: rounds.turn_settled,
        messages.Begin: rules.begin,
        messages.Cancel: rules.cancel,
        messages.Examined: rules.examined,
        messages.Landed: rules.landed,
        messages.NotLanded: rules.not_landed,
        messages.Lent: rules.lent,
        messages.Tidied: rules.tidied,
        messages.StepFailed: rules.step_failed,
        messages.Adopt: drafts.adopt,
        messages.Pushed: drafts.pushed,
        messages.Delayed: drafts.delayed,
        messages.DraftSeen: drafts.seen,
        messages.DraftRead: drafts.read,
    }

    def __init__(self, db: Database, config: LiveConfig) -> None:
        super().__init__(db)
        self._config = config

    def load(self, tx: Transaction, id: str, message: Message[Any]) -> Delivery | None:
        if not isinstance(message, messages.First):
            return store.load(tx, id, self._config.current)
        origin = origins.load(tx, message.kind, message.work_id)
        return store.of(tx, origin, self._config.current) if origin else None

    def conclude(self, state: Delivery, change: Change) -> None:
        rules.advance(state, change)

    def save(self, tx: Transaction, state: Delivery) -> None:
        store.save(tx, state)

    def missing(self, id: str) -> Refusal:
        return store.gone()
