"""Has Git merge and compare by the attributes in a commit, and not by those in the checkout."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from tutti.git.command import Git, GitError
from tutti.git.ref_files import ID

_FILE = ".gitattributes"
_MOST_REMEMBERED = 256

_remembered: dict[str, dict[str, str]] = {}


@contextmanager
def of(git: Git, commit: str) -> Iterator[Git]:
    """A `Git` that knows its Git folder, moved to one that holds only those files.

    Before version 2.41, Git has no option for this.
    """
    with TemporaryDirectory(prefix="tutti-") as scratch:
        (folder := Path(scratch, "files")).mkdir()
        for path, text in files(git, commit).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(os.fsencode(text))
        apart = git.using(GIT_WORK_TREE=str(folder), GIT_INDEX_FILE=str(Path(scratch, "index")))
        try:
            yield replace(apart, folder=folder)
        except GitError as error:
            raise type(error)(str(error).replace(str(folder), str(git.folder))) from None


def are_remembered(commit: str) -> bool:
    return commit in _remembered


def carry_over(old: str, new: str, changed: Iterable[str]) -> bool:
    """Whether the paths in which two commits differ leave the attributes as they were."""
    same = not any(path.endswith(_FILE) for path in changed)
    if same and (found := _remembered.get(old)) is not None:
        _remember(new, found)
    return same


def _remember(commit: str, files: dict[str, str]) -> None:
    if len(_remembered) >= _MOST_REMEMBERED:
        _remembered.clear()
    if ID.fullmatch(commit):
        _remembered[commit] = files


def files(git: Git, commit: str) -> dict[str, str]:
    """The text of each `.gitattributes` in a commit."""
    if (found := _remembered.get(commit)) is None:
        listed = git.records("ls-tree", "-rz", "--full-tree", "--end-of-options", commit)
        entries = (each.split("\t", 1) for each in listed if each.endswith(_FILE))
        found = {
            path: git("cat-file", "blob", facts.split()[2])
            for facts, path in entries
            if facts.startswith("100") and _is_one(PurePosixPath(path))
        }
        _remember(commit, found)
    return found


def _is_one(path: PurePosixPath) -> bool:
    """A job can make a commit with any names in it."""
    return path.name == _FILE and not path.is_absolute() and ".." not in path.parts
