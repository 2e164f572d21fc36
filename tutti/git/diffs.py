"""What changed between two commits, in bounded sizes."""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from tutti.git import attributes
from tutti.git.command import Git, readable, split
from tutti.git.ref_files import ID
from tutti.lib.model import Model

MAX_LISTED_FILES = 100
PATCH_LIMIT = 1024 * 1024
_OPENING = 16 * 1024
_MOST_REMEMBERED = 64

_Counted = tuple[list[str], str, str]
"""A file's counts of lines, its old name if it had another, and its name."""

_openings: dict[tuple[Path, str, str], bytes] = {}
"""How the patches of the latest diffstats begin, since a planner is shown that next."""


class FileChange(Model):
    """One changed file, with its counts of lines."""

    path: str = ""
    renamed_from: str = ""
    insertions: int = 0
    deletions: int = 0


class Diffstat(Model):
    """The files that differ between two commits, with the totals."""

    files_changed: int = 0
    insertions: int = 0
    deletions: int = 0
    files: list[FileChange] = []
    """Only the first ones, by default a hundred. The totals count them all."""


class Patch(Model):
    """The text of a diff, and whether it was cut."""

    text: str = ""
    truncated: bool = False


def _diff(old: str, new: str, *options: str) -> tuple[str, ...]:
    # Unlike `git diff`, this ignores the user's colours, prefixes and external tools.
    return (
        "diff-tree",
        "-r",
        "--ignore-submodules=none",
        *options,
        "--end-of-options",
        old,
        new,
        "--",
    )


def diffstat(git: Git, old: str, new: str, listed: int, search: str) -> Diffstat:
    stat = Diffstat()
    # Finding the attributes of a commit means listing all its files, and they seldom change.
    guess = new if attributes.are_remembered(new) else old
    files, opening = _counted(git, old, new, guess)
    changed = (name for _, *names in files for name in names)
    if guess != new and not attributes.carry_over(old, new, changed):
        files, opening = _counted(git, old, new, new)
    if opening is not None and ID.fullmatch(old) and ID.fullmatch(new):
        if len(_openings) >= _MOST_REMEMBERED:
            _openings.clear()
        _openings[git.folder, old, new] = opening
    for counts, before, path in files:
        if search.casefold() not in path.casefold():
            continue
        added, removed = (0 if count == "-" else int(count) for count in counts)
        stat.files_changed += 1
        stat.insertions += added
        stat.deletions += removed
        if len(stat.files) < listed:
            names = {"path": readable(path), "renamed_from": readable(before)}
            stat.files.append(FileChange(**names, insertions=added, deletions=removed))
    return stat


def _counted(git: Git, old: str, new: str, by: str) -> tuple[list[_Counted], bytes | None]:
    """With the opening of the patch, unless the files are very many. `by` gives the attributes."""
    options = ("--numstat", "--find-renames", "-z")
    with attributes.of(git, by) as git:
        output = git.first_bytes(*_diff(old, new, *options, "--patch"), count=2 * _OPENING)
        counts, _, opening = output.partition(b"\0\0")
        fits = len(counts) + 2 <= _OPENING
        listed = split(os.fsdecode(counts)) if fits else git.records(*_diff(old, new, *options))
    records = iter(listed)
    # The two names of a rename follow as records of their own.
    files = [
        (lines, "", path) if path else (lines, next(records), next(records))
        for *lines, path in (record.split("\t", 2) for record in records)
    ]
    return files, opening[:_OPENING] if fits else None


def patch(git: Git, old: str, new: str, paths: Sequence[str], limit: int) -> Patch:
    output = _openings.get((git.folder, old, new))
    if output is None or paths or limit >= _OPENING:
        command = (*_diff(old, new, "--patch", "--find-renames"), *paths)
        with attributes.of(git, new) as git:
            output = git.using(GIT_LITERAL_PATHSPECS="1").first_bytes(*command, count=limit + 1)
    truncated = len(output) > limit
    if truncated:
        output = output[: output.rfind(b"\n", 0, limit) + 1]
    return Patch(text=output.decode(errors="replace"), truncated=truncated)


def pour_patch(git: Git, old: str, new: str, paths: Sequence[str], into: IO[bytes]) -> None:
    command = (*_diff(old, new, "--patch", "--binary", "--find-renames"), *paths)
    git.using(GIT_LITERAL_PATHSPECS="1").pour(*command, into=into)


def changes(git: Git, old: str, new: str) -> dict[str, str]:
    """Git's letter for each path that differs, such as `D`. A rename is a `D` and an `A`."""
    records = git.records(*_diff(old, new, "--name-status", "--no-renames", "-z"))
    attributes.carry_over(old, new, records[1::2])
    return dict(zip(records[1::2], records[::2], strict=True))


def contents(git: Git, commit: str, paths: Sequence[str]) -> dict[str, str]:
    """The text of those paths that are files in a commit."""
    if not (asked := [path for path in paths if "\n" not in path]):
        return {}
    lines = b"".join(os.fsencode(f"{commit}:{path}\n") for path in asked)
    reply = io.BytesIO(
        os.fsencode(git("cat-file", "--batch=%(objecttype) %(objectsize)", stdin=lines))
    )
    found = {}
    for path in asked:
        kind, _, size = reply.readline().rstrip().rpartition(b" ")
        data = reply.read(int(size) + 1)[: int(size)] if size.isdigit() else b""
        if kind == b"blob":
            found[path] = data.decode("utf-8-sig", "replace")
    return found
