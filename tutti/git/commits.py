"""Turning files into commits with Git's plumbing, which runs no hook and signs nothing."""

import os
import re
import shutil
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from tutti.git import known
from tutti.git.command import Git, GitError
from tutti.git.ref_files import ID
from tutti.lib.secrets import redact

GITLINK = "160000"
FALLBACK_IDENTITY = {"NAME": "Tutti", "EMAIL": "tutti@localhost"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Change(NamedTuple):
    """One file's entry in a raw diff."""

    old_mode: str
    mode: str
    old_id: str
    id: str
    letter: str
    path: str

    @property
    def is_new(self) -> bool:
        return self.letter == "A"

    def __str__(self) -> str:
        """As Git prints it, and as it is stored."""
        return f":{' '.join(self[:-1])}\t{self.path}"


class Files:
    """The index and the files beside it, from one process."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self.look()

    def look(self) -> None:
        which = ("--stage", "--modified", "--others", "--exclude-standard")
        self._listing = "\0" + self._git("ls-files", "-vz", *which)

    @property
    def untracked(self) -> list[str]:
        return re.findall("\0[?] ([^\0]+)", self._listing)

    @property
    def gitlinks(self) -> set[str]:
        return set(re.findall(f"\0[^?] {GITLINK} [^\t]+\t([^\0]+)", self._listing))

    @property
    def marked(self) -> list[tuple[str, str]]:
        """Git's letter and the path, for files that it assumes unchanged or skips."""
        return re.findall("\0([hmsS]) [^\t]+\t([^\0]+)", self._listing)

    @property
    def any_changed(self) -> bool:
        """Whether a tracked file differs from the index, is gone, or has a conflict."""
        return bool(re.search("\0[^?HhSs]", self._listing))

    def had_as_before(self, change: Change) -> bool:
        return f" {change.old_mode} {change.old_id} 0\t{change.path}\0" in self._listing


def commit_tree(git: Git, tree: str, parents: Sequence[str], message: str) -> str:
    """Commit as the user, or as Tutti where Git does not know who the user is."""
    now = f"@{int(time.time())} {time.strftime('%z')}"
    git = git.using(**{"GIT_AUTHOR_DATE": now, "GIT_COMMITTER_DATE": now, **git.env})
    id = _commit_tree(git, tree, parents, message)
    if all(map(ID.fullmatch, [tree, *parents])):
        at = int(git.env["GIT_COMMITTER_DATE"].removeprefix("@").split()[0])
        known.remember(id, known.Commit(tree, at, tuple(parents)))
    return id


def _commit_tree(git: Git, tree: str, parents: Sequence[str], message: str) -> str:
    lineage = [word for parent in parents for word in ("-p", parent)]
    command = ("commit-tree", "--no-gpg-sign", *lineage, tree)
    text = as_stored(message)
    strict = git.configured({"user.useConfigOnly": "true"})
    with suppress(GitError):
        return strict(*command, stdin=text)
    for role in ("AUTHOR", "COMMITTER"):
        if not is_known(git, role):
            git = git.using(**{f"GIT_{role}_{k}": v for k, v in FALLBACK_IDENTITY.items()})
    return git(*command, stdin=text)


def as_stored(message: str) -> bytes:
    """Without control characters, which `git log` would hand to a terminal."""
    return (redact(_CONTROL.sub("", message)).strip() + "\n").encode(errors="replace")


def is_known(git: Git, role: str) -> bool:
    """Whether the user has told Git who the AUTHOR or the COMMITTER is."""
    strict = git.configured({"user.useConfigOnly": "true"})
    return not strict.run("var", f"GIT_{role}_IDENT", allowed=(0, 128))[0]


def without_secrets(git: Git, start: str, head: str, is_shared: Callable[[str], bool]) -> str:
    """`head`, or a copy of its history in which no new commit's message holds a secret."""
    span = ("--topo-order", "--reverse", f"{start}..{head}", "--")
    messages = git("rev-list", "--format=%B", *span) if head != start else ""
    copies: dict[str, str] = {}
    for id in git("rev-list", *span).split() if redact(messages) != messages else ():
        if not is_shared(id):
            old, _, message = git("cat-file", "commit", id).partition("\n\n")
            new = re.sub(r"(?m)^parent (\w+)", lambda p: f"parent {copies.get(p[1], p[1])}", old)
            if (new, redact(message)) != (old, message):
                unsigned = re.sub(r"\ngpgsig.*(\n .*)*", "", new)
                text = os.fsencode(f"{unsigned}\n\n{redact(message)}\n")
                copies[id] = git("hash-object", "-w", "-t", "commit", "--stdin", stdin=text)
    return copies.get(head, head)


def tree_of(git: Git, commit: str) -> str:
    found = known.commit(git, commit)
    return found.tree if found else git("rev-parse", f"{commit}^{{tree}}")


def has_content(git: Git, commit: str, tree: str, parents: Sequence[str]) -> bool:
    return git("rev-parse", f"{commit}^{{tree}}", f"{commit}^@").split() == [tree, *parents]


def gitlinks(git: Git) -> dict[str, str]:
    """The index's entries for other repositories: the commit at each path."""
    entries = (re.split("[ \t]", entry, maxsplit=3) for entry in git.records("ls-files", "-sz"))
    return {path: commit for mode, commit, _, path in entries if mode == GITLINK}


def untracked(git: Git) -> list[str]:
    """Files that are neither in the index nor ignored. A nested repository shows as `name/`."""
    return git.records("ls-files", "-z", "--others", "--exclude-standard")


def open_nested_repositories(
    git: Git,
    files: Files,
    but: Collection[str],
    is_a_copy: Callable[[str], bool] = lambda folder: False,
) -> set[str]:
    """Have the files of nested repositories count as ordinary ones. Gives the copies, which do not.

    Git would record a bare commit id, which means nothing once the folder is gone. It does look
    inside a folder that has an entry in the index, so each gets one that staging then drops.
    """
    links = [path for path in files.gitlinks if (git.folder / path / ".git").exists()]
    if opened := [path for path in links if path not in but]:
        unstage(git, opened)
        files.look()
    seen: set[str] = set()
    copies: set[str] = set()
    while folders := {path for path in files.untracked if path.endswith("/")} - seen:
        copies |= set(filter(is_a_copy, folders))
        empty = git("hash-object", "-w", "--stdin")
        entries = (f"100644 {empty}\t{folder}.tutti-placeholder" for folder in folders - copies)
        git.feed("update-index", "-z", "--index-info", records=entries)
        seen |= folders
        files.look()
    return copies


def watch_every_file(git: Git, files: Files) -> None:
    """Git overlooks edits to a marked file. One that a sparse checkout lacks is no deletion."""
    marked = files.marked
    assumed = [path for mark, path in marked if mark.islower()]
    skipped = [path for mark, path in marked if mark in "Ss" and os.path.lexists(git.folder / path)]
    git.feed("update-index", "--no-assume-unchanged", "-z", "--stdin", records=assumed)
    git.feed("update-index", "--no-skip-worktree", "-z", "--stdin", records=skipped)
    if assumed or skipped:
        files.look()


def ignored_among(git: Git, paths: Collection[str]) -> set[str]:
    """Of paths in the index."""
    listing = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    return set(git.records(*listing)).intersection(paths) if paths else set()


def stage_all(
    git: Git,
    but: Collection[str],
    never: Callable[[str], bool] = lambda path: False,
    files: Files | None = None,
) -> str:
    """Stage every change and new file, and give the tree."""
    # List before updating, which drops the entries that hold nested repositories open.
    found = files.untracked if files else untracked(git)
    new = [path for path in found if path not in but and not path.endswith("/")]
    new = [path for path in new if not never(path)]
    unstage(git, but)
    if not files or files.any_changed:
        git("add", "--update")
    git.feed("update-index", "--add", "--remove", "--replace", "-z", "--stdin", records=new)
    return git("write-tree")


def with_scratch_index(git: Git) -> Git:
    index = shutil.copy2(git.git_folder / "index", git.git_folder / "tutti.index")
    return git.using(GIT_INDEX_FILE=str(index))


def unstage(git: Git, paths: Collection[str]) -> None:
    git.feed("update-index", "--force-remove", "-z", "--stdin", records=paths)


def staged(git: Git, commit: str) -> list[Change]:
    """How the index differs from a commit."""
    fields = git.records("diff-index", "--cached", "--no-renames", "-z", commit, "--")
    pairs = zip(fields[::2], fields[1::2], strict=True)
    return [Change._make([*change[1:].split(), path]) for change, path in pairs]


def take_back(git: Git, changes: Collection[Change]) -> str:
    """In the index, leaving the files as they are. Gives the tree."""
    entries = [f"{each.old_mode} {each.old_id}\t{each.path}" for each in changes]
    git.feed("update-index", "-z", "--index-info", records=entries)
    return git("write-tree")
