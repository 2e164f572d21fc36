"""The vocabulary of rules: what they are asked, and what they may promise."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

from actors import Message
from tutti.lib.model import Model
from tutti.storage.events import Event


class Effect(Message[None]):
    """A frozen dataclass that says what the daemon has promised to do.

    A fact or a timer is an effect whose work is to be delivered to an actor.
    """

    kinds: ClassVar[dict[str, type["Effect"]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str = "") -> None:
        if kind:
            cls.kind = kind
            Effect.kinds[kind] = cls

    @property
    def subject(self) -> str:
        """The id of the aggregate that it is about."""
        raise NotImplementedError

    @property
    def key(self) -> str:
        """Tells it from others of its kind. Promising the same one twice has no effect."""
        raise NotImplementedError

    @property
    def queue(self) -> str | None:
        """Effects that share a queue are carried out one at a time, in order."""
        return None

    @property
    def id(self) -> str:
        return f"{self.kind}:{self.key}"


class Receipt(Model):
    """The reply to a `Request`, which a retry gets again."""

    replayed: bool = False


R = TypeVar("R", bound=Receipt)


@dataclass(frozen=True)
class Identity:
    """What makes two requests the same one, and what they must then agree on."""

    owner: str
    """The session or Issue with which the record is deleted."""
    scope: str
    request_id: str
    content: Any


class Request(Message[R]):
    """A command that its sender may repeat after a lost reply."""

    receipt: ClassVar[type[Receipt]]

    def identity(self) -> Identity:
        raise NotImplementedError


@dataclass(frozen=True)
class Promise:
    """An effect that a rule has emitted, with its time and its condition."""

    effect: Effect
    due: int
    condition: str | None


@dataclass
class Change:
    """What a rule decided besides the new state. It commits with that state or not at all."""

    now: int
    promises: list[Promise] = field(default_factory=list)
    canceled: list[str] = field(default_factory=list)
    interrupted: list[str] = field(default_factory=list)
    signals: list[str] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    held_until: str | None = None

    def emit(self, effect: Effect, *, after: float = 0, when: str | None = None) -> None:
        """Promise an effect: now, `after` some seconds, or `when` a condition is signalled."""
        self.promises.append(Promise(effect, self.now + int(after * 1000), when))

    def cancel(self, effect: Effect) -> None:
        """Withdraw an effect. If a worker has it, that worker's report is refused."""
        self.canceled.append(effect.id)

    def interrupt(self, effect: Effect) -> None:
        """Have an effect run now and wind up early, for work that must end what it started."""
        self.interrupted.append(effect.id)

    def hold_until(self, condition: str) -> None:
        """Have the effect that is being delivered come again when `condition` is signalled."""
        self.held_until = condition

    def signal(self, condition: str) -> None:
        self.signals.append(condition)
