"""Jobs wherever their folder is. That of a worker's job is mirrored, and read like any other.

Letters and cancels are written to the mirror too, and whoever follows the job passes them on.
"""

import json
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, field
from pathlib import Path

from tutti.config.settings import Config
from tutti.jobs.folder import JobFolder
from tutti.jobs.host import Follower, Jobs
from tutti.jobs.model import JobSpec, Outcome, Progress, worker_of
from tutti.lib.files import try_lock
from tutti.lib.model import Json
from tutti.workers import pages
from tutti.workers.fleet import Fleet
from tutti.workers.roster import Placement, placement_around
from tutti.worktrees.machines import Lost

LOCK_SECONDS = 5


class FleetJobs(Jobs):
    """The daemon's jobs, here and on workers."""

    def __init__(
        self,
        root: Path,
        withheld: Callable[[], Set[str]],
        config: Callable[[], Config],
        fleet: Fleet,
    ) -> None:
        super().__init__(root, withheld, config)
        self._fleet = fleet

    def follow(self, spec: JobSpec, follower: Follower, offset: int = 0) -> Iterator[Progress]:
        # Two machines may want the same check of the same commit. The first one has it.
        spec = self.known_spec(spec.id) or spec
        if worker_of(spec.cwd):
            return self._follow_remote(spec, follower, offset)
        return super().follow(spec, follower, offset)

    def is_alive(self, job_id: str) -> bool | None:
        if (alive := super().is_alive(job_id)) is False and (spec := self.known_spec(job_id)):
            return None if worker_of(spec.cwd) else False
        return alive

    def obstacle(self, job_id: str) -> str:
        stalled = self._fleet.stalled()
        spec = self.known_spec(job_id) if stalled else None
        here = (why for each, why in stalled if spec and spec.cwd.startswith(f"{each.folder}/"))
        return next(here, "")

    def _follow_remote(self, spec: JobSpec, follower: Follower, offset: int) -> Iterator[Progress]:
        folder = self.folder(spec.id)
        folder.write_spec(spec)
        mirror = _Mirror(self, self._fleet, spec, folder, follower)
        if follower.interrupted:
            self.cancel(spec.id)
        # Under the lock, a cancel either finds the job started or keeps it from ever starting.
        with try_lock(folder.lock, seconds=LOCK_SECONDS):
            if not folder.started.exists():
                self._fleet.require_current(mirror.placement())
                folder.mark_started()
        launched = bool(offset) or folder.journal.exists()
        while True:
            entries, end = folder.read_journal(offset)
            if end > offset:
                yield Progress(entries, offset := end)
            elif folder.outcome.exists():
                break
            else:
                mirror.pull(launch=not launched)
                launched = True
        yield Progress([], offset, folder.read_outcome())


@dataclass
class _Mirror:
    jobs: Jobs
    fleet: Fleet
    spec: JobSpec
    folder: JobFolder
    follower: Follower
    passed_on: set[Path] = field(default_factory=set)

    def placement(self) -> Placement:
        with self.fleet.db.read() as reader:
            if found := placement_around(reader, self.spec.cwd):
                return found.model_copy(update={"state": "held"})
        raise Lost(f"The worktree {self.spec.cwd} was removed.")

    def pull(self, launch: bool) -> None:
        id = self.spec.id
        asked = {"id": id, "copied": pages.sizes(self.folder)}
        try:
            placement = self.placement()
            page = self.fleet.call(
                placement,
                "page",
                asked | ({"spec": self.spec} if launch else {}),
                self.follower,
                id=id if launch else "",
                meanwhile=lambda: self._pass_on(placement),
            )
            pages.write(self.folder, pages.Page.model_validate(page))
            self._pass_on(placement)
        except Lost:
            lost = Outcome("interrupted", "The job's worker was given up before the job ended.")
            self.folder.write_outcome(Outcome("canceled") if self.folder.cancel.exists() else lost)

    def _pass_on(self, placement: Placement) -> None:
        if self.folder.outcome.exists():
            return
        if self.follower.interrupted and not self.folder.cancel.exists():
            self.jobs.cancel(self.spec.id)
        if self.folder.cancel.exists():
            self._send(placement, self.folder.cancel, "cancel", {})
        for path in sorted(set(self.folder.inbox.glob("[0-9]*.json")) - self.passed_on):
            letter = {"number": int(path.stem), "message": json.loads(path.read_bytes())}
            self._send(placement, path, "post", letter)

    def _send(self, placement: Placement, path: Path, method: str, arguments: Json) -> None:
        if path not in self.passed_on:
            self.fleet.call(placement, method, {"job_id": self.spec.id, **arguments}, self.follower)
            self.passed_on.add(path)
