"""One writer at a time in a repository, across threads, daemons and crashes."""

import fcntl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tenacity import RetryError, Retrying, retry_if_not_result, stop_after_delay, wait_fixed

from tutti.git.command import Git, GitError, readable

LOCK_NAME = "tutti.flock"
PATIENCE_SECONDS = 120.0
STALE_SECONDS = 1.0

# Our own threads queue without a deadline, since each command that they run has one.
_queues: dict[Path, threading.Lock] = {}


@contextmanager
def locked(git: Git, common_folder: Path) -> Iterator[Git]:
    """Hold the repository's lock, and give a `Git` whose commands inherit it."""
    path = common_folder / LOCK_NAME
    try:
        with _queues.setdefault(path, threading.Lock()), path.open("ab") as file:
            if not _soon(lambda: _acquire(file.fileno()), PATIENCE_SECONDS):
                raise GitError(
                    f"Another process has held {path} for over {PATIENCE_SECONDS:.0f} seconds, "
                    "probably Git started by an earlier daemon. Wait for it, or end it."
                )
            try:
                yield replace(git, lock=file.fileno())
            finally:
                # Closing is not enough: a helper that Git left running shares the lock.
                fcntl.flock(file, fcntl.LOCK_UN)
    except OSError as error:
        raise GitError(readable(f"Cannot work on the files of {git.folder}: {error}")) from error


def clear_stale(lock_file: Path) -> None:
    """Remove a lock file that a killed Git left on something that only Tutti writes."""
    if not _soon(lambda: not lock_file.exists(), STALE_SECONDS):
        lock_file.unlink(missing_ok=True)


def _acquire(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _soon(condition: Callable[[], bool], seconds: float) -> bool:
    retrying = Retrying(
        retry=retry_if_not_result(bool), wait=wait_fixed(0.05), stop=stop_after_delay(seconds)
    )
    try:
        return retrying(condition)
    except RetryError:
        return False
