"""What this process has heard from forges lately, so that an idle poll costs next to nothing."""

import threading
import time
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Memory(Generic[T]):
    """A cache that holds values for some `seconds`, up to a total size. The oldest go first."""

    def __init__(self, seconds: float, room: int) -> None:
        self._seconds, self._room, self._used = seconds, room, 0
        self._entries: OrderedDict[Hashable, tuple[T, int, float]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> T | None:
        entry = self._entries.get(key)
        return entry[0] if entry and time.monotonic() < entry[2] else None

    def put(self, key: Hashable, value: T, size: int = 1) -> T:
        with self._lock:
            if earlier := self._entries.pop(key, None):
                self._used -= earlier[1]
            self._entries[key] = (value, size, time.monotonic() + self._seconds)
            self._used += size
            while self._used > self._room:
                self._used -= self._entries.popitem(last=False)[1][1]
        return value
