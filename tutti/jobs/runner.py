"""The detached process of one job: `python -m tutti.jobs.runner FOLDER`."""

import asyncio
import fcntl
import importlib
import os
import pkgutil
import sys
from pathlib import Path

from tutti.jobs.folder import JobFolder
from tutti.jobs.job import Job
from tutti.jobs.model import Outcome
from tutti.jobs.processes import MARK, end_leftovers


def run(folder: JobFolder) -> None:
    spec = folder.read_spec()
    program = pkgutil.resolve_name(spec.program)
    for module in spec.imports:
        importlib.import_module(module)

    # Never closed: the lock is how the daemon knows that this process lives.
    fcntl.flock(os.open(folder.lock, os.O_CREAT | os.O_WRONLY, 0o600), fcntl.LOCK_EX)
    if folder.started.exists():
        return
    folder.mark_started()

    os.environ.pop("VIRTUAL_ENV", None)
    os.environ.update(spec.env | {"TUTTI_JOB_ID": spec.id, MARK: str(folder.path), "PWD": spec.cwd})
    try:
        os.chdir(spec.cwd)
    except OSError as error:
        outcome = Outcome("failed", f"Cannot work in {spec.cwd}: {error.strerror}.")
    else:
        # Not `asyncio.run`, which would wait for a program that ignores its cancellation.
        outcome = asyncio.new_event_loop().run_until_complete(Job(folder, spec).run(program))
    end_leftovers(folder.path, as_runner=True)
    folder.write_outcome(outcome)


if __name__ == "__main__":
    run(JobFolder(Path(sys.argv[1])))
    sys.stderr.flush()
    # An SDK's threads must not keep the lock alive.
    os._exit(0)
