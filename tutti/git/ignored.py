"""Files that an agent wrote and that no commit will hold, because Git ignores them."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from tutti.git import submodules
from tutti.git.command import Git, readable
from tutti.lib.files import delete, make_folder, sync
from tutti.lib.model import Model

MOST_NAMED = 20
MOST_IN_A_FOLDER = 5
_MADE_BY_TOOLS = re.compile(
    r"node_modules|__pycache__|.*\.(egg-info|pyc|tsbuildinfo)|\.[\w.-]*cache|\.coverage.*|\.DS_Store"
    r"|\.(git|tox|nox|hypothesis|gradle|next|turbo|nyc_output|yarn|bundle)"
)
_MARKS_OF_TOOLS = {"CACHEDIR.TAG", "pyvenv.cfg"}

Written = dict[str, list[str]]
"""Files, by the ignored file or folder under which they were found."""


class IgnoredFiles(Model):
    """The ignored files that an agent wrote."""

    files: list[str] = []
    """A folder with many is named as a whole."""
    more: int = 0
    """How many names are left out."""


def written_since(
    git: Git, since_ns: int, copies: Mapping[str, Path] = {}, more: Iterable[str] = ()
) -> Written:
    """Without dependencies and caches. Copies count, ignored or not, unless like their original."""
    written: Written = {}
    changed = [each for each in copies if changed_at(git.folder / each) > since_ns]
    seen = {git.folder / each for each in changed if _same(git.folder / each, copies[each])}
    for entry in (*entries(git), *changed, *more):
        # A folder that ignores itself, as a virtualenv does, is listed entry by entry.
        if any(is_a_tools(git.folder / each) for each in Path(entry).parents[:-1]):
            continue
        files = {each for each in _files(git.folder / entry) if changed_at(each) > since_ns}
        if new := files - seen:
            written[entry] = sorted(str(each.relative_to(git.folder)) for each in new)
            seen |= new
    return written


def named(written: Written) -> IgnoredFiles:
    names = [
        readable(name)
        for entry, files in written.items()
        for name in (files if len(files) <= MOST_IN_A_FOLDER else [entry])
    ]
    return IgnoredFiles(files=names[:MOST_NAMED], more=len(names[MOST_NAMED:]))


def set_aside(written: Written, worktree: Path, folder: Path, *, link: bool) -> None:
    """Have the files in another folder too, durably. Its time of modification says since when.

    A hard `link` costs nothing, but is only for files that nothing will write again.
    """
    names = [name for files in written.values() for name in files]
    for name in names:
        source, target = worktree / name, folder / name
        make_folder(target.parent)
        delete(target)
        if link:
            with suppress(OSError, NotImplementedError):
                os.link(source, target, follow_symlinks=False)
        if not os.path.lexists(target):
            shutil.copy2(source, target, follow_symlinks=False)
            if not target.is_symlink():
                sync(target)
    for parent in {(folder / name).parent for name in names}:
        sync(parent)
    if names:
        os.utime(folder)


def entries(git: Git) -> Iterator[str]:
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    yield from git.records(*listing)
    for path in submodules.checked_out(git):
        yield from (f"{path}/{entry}" for entry in entries(git.at(git.folder / path)))


def _files(path: Path) -> Iterator[Path]:
    if is_a_tools(path):
        return
    if path.is_symlink() or path.is_file():
        yield path
        return
    with suppress(OSError):
        for child in path.iterdir():
            yield from _files(child)


def _same(copy: Path, original: Path) -> bool:
    with suppress(OSError):
        return filecmp.cmp(copy, original, shallow=False)
    return False


def is_a_tools(path: Path) -> bool:
    marked = any(os.path.lexists(path / mark) for mark in _MARKS_OF_TOOLS)
    return marked or bool(_MADE_BY_TOOLS.fullmatch(path.name))


def changed_at(path: Path) -> int:
    """Unlike the time of modification, this is new for a file that was moved or unpacked."""
    with suppress(OSError):
        return path.lstat().st_ctime_ns
    return 0
