"""Commits what an agent left in a worktree, and hands that to the user's repository."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tutti.git import commits, large_files, refs, submodules, transit
from tutti.git.command import Git
from tutti.git.own_repository import OwnRepository
from tutti.git.own_work import OwnWork, fingerprint
from tutti.git.record import Record
from tutti.lib.files import delete

_UNFINISHED = (
    *("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"),
    *("sequencer", *refs.REBASE_FOLDERS),
)


@dataclass(frozen=True)
class Saving:
    """The saving of one worktree's files as a commit."""

    git: Git
    checkout: Git
    records: Path
    own: OwnRepository | None
    """Absent for a linked worktree."""

    def commit_everything(self, message: str, ref: str, bases: Sequence[str], holder: str) -> str:
        """`bases` name the branches onto which the work may have been moved.

        `holder` is the ref with which the caller will hold the commit, if it is sure to.
        """
        git, before = self.git, Record.read(self.records)
        record = before.model_copy(update={"worked_since_ns": before.work_began_ns(self.records)})
        submodules.save(git, self.checkout.folder, self.checkout, message)
        head = refs.resolve(git, "HEAD") or record.start
        if not (is_saved := head == self._last_saved(record)):
            head = commits.without_secrets(
                git, record.start, head, is_shared=lambda id: bool(refs.resolve(self.checkout, id))
            )
        merging = (git.git_folder / "MERGE_HEAD").exists() and refs.resolve(git, "MERGE_HEAD")
        tips = [head, merging] if merging and not refs.is_ancestor(git, merging, head) else [head]
        lost_its_start = head != record.start and not refs.is_ancestor(git, record.start, head)
        if lost_its_start and (moved := self._moved_onto(bases, head, record.start)):
            record.start, lost_its_start = moved, False

        merged = cache(lambda: self._built_on(tips, record.start))
        staged = OwnWork(git, record, head, merged).stage(is_saved)
        record.left_out = sorted(map(os.fsencode, staged.left_out))
        if holder:
            record.saved_as, record.staged_as = holder, fingerprint(git, staged.tree)
        if record != before:
            record.write(self.records)

        if staged.unwanted and staged.unwanted & _files_committed(git, head, merged()):
            # It may be a secret, or a whole folder of dependencies: leave that history out.
            head = self._commit(staged.tree, merged(), message)
        elif lost_its_start:
            # Otherwise a merge would bring back whatever the rewriting took away.
            head = self._commit(staged.tree, [record.start, *tips], message)
        elif len(tips) > 1 or staged.tree != commits.tree_of(git, head):
            head = commits.commit_tree(git, staged.tree, tips, message)

        if record.branch and refs.current_branch(git) == record.branch:
            if refs.resolve(git, refs.HEADS + record.branch) != head:
                refs.update(git, refs.HEADS + record.branch, head)
        else:
            # In a linked worktree, any other branch may be the user's, and must not move.
            git("update-ref", "--no-deref", "HEAD", head)
        self.hand_over(ref)
        for name in _UNFINISHED:
            delete(git.git_folder / name)
        return head

    def commit_aside(self, message: str) -> str:
        """Moves no ref."""
        record, head = Record.read(self.records), refs.commit_of(self.git, "HEAD")
        record.worked_since_ns = record.work_began_ns(self.records)
        work = OwnWork(self.git, record, head, lambda: self._built_on([head], record.start))
        return commits.commit_tree(self.git, work.stage().tree, [head], message)

    def hand_over(self, ref: str) -> str:
        """Give the user's repository every commit made here. HEAD is for the caller to hold."""
        git, checkout, own, record = self.git, self.checkout, self.own, Record.read(self.records)
        head = refs.resolve(git, "HEAD") or record.start
        rebased = next(git.git_folder.glob("rebase-*/orig-head"), None)
        names = {"rebase": rebased.read_text().strip()} if rebased else {}
        if record.branch:
            names["branch"] = refs.HEADS + record.branch
        for name, id in own.additions(checkout).items() if own else ():
            if name != names.get("branch") and not _is_held(checkout, id):
                names[f"left/{refs.slug(name.removeprefix('refs/'))}-{id[:8]}"] = id
        tips = {kind: tip for kind, name in names.items() if (tip := refs.resolve(git, name))}
        left = {
            kind: tip
            for kind, tip in tips.items()
            if tip != head and not refs.is_ancestor(git, tip, head)
        }
        if own and (new := {head, *left.values()} - {record.start, self._last_saved(record)}):
            large_files.hand_over(own.folder, own.git_folder)
            transit.fetch_nearby(checkout, own.git_folder, *sorted(new))
        if own and "branch" in tips:
            _move_branch(checkout, record, tips["branch"], head, ref)
        for kind, tip in left.items():
            refs.update(checkout, f"{ref}-{kind}", tip)
        return head

    def _last_saved(self, record: Record) -> str | None:
        """A commit that the user's repository has, with all its history."""
        return refs.resolve(self.checkout, record.saved_as) if record.saved_as else None

    def _moved_onto(self, bases: Sequence[str], head: str, start: str) -> str | None:
        tips = filter(None, (refs.resolve(self.checkout, base) for base in bases))
        return next(iter(refs.newly_shared(self.git, tips, head, start)), None)

    def _built_on(self, tips: list[str], start: str) -> list[str]:
        """`start`, and the newest commits below the tips that the user's repository holds."""
        held = {start, *refs.listing(self.checkout).values()}
        asked = "\n".join([*tips, *(f"^{each}" for each in held), ""]).encode()
        walked = self.git(
            "rev-list", "--boundary", "--ignore-missing", "--stdin", stdin=asked
        ).split()
        edge = [each[1:] for each in walked if each.startswith("-")]
        return list(dict.fromkeys([start, *edge, *(each for each in tips if each not in walked)]))

    def _commit(self, tree: str, parents: list[str], message: str) -> str:
        needed = self.git("merge-base", "--independent", *parents).split()
        kept = [each for each in dict.fromkeys(parents) if each in needed]
        return commits.commit_tree(self.git, tree, kept, message)


def _move_branch(checkout: Git, record: Record, commit: str, head: str, ref: str) -> None:
    """Forward, or along with a HEAD whose history was rewritten. The user's commits stay."""
    assert record.branch
    tip = refs.resolve(checkout, name := refs.HEADS + record.branch)
    if tip == commit or refs.is_checked_out(checkout, record.branch):
        return
    if tip and not refs.is_ancestor(checkout, tip, commit):
        earlier_saves = "/".join(ref.split("/")[:3])
        ours = tip == record.start or refs.listing(checkout, "--contains", tip, earlier_saves)
        if not (ours and commit == head):
            return
    refs.update(checkout, name, commit, expected=tip or "")


def _files_committed(git: Git, head: str, shared: list[str]) -> set[str]:
    """For a merge, only those that differ from every parent."""
    history = git("rev-list", head, "--not", *shared, "--") + "\n"
    options = ("--stdin", "-r", "-c", "--root", "--name-only", "--no-commit-id", "-z")
    return set(git("diff-tree", *options, stdin=history.lstrip().encode()).split("\0"))


def _is_held(checkout: Git, id: str) -> bool:
    return id in refs.listing(checkout, "refs/tutti/").values()
