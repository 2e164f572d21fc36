"""One write connection, shared by all, and a pool of read connections."""

import queue
import sqlite3
import threading
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlite_utils

from tutti.lib.clock import Clock
from tutti.lib.errors import Refusal
from tutti.lib.files import keep_private
from tutti.lib.model import Model
from tutti.storage.events import Event
from tutti.storage.group_commit import GroupCommit
from tutti.storage.migrations.schema import migrations
from tutti.storage.redacting import without_secrets

WAL_BYTES = 8 * 1024**2
"""What the write-ahead log shrinks back to after a long read has let it grow."""


class Reader:
    """A consistent view of the database."""

    def __init__(self, connection: sqlite3.Connection, now: int) -> None:
        self._connection = connection
        self.now = now
        self.bodies: dict[tuple[str, str], str] = {}
        """Documents as they were read, so that writing back an unchanged one costs nothing."""
        self.memo: dict[object, Any] = {}
        """What a transaction has worked out for good, so that its followers need not."""

    def rows(self, sql: str, *params: Any) -> list[sqlite3.Row]:
        return self._connection.execute(sql, params).fetchall()

    def column(self, sql: str, *params: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, *params)]

    def value(self, sql: str, *params: Any) -> Any:
        return next(iter(self.column(sql, *params)), None)


class Transaction(Reader):
    """A write to the database. Every document passes `without_secrets` on its way in."""

    def __init__(self, connection: sqlite3.Connection, now: int) -> None:
        super().__init__(connection, now)
        self.events: list[Event] = []
        self.outbox_changed = False
        self.written: list[Model] = []
        self.stirred: list[Model] = []
        """Those that were written with a change from which no status follows."""
        self.troubled: list[str] = []
        """The subjects of effects that have failed, or have got a fresh start."""
        self.removed: list[tuple[str, str]] = []
        """Documents, by table and id."""

    def rows(self, sql: str, *params: Any) -> list[sqlite3.Row]:
        return super().rows(sql, *map(without_secrets, params))

    def execute(self, sql: str, *params: Any) -> int:
        """Returns the number of rows changed."""
        return self._connection.execute(sql, [*map(without_secrets, params)]).rowcount


class Database:
    """The SQLite database, with its one writer and its readers."""

    def __init__(self, path: Path, clock: Clock | None = None) -> None:
        self.path = path
        self.clock = clock or Clock()
        self.before_commit: list[Callable[[Transaction], None]] = []
        self.after_commit: list[Callable[[Transaction], None]] = []
        self.write_error: str | None = None
        """Why writes fail, for as long as they do."""
        self._readers: queue.LifoQueue[sqlite3.Connection] = queue.LifoQueue()
        self._committed = threading.Condition()
        self._commits = 0
        try:
            self._writer = self._connect()
            # Before anything is written. SQLite gives the files that it adds the same mode.
            for each in path.parent.glob(f"{path.name}*"):
                keep_private(each)
            self._group = GroupCommit(self._writer, self._commit)
            self._migrate()
        except sqlite3.OperationalError as error:
            message = f"Cannot write {path}: {error}. Free some disk space, or check permissions."
            raise Refusal("workspace_operation_failed", message) from error
        except sqlite3.DatabaseError as error:
            raise Refusal(
                "workspace_operation_failed",
                f"Cannot open {path}: {error}. If it is damaged, run `tutti restore` with a "
                "backup and an empty state folder.",
            ) from error

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """All or nothing, and on the disk when the block is left."""
        try:
            with self._group.change():
                tx = Transaction(self._writer, self.clock.now())
                before = self._writer.total_changes
                yield tx
                for follower in self.before_commit:
                    follower(tx)
                changed = self._writer.total_changes != before
        except sqlite3.OperationalError as error:
            self.write_error = str(error)
            raise
        if changed:
            self.write_error = None
        with self._committed:
            self._commits += 1
            self._committed.notify_all()
        for listener in self.after_commit:
            listener(tx)

    def wait_for(self, condition: Callable[[Reader], object], seconds: float) -> None:
        """Block until a commit makes the condition hold, or the time is up."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            seen = self._commits
            with self.read() as reader:
                if condition(reader):
                    return
            with self._committed:
                if self._commits == seen:
                    self._committed.wait(left)

    @contextmanager
    def read(self) -> Iterator[Reader]:
        try:
            connection = self._readers.get_nowait()
        except queue.Empty:
            connection = self._connect()
            connection.execute("pragma query_only = on")
            # Every commit empties a reader's cache, and there are as many as were ever in use.
            connection.execute("pragma cache_size = -256")
        try:
            connection.execute("begin")
            yield Reader(connection, self.clock.now())
        finally:
            connection.rollback()
            self._readers.put(connection)

    def close(self) -> None:
        while not self._readers.empty():
            self._readers.get().close()
        self._group.close()

    def _commit(self) -> None:
        self._writer.commit()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        # SQLite's own `lower` knows only ASCII.
        connection.create_function("folded", 1, _folded, deterministic=True)
        return connection

    def _migrate(self) -> None:
        pending_migrations(self._writer, self.path)
        self._writer.execute("pragma journal_mode = wal")
        self._writer.execute("pragma synchronous = full")
        # On macOS a plain sync ends in the drive's cache. Other systems ignore this.
        self._writer.execute("pragma fullfsync = on")
        self._writer.execute(f"pragma journal_size_limit = {WAL_BYTES}")
        migrations.apply(sqlite_utils.Database(self._writer, execute_plugins=False))


def _folded(text: str | None) -> str:
    return unicodedata.normalize("NFKC", text or "").casefold()


def pending_migrations(connection: sqlite3.Connection, path: Path) -> set[str]:
    """Only reads. A database from a newer Tutti is refused."""
    db = sqlite_utils.Database(connection, execute_plugins=False)
    empty = sqlite_utils.Database(memory=True, execute_plugins=False)
    known = {each.name for each in migrations.pending(empty)}
    applied = {each.name for each in migrations.applied(db)}
    if unknown := applied - known:
        raise Refusal(
            "workspace_operation_failed",
            f"{path} was written by a newer Tutti ({', '.join(sorted(unknown))}). "
            "Upgrade Tutti, or point TUTTI_STATE_DIR at another folder.",
        )
    return known - applied


def placeholders(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))
