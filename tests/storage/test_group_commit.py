import http.client
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from tests.harness import ON
from tests.waiting import until
from tutti.storage import group_commit
from tutti.storage.group_commit import GroupCommit


class Queue:
    """Three changes, of which the last two arrive while the first has the connection."""

    def __init__(self, path):
        self.path = path
        self.connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self.connection.executescript("pragma journal_mode = wal; create table notes (name)")
        self.commits, self.before_commit = 0, lambda: None
        self.group = GroupCommit(self.connection, self._commit)

    def _commit(self):
        self.before_commit()
        self.commits += 1
        self.connection.commit()

    def stored(self):
        with closing(sqlite3.connect(self.path)) as other:
            return {name for (name,) in other.execute("select name from notes")}

    def run(self, second=lambda: None):
        """For each change, its error if any, and what was stored when its block was left."""
        inside = threading.Event()

        def first():
            inside.set()
            until(lambda: len(self.group._waiting) == 2)

        def change(name, then):
            try:
                with self.group.change():
                    self.connection.execute("insert into notes values (?)", (name,))
                    then()
            except Exception as error:
                return type(error), self.stored()
            return None, self.stored()

        with ThreadPoolExecutor(3) as pool:
            results = [pool.submit(change, "a", first)]
            inside.wait()
            results += [pool.submit(change, "b", second), pool.submit(change, "c", lambda: None)]
            return [each.result() for each in results]


@pytest.fixture
def queue(tmp_path, monkeypatch):
    monkeypatch.setattr(group_commit, "OPEN_SECONDS", 3600)
    queue = Queue(tmp_path / "db")
    yield queue
    queue.group.close()


def test_waiting_changes_share_a_commit_and_none_ends_before_it(queue):
    assert queue.run() == [(None, {"a", "b", "c"})] * 3
    assert queue.commits == 1


def test_a_change_that_raises_is_undone_alone(queue):
    kept = {"a", "c"}
    assert queue.run(lambda: 1 / 0) == [(None, kept), (ZeroDivisionError, kept), (None, kept)]


def test_a_failed_commit_fails_every_change_in_it_and_no_later_one(queue):
    queue.before_commit = lambda: queue.connection.execute("nonsense")
    assert queue.run() == [(sqlite3.OperationalError, set())] * 3

    queue.before_commit = lambda: None
    assert queue.run() == [(None, {"a", "b", "c"})] * 3


def test_earlier_changes_fail_too_when_sqlite_gives_the_transaction_up(queue):
    def fill_the_disk():
        queue.connection.execute("pragma max_page_count = 5")
        queue.connection.execute("insert into notes values (zeroblob(1000000))")

    errors = dict(zip("abc", (error for error, _ in queue.run(fill_the_disk)), strict=True))

    assert errors["a"] is errors["b"] is sqlite3.OperationalError
    assert queue.stored() == {name for name, error in errors.items() if not error}


def test_a_group_closes_when_its_time_is_up(queue, monkeypatch):
    monkeypatch.setattr(group_commit, "OPEN_SECONDS", 0)
    queue.run()
    assert queue.commits == 3


def test_every_command_that_was_answered_survives_a_kill(tutti):
    sessions = [tutti.open_session("Hello") for _ in range(4)]
    answered = dict.fromkeys(sessions, 1)

    def revision(reply):
        return reply["activation"]["currentRevision"]["revision"]

    def send(session):
        path = f"agent-sessions/{session}/tutti-mode-activation"
        with suppress(OSError, http.client.HTTPException):
            while True:
                body = ON | {"effect": answered[session] % 2}
                answered[session] = revision(tutti.ok("PUT", path, body))

    with ThreadPoolExecutor(len(sessions)) as pool:
        senders = pool.map(send, sessions)
        try:
            until(lambda: min(answered.values()) > 20)
        finally:
            tutti.kill()
        list(senders)
    tutti.start()

    for session, last in answered.items():
        stored = revision(tutti.get(f"agent-sessions/{session}/tutti-mode-activation"))
        assert stored in (last, last + 1)
