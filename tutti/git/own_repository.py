"""The repository of a job's worktree, which borrows from the user's and never writes it.

It lies beside the worktree, so that its commits outlive whatever happens to the files. A link in it
leads to the Git folder of the lender, and marks it as Tutti's.

Jobs may write only its `git_folder`. Tutti's records lie above that, and so do the settings with
which Tutti runs Git here, so that nothing a job has configured takes effect.
"""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tutti.config.checkout_mark import LENDER
from tutti.git import large_files, refs, settings
from tutti.git.command import Git
from tutti.git.ref_files import SYMBOLIC
from tutti.lib.files import delete, make_folder, write_durably

_SUFFIX = ".git"
_ALTERNATES = "objects/info/alternates"
_BORROWED = "tutti-borrowed-refs"
_SHARED_WITH_JOBS = ("objects", "refs", "packed-refs", "logs", "shallow", "info", "lfs")
_NEVER_FOLLOWED = re.compile(r"hooks|modules|lfs|objects/(?!info$).*")
_GITS_OR_OURS = re.compile(
    r".*/.*|[A-Z_]+|own|draft|tutti.*|.*\.(lock|pid|log)|(shared)?index.*|config.*|packed-refs.*"
    r"|objects|refs|reftable|logs|info|hooks|lfs|modules|worktrees|shallow|branches|remotes"
    r"|description|commondir|rr-cache|sequencer|rebase-.*|lost-found|fsmonitor.*|opencode"
)
_SEEN = (refs.HEADS, "refs/remotes/", "refs/tags/", "refs/replace/")
_UNBORN = "tutti-unborn"

_initial: dict[tuple[int, str], bytes] = {}


def policy_record(worktree: Path) -> Path:
    """Exists once a confined job has worked there."""
    return worktree.with_name(f"{worktree.name}.sandbox.json")


