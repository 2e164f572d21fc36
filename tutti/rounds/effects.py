"""Carries out the stages of every round, whoever owns it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from actors import Message
from tutti.checks import checker
from tutti.forges import inert_plain
from tutti.git import Repository
from tutti.rounds import messages
from tutti.rounds.following import Diverged, Following
from tutti.rounds.messages import OwnerKind, RoundEffect
from tutti.rounds.model import Round
from tutti.rounds.repair_result import RepairResult
from tutti.runtime.aggregate import Aggregates
from tutti.runtime.work import Performer, Report, Work
from tutti.sessions.actor import Sessions
from tutti.sessions.messages import CancelTurn, Submit
from tutti.worktrees.bench import Benches, SetupFailed
from tutti.worktrees.machines import Interrupted, Lost, MachineNeeds
from tutti.worktrees.model import Site, own_since

E = TypeVar("E", bound=RoundEffect)


@dataclass(frozen=True)
class Workplace:
    """Where a round's agent works, and under which names its work is saved."""

    name: str
    """Of the worktree, and of what stays on one machine."""
    start: str
    """The commit from which the worktree is made."""
    since: str
    """The commit after which all is this work's own."""
    branch: str | None
    needs: MachineNeeds
    setup_subject: str
    """Setup runs once for each."""
    ref: str
    title: str
    moves_branch: bool
    """Whether the branch must follow each save, also where the worktree is not on it."""
    may_be_rebased: bool = False
    """It builds on nothing but the user's branch, so it may move along that."""
    follows: Following | None = None
    """Set where others may move the branch between two rounds."""
    spent: tuple[str, ...] = ()
    """The owner's worktrees that no round can need again. They go back to the pool first."""


@dataclass(frozen=True)
class Setting:
    """A round, with its site, its session and its workplace."""

    site: Site
    round: Round
    session_id: str
    workplace: Workplace | None
    """Absent for work in place."""


class Owners(Protocol):
    """What one kind of owner knows of its rounds."""

    @property
    def actors(self) -> Aggregates[Any]: ...
    def setting(self, effect: RoundEffect) -> Setting: ...
    def opening(self, effect: RoundEffect) -> Submit:
        """The input that begins the round's turn."""


