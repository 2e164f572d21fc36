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


def end_leftovers(folder: Path, runner: int | None) -> None:
    """Ask, then kill, until none is left; a dying process may have forked once more."""
    deadline = time.monotonic() + GRACE_SECONDS
    asked: set[psutil.Process] = set()
    while (left := _leftovers(folder, runner, asked)) and time.monotonic() < deadline + 10:
        for process in left:
            with suppress(psutil.Error):
                if time.monotonic() > deadline:
                    process.kill()
                elif process not in asked:
                    process.terminate()
        asked |= left
        time.sleep(0.02)


def _leftovers(folder: Path, runner: int | None, known: set[psutil.Process]) -> set[psutil.Process]:
    me, living = psutil.Process(), set()
    found, in_session = set(known), set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process != me and process.status() != psutil.STATUS_ZOMBIE:
                living.add(process)
                if os.getsid(process.pid) == runner:
                    in_session.add(process)
                if process.environ().get(MARK) == str(folder):
                    found.add(process)
    # Those that cleared their environment are still in the runner's session, or someone's children.
    # A dead runner's id may be another's by now, unless a process of the job still holds it.
    if runner == me.pid or found & in_session:
        found |= in_session
    for parent in [me, *found] if runner == me.pid else list(found):
        with suppress(psutil.Error):
            found.update(parent.children(recursive=True))
    return found & living
