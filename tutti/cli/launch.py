"""Starting and stopping the daemon's process."""

import os
import subprocess
import sys
import time

from tutti.cli.base import Failure
from tutti.core.files import try_lock
from tutti.core.paths import StateDir

START_SECONDS = 60
STOP_SECONDS = 30


def is_running(state: StateDir) -> bool:
    if not state.lock.exists():
        return False
    with try_lock(state.lock) as free:
        return not free


def ensure_daemon(state: StateDir) -> subprocess.Popen[bytes] | None:
    """Returns the process, if this call started one."""
    if is_running(state) and state.listener.exists():
        return None
    for folder in (state.root, state.log.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    output, stale = state.log.with_name("output.log"), _written(state)
    with output.open("wb") as file:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tutti", "serve"],
            cwd=state.root,
            env=os.environ | {"TUTTI_STATE_DIR": str(state.root)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=file,
            start_new_session=True,
        )
    deadline = time.monotonic() + START_SECONDS
    while _written(state) in (None, stale):
        # Ours exits if another command started a daemon at the same moment.
        if (process.poll() is not None and not is_running(state)) or time.monotonic() > deadline:
            said = output.read_text(errors="replace").strip().removeprefix("Error: ")
            raise Failure(
                "service_unavailable", f"The daemon did not start. {said or f'See {state.log}.'}"
            )
        time.sleep(0.02)
    return process


def await_exit(state: StateDir) -> None:
    with try_lock(state.lock, STOP_SECONDS) as free:
        if not free:
            pid = state.lock.read_text()
            raise Failure(
                "service_unavailable",
                f"The daemon, process {pid}, has not stopped. Killing it loses nothing.",
            )


def _written(state: StateDir) -> int | None:
    try:
        return state.listener.stat().st_mtime_ns
    except FileNotFoundError:
        return None