@dataclass(frozen=True)
class RoundEffects:
    """The performers of a round's stages."""

    owners: Mapping[OwnerKind, Owners]
    sessions: Sessions
    benches: Benches

    def performers(self) -> list[Performer[Any]]:
        return [
            Performer(messages.TakeSlot, lambda effect, _: self._tell(effect, effect)),
            Performer(messages.Prepare, self._or_lose(self._prepare), "job", self._not_prepared),
            Performer(messages.StartTurn, self._start_turn, give_up=self._failed),
            Performer(messages.StopTurn, self._stop_turn),
            Performer(messages.Save, self._or_lose(self._save), "job", self._not_saved),
            Performer(messages.Check, self._or_lose(self._check), "job", self._not_checked),
        ]

    def _prepare(self, effect: messages.Prepare, work: Work) -> Message[None]:
        """Costs nothing after the first round, unless the worktree was deleted meanwhile."""
        setting = self._setting(effect)
        if not (place := setting.workplace):
            return messages.PrepareReport(effect.number)
        bench, repair = self.benches.at(setting.site, work, place.name), setting.round.repair
        try:
            bench.take_slot(place.needs)
        except Interrupted:
            return messages.PrepareReport(effect.number)
        for name in place.spent:
            bench.give_back(name)
        worktree = bench.take_worktree(place.name)
        folders = str(worktree.folder), str(worktree.path)
        late, start = setting.site.ref(f"{place.ref}-before"), place.start
        try:
            if place.follows:
                start = place.follows.catch_up(bench.repository, worktree, late)
            bench.prepare(worktree, start, place.branch, place.setup_subject)
            merging = worktree.merge_in(repair.onto or "HEAD", late) if repair else None
        except (SetupFailed, Diverged, Interrupted) as failure:
            return messages.PrepareReport(effect.number, *folders, error=str(failure))
        return messages.PrepareReport(effect.number, *folders, merging=merging)

    def _not_prepared(self, effect: messages.Prepare, error: str) -> Report:
        return self._failed(effect, f"The worktree could not be made: {error}")

    def _start_turn(self, effect: messages.StartTurn, work: Work) -> Report:
        opening = self.owners[effect.owner.kind].opening(effect)
        return Report(self.sessions, opening.session_id, opening)

    def _stop_turn(self, effect: messages.StopTurn, work: Work) -> Report:
        setting = self._setting(effect)
        return Report(self.sessions, setting.session_id, CancelTurn(setting.round.turn_id))

    def _save(self, effect: messages.Save, work: Work) -> Message[None]:
        setting = self._setting(effect)
        place, repair = setting.workplace, setting.round.repair
        assert place
        bench = self.benches.at(setting.site, work, place.name)
        worktree, repository = bench.worktree(place.name), bench.repository
        error = "" if worktree.ready else f"The worktree {worktree.path} was deleted while in use."
        # Asked first, since saving stages every file.
        staged = bool(repair and repair.conflicts and not error and worktree.all_resolved())
        bases = setting.site.footing.bases if place.may_be_rebased else []
        commit = worktree.save(
            _commit_message(place, setting.round), setting.site.ref(place.ref), bases
        )
        onto = repair and repair.onto
        since = onto if onto and repository.is_ancestor(onto, commit) else place.since
        result = RepairResult(repository, repair, place.since, since, commit) if repair else None
        since = own_since(setting.site, repository, since, commit)
        branch = place.branch if place.moves_branch else None
        return messages.SaveReport(
            effect.number,
            commit,
            since,
            repository.diffstat(since, commit),
            note=put_on_branch(repository, branch, commit) if branch else "",
            error=error,
            changed=not result or result.is_a_change(staged),
            markers=result.markers if result else (),
            ignored_work=bench.ignored_work(place.name),
        )

    def _not_saved(self, effect: messages.Save, error: str) -> Report:
        worktree = Path(self._setting(effect).round.worktree or "")
        error = f"The work in {worktree} could not be committed: {error}"
        return self._tell(effect, messages.FailureReport(effect.number, error, worktree.exists()))

    def _check(self, effect: messages.Check, work: Work) -> Message[None]:
        setting = self._setting(effect)
        place, commit = setting.workplace, setting.round.commit
        assert place and commit
        bench = self.benches.at(setting.site, work, place.name)
        worktree = bench.worktree(place.name)
        request = checker.Request(
            effect.id, commit, ends_work=True, ignored_files=lambda: worktree.ignored_work().files
        )
        try:
            return messages.CheckReport(effect.number, checker.check(bench, request))
        except Interrupted:
            return messages.CheckReport(effect.number, None)

    def _not_checked(self, effect: messages.Check, error: str) -> Report:
        checks = checker.could_not_check(
            self._setting(effect).site.footing.project, error, final=True
        )
        return self._tell(effect, messages.CheckReport(effect.number, checks))

    def _failed(self, effect: RoundEffect, error: str) -> Report:
        return self._tell(effect, messages.FailureReport(effect.number, error))

    def _or_lose(self, perform: Callable[[E, Work], Message[None]]) -> Callable[[E, Work], Report]:
        def guarded(effect: E, work: Work) -> Report:
            try:
                return self._tell(effect, perform(effect, work))
            except Lost as lost:
                return self._tell(effect, messages.LossReport(effect.number, lost.message))

        return guarded

    def _setting(self, effect: RoundEffect) -> Setting:
        return self.owners[effect.owner.kind].setting(effect)

    def _tell(self, effect: RoundEffect, message: Message[None]) -> Report:
        return Report(self.owners[effect.owner.kind].actors, effect.owner.id, message)


def _commit_message(place: Workplace, round: Round) -> str:
    return f"{place.title}\n\n{inert_plain(round.summary or round.last_words)}"


def put_on_branch(repository: Repository, branch: str, commit: str) -> str:
    """For when the agent has left the branch. Returns what is in the way, if anything."""
    tip = repository.resolve(f"refs/heads/{branch}")
    if tip and repository.is_ancestor(commit, tip):
        return ""
    return repository.publish(branch, commit, None) or ""
