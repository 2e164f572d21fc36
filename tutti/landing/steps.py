"""What the performers of all steps share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from actors import Message
from tutti.checks import checker
from tutti.checks.model import CheckResult
from tutti.checks.store import Memory
from tutti.forges import AuthFailed, RateLimited, Rejected
from tutti.git import RemoteMoved, RemoteRefused
from tutti.git.landing import InTheWay
from tutti.jobs.model import worker_of
from tutti.landing import messages, store
from tutti.landing.actor import Results
from tutti.landing.branch import Branch
from tutti.landing.messages import Step
from tutti.landing.model import Delivery
from tutti.rounds.following import Diverged
from tutti.runtime.work import ATTEMPTS, Performer, Report, Work
from tutti.solo.closing import LATE_EDITS
from tutti.solo.model import AGENTS_WORKTREE
from tutti.solo.owner import following
from tutti.worktrees.bench import Benches, SetupFailed
from tutti.worktrees.machines import Interrupted, Tree

LENT_WORKTREE = "takeover"
_LASTING = (AuthFailed, Rejected, RemoteMoved, RemoteRefused, InTheWay, Diverged, SetupFailed)


@dataclass(frozen=True)
class Scene:
    """A result, for the step that is being carried out."""

    state: Delivery
    effect: Step
    work: Work
    benches: Benches

    @cached_property
    def branch(self) -> Branch:
        return Branch(self.state)

    @cached_property
    def memory(self) -> Memory:
        """After a crash the step goes on with the same commit, and so with the same jobs."""
        return Memory(self.benches.db, self.work, self.effect.holder, self.effect.id)

    def save_edits(self) -> list[str]:
        """The commits with whatever the user has edited in a worktree of this work."""
        self.branch.require()
        edits, task = [], self.state.origin.open_task
        if task and (worktree := self.tasks_worktree()):
            ref = task.ref(f"edits/{self.effect.number}")
            edits.append(worktree.save(LATE_EDITS, ref, task.footing.bases))
        site = self.branch.site
        if (lent := self.benches.at(site, self.work).worktree(LENT_WORKTREE)).ready:
            ref = site.ref(f"edits/{self.effect.number}")
            edits.append(lent.save(LATE_EDITS, ref, site.footing.bases))
        return edits

    def tasks_worktree(self) -> Tree | None:
        """That of an open task on this machine, brought abreast of the branch."""
        task = self.state.origin.open_task
        if not task or not task.directory or worker_of(task.directory):
            return None
        worktree = self.benches.at(task, self.work, AGENTS_WORKTREE).worktree(AGENTS_WORKTREE)
        if not worktree.ready:
            return None
        ref = task.ref(f"edits/{self.effect.number}-before")
        following(task, past_landings=False).catch_up(self.branch.repository, worktree, ref)
        return worktree

    def check(self, commit: str, base: str) -> list[CheckResult]:
        if not self.state.project.has_checks:
            return []
        site, unit = self.branch.standing_on(base), f"check-{self.effect.number}"
        bench = self.benches.at(site, self.work, unit)
        bench.take_slot(self.state.origin.machine)
        id, lands = f"{self.effect.id}:{commit}", self.state.errand.verb == "land"
        request = checker.Request(id, commit, ends_work=True, afresh=lands)
        return checker.check(bench, request)

    def stop_if_unwanted(self) -> None:
        """The last moment before something that cannot be taken back."""
        self.work.pause(0)
        if self.work.interrupted:
            raise Interrupted


@dataclass(frozen=True)
class Steps:
    """The helpers that the performers of all steps share."""

    results: Results
    benches: Benches

    def performer(
        self, kind: type[Step], perform: Callable[[Scene], Message[None]], attempts: int = ATTEMPTS
    ) -> Performer[Any]:
        def guarded(effect: Step, work: Work) -> Report:
            try:
                return self.tell(effect, perform(self.scene(effect, work)))
            except Interrupted:
                return self.tell(effect, messages.StepFailed())
            except RateLimited as limit:
                return self.tell(effect, messages.Delayed(str(limit), limit.reset_at_unix_ms))
            except _LASTING as error:
                return failed(effect, str(error))

        def failed(effect: Step, error: str) -> Report:
            return self.tell(effect, messages.StepFailed(error))

        return Performer(kind, guarded, "job", failed, attempts)

    def scene(self, effect: Step, work: Work) -> Scene:
        with self.benches.db.read() as reader:
            return Scene(store.require(reader, effect.holder), effect, work, self.benches)

    def tell(self, effect: Step, message: Message[None]) -> Report:
        return Report(self.results, effect.holder, message)
