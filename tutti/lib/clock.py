"""Wall time, in milliseconds since 1970."""

import time


class Clock:
    """The wall clock, which a test can move."""

    def __init__(self) -> None:
        self._offset = 0

    def now(self) -> int:
        return time.time_ns() // 1_000_000 + self._offset

    def advance(self, seconds: float) -> None:
        """Jump, as after a laptop's sleep."""
        self._offset += int(seconds * 1000)
