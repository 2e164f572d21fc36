"""The detached process of one job."""

import asyncio
import importlib
import os
import pkgutil
from collections.abc import Awaitable, Callable
from dataclasses import replace

from tutti.config.variables import ACCOUNT, only
from tutti.jobs import turn_listener
from tutti.jobs.awake import staying_awake
from tutti.jobs.confinement import confine, leave_unconfined
from tutti.jobs.folder import JobFolder
from tutti.jobs.inheritance import variables_of
from tutti.jobs.job import Job
from tutti.jobs.model import JobSpec, Json, Outcome
from tutti.jobs.processes import MARK, end_leftovers
from tutti.jobs.sharing import Share
from tutti.jobs.spool import once_there_is_room
from tutti.lib.files import take_lock
from tutti.lib.secrets import known
from tutti.sandbox import starting


def load(spec: JobSpec) -> Callable[[Job], Awaitable[Outcome]]:
    for module in spec.imports:
        importlib.import_module(module)
    program: Callable[[Job], Awaitable[Outcome]] = pkgutil.resolve_name(spec.program)
    return program


def warm_up() -> None:
    """Compile the patterns for variables, which each fork would otherwise do for itself."""
    some = only(ACCOUNT, {"PATH": ""}) | {"OTHER": ""}
    spec = JobSpec(id="", program="", cwd="", payload={}, env=some, checkout="/", worktree="/")
    known.learn(variables_of(spec, some, frozenset()))


def run(folder: JobFolder, shares: bool, withheld: frozenset[str], sandbox: Json | None) -> None:
    """Without `shares`, this process's variables are one command's, and not meant for the job."""
    spec = folder.read_spec()
    program = load(spec)

    # Never closed: the lock is how the daemon knows that this process lives.
    take_lock(os.open(folder.lock, os.O_CREAT | os.O_WRONLY, 0o600), wait=True)
    if folder.started.exists():
        return
    once_there_is_room(lambda: folder.mark_started(os.getpid()))

    account, can_confine = only(ACCOUNT, os.environ), starting.is_possible()
    variables = variables_of(spec, os.environ if shares else account, withheld)
    os.environ.clear()
    os.environ.update(
        variables | {"TUTTI_JOB_ID": spec.id, MARK: str(folder.path), "PWD": spec.cwd}
    )
    job = Job(folder, spec)
    share = Share(folder.shared_locks)

    async def in_turn(job: Job) -> Outcome:
        if spec.lock:
            await share.wait_for_turn(job, spec.lock)
        if job.canceled.is_set():
            return Outcome("canceled")
        try:
            os.chdir(spec.cwd)
        except OSError as error:
            return Outcome("failed", f"Cannot work in {spec.cwd}: {error.strerror}.")
        share.begin_work()
        os.environ["TUTTI_PORT"] = str(share.reserve_ports())
        if sandbox is not None and not can_confine:
            return Outcome("failed", starting.IMPOSSIBLE)
        once_there_is_room(lambda: turn_listener.publish(job))
        with staying_awake():
            if sandbox is None:
                leave_unconfined(spec)
            else:
                once_there_is_room(lambda: confine(job, spec, sandbox, account, withheld))
            return await program(job)

    # A server that the job left running is ended before the next job has its turn.
    with share:
        # Not `asyncio.run`, which would wait for a program that ignores its cancellation.
        outcome = asyncio.new_event_loop().run_until_complete(job.run(in_turn))
        outcome = replace(outcome, had_company=share.had_company)
        end_leftovers(folder.path, os.getpid())
    folder.scrub_log(job.redact)
    folder.clear_scratch()
    once_there_is_room(lambda: folder.write_outcome(outcome))
