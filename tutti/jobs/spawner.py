"""Starts runners by forking a process that has done their imports already.

An agent's SDK takes about a second to import, and a fork takes milliseconds. The spawner reads a
folder from each line of its input, answers with the runner's id, and ends with the daemon. Runners
depend on it for nothing once they exist.

The system libraries of macOS do not survive a fork reliably, so there each runner is a new program.
"""

import gc
import json
import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from tutti.jobs import runner
from tutti.jobs.folder import JobFolder
from tutti.jobs.model import Json
from tutti.jobs.priority import give_way
from tutti.jobs.processes import keep_census
from tutti.lib.secrets import known
from tutti.sandbox import starting


def serve() -> None:
    replies = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # Found out once, for all runners.
    starting.is_possible()
    runner.warm_up()
    # Runners are then reaped by the system.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for line in sys.stdin:
        order = json.loads(line)
        pid = _start_afresh(order) if order["macos"] else _fork(order, replies)
        with suppress(BrokenPipeError):
            os.write(replies, b"%d\n" % pid)


def _start_afresh(order: Json) -> int:
    """The order has secrets, so it goes through a pipe and not into the process table."""
    argv = [sys.executable, "-P", "-u", "-m", "tutti.jobs.spawner", "runner"]
    theirs, ours = os.pipe()
    as_input = [(os.POSIX_SPAWN_DUP2, theirs, 0)]
    pid = os.posix_spawn(sys.executable, argv, os.environ, file_actions=as_input)
    os.close(theirs)
    with suppress(BrokenPipeError), open(ours, "w") as pipe:
        json.dump(order, pipe)
    return pid


def _fork(order: Json, replies: int) -> int:
    gc.disable()
    # The runner meets the same error, and has a log for it.
    with suppress(Exception):
        runner.load(JobFolder(Path(order["folder"])).read_spec())
    # A collection in a runner would otherwise copy every page that it shares.
    gc.freeze()
    gc.enable()
    if not (pid := os.fork()):
        os.close(replies)
        _become_runner(order)
    return pid


def _become_runner(order: Json) -> NoReturn:
    folder = JobFolder(Path(order["folder"]))
    try:
        os.setsid()
        give_way(order["niceness"])
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        with open(os.devnull, "rb") as nothing, folder.log.open("ab") as log:
            for target, file in enumerate([nothing, log, log]):
                os.dup2(file.fileno(), target)
        known.add(order["secrets"])
        if order["macos"]:
            keep_census(folder.path)
        runner.run(folder, order["shares"], frozenset(order["withheld"]), order["sandbox"])
    except BaseException:
        traceback.print_exc()
    finally:
        # An SDK's threads must not keep the job's lock alive.
        os._exit(0)


if __name__ == "__main__":
    if sys.argv[1:]:
        _become_runner(json.load(sys.stdin))
    serve()
