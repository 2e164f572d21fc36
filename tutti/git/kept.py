"""What `keep` lets stay in a worktree, and the setup commands that may be skipped for it.

`keep` and `inputs` are rules, as `patterns.rooted` gives them. `admin` is its Git folder.
"""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from pydantic import TypeAdapter

from tutti.config.checkout_mark import LENDER
from tutti.git import copying, reuse
from tutti.git.command import Git, readable, split
from tutti.git.patterns import matching
from tutti.lib.files import delete, write_durably
from tutti.lib.model import Model

_SETUPS = "tutti-setups.json"
_LEFT = "tutti-kept"
"""Lists what an idle worktree holds."""


class _Setup(Model):
    """A setup command with `inputs` that has begun in this worktree."""

    definition: str
    rules: list[str] = []
    inputs: str
    untracked_before: list[str]
    kept: list[str] | None = None
    """What must be there for it to be skipped. Absent until it succeeds, or if it never may."""
    ended: bool = False
    occasion: str = ""
    skipped: bool = False
    """On that occasion."""


_LIST = TypeAdapter(list[_Setup])


def present(git: Git, keep: Sequence[str]) -> list[str]:
    return list(map(readable, matching(git, keep, "--others", "--directory")))


def begin_setup(
    git: Git,
    admin: Path,
    position: int,
    definition: str,
    inputs: Sequence[str],
    keep: Sequence[str],
    occasion: str,
) -> bool:
    setups, kept = _read(admin), present(git, keep)
    files = _input_files(git, inputs, kept)
    digest = copying.digest(git.folder, files)
    for last in setups[position : position + 1]:
        if occasion and last.occasion == occasion:
            return not last.skipped
        same = files and (last.definition, last.inputs) == (definition, digest)
        if same and last.kept is not None and set(last.kept) <= set(kept):
            last.occasion, last.skipped = occasion, True
            _write(admin, setups)
            return False
    now = _Setup(
        definition=definition,
        rules=list(inputs),
        inputs=digest,
        untracked_before=_untracked(git),
        occasion=occasion,
    )
    _write(admin, [*setups[:position], now])
    return True


def end_setup(git: Git, admin: Path, position: int, keep: Sequence[str]) -> None:
    setups = _read(admin)
    for setup in (each for each in setups[position : position + 1] if not each.ended):
        made, kept = set(_untracked(git)) - set(setup.untracked_before), present(git, keep)
        # Skipping a command whose output is not kept would leave that output missing.
        lasts = not made or any(each.startswith(tuple(made)) for each in kept)
        setup.kept, setup.ended = kept if lasts else None, True
        _write(admin, setups)


def mark_idle(git: Git, admin: Path, keep: Sequence[str], copied: Collection[str]) -> None:
    """Note what is to stay, if there is anything. `strip` then removes the rest."""
    inside = git.folder.resolve()
    for copy in (git.folder / name for name in copied):
        if copy.parent.resolve().is_relative_to(inside):
            delete(copy)
    found = matching(git, keep, "--others", "--directory")
    # A link may lead into the user's checkout, which the next setup would then write.
    staying = [path for path in found if not (git.folder / path).is_symlink()]
    setups, kept = _read(admin), list(map(readable, found))
    for setup in setups:
        # Whoever changed the inputs may have installed something else.
        if setup.inputs != copying.digest(git.folder, _input_files(git, setup.rules, kept)):
            setup.kept = None
    if staying:
        _write(admin, setups)
        write_durably(admin / _LEFT, os.fsencode("\0".join(staying)))


def is_idle(admin: Path) -> bool:
    return (admin / _LEFT).exists()


def mark_in_use(admin: Path) -> None:
    (admin / _LEFT).unlink(missing_ok=True)


def strip(worktree: Path, admin: Path) -> None:
    """Leave an idle worktree only what stays and what Git checked out, and no repository."""
    # A repository gets its settings before any file is written, and loses them afterwards.
    if (admin / "config").exists():
        strip_files(worktree, admin)
    for path in admin.iterdir():
        if path.name not in (LENDER, _SETUPS, _LEFT, reuse.FOLDER):
            delete(path)


def strip_files(worktree: Path, admin: Path) -> None:
    staying = {path.removesuffix("/") for path in split(os.fsdecode((admin / _LEFT).read_bytes()))}
    tracked = reuse.files(admin)
    holding, checked_out = _folders_above(staying), _folders_above(tracked)
    mode = reuse.folder_mode(admin) if tracked else None
    folders = [""] if worktree.is_dir() else []
    while folders:
        for entry in list(os.scandir(worktree / (folder := folders.pop()))):
            if (path := folder + entry.name) in staying:
                continue
            if not entry.is_dir(follow_symlinks=False):
                if path not in tracked:
                    os.unlink(entry)
            elif path in holding or (path in checked_out and entry.stat().st_mode == mode):
                folders.append(f"{path}/")
            else:
                delete(Path(entry))


def _folders_above(paths: Collection[str]) -> set[str]:
    found: set[str] = set()
    while paths := {path.rpartition("/")[0] for path in paths} - found - {""}:
        found.update(paths)
    return found


def _input_files(git: Git, inputs: Sequence[str], kept: Sequence[str]) -> list[str]:
    folders = tuple(each for each in kept if each.endswith("/"))
    found = matching(git, inputs, "--cached", "--others")
    return [path for path in found if not path.startswith(folders)]


def _untracked(git: Git) -> list[str]:
    return list(map(readable, git.records("ls-files", "-z", "--others", "--directory")))


def _read(admin: Path) -> list[_Setup]:
    return _LIST.validate_json((admin / _SETUPS).read_bytes()) if (admin / _SETUPS).exists() else []


def _write(admin: Path, setups: list[_Setup]) -> None:
    write_durably(admin / _SETUPS, _LIST.dump_json(setups))
