"""A worktree on a worker. A commit that one side lacks travels over the remote."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tutti.git import GitError, Repository
from tutti.git.copying import Wanted
from tutti.git.ignored import IgnoredFiles
from tutti.git.merging import Merging
from tutti.jobs.host import Follower
from tutti.lib.model import Json
from tutti.workers.fleet import Fleet
from tutti.workers.protocol import CheckStep, Step, TreeFacts
from tutti.workers.roster import Placement
from tutti.worktrees.machines import Interrupted


@dataclass
class RemoteWorktree:
    """The daemon's stand-in for a worktree on a worker."""

    fleet: Fleet
    placement: Placement
    name: str
    repository: Repository
    follower: Follower
    _seen: TreeFacts | None = None

    @property
    def path(self) -> Path:
        return Path(self.placement.folder, self.name)

    @property
    def folder(self) -> Path:
        return self.path / self.repository.prefix

    @property
    def ready(self) -> bool:
        return self._facts.ready

    @property
    def made_at(self) -> int:
        return self._facts.made_at

    def create(
        self, commit: str, branch: str | None, copy: Sequence[str] = (), keep: Sequence[str] = ()
    ) -> None:
        self._with_commit("create", commit, branch, list(copy), list(keep))

    def note_setup(self) -> None:
        self._step("note_setup")

    def ignored_work(self) -> IgnoredFiles:
        return IgnoredFiles.model_validate(self._ask("ignored_work"))

    def merge_in(self, commit: str, ref: str) -> Merging:
        self._with_commit("merge_in", commit, ref)
        return Merging.model_validate(self._facts.answer)

    def take_up(self, commit: str, ref: str, known: Sequence[str] = ()) -> str:
        self._with_commit("take_up", commit, ref, list(known))
        return str(self._facts.answer)

    def all_resolved(self) -> bool:
        return bool(self._ask("all_resolved"))

    def surroundings(self, copy: Wanted) -> str:
        return f"{self.placement.queue}:{self._ask('surroundings', copy)}"

    def reset(self, commit: str, copy: Wanted, keep: Sequence[str]) -> bool:
        self._with_commit("reset", commit, copy, keep)
        return bool(self._facts.answer)

    def discard(self) -> None:
        self._step("discard")

    def begin_setup(
        self,
        position: int,
        definition: str,
        inputs: Sequence[str],
        keep: Sequence[str],
        occasion: str = "",
    ) -> bool:
        return bool(self._ask("begin_setup", position, definition, inputs, keep, occasion))

    def end_setup(self, position: int, keep: Sequence[str]) -> None:
        self._step("end_setup", position, keep)

    def save(self, message: str, ref: str, bases: Sequence[str] = ()) -> str:
        self._step("save", message, ref, list(bases))
        commit, via = self._facts.commit, f"{self.placement.transit}{self.name}-out"
        assert commit
        if not self.repository.has_whole(commit):
            self._call("send", {"commit": commit, "via": via})
            fetched = self.repository.fetch_ref(self.placement.remote, via)
            self.repository.drop_remote_refs(self.placement.remote, via)
            if fetched != commit:
                raise GitError(
                    f"Worker {self.placement.worker} reported the commit {commit[:12]}, but "
                    f"{self.placement.remote} gave {fetched[:12]}. Neither was used."
                )
        self.repository.set_ref(ref, commit)
        return commit

    @property
    def _facts(self) -> TreeFacts:
        if not self._seen:
            self._step("look")
        assert self._seen
        return self._seen

    def _ask(self, step: Step | CheckStep, *arguments: object) -> Any:
        self._step(step, *arguments)
        return self._facts.answer

    def _with_commit(self, step: Step | CheckStep, commit: str, *more: object) -> None:
        if not self._step(step, commit, *more, needs=commit):
            via = f"{self.placement.transit}{self.name}-in"
            self.repository.push_ref(self.placement.remote, via, commit)
            arrived = self._step(step, commit, *more, needs=commit, via=via)
            self.repository.drop_remote_refs(self.placement.remote, via)
            if not arrived:
                raise GitError(f"Worker {self.placement.worker} did not get {commit[:12]}.")

    def _step(self, step: Step | CheckStep, *arguments: object, **supply: str) -> bool:
        """False if the worker lacks the commit that it `needs`."""
        path = str(self.path).partition(":")[2]
        facts = self._call(
            "worktree", {"path": path, "step": step, "arguments": arguments, **supply}
        )
        self._seen = TreeFacts.model_validate(facts) if facts else None
        return bool(facts)

    def _call(self, method: str, arguments: Json) -> Any:
        def unless_interrupted() -> None:
            stalled = self.fleet.stalled() if self.follower.interrupted else []
            if any(each.folder == self.placement.folder for each, _ in stalled):
                raise Interrupted

        arguments = {"source": self.placement.source, **arguments}
        return self.fleet.call(
            self.placement, method, arguments, self.follower, meanwhile=unless_interrupted
        )
