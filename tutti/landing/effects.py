"""Carries out the steps that stay on this machine: checking, landing, lending and tidying."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from actors import Message
from tutti.config.variables import unpack
from tutti.executions.actor import Executions
from tutti.executions.commands import Archive
from tutti.executions.model import Issue
from tutti.forges import inert_plain
from tutti.git.landing import InTheWay, Target
from tutti.git.merging import Merge
from tutti.landing import messages
from tutti.landing.meeting import UNDONE
from tutti.landing.messages import Head
from tutti.landing.model import Landing
from tutti.landing.steps import LENT_WORKTREE, Scene, Steps
from tutti.lib.templates import render
from tutti.runtime.work import Performer, Report, Work
from tutti.solo.actor import SoloTasks
from tutti.solo.messages import Close
from tutti.worktrees.bench import worktrees_of
from tutti.worktrees.cleanup import remove_worktrees


@dataclass(frozen=True)
class _Try:
    """One try at landing: on this tip, with this commit."""

    head: Head
    tip: str
    commit: str | None = None


@dataclass(frozen=True)
class ResultEffects:
    """The performers that check, land, lend and tidy a result."""

    steps: Steps
    tasks: SoloTasks
    executions: Executions

    def performers(self) -> list[Performer[Any]]:
        return [
            self.steps.performer(messages.Examine, _examine),
            self.steps.performer(messages.Land, _land),
            self.steps.performer(messages.Lend, _lend),
            Performer(messages.Tidy, self._tidy, "job", self._not_tidied),
            Performer(messages.CloseWork, self._close_work, "git"),
        ]

    def _tidy(self, effect: messages.Tidy, work: Work) -> Report:
        scene = self.steps.scene(effect, work)
        site, benches = scene.branch.site, scene.benches
        benches.machines.discard(site.key)
        folder = worktrees_of(benches.environment.state, site.key)
        remove_worktrees(Path(site.workspace_path), site.key, folder)
        return self.steps.tell(effect, messages.Tidied())

    def _not_tidied(self, effect: messages.Tidy, error: str) -> Report:
        note = f"Its worktrees could not be removed: {error} `tutti gc` tries again."
        return self.steps.tell(effect, messages.Tidied(note))

    def _close_work(self, effect: messages.CloseWork, work: Work) -> Report | None:
        """Work that has gone on meanwhile stays open."""
        scene = self.steps.scene(effect, work)
        origin, errand = scene.state.origin, scene.state.result.errand
        if origin.busy or (errand and not errand.outcome):
            return None
        if effect.heads and scene.branch.peek() not in (None, *effect.heads):
            return None
        if isinstance(origin.site, Issue) and origin.site.open:
            return Report(self.executions, origin.id, Archive(effect.id, "Its result was merged."))
        return Report(self.tasks, origin.id, Close()) if origin.open_task else None


def _examine(scene: Scene) -> Message[None]:
    state, branch = scene.state, scene.branch

    def bring_up_to_date() -> Head:
        edits = scene.save_edits() if state.errand.verb == "check" else []
        head = branch.gather(*edits, state.errand.proposed_commit)
        if state.errand.verb == "sync":
            meeting = branch.meeting(head.commit, target := state.target or "", branch.target_tip())
            meeting.require_shared_history(target)
            return branch.take(head, meeting.tip, target, meeting.theirs)
        upstream = state.errand.upstream_commit
        return branch.take(head, upstream, "the draft's target") if upstream else head

    head = scene.memory.once("head", Head, bring_up_to_date)
    if head.conflicts:
        return messages.Examined(head, [])
    was_asked_for = state.errand.verb != "publish" and not state.errand.checks
    if not was_asked_for and (known := state.verdict_on(head.commit)):
        return messages.Examined(head, known.checks)
    base = head.taken or branch.since(head.commit)
    return messages.Examined(head, scene.check(head.commit, base))


def _land(scene: Scene) -> Message[None]:
    """The target only ever moves from the tip that was merged to the commit that was checked."""
    target, allowed = _target(scene), scene.state.errand.options.allow_failing
    for number in itertools.count():
        if f"try:{number + 1}" in scene.memory:
            continue
        tried = scene.memory.once(f"try:{number}", _Try, lambda: _merge(scene, target))
        if tried.head.conflicts:
            return messages.NotLanded(tried.head, [])
        if not tried.commit:
            return messages.Landed(tried.head, None)
        checks = scene.check(tried.commit, tried.tip)
        red = [each.name for each in checks if each.is_red]
        if target.has(tried.commit):
            if set(red).difference(allowed):
                return messages.Landed(tried.head, None)  # by the user's own merge
            break
        scene.stop_if_unwanted()
        if scene.branch.target_tip() == tried.tip:
            if set(red).difference(allowed):
                return messages.NotLanded(tried.head, checks)
            target.require_room(tried.tip, tried.commit)
            if target.advance(tried.tip, tried.commit):
                break
    landing = Landing(
        branch=target.branch,
        commit=tried.commit,
        head_commit=tried.head.commit,
        checks=checks,
        allowed_names=red,
    )
    return messages.Landed(tried.head, landing)


def _merge(scene: Scene, target: Target) -> _Try:
    scene.stop_if_unwanted()
    state, repository, options = scene.state, scene.branch.repository, scene.state.errand.options
    head, tip = scene.branch.gather(), scene.branch.target_tip()
    meeting = scene.branch.meeting(head.commit, target.branch, tip)
    meeting.require_shared_history(target.branch)
    if meeting.is_merged:
        if meeting.is_undone(scene.branch.changes_begin(head.commit)):
            raise InTheWay(UNDONE.format(target.branch))
        return _Try(head, tip)
    merge = Merge(commit=head.commit)
    if not meeting.is_plain:
        merge = scene.branch.merge(head.commit, meeting.theirs, target.branch)
    if merge.commit:
        stat = repository.diffstat(repository.merge_base(tip, merge.commit) or tip, merge.commit)
        message = render(__package__, "commit.md", origin=state.origin, stat=stat, options=options)
        # Otherwise the commits that the target has replaced would be in its history again.
        squash = options.squash or not meeting.is_plain
        merge = target.candidate(tip, merge.commit, inert_plain(message), squash)
    if not merge.commit:
        return _Try(Head(head.commit, head.placed, tip, tuple(merge.conflicts[:100])), tip)
    repository.set_ref(scene.branch.site.ref(f"landings/{merge.commit[:12]}"), merge.commit)
    target.require_room(tip, merge.commit)
    return _Try(head, tip, merge.commit)


def _target(scene: Scene) -> Target:
    frozen, name = scene.benches.environment.frozen, scene.state.result.variables
    variables = unpack(frozen.file(name).read_bytes()) if frozen.has(name) else {}
    return scene.branch.repository.target(scene.state.target or "", variables)


def _lend(scene: Scene) -> Message[None]:
    head = scene.branch.gather()
    if not (head.placed and (worktree := scene.tasks_worktree())):
        bench = scene.benches.at(scene.branch.site, scene.work)
        worktree = bench.take_worktree(LENT_WORKTREE)
        bench.prepare(worktree, head.commit, scene.branch.name if head.placed else None)
    return messages.Lent(str(worktree.folder))
