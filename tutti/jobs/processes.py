"""Ending everything that a job started."""

import os
import time
from contextlib import suppress
from pathlib import Path

import psutil

MARK = "TUTTI_JOB_DIR"
"""In the environment of all that a job starts. Unlike the job's id, it differs in a restored copy
of the state folder, whose daemon must not end the original's processes."""

GRACE_SECONDS = 2


def end_leftovers(folder: Path, *, as_runner: bool = False) -> None:
    """Ask, then kill, until none is left; a dying process may have forked once more."""
    deadline = time.monotonic() + GRACE_SECONDS
    asked: set[psutil.Process] = set()
    while (left := _leftovers(folder, as_runner, asked)) and time.monotonic() < deadline + 10:
        for process in left:
            with suppress(psutil.Error):
                if time.monotonic() > deadline:
                    process.kill()
                elif process not in asked:
                    process.terminate()
        asked |= left
        time.sleep(0.02)


def _leftovers(folder: Path, as_runner: bool, known: set[psutil.Process]) -> set[psutil.Process]:
    # The runner's session and descendants also hold those that cleared their environment.
    suspects = known | set(psutil.Process().children(recursive=True)) if as_runner else known
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            ours = (
                process in suspects
                or (as_runner and os.getsid(process.pid) == os.getpid())
                or process.environ().get(MARK) == str(folder)
            )
            if ours and process.pid != os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                found.add(process)
    return found
