"""What every actor does with a message: load, apply one rule, commit once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from actors import Directory, Message
from actors.messages import Reply
from tutti.lib.errors import Refusal
from tutti.runtime import ledger, outbox
from tutti.runtime.change import Change, Request
from tutti.storage.database import Database, Reader, Transaction

State = TypeVar("State")

IDLE_SECONDS = 3
"""An actor keeps nothing between messages, so it is cheaper to start again than to keep."""

Rules = Mapping[type[Message[Any]], Callable[[Any, Any, Change], Any]]
"""For each type of message, a function `(state, message, change) -> reply`.

A rule does no I/O. It edits a copy of the state that is its own, and that a refusal discards.
"""


@dataclass(frozen=True)
class Leased(Message[Any]):
    """A worker's report, which counts only while the worker holds its lease."""

    lease: outbox.Lease
    message: Message[Any]
    final: bool


@dataclass(frozen=True)
class Provided(Message[Any]):
    """A message that counts only if `check` raises no refusal in the same transaction."""

    check: Callable[[Reader], object]
    message: Message[Any]


class Aggregates(ABC, Generic[State]):
    """The actors of one kind of aggregate, by id."""

    rules: ClassVar[Rules]

    def __init__(self, db: Database) -> None:
        self._db = db
        self._directory: Directory[str] = Directory(
            lambda id: partial(self.handle, id), idle_seconds=IDLE_SECONDS
        )

    @abstractmethod
    def load(self, tx: Transaction, id: str, message: Message[Any]) -> State | None: ...

    @abstractmethod
    def save(self, tx: Transaction, state: State) -> None: ...

    @abstractmethod
    def missing(self, id: str) -> Refusal: ...

    def conclude(self, state: State, change: Change) -> None:
        """What follows from any rule, so that no rule can forget it."""

    def ask(self, id: str, message: Message[Reply]) -> Reply:
        return self._directory.ask(id, message).result()

    def stop(self) -> None:
        self._directory.stop()

    def __len__(self) -> int:
        return len(self._directory)

    def handle(self, id: str, message: Message[Any]) -> Any:
        with self._db.write() as tx:
            change = Change(tx.now)
            if isinstance(message, Provided):
                message.check(tx)
                message = message.message
            if not isinstance(message, Leased):
                return self._decide(tx, id, message, change, required=True)
            outbox.fence(tx, message.lease)
            reply = self._decide(tx, id, message.message, change, required=False)
            if change.held_until:
                outbox.hold(tx, message.lease, change.held_until)
            elif message.final:
                outbox.finish(tx, message.lease)
            return reply

    def _decide(
        self, tx: Transaction, id: str, message: Message[Any], change: Change, required: bool
    ) -> Any:
        if isinstance(message, Request) and (receipt := ledger.first_answer(tx, message)):
            return receipt
        state = self.load(tx, id, message)
        if state is None:
            if required:
                raise self.missing(id)
            return None
        reply = self.rules[type(message)](state, message, change)
        self.conclude(state, change)
        self.save(tx, state)
        if isinstance(message, Request):
            ledger.record(tx, message, reply)
        outbox.apply(tx, change)
        return reply
