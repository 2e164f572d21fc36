"""Lets a route wait for the next commit on the event loop."""

import asyncio

from tutti.storage.database import Transaction


class Commits:
    """A future for each commit that clients would be told of."""

    def __init__(self) -> None:
        self.closed = False
        self._next: asyncio.Future[None] | None = None

    def next(self) -> asyncio.Future[None]:
        """Ask before reading, so that no commit falls between the two."""
        self._next = self._next or asyncio.get_running_loop().create_future()
        return self._next

    def on_commit(self, tx: Transaction) -> None:
        if (awaited := self._next) and (tx.events or tx.troubled):
            awaited.get_loop().call_soon_threadsafe(self._resolve)

    def close(self) -> None:
        self.closed = True
        self._resolve()

    def _resolve(self) -> None:
        if awaited := self._next:
            self._next = None
            awaited.set_result(None)
