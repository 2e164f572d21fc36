"""A job's writes, kept in memory and in order for as long as the disk is full."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tutti.lib.files import disk_is_full, flush
from tutti.lib.patience import keep_trying

RETRY_SECONDS = 0.5


def once_there_is_room(write: Callable[[], object]) -> None:
    keep_trying(lambda: _fits(write), math.inf, every=RETRY_SECONDS)


def _fits(write: Callable[[], object]) -> bool:
    try:
        write()
    except OSError as error:
        if disk_is_full(error):
            return False
        raise
    return True


@dataclass
class _Write:
    path: Path
    data: bytearray
    sync: bool = False


class Spool:
    """A job's writes that have not reached the disk yet."""

    def __init__(self) -> None:
        self._writes: deque[_Write] = deque()

    def append(self, path: Path, data: bytes = b"", *, sync: bool = False) -> None:
        if not self._writes or self._writes[-1].path != path:
            self._writes.append(_Write(path, bytearray()))
        self._writes[-1].data += data
        self._writes[-1].sync |= sync

    def write_what_fits(self) -> None:
        _fits(self._write)

    def write_all(self) -> None:
        once_there_is_room(self._write)

    def _write(self) -> None:
        while self._writes:
            first = self._writes[0]
            first.path.parent.mkdir(exist_ok=True)
            with first.path.open("ab", buffering=0) as file:
                while first.data:
                    del first.data[: file.write(first.data)]
                if first.sync:
                    flush(file.fileno())
            self._writes.popleft()
