"""Ending everything that a job started."""

import json
import os
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tutti.lib.files import write_durably

MARK = "TUTTI_JOB_DIR"
"""In the environment of all that a job starts. Unlike the job's id, it differs in a restored copy
of the state folder, whose daemon must not end the original's processes."""

GRACE_SECONDS = 2
CENSUS, CENSUS_SECONDS = "processes.json", 0.5


def keep_census(folder: Path) -> None:
    """Note the runner's processes while they can be told by their parent or their session.

    macOS withholds the environment of its own programs, such as `sh`, and with it the mark.
    """

    def watch() -> None:
        me, noted = psutil.Process(), set[psutil.Process]()
        while True:
            time.sleep(CENSUS_SECONDS)
            with suppress(psutil.Error, OSError):
                found = {*me.children(recursive=True), *_in_session(me.pid)} - {me}
                if found - noted:
                    living = found | set(filter(psutil.Process.is_running, noted))
                    births = [(each.pid, each.create_time()) for each in living]
                    write_durably(folder / CENSUS, json.dumps({str(folder): births}).encode())
                    noted = living

    threading.Thread(target=watch, daemon=True).start()


def end_leftovers(folder: Path, runner: int | None) -> None:
    """Ask, then kill, until none is left; a dying process may have forked once more."""
    deadline = time.monotonic() + GRACE_SECONDS
    noted, asked = _in_census(folder), set[psutil.Process]()
    while (left := _leftovers(folder, runner, noted | asked)) and time.monotonic() < deadline + 10:
        for process in left:
            with suppress(psutil.Error):
                if time.monotonic() > deadline:
                    process.kill()
                elif process not in asked:
                    process.terminate()
        asked |= left
        time.sleep(0.02)


def _in_census(folder: Path) -> set[psutil.Process]:
    found, path = set(), folder / CENSUS
    for pid, born in json.loads(path.read_bytes()).get(str(folder), []) if path.exists() else []:
        with suppress(psutil.Error):
            # Its id may be another's by now. Two readings of one birth can differ by a second.
            if abs((process := psutil.Process(pid)).create_time() - born) <= 1:
                found.add(process)
    return found


def _in_session(leader: int | None) -> set[psutil.Process]:
    found = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if os.getsid(pid) == leader:
                found.add(psutil.Process(pid))
    return found


def _leftovers(folder: Path, runner: int | None, known: set[psutil.Process]) -> set[psutil.Process]:
    me, in_session = psutil.Process(), _in_session(runner)
    found = known | _marked(folder) - {me}
    # Those that cleared their environment are still in the runner's session, or someone's children.
    # A dead runner's id may be another's by now, unless a process of the job still holds it.
    if runner == me.pid or found & in_session:
        found |= in_session
    for parent in [me, *found] if runner == me.pid else list(found):
        with suppress(psutil.Error):
            found.update(parent.children(recursive=True))
    return set(filter(_lives, found - {me}))


def _marked(folder: Path) -> set[psutil.Process]:
    found, mark = set(), os.fsencode(f"{MARK}={folder}\0")
    for pid in psutil.pids():
        # On macOS, psutil raises a `SystemError` for some environments that it may not read.
        with suppress(psutil.Error, OSError, SystemError):
            if psutil.LINUX:
                # Every job ends with this search, and psutil would parse them all.
                with open(f"/proc/{pid}/environ", "rb", buffering=0) as variables:
                    if mark not in variables.read():
                        continue
            if (process := psutil.Process(pid)).environ().get(MARK) == str(folder):
                found.add(process)
    return found


def _lives(process: psutil.Process) -> bool:
    with suppress(psutil.Error, OSError):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
