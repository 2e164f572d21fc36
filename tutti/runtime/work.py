"""What it takes to carry out one kind of effect."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from actors import Message
from tutti.runtime.aggregate import Aggregates, Leased
from tutti.runtime.change import Effect
from tutti.runtime.outbox import Lease, LeaseLost

E = TypeVar("E", bound=Effect)

ATTEMPTS = 5

Lane = Literal["fast", "git", "job", "notice"]
"""Each lane has workers of its own, so that slow effects cannot starve fast ones.

`job` has hundreds, for whatever waits long on something else: a process, a worker or a forge.
"""


@dataclass(frozen=True)
class Report:
    """A message from a worker to an actor."""

    actors: Aggregates[Any]
    id: str
    message: Message[Any]


class Work:
    """A worker's hold on the effect that it is carrying out."""

    def __init__(self, lease: Lease) -> None:
        self.lease = lease
        self.interrupted = lease.interrupted
        self._dropped = False
        self._stirred = threading.Event()

    def report(self, report: Report, *, final: bool = False) -> None:
        report.actors.ask(report.id, Leased(self.lease, report.message, final))

    def pause(self, seconds: float) -> None:
        """Sleep, but no longer than until something happens to the effect."""
        if self._stirred.wait(seconds):
            self._stirred.clear()
        if self._dropped:
            raise LeaseLost(self.lease.effect_id)

    def interrupt(self) -> None:
        if not self.interrupted:
            self.interrupted = True
            self._stirred.set()

    def drop(self) -> None:
        self._dropped = True
        self._stirred.set()


@dataclass(frozen=True)
class Performer(Generic[E]):
    """The function that carries out one kind of effect, with its lane.

    `perform` may be cut off at any point and called again, so it must converge.

    It may return a report, which commits together with the effect's end. When it keeps raising,
    or killing its worker, `give_up` makes the report instead; without one the effect is left
    `failed`.
    """

    effect: type[E]
    perform: Callable[[E, Work], Report | None]
    lane: Lane = "fast"
    give_up: Callable[[E, str], Report] | None = None
    attempts: int = ATTEMPTS


def delivery(
    effect: type[E], actors: Aggregates[Any], to: Callable[[E], str] | None = None
) -> Performer[E]:
    """Carry out a fact or a timer by sending it to an actor: its subject's, by default."""
    return Performer(effect, lambda fact, _: Report(actors, to(fact) if to else fact.subject, fact))
