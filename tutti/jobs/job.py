"""A running job, as its program sees it."""

import asyncio
import json
import os
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from tutti.config.paths import StateDir
from tutti.jobs.folder import JobFolder
from tutti.jobs.model import JOURNAL_LIMIT, JobSpec, Json, Outcome
from tutti.jobs.spool import Spool
from tutti.lib.secrets import known, secrets_around

TICK_SECONDS, LONG_TICK_SECONDS = 0.05, 0.15
YOUNG_SECONDS = 2
"""An older job ticks at the slower rate, since dozens may run at once."""
CHORE_SECONDS = 0.5
GRACE_SECONDS = 5


class Job:
    """A running job, as its program sees it."""

    def __init__(self, folder: JobFolder, spec: JobSpec) -> None:
        self.folder = folder
        self.payload = spec.payload
        # Its copies may be older than the files that the daemon has read.
        known.add(secrets_around(Path(spec.cwd), StateDir(folder.path.parents[1]).secrets))
        known.add(spec.secrets)
        known.learn(os.environ)
        self.redact = known.redact
        self.canceled = asyncio.Event()
        """Set when the program must wind up, whatever the reason."""
        self.on_message: Callable[[Json], None] = lambda message: None
        self.on_tick: Callable[[], None] = lambda: None
        self.chores: list[Callable[[], None]] = []
        """Done a few times a second and at the end. One that fails is simply done again."""
        self.explain_denials: Callable[[str], list[str]] = lambda output: []
        self._chores_done_at = 0.0
        self._timeout = spec.timeout_seconds
        self._spool = Spool()
        self._written = 0
        self._received: set[str] = set()
        self._waits = 0
        self._worked = 0.0
        self._verdict: Outcome | None = None

    def emit(self, entry: Json) -> None:
        line = json.dumps(entry, ensure_ascii=False).encode(errors="replace")
        self.append(self.folder.journal, line + b"\n")

    def append(self, path: Path, data: bytes = b"", *, sync: bool = False) -> None:
        """Add to a file of the job by the next tick. Past the limit on output, the job ends."""
        self._written += len(data)
        if self._written > JOURNAL_LIMIT:
            self._end(Outcome("failed", "The job wrote more than its limit of 1 GiB."))
        else:
            self._spool.append(path, data, sync=sync)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Time in this block does not count toward the timeout."""
        self._waits += 1
        try:
            yield
        finally:
            self._waits -= 1

    async def run(self, program: Callable[["Job"], Awaitable[Outcome]]) -> Outcome:
        task = asyncio.ensure_future(program(self))
        # The monotonic clock stands still while the machine sleeps.
        began = last = time.monotonic()
        tick = TICK_SECONDS
        while not (await asyncio.wait([task], timeout=tick))[0]:
            now = time.monotonic()
            tick = TICK_SECONDS if now - began < YOUNG_SECONDS else LONG_TICK_SECONDS
            self._worked += 0 if self._waits else now - last
            last = now
            self._tick()
            if self._verdict:
                await asyncio.wait([task], timeout=GRACE_SECONDS)
                break
        outcome = self._outcome(task)
        self.on_tick()
        self._do_chores()
        self._spool.append(self.folder.journal, sync=True)
        self._spool.write_all()
        return replace(outcome, error=self.redact(outcome.error), worked_seconds=self._worked)

    def _tick(self) -> None:
        if self.folder.cancel.exists():
            self._end(Outcome("canceled"))
        if self._timeout is not None and self._worked > self._timeout:
            self._end(Outcome("timed_out", f"Timed out after {self._timeout:g} s of work."))
        for path in self.folder.letters():
            if path.name not in self._received:
                self._received.add(path.name)
                self.on_message(json.loads(path.read_bytes()))
        self.on_tick()
        if time.monotonic() - self._chores_done_at > CHORE_SECONDS:
            self._do_chores()
        self._spool.write_what_fits()

    def _do_chores(self) -> None:
        self._chores_done_at = time.monotonic()
        for chore in self.chores:
            with suppress(OSError):
                chore()

    def _end(self, verdict: Outcome) -> None:
        self._verdict = self._verdict or verdict
        self.canceled.set()

    def _outcome(self, task: asyncio.Future[Outcome]) -> Outcome:
        if not task.done() or task.cancelled():
            own = Outcome("failed", "The job's program stopped without a result.")
        elif error := task.exception():
            task.get_loop().call_exception_handler({"message": "failed", "exception": error})
            own = Outcome("failed", f"{type(error).__name__}: {error}")
        else:
            own = task.result()
        return replace(self._verdict, result=own.result) if self._verdict else own
