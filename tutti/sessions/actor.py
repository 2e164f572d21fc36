"""The session actors."""

from typing import Any

from actors import Message
from tutti.config.paths import StateDir
from tutti.lib.errors import Refusal
from tutti.lib.secrets import known, redact
from tutti.runtime.aggregate import Aggregates
from tutti.runtime.change import Change
from tutti.sessions import activation, deletion, inputs, long_messages, messages, store, turns
from tutti.sessions.model import Conversation
from tutti.storage.database import Database, Transaction


class Sessions(Aggregates[Conversation]):
    """The actors of sessions."""

    rules = {
        messages.Open: inputs.open_session,
        messages.Submit: inputs.submit,
        messages.Offer: inputs.offer,
        messages.Update: inputs.update,
        messages.CancelTurn: inputs.cancel_turn,
        messages.CancelAll: inputs.cancel_all,
        messages.Answer: inputs.answer,
        messages.GoOn: inputs.go_on,
        messages.Repeat: inputs.repeat,
        messages.Dismiss: inputs.dismiss,
        messages.WentSilent: turns.went_silent,
        messages.RecordReport: inputs.record_report,
        messages.SetMode: activation.set_mode,
        messages.Journaled: turns.journaled,
        messages.JobEnded: turns.job_ended,
        messages.RetryProvider: turns.retry_provider,
        messages.Purge: deletion.purge,
        messages.PurgeFailed: deletion.purge_failed,
    }

    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self._jobs = StateDir(db.path.parent).jobs

    def load(self, tx: Transaction, id: str, message: Message[Any]) -> Conversation | None:
        session = store.SESSIONS.get(tx, id)
        if not session and isinstance(message, messages.Open):
            session = message.session
        return store.load(tx, session) if session else None

    def conclude(self, state: Conversation, change: Change) -> None:
        turns.advance(state, change)

    def save(self, tx: Transaction, state: Conversation) -> None:
        for message in state.new_messages:
            # What the user said becomes the goal that a plan's agents are given.
            message.text = (known.seal if message.role == "user" else redact)(message.text)
            long_messages.shorten(message, self._jobs)
        store.save(tx, state)

    def missing(self, id: str) -> Refusal:
        return store.not_found(id)