@dataclass(frozen=True)
class OwnRepository:
    """The Git repository of a job's worktree."""

    folder: Path

    @classmethod
    def of(cls, worktree: Path) -> Self:
        return cls(worktree.with_name(worktree.name + _SUFFIX))

    @property
    def worktree(self) -> Path:
        return self.folder.with_name(self.folder.name.removesuffix(_SUFFIX))

    @property
    def git_folder(self) -> Path:
        return self.folder / "own"

    @property
    def is_whole(self) -> bool:
        return all((self.git_folder / name).exists() for name in ("HEAD", "objects", "refs"))

    @property
    def lender(self) -> Path | None:
        """The Git folder that it borrows from. None unless its making has begun."""
        link = self.folder / LENDER
        return link.readlink() if link.is_symlink() else None

    def make(self, checkout: Git, common: Path) -> None:
        """With no commit checked out yet."""
        make_folder(self.folder)
        self.borrow_from(common)
        (self.folder / _BORROWED).unlink(missing_ok=True)
        theirs = settings.in_force(checkout)
        git = checkout.at(self.folder).using(
            GIT_DIR=str(self.git_folder), GIT_DEFAULT_REF_FORMAT="files"
        )
        hashes = settings.value(theirs, "extensions.objectformat") or "sha1"
        initial = self._initialize(git, hashes)
        borrowed = settings.borrowing(git, theirs, Path(LENDER), initial, self.git_folder / "hooks")
        write_durably(self.folder / "config", borrowed)
        write_durably(self.git_folder / "config", b"[include]\n\tpath = ../config\n" + initial)
        for name in ("hooks", "info"):
            (self.git_folder / name).mkdir(exist_ok=True)
        for name in ("info/exclude", "info/attributes"):
            self._copy(name)
        for name in _SHARED_WITH_JOBS:
            (self.folder / name).unlink(missing_ok=True)
            (self.folder / name).symlink_to(Path(self.git_folder.name, name))
        large_files.borrow(
            self.folder, Path(LENDER, settings.value(theirs, "lfs.storage") or "lfs")
        )
        if any(re.match(r"filter\.(?!lfs\.)", each.key) for each in theirs):
            self._show_filters_their_files()
        # A link and not a file, since installers of hooks write to `.git/hooks`.
        make_folder(self.worktree)
        delete(self.worktree / ".git")
        (self.worktree / ".git").symlink_to(".." / self.git_folder.relative_to(self.folder.parent))

    def _initialize(self, git: Git, hashes: str) -> bytes:
        """Gives the settings of a new repository, which Git chooses by trying the file system."""
        kind = self.folder.stat().st_dev, hashes
        if kind in _initial:
            for name in ("objects/info", "objects/pack", "refs/heads", "refs/tags"):
                (self.git_folder / name).mkdir(parents=True, exist_ok=True)
            (self.git_folder / "HEAD").write_text(f"{SYMBOLIC}{refs.HEADS}{_UNBORN}\n")
        else:
            options = ("--template=", f"--object-format={hashes}", f"--initial-branch={_UNBORN}")
            git("init", "--quiet", "--bare", *options)
            written = (self.git_folder / "config").read_bytes()
            _initial[kind] = written.replace(b"\tbare = true\n", b"")
        return _initial[kind]

    def git(self, checkout: Git) -> Git:
        """For commands that need no files."""
        self._disarm()
        folders = {"GIT_DIR": str(self.git_folder), "GIT_COMMON_DIR": str(self.folder)}
        return checkout.at(self.folder, self.git_folder).using(**folders)

    def borrow_from(self, common: Path) -> None:
        """At first, and again if that Git folder was moved."""
        if self.lender is None:
            (self.folder / LENDER).symlink_to(common)
        elif self.lender != common:
            (draft := self.folder / f"{LENDER}.new").unlink(missing_ok=True)
            draft.symlink_to(common)
            draft.replace(self.folder / LENDER)
        # LFS follows neither a relative path nor what the lender has borrowed in its turn.
        further = (line for line in _lines(common / _ALTERNATES) if line.startswith("/"))
        store = str(common / "objects")
        stores = [settings.quoted(store) if "\n" in store else store, *further]
        stores.append(str(large_files.signpost(self.folder)))
        self._disarm()
        if _lines(self.git_folder / _ALTERNATES) != stores:
            write_durably(self.git_folder / _ALTERNATES, os.fsencode("\n".join([*stores, ""])))

    def catch_up(self, checkout: Git, common: Path, branch: str | None) -> None:
        """Show the user's refs as they are now, but for `branch` and those that a job has moved.

        They are written as packed refs, in one file however many there are. Git writes what a job
        moves as loose refs, which take precedence.
        """
        self.borrow_from(common)
        self._copy("shallow")
        packed, before = _read(self.git_folder / "packed-refs"), _read(self.folder / _BORROWED)
        now = {}
        for ref, content in refs.stored(checkout, *_SEEN).items():
            if not content.startswith(SYMBOLIC):
                now[ref] = content
            elif not (self.git_folder / ref).exists():
                write_durably(self.git_folder / ref, os.fsencode(f"{content}\n"))
        if branch:
            now.pop(refs.HEADS + branch, None)
        # The files would seem to undo whatever the branch that they belong to had gained.
        head = os.fsdecode((self.git_folder / "HEAD").read_bytes()).removeprefix("ref: ").strip()
        if head in before:
            now[head] = before[head]
        if now != before:
            _write(self.git_folder / "packed-refs", now | dict(packed.items() - before.items()))
            _write(self.folder / _BORROWED, now)

    def additions(self, checkout: Git) -> dict[str, str]:
        """The branches, tags and stashes that jobs have made or moved, with their objects."""
        git = self.git(checkout)
        listed = refs.stored(git, refs.HEADS, "refs/tags/", "refs/stash")
        new = listed.items() - _read(self.folder / _BORROWED).items()
        added = {ref: id for ref, id in new if not id.startswith(SYMBOLIC)}
        if "refs/stash" in added:
            older = git("rev-list", "--walk-reflogs", "refs/stash", "--").split()[1:]
            added |= {f"refs/stash-{number}": commit for number, commit in enumerate(older, 1)}
        return added

    def _show_filters_their_files(self) -> None:
        """Such as git-crypt's key, which they look for in the Git folder."""
        for name in os.listdir(self.folder / LENDER):
            if not _GITS_OR_OURS.fullmatch(name):
                for folder, way in (self.folder, Path(LENDER)), (self.git_folder, Path("..")):
                    (folder / name).unlink(missing_ok=True)
                    (folder / name).symlink_to(way / name)

    def _disarm(self) -> None:
        """Remove what would lead Tutti's own reads and writes elsewhere, or block them."""
        delete(self.git_folder / "commondir")
        top = f"{self.git_folder}/"
        folders = [top] if self.git_folder.is_dir() else []
        while folders:
            for entry in os.scandir(folders.pop()):
                if entry.is_dir(follow_symlinks=False):
                    if not _NEVER_FOLLOWED.fullmatch(entry.path.removeprefix(top)):
                        folders.append(entry.path)
                elif not (entry.is_file(follow_symlinks=False) or self._is_for_filters(entry.path)):
                    Path(entry).unlink(missing_ok=True)

    def _is_for_filters(self, path: str) -> bool:
        name = os.path.relpath(path, self.git_folder)
        return not _GITS_OR_OURS.fullmatch(name) and os.path.islink(self.folder / name)

    def _copy(self, name: str) -> None:
        with suppress(FileNotFoundError):
            shutil.copyfile(self.folder / LENDER / name, draft := self.folder / "draft")
            draft.replace(self.git_folder / name)


def _read(file: Path) -> dict[str, str]:
    pairs = (line.partition(" ") for line in _lines(file) if line[0].isalnum())
    return {ref: commit for commit, _, ref in pairs}


def _write(file: Path, listed: dict[str, str]) -> None:
    lines = (f"{commit} {ref}\n" for ref, commit in sorted(listed.items()))
    write_durably(file, os.fsencode("".join(lines)))


def _lines(file: Path) -> list[str]:
    text = os.fsdecode(file.read_bytes()) if file.exists() else ""
    return [line for line in text.split("\n") if line]
