"""Stages the files of a worktree, less whatever is not the agent's work."""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from tutti.git import commits, ignored, submodules
from tutti.git.command import Git
from tutti.git.commits import Change
from tutti.git.record import Record, names

_LINK = "120000"
_ATTRIBUTES = ".gitattributes"


@dataclass(frozen=True)
class Staged:
    """The tree of an agent's work, and what was left out of it."""

    tree: str
    unwanted: set[str]
    """Paths whose state here no commit of the result may have."""
    left_out: set[str]
    """Those among them that the agent made, of which people must be told."""


@dataclass(frozen=True)
class OwnWork:
    """The part of a worktree's files that is the agent's work."""

    git: Git
    record: Record
    head: str
    merged: Callable[[], list[str]]
    """The commits of others that the agent's history builds on."""

    def stage(self, is_saved: bool = False) -> Staged:
        """`is_saved` says that HEAD is what the latest save came to."""
        git, record = self.git, self.record
        files = commits.Files(git)
        commits.watch_every_file(git, files)
        copied = names(record.copied)
        if is_saved and not files.any_changed and copied.issuperset(files.untracked):
            tree = commits.tree_of(git, self.head)
            if record.staged_as == fingerprint(git, tree):
                return Staged(tree, set(), names(record.left_out))
        copies = commits.open_nested_repositories(
            git, files, but=submodules.declared(git), is_a_copy=self._is_a_copy
        )
        tree = commits.stage_all(git, but=copied, never=self._is_setups, files=files)
        changes = commits.staged(git, record.start)

        links = [each for each in changes if self._leads_out(each)]
        built = [each for each in changes if each.is_new and self._is_setups(each.path)]
        forced = commits.ignored_among(git, [each.path for each in built])
        built = [each for each in built if each.path not in forced]
        rules_changed = any(PurePosixPath(each.path).name == _ATTRIBUTES for each in changes)
        converted = [
            each
            for each in changes
            # Whoever sets new rules and then stages a file means them to apply to it.
            if self._is_only_converted(each) and (not rules_changed or files.had_as_before(each))
        ]
        unwanted = self._of_the_agent([*links, *built, *converted])
        if record.by_setup:
            noted = names(record.by_setup)
            unwanted += [each for each in commits.staged(git, self.head) if str(each) in noted]
        if unwanted:
            tree = commits.take_back(git, unwanted)
        dropped = {each.path for each in unwanted}
        return Staged(
            tree,
            copied | (dropped & {each.path for each in (*links, *built)}),
            copies | (dropped & {each.path for each in links}),
        )

    def _of_the_agent(self, changes: list[Change]) -> list[Change]:
        """Less those that came in with someone else's commit."""
        for commit in self.merged() if changes else ():
            differing = {each.path for each in commits.staged(self.git, commit)}
            changes = [each for each in changes if each.path in differing]
        return changes

    def _is_a_copy(self, folder: str) -> bool:
        """A worktree or a clone of this very project."""
        inner = self.git.at(self.git.folder / folder)
        return inner.run("cat-file", "-e", self.record.start, allowed=(0, 1, 128))[0] == 0

    def _leads_out(self, change: Change) -> bool:
        """An absolute link does even if it leads into the worktree, which will soon be gone."""
        if change.mode != _LINK or not (link := self.git.folder / change.path).is_symlink():
            return False
        target = os.path.normpath(os.path.join(os.path.dirname(change.path), os.readlink(link)))
        return os.path.isabs(target) or target.split("/")[0] in ("..", ".git")

    @cached_property
    def _ignored_after_setup(self) -> set[str]:
        return names(self.record.ignored_after_setup)

    def _is_setups(self, path: str) -> bool:
        """Git ignored it then. An agent's own tools add to a folder of dependencies."""
        folders = [f"{each}/" for each in PurePosixPath(path).parents[:-1]]
        entry = next((each for each in (path, *folders) if each in self._ignored_after_setup), None)
        return bool(
            entry and (self._is_untouched(path) or ignored.is_a_tools(self.git.folder / entry))
        )

    def _is_only_converted(self, change: Change) -> bool:
        """Nobody changed it, but Git would now store it otherwise, as with other line endings."""
        if change.old_mode != change.mode or not change.mode.startswith("100"):
            return False
        with suppress(OSError):
            data = (self.git.folder / change.path).read_bytes()
            untouched = self._is_untouched(change.path)
            forms = [data, data.replace(b"\r\n", b"\n")] if untouched else [data]
            return change.old_id in _ids(forms, len(change.old_id))
        return False

    def _is_untouched(self, path: str) -> bool:
        assert self.record.worked_since_ns
        return 0 < ignored.changed_at(self.git.folder / path) < self.record.worked_since_ns


def fingerprint(git: Git, tree: str) -> str:
    index = git.git_folder / "index"
    return f"{hashlib.sha256(index.read_bytes() if index.is_file() else b'').hexdigest()} {tree}"


def _ids(blobs: Iterable[bytes], digits: int) -> list[str]:
    algorithm = "sha1" if digits == 40 else "sha256"
    return [
        hashlib.new(algorithm, b"blob %d\0%b" % (len(each), each)).hexdigest() for each in blobs
    ]
