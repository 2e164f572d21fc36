"""One actor per key, started by its first message and stopped when idle."""

import asyncio
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import pykka

from actors.messages import Handler, MailboxFull, Message, Reply, Stopped

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class _Letter:
    message: Message[Any]
    reply: Future[Any]


class _Actor(pykka.ThreadingActor):
    use_daemon_thread = True

    def __init__(self, build: Callable[[], Handler], handled: Callable[[], None]) -> None:
        super().__init__()
        self._build = build
        self._handled = handled
        self._handler: Handler | None = None

    def on_receive(self, message: _Letter) -> None:
        try:
            self._handler = self._handler or self._build()
            reply = self._handler(message.message)
        except Exception as error:
            # The handler may have changed half of its state, so the next message gets a new one.
            self._handler = None
            self._handled()
            message.reply.set_exception(error)
        else:
            self._handled()
            message.reply.set_result(reply)


@dataclass
class _Entry:
    ref: pykka.ActorRef[_Actor]
    unhandled: int = 0
    last_handled: float = 0.0


class Directory(Generic[Key]):
    """A set of actors by key. Each gets its messages in order and one at a time.

    `build(key)` makes the actor's handler, on the actor's thread. What the handler returns or
    raises is the reply.
    """

    def __init__(
        self, build: Callable[[Key], Handler], *, capacity: int = 1000, idle_seconds: float = 30
    ) -> None:
        self._build = build
        self._capacity = capacity
        self._idle_seconds = idle_seconds
        self._entries: dict[Key, _Entry] = {}
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._reaper = threading.Thread(target=self._stop_idle_actors, name="reaper", daemon=True)
        self._reaper.start()

    def __len__(self) -> int:
        """The number of live actors."""
        return len(self._entries)

    def ask(self, key: Key, message: Message[Reply]) -> Future[Reply]:
        """Queue a message without blocking. Once taken, it is handled even if nobody waits."""
        reply: Future[Reply] = Future()
        reply.set_running_or_notify_cancel()
        with self._lock:
            if self._stopping.is_set():
                raise Stopped
            entry = self._entries.get(key) or self._start(key)
            if entry.unhandled >= self._capacity:
                raise MailboxFull(f"{self._capacity} messages are waiting for {key}")
            entry.unhandled += 1
            entry.ref.tell(_Letter(message, reply))
        return reply

    async def call(self, key: Key, message: Message[Reply]) -> Reply:
        """`ask` for asyncio. Awaiting Pykka's own futures would block the loop."""
        return await asyncio.wrap_future(self.ask(key, message))

    def stop(self) -> None:
        """Refuse new messages, handle those already taken, then stop every actor."""
        with self._lock:
            self._stopping.set()
        self._reaper.join()
        for stopped in [entry.ref.stop(block=False) for entry in self._entries.values()]:
            stopped.get()
        self._entries.clear()

    def _start(self, key: Key) -> _Entry:
        def handled() -> None:
            with self._lock:
                entry.unhandled -= 1
                entry.last_handled = time.monotonic()

        entry = self._entries[key] = _Entry(_Actor.start(lambda: self._build(key), handled))
        return entry

    def _stop_idle_actors(self) -> None:
        while not self._stopping.wait(self._idle_seconds / 2):
            idle_since = time.monotonic() - self._idle_seconds
            # `ask` holds this lock too: a message either keeps the actor or starts its successor.
            with self._lock:
                for key, entry in list(self._entries.items()):
                    if not entry.unhandled and entry.last_handled <= idle_since:
                        self._entries.pop(key).ref.stop(block=False)
