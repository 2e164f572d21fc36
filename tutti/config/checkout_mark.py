"""A file in a checkout's Git folder, by which the checkout is known again after it was moved."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

LENDER = "tutti-lender"
"""In the repository of a job's worktree, the link to the Git folder that it borrows from."""
_FILE = "tutti.checkout"


@dataclass(frozen=True)
class Mark:
    """The content of a checkout's mark: an id, and where the checkout was."""

    id: str
    path: str
    """The checkout's top folder, when it was marked."""


def top_of(folder: Path) -> Path | None:
    """Found without running Git, since every command asks."""
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)


def file_of(top: Path) -> Path:
    if (git := top / ".git").is_file():
        git = top / os.fsdecode(git.read_bytes()).removeprefix("gitdir: ").removesuffix("\n")
    return git / _FILE


def read_mark(top: Path) -> Mark | None:
    try:
        found = json.loads(file_of(top).read_bytes())
        return Mark(str(found["id"]), str(found["path"]))
    except (OSError, ValueError, TypeError, KeyError):
        return None


def was_marked_elsewhere(folder: Path) -> bool:
    """Whether the checkout around a folder was moved or copied since Tutti last saw it."""
    mark = (top := top_of(folder)) and read_mark(top)
    return bool(mark and mark.path != str(top))


def in_the_checkout(folder: Path) -> Path:
    """For a folder of one of Tutti's worktrees, the user's own that it stands for."""
    top = top_of(folder)
    if not (top and (lender := top.with_name(f"{top.name}.git") / LENDER).is_symlink()):
        return folder
    checkout = lender.readlink().parent
    with suppress(OSError, ValueError, KeyError):
        checkout = Path(json.loads((lender / _FILE).read_bytes())["path"])
    return checkout / folder.relative_to(top)
