"""Changes that queue for the write connection share one commit, and so one wait for the disk."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

OPEN_SECONDS = 0.02
"""How long a transaction goes on taking changes while more are waiting."""


class GroupCommit:
    """The write connection, on which queued changes share a commit."""

    def __init__(self, connection: sqlite3.Connection, commit: Callable[[], None]) -> None:
        self._connection, self._commit = connection, commit
        self._lock = threading.Lock()
        self._waiting: set[int] = set()
        self._committed: Future[None] | None = None
        self._deadline = 0.0

    @contextmanager
    def change(self) -> Iterator[None]:
        """The block has the connection to itself. If it raises, only its own writes are undone.

        It is left once the group is on the disk, even after a refusal, since that may rest on
        what others in the group wrote. If the commit fails, every block of the group raises.
        """
        committed = None
        try:
            with self._turn():
                committed = self._committed or self._begin()
                with self._savepoint():
                    yield
        finally:
            if committed:
                committed.result()

    def close(self) -> None:
        with self._lock:
            self._end()
            self._connection.close()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self._waiting.add(me := threading.get_ident())
        with self._lock:
            self._waiting.remove(me)
            try:
                yield
            finally:
                # Whoever is waiting comes by here too, so the last one always commits.
                if not (self._waiting and time.monotonic() < self._deadline):
                    self._end()

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        try:
            self._connection.execute("savepoint change")
            yield
            self._connection.execute("release change")
        except BaseException as error:
            try:
                self._connection.execute("rollback to change")
            except sqlite3.Error as lost:
                # After some errors, a full disk among them, SQLite has undone the whole group.
                self._end(error if isinstance(error, sqlite3.Error) else lost)
            raise

    def _begin(self) -> Future[None]:
        self._connection.execute("begin immediate")
        self._deadline = time.monotonic() + OPEN_SECONDS
        self._committed = Future()
        return self._committed

    def _end(self, failure: BaseException | None = None) -> None:
        committed, self._committed = self._committed, None
        if not committed:
            return
        try:
            if failure:
                raise failure
            self._commit()
            committed.set_result(None)
        except BaseException as error:
            committed.set_exception(error)
            self._connection.rollback()
