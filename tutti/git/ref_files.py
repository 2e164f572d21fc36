"""Refs as Git's `files` format stores them, which is far cheaper than a process for each question.

Whatever is not plain raises `Unclear`, and the caller then asks Git.
"""

import os
import re
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO

from tutti.git.command import Git
from tutti.lib.files import flush

ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
SYMBOLIC = "ref: "
MOST_LOOSE = 200
LONGEST_PACKED = 256 * 1024
"""With more than these, Git is faster."""

_PLAINLY = os.O_NOFOLLOW | os.O_NONBLOCK
_NAME = re.compile(r"refs/(heads|tags|remotes|replace|tutti|stash)(/[\w+-]+(\.(?!lock)[\w+-]+)*)*")


class Unclear(Exception):
    """The error for refs whose files give no sure answer, so that Git must be asked."""


def read(git: Git, ref: str) -> str | None:
    """The id that a ref holds. None if there is no such ref."""
    with _folder(git) as folder:
        if ref == "HEAD" and "GIT_DIR" in git.env:
            found = _text(git.git_folder / ref)
            return read(git, found.removeprefix(SYMBOLIC)) if SYMBOLIC in found else found
        return _follow(folder, ref)


def branch_of(git: Git, head: Path) -> str | None:
    """The full name of the branch that a HEAD file is on."""
    with _folder(git) as folder:
        if ID.fullmatch(found := _text(head)):
            return None
        if SYMBOLIC in (_stored(folder, name := found.removeprefix(SYMBOLIC)) or ""):
            raise Unclear
        return name


def listing(git: Git, prefixes: Sequence[str]) -> dict[str, str]:
    """What each ref at or below the prefixes holds: an id, or `SYMBOLIC` and a name."""
    with _folder(git) as folder:
        tops = [each.removesuffix("/") for each in prefixes]
        names = list(islice((name for top in tops for name in _loose(folder, top)), MOST_LOOSE))
        if len(names) == MOST_LOOSE:
            raise Unclear
        # Loose ones first, as Git reads them, so that none is missed while they are being packed.
        loose = {name: _stored(folder, name) for name in names}
        below = tuple(f"{top}/" for top in tops)
        found = {ref: id for ref, id in _packed(folder).items() if f"{ref}/".startswith(below)}
        return found | {ref: text for ref, text in loose.items() if text and _follow(folder, ref)}


def write(git: Git, ref: str, commit: str, expected: str | None) -> None:
    """As `git update-ref` does, under the same lock. The commit must be a loose object."""
    with _folder(git) as folder:
        is_here = ID.fullmatch(commit) and (folder / "objects" / commit[:2] / commit[2:]).exists()
        if not is_here or not _NAME.fullmatch(ref):
            raise Unclear
        if any(ref.startswith(f"{x}/") or x.startswith(f"{ref}/") for x in _packed(folder)):
            raise Unclear
        *above, name = ref.split("/")
        lock = f"{name}.lock"
        with _inside(folder, above) as parent, _open(lock, "xb", parent) as file:
            try:
                old = _stored(folder, ref) or ""
                if expected not in (None, old) or SYMBOLIC in old:
                    raise Unclear
                file.write(f"{commit}\n".encode())
                file.flush()
                flush(file.fileno())
                if ref.startswith("refs/heads/") and old != commit:
                    _log(folder, ref, old or "0" * len(commit), commit)
                os.replace(lock, name, src_dir_fd=parent, dst_dir_fd=parent)
            except BaseException:
                os.unlink(lock, dir_fd=parent)
                raise
            flush(parent)


def _log(folder: Path, ref: str, old: str, new: str) -> None:
    *above, name = ref.split("/")
    with _inside(folder, ["logs", *above]) as parent, _open(name, "ab", parent) as log:
        log.write(f"{old} {new} Tutti <tutti@localhost> {int(time.time())} +0000\n".encode())


@contextmanager
def _inside(folder: Path, names: Sequence[str]) -> Iterator[int]:
    """A folder below another, made if need be. No link is followed, since a job may plant one."""
    with ExitStack() as opened:
        opened.callback(os.close, parent := os.open(folder, os.O_DIRECTORY))
        for name in names:
            with suppress(FileExistsError):
                os.mkdir(name, dir_fd=parent)
                flush(parent)
            parent = os.open(name, os.O_DIRECTORY | _PLAINLY, dir_fd=parent)
            opened.callback(os.close, parent)
        yield parent


def _open(name: str | Path, mode: str, parent: int | None = None) -> IO[bytes]:
    def opener(path: str, flags: int) -> int:
        return os.open(path, flags | _PLAINLY, 0o666, dir_fd=parent)

    return open(name, mode, opener=opener)


@contextmanager
def _folder(git: Git) -> Iterator[Path]:
    try:
        if not git.store or not (git.store / "refs").is_dir() or (git.store / "reftable").exists():
            raise Unclear
        yield git.store
    except OSError:
        raise Unclear from None


def _follow(folder: Path, ref: str) -> str | None:
    found = _stored(folder, ref)
    if found and SYMBOLIC in found:
        found = _stored(folder, found.removeprefix(SYMBOLIC))
    if found and SYMBOLIC in found:
        raise Unclear
    return found


def _stored(folder: Path, ref: str) -> str | None:
    if not _NAME.fullmatch(ref):
        raise Unclear
    try:
        return _text(folder / ref)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return _packed(folder).get(ref)


def _text(file: Path) -> str:
    text = os.fsdecode(_bytes(file, 4096)).removesuffix("\n")
    if not (ID.fullmatch(text) or text.startswith(f"{SYMBOLIC}refs/")):
        raise Unclear
    return text


def _bytes(file: Path, most: int) -> bytes:
    with _open(file, "rb") as opened:
        status = os.fstat(opened.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_size > most:
            raise Unclear
        return opened.read(status.st_size)


def _loose(folder: Path, name: str) -> Iterator[str]:
    try:
        entries = list(os.scandir(folder / name))
    except FileNotFoundError:
        return
    except NotADirectoryError:
        yield name
        return
    for entry in entries:
        inner = f"{name}/{entry.name}"
        yield from _loose(folder, inner) if entry.is_dir(follow_symlinks=False) else [inner]


def _packed(folder: Path) -> dict[str, str]:
    try:
        return _parse(_bytes(folder / "packed-refs", LONGEST_PACKED))
    except FileNotFoundError:
        return {}


@lru_cache(maxsize=16)
def _parse(packed: bytes) -> dict[str, str]:
    lines = (line for line in os.fsdecode(packed).split("\n") if line[:1] not in "#^")
    found = {ref: id for id, _, ref in (line.partition(" ") for line in lines)}
    if not all(map(ID.fullmatch, found.values())):
        raise Unclear
    return found
