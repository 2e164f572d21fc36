"""The user's repository, as seen from a workspace's folder."""

import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Self

from tutti.config.variables import Variables, only, ssh_agent
from tutti.git import (
    commits,
    copying,
    diffs,
    ignored,
    landing,
    merging,
    refs,
    remotes,
    submodules,
    transit,
)
from tutti.git.check_worktree import CheckWorktree
from tutti.git.command import Git, GitError, readable
from tutti.git.lock import locked
from tutti.git.own_repository import OwnRepository
from tutti.git.refusals import naming_refusals
from tutti.git.worktree import Worktree

_SEPARATOR = "--tutti-separator"
_SNAPSHOT_MESSAGE = "Snapshot of uncommitted work"

_tops: dict[Path, tuple[object, Path]] = {}
"""The folders that were found to be the top of an ordinary checkout."""


class Repository:
    """A Git repository. Paths, given and returned, are relative to `root`."""

    def __init__(self, root: Path, prefix: str, common_folder: Path) -> None:
        self.root = root
        self.prefix = prefix
        """The workspace's folder relative to the root. Empty at the top."""
        self._common = common_folder
        self._git = Git(root, ssh_agent(), store=common_folder)
        self._objects = self._git.using(GIT_DIR=str(common_folder))
        """For what must depend on commits alone."""

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        """The repository that a folder is in, if any. An ignored folder is in none."""
        if (top := _tops.get(folder)) and top[0] == _identity(folder):
            return cls(top[1], "", top[1] / ".git")
        git, identity = Git(folder), _identity(folder)
        # An unknown option is printed as it is, which separates paths that may hold newlines.
        query = ("--show-toplevel", _SEPARATOR, "--git-common-dir", _SEPARATOR, "--show-prefix")
        try:
            found = git("rev-parse", "--path-format=absolute", *query)
        except GitError as error:
            if "not a git repository (or any" in str(error):
                return None
            if "must be run in a work tree" in str(error):
                raise _no_files(git) from None
            raise
        root, common, prefix = found.split(f"\n{_SEPARATOR}\n")
        prefix = prefix.removesuffix("/")
        # No commit would ever hold the work done there, as under a home folder kept in Git.
        if prefix and git.ask("check-ignore", "--quiet", ".") is not None:
            return None
        if identity and Path(common) == Path(root, ".git") and not prefix:
            _tops[folder] = identity, Path(root)
        return cls(Path(root), prefix, Path(common))

    @classmethod
    def clone(cls, url: str, folder: Path, prefix: str) -> Self:
        """The clone in a folder, made if it is not there."""
        transit.clone(url, folder)
        return cls(folder, prefix, Git(folder).path("--git-common-dir"))

    def resolve(self, ref: str) -> str | None:
        """The id of a commit. None if there is no such commit, as for HEAD before the first."""
        return refs.resolve(self._git, ref)

    def current_branch(self) -> str | None:
        branch = refs.current_branch(self._git)
        return branch and readable(branch)

    def uncommitted(self) -> list[str]:
        """The files that are changed, staged or untracked."""
        status = ("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
        return sorted({readable(entry[3:]) for entry in self._git.records(*status)})

    def copies(self, copy: Sequence[str]) -> list[str]:
        """The untracked files that worktrees get."""
        return copying.wanted_files(self._git, {self.prefix: copy})

    def untracked(self, copy: Sequence[str]) -> list[str]:
        """The files that a snapshot would commit and HEAD lacks, unless the user staged them."""
        found = set(commits.untracked(self._git)).difference(self.copies(copy))
        return sorted(readable(path) for path in found if not path.endswith("/"))

    def snapshot(self, ref: str, copy: Sequence[str] = ()) -> str:
        """A commit on HEAD with the files as they are now, held by `ref`. HEAD if none changed.

        It leaves out nested repositories, and the files that worktrees get as copies.
        """
        with self._locked() as git, TemporaryDirectory() as scratch:
            head = refs.commit_of(git, "HEAD")
            index = Path(scratch, "index")
            if (original := git.path("--git-path", "index")).exists():
                shutil.copy2(original, index)
            copied = set(copying.wanted_files(git, {self.prefix: copy}))
            tree = commits.stage_all(git.using(GIT_INDEX_FILE=str(index)), but=copied)
            earlier = refs.resolve(git, ref)
            if earlier and commits.has_content(git, earlier, tree, [head]):
                return earlier
            if tree != commits.tree_of(git, head):
                head = commits.commit_tree(git, tree, [head], _SNAPSHOT_MESSAGE)
            refs.update(git, ref, head)
            return head

    def set_ref(self, ref: str, commit: str) -> None:
        with self._locked() as git:
            refs.update(git, ref, commit)

    def delete_ref(self, ref: str) -> None:
        with self._locked() as git:
            refs.update(git, ref, None)

    def refs(self, prefix: str) -> dict[str, str]:
        """By full name, the commit of each ref whose name starts with `prefix`."""
        listed = refs.listing(self._git, "--", prefix.rpartition("/")[0] or "refs")
        return {ref: commit for ref, commit in listed.items() if ref.startswith(prefix)}

    def free_branch_name(self, name: str) -> str:
        """`tutti/x`, or `tutti-x` if a branch such as `tutti` keeps Git from making that.

        A branch of this very name is no clash, so the answer stays the same once it exists.
        """
        # Some file systems ignore case.
        wanted = f"{refs.HEADS}{name}/".casefold()
        others = {f"{ref}/".casefold() for ref in self.refs(refs.HEADS)} - {wanted}
        clash = any(wanted.startswith(other) or other.startswith(wanted) for other in others)
        return name.replace("/", "-") if clash else name

    def is_ancestor(self, older: str, newer: str) -> bool:
        return refs.is_ancestor(self._git, older, newer)

    def contains(self, commit: str, other: str) -> bool:
        """Whether `other` is an ancestor of `commit`, or merging it would change nothing."""
        return merging.contains(self._objects, commit, other)

    def has_taken(self, tip: str, commit: str) -> bool:
        """Whether `commit` was merged into `tip`, squashed or rebased, whatever came after."""
        return _has_taken(self._common, tip, commit)

    def merge_base(self, a: str, b: str) -> str | None:
        return self._git.ask("merge-base", a, b)

    def fork_point(self, branch: str, commit: str) -> str | None:
        """The newest commit under this one at which the branch has ever been, by its reflog."""
        return self._git.ask("merge-base", "--fork-point", refs.HEADS + branch, commit)

    def superseding(self, tip: str, replaced: Sequence[str]) -> str:
        """The same on every repeat. No ref holds it."""
        return merging.superseding(self._objects, tip, replaced)

    def target(self, branch: str, variables: Variables) -> landing.Target:
        """To land on, as the user whose command has these variables."""
        git = self._git.using(**only(landing.IDENTITY, variables))
        return landing.Target(branch, git, self._common)

    def conflicts(self, a: str, b: str) -> list[str]:
        return merging.merge_trees(self._objects, a, b)[1]

    def merge(self, head: str, result: str, message: str, ref: str) -> merging.Merge:
        """A candidate that holds both commits, held by `ref`. The same one on every repeat."""
        with self._locked() as git:
            return merging.merge(git.using(**self._objects.env), head, result, message, ref)

    def own_since(self, since: str, commit: str, bases: Sequence[str], ref: str) -> str:
        """`since`, together with whatever `commit` has taken in from the `bases` since then."""
        tips = filter(None, map(self.resolve, bases))
        for taken in refs.newly_shared(self._git, tips, commit, since):
            if self.is_ancestor(since, taken) or not self.is_ancestor(since, commit):
                since = taken
            elif not self.is_ancestor(taken, since):
                with self._locked() as git:
                    since = merging.combined(git.using(**self._objects.env), since, taken, ref)
        return since

    def branch_named(self, ref: str) -> str | None:
        """The branch that a ref stands for, also if it is a remote's."""
        query = ("rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options")
        full = self._git.ask(*query, ref) or ""
        found = re.fullmatch(r"refs/(?:heads|remotes/[^/]+)/(.+)", full)
        return readable(found[1]) if found else None

    def diffstat(
        self, old: str, new: str, listed: int = diffs.MAX_LISTED_FILES, search: str = ""
    ) -> diffs.Diffstat:
        """Of the files whose path holds `search`, in any letter case."""
        return diffs.diffstat(self._objects, old, new, listed, search)

    def patch(
        self, old: str, new: str, paths: Sequence[str] = (), limit: int = diffs.PATCH_LIMIT
    ) -> diffs.Patch:
        """A unified diff, cut after the last whole line within `limit` bytes."""
        return diffs.patch(self._objects, old, new, paths, limit)

    def pour_patch(self, old: str, new: str, paths: Sequence[str], into: IO[bytes]) -> None:
        """All of it, byte for byte and with binary files, as `git apply` needs it."""
        diffs.pour_patch(self._git, old, new, paths, into)

    def changes(self, old: str, new: str) -> dict[str, str]:
        return diffs.changes(self._git, old, new)

    def contents(self, commit: str, paths: Sequence[str]) -> dict[str, str]:
        return diffs.contents(self._git, commit, paths)

    def tree_of(self, commit: str) -> str:
        return commits.tree_of(self._git, commit)

    def files_named(self, name: str) -> list[str]:
        """In any folder of the checkout, unless Git ignores them."""
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return self._git.records(*listing, "--", f":(glob)**/{name}")

    def ignored_since(self, unix_ms: int) -> list[str]:
        return ignored.named(ignored.written_since(self._git, unix_ms * 1_000_000)).files

    def publish(self, branch: str, commit: str, last_published: str | None) -> str | None:
        """Create or fast-forward a branch. If the user is using it, say so instead."""
        with self._locked() as git:
            return refs.publish(git, branch, refs.commit_of(git, commit), last_published)

    def replace_branch(self, name: str, old: str, new: str) -> bool:
        """Whether it was moved. One that is checked out stays."""
        with self._locked() as git:
            if refs.is_checked_out(git, name):
                return False
            refs.update(git, refs.HEADS + name, new, expected=old)
            return True

    def delete_branch(self, name: str) -> bool:
        """Whether the branch is now gone. One that is checked out stays."""
        with self._locked() as git:
            if refs.is_checked_out(git, name):
                return False
            refs.update(git, refs.HEADS + name, None)
            return True

    def remote_url(self, remote: str) -> str:
        """Where a remote is pushed to. Raises if there is no such remote."""
        return remotes.url(self._git, remote)

    def remote_head(self, remote: str, branch: str) -> str | None:
        with naming_refusals(remote):
            return remotes.head(self._git, remote, branch)

    def remote_default_branch(self, remote: str) -> str | None:
        return remotes.default_branch(self._git, remote)

    def fetch(self, remote: str, branch: str, ref: str) -> str:
        """The commit of a remote's branch, now held by `ref`, which only this caller writes."""
        with naming_refusals(remote):
            return remotes.fetch(self._git, remote, branch, ref)

    def push(self, remote: str, branch: str, commit: str, *, advance: bool = False) -> None:
        """Have a remote's branch be at a commit, or raise `RemoteMoved` if it is at another.

        With `advance`, a branch at an ancestor of the commit is fast-forwarded. Like `fetch`, this
        takes no lock, so that a slow network holds up no other work in the repository.
        """
        with naming_refusals(remote):
            remotes.push(self._git, remote, branch, refs.commit_of(self._git, commit), advance)

    def try_push(self, remote: str, branch: str, commit: str) -> None:
        """Raise `RemoteRefused` if Git may not write there. The remote's rules are not tried."""
        with naming_refusals(remote):
            remotes.try_push(self._git, remote, branch, commit)

    def has_whole(self, commit: str) -> bool:
        return transit.has_whole(self._git, commit)

    def push_ref(self, remote: str, ref: str, commit: str) -> None:
        transit.push(self._git, remote, ref, commit)

    def fetch_ref(self, remote: str, ref: str) -> str:
        """The commit of one of Tutti's refs on a remote. No ref here holds it yet."""
        commit = transit.fetch(self._git, remote, ref)
        self.delete_ref(ref)
        return commit

    def drop_remote_refs(self, remote: str, pattern: str) -> None:
        transit.drop(self._git, remote, pattern)

    def worktree(self, path: Path) -> Worktree:
        return Worktree(path.absolute(), self.prefix, self._git, self._common)

    def linked_worktree(self, path: Path) -> Worktree:
        """For the user, whose branches, stash and hooks it shares."""
        return Worktree(path.absolute(), self.prefix, self._git, self._common, _makes_linked=True)

    def reconnect_worktrees(self, old_root: Path, worktrees: Iterable[Path]) -> None:
        """After the repository was moved: its linked ones, and any of these that borrow from it."""
        with self._locked() as git:
            # It fails for a worktree that is beyond repair, and still does the others.
            git.run("worktree", "repair", allowed=(0, 1))
            if self._common.is_relative_to(self.root):
                old_common = old_root / self._common.relative_to(self.root)
                submodules.reconnect(git, self._common, old_common)
                for own in map(OwnRepository.of, worktrees):
                    if own.lender == old_common:
                        own.borrow_from(self._common)

    def check_worktree(self, path: Path) -> CheckWorktree:
        return CheckWorktree(path.absolute(), self.prefix, self._git, self._common)

    def _locked(self) -> AbstractContextManager[Git]:
        return locked(self._git, self._common)


def _identity(folder: Path) -> object:
    """Differs once the folder may no longer be the top of the same repository."""
    with suppress(OSError):
        parts = [(folder / ".git" / name).lstat() for name in ("", "objects", "refs")]
        if (folder / ".git/HEAD").is_file():
            settings = (folder / ".git/config").read_bytes()
            return folder.resolve(), [(each.st_ino, each.st_uid) for each in parts], settings
    return None


@lru_cache(maxsize=256)
def _has_taken(common: Path, tip: str, commit: str) -> bool:
    """The search is slow, and every look at a result asks."""
    return merging.has_taken(Git(common, {"GIT_DIR": str(common)}), tip, commit)


def _no_files(git: Git) -> GitError:
    entries = "\0".join(git.records("worktree", "list", "--porcelain", "-z")).split("worktree ")
    others = [each.split("\0")[0] for each in entries if each and "bare" not in each.split("\0")]
    fix = (
        f"Go into a worktree, such as {others[0]}" if others else "Add one with `git worktree add`"
    )
    return GitError(readable(f"{git.folder} is a Git repository without a worktree. {fix}."))
