"""The daemon's side of jobs: starting, following, messaging and canceling them."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import psutil

from tutti.config.settings import Config
from tutti.config.variables import TO_START, are_shared, only
from tutti.jobs.folder import JobFolder
from tutti.jobs.model import JobSpec, Json, Outcome, Progress
from tutti.jobs.processes import end_leftovers
from tutti.lib.files import try_lock, write_durably
from tutti.lib.secrets import known, redact
from tutti.sandbox.starting import ON_MACOS

SHORTEST_POLL = 0.005
POLL_SECONDS, PAGE_SECONDS = 0.025, 0.075
"""The time until the next look at a job that was quiet, and at one that gave a page to store."""
UNHURRIED_JOBS = 4
"""More jobs than this share those rates, so their output never crowds out the user's commands."""


class Follower(Protocol):
    """Whoever follows a job, and may want it to end."""

    interrupted: bool
    """Once true, the job is canceled."""

    def pause(self, seconds: float) -> None: ...


class Patient:
    """A follower outside the outbox, for a job that nobody cancels."""

    interrupted = False

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)


class RunnerFailed(Exception):
    """The runner exited before it started the job, so trying again is safe."""


class Jobs:
    """The daemon's jobs on this machine."""

    def __init__(
        self,
        root: Path,
        withheld: Callable[[], Set[str]] = frozenset,
        config: Callable[[], Config] = lambda: Config(job_niceness=0),
    ) -> None:
        """`withheld` names the variables that no job may inherit."""
        self.root = root
        self._withheld, self._config = withheld, config
        self._left_out: Set[str] = frozenset()
        self._spawner: subprocess.Popen[bytes] | None = None
        self._spawning = threading.Lock()
        self._followed: set[str] = set()

    def folder(self, job_id: str) -> JobFolder:
        return JobFolder(self.root / job_id)

    def known_spec(self, job_id: str) -> JobSpec | None:
        folder = self.folder(job_id)
        return folder.read_spec() if folder.spec.exists() else None

    def follow(self, spec: JobSpec, follower: Follower, offset: int = 0) -> Iterator[Progress]:
        """Start the job unless it ever was, and yield its journal from `offset` to its end."""
        self._followed.add(spec.id)
        try:
            yield from self._pages(spec, follower, offset)
        finally:
            self._followed.discard(spec.id)

    def run(self, spec: JobSpec, follower: Follower) -> Outcome:
        return next(page.outcome for page in self.follow(spec, follower) if page.outcome)

    def post(self, job_id: str, number: int, message: Json) -> None:
        self.folder(job_id).post(number, message)

    def cancel(self, job_id: str) -> None:
        folder = self.folder(job_id)
        if not folder.cancel.exists():
            write_durably(folder.cancel, b"")
        with try_lock(folder.lock) as no_runner:
            if no_runner and not folder.started.exists():
                folder.mark_started()
                folder.write_outcome(Outcome("canceled"))

    def is_alive(self, job_id: str) -> bool | None:
        """None before it starts, and once its runner has written an outcome."""
        folder = self.folder(job_id)
        with suppress(OSError):
            if not folder.started.exists():
                return None
            with try_lock(folder.lock) as no_runner:
                if not no_runner:
                    return True
                if not folder.outcome.exists() or folder.read_outcome().status == "interrupted":
                    return False
        return None

    def obstacle(self, job_id: str) -> str:
        """Why it cannot be followed now. One on this machine always can."""
        return ""

    def remove(self, job_id: str) -> None:
        if (path := self.folder(job_id).path).exists():
            shutil.rmtree(path)

    def close(self) -> None:
        """Runners go on."""
        if spawner := self._spawner:
            spawner.kill()
            spawner.wait()

    def _pages(self, spec: JobSpec, follower: Follower, offset: int) -> Iterator[Progress]:
        folder = self.folder(spec.id)
        folder.write_spec(spec)
        if offset and not folder.started.exists():
            # It has spoken before, so its folder was deleted, or is not in a restored backup.
            folder.mark_started()
        runner: int | None = None
        started, delay = False, SHORTEST_POLL
        while True:
            if follower.interrupted:
                self.cancel(spec.id)
            runner_gone = not started and runner is not None and not _is_alive(runner)
            started, outcome = _observe(folder)
            if not started and runner_gone:
                raise RunnerFailed(f"The job's runner did not start: {_last_words(folder)}")
            if not started and runner is None:
                runner = self._spawn(folder)
            entries, end = folder.read_journal(offset)
            crowd = 1 if follower.interrupted else max(1, len(self._followed) / UNHURRIED_JOBS)
            if end > offset:
                yield Progress(entries, end)
                offset, delay = end, 0 if outcome else PAGE_SECONDS * crowd
            elif outcome:
                break
            follower.pause(delay)
            delay = min(max(delay * 1.2, SHORTEST_POLL), POLL_SECONDS * crowd)
        yield Progress([], offset, outcome)

    def _spawn(self, folder: JobFolder) -> int:
        # Made here, where a full disk is an error that is waited out.
        folder.log.touch()
        with self._spawning:
            withheld, shares, config = self._withheld(), are_shared(), self._config()
            given = dict(os.environ) if shares else only(TO_START, os.environ)
            # Unsetting a variable would leave it readable in the process table.
            if (left_out := withheld & given.keys()) != self._left_out:
                self._left_out = left_out
                self.close()
            if not self._spawner or self._spawner.poll() is not None:
                self._spawner = subprocess.Popen(
                    [sys.executable, "-P", "-u", "-m", "tutti.jobs.spawner"],
                    env={name: given[name] for name in given.keys() - left_out},
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    start_new_session=True,
                )
            assert self._spawner.stdin and self._spawner.stdout
            order = {
                "folder": str(folder.path),
                "niceness": config.job_niceness,
                "sandbox": config.sandbox.allowances(),
                "shares": shares,
                "macos": ON_MACOS,
                "secrets": sorted(known.values),
                "withheld": sorted(withheld),
            }
            with suppress(BrokenPipeError):
                self._spawner.stdin.write(json.dumps(order).encode() + b"\n")
            if reply := self._spawner.stdout.readline():
                return int(reply)
            self._spawner.wait()
        raise RunnerFailed("The process that starts jobs died. The daemon's output may say why.")


def _observe(folder: JobFolder) -> tuple[bool, Outcome | None]:
    """Whether the job has started, and its outcome once it has ended."""
    # Only the lock's holder sees files that no runner is about to change.
    with try_lock(folder.lock) as no_runner:
        if not no_runner:
            return True, None
        if not folder.started.exists():
            return False, None
        if not folder.outcome.exists():
            end_leftovers(folder.path, folder.read_runner())
            folder.scrub_log(redact)
            folder.clear_scratch()
            lost = Outcome("interrupted", "The job's runner died before the job ended.")
            folder.write_outcome(Outcome("canceled") if folder.cancel.exists() else lost)
        return True, folder.read_outcome()


def _is_alive(pid: int) -> bool:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def _last_words(folder: JobFolder) -> str:
    lines = folder.log.read_text(errors="replace").strip().splitlines()
    return lines[-1] if lines else "it was killed"
