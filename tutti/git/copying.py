"""Untracked files, such as `.env`, that a worktree needs from the user's checkout."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from tutti.git.command import Git

INCLUDE_FILE = ".worktreeinclude"


def wanted_files(checkout: Git, prefix: str, patterns: Sequence[str]) -> list[str]:
    """The untracked files that `patterns` or a `.worktreeinclude` name, relative to the root."""
    rules = []
    for folder in dict.fromkeys(("", prefix)):
        if (file := checkout.folder / folder / INCLUDE_FILE).is_file():
            rules += _rooted(file.read_text("utf-8-sig", "replace").splitlines(), folder)
    rules += _rooted(patterns, prefix)
    if not rules:
        return []
    excludes = [f"--exclude={rule}" for rule in rules]
    found = checkout.records("ls-files", "-z", "--others", "--ignored", *excludes)
    return [path for path in found if not path.endswith("/")]


def copy_files(paths: Iterable[str], checkout: Path, worktree: Path) -> list[str]:
    """Copy files, except where the worktree has its own. Gives those that were copied."""
    copied = []
    inside = worktree.resolve()
    for path in paths:
        source, target = checkout / path, worktree / path
        if os.path.lexists(target) or not target.parent.resolve().is_relative_to(inside):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink() and not _stays_inside(source, checkout):
            target.symlink_to(source.parent / source.readlink())
        else:
            shutil.copy2(source, target, follow_symlinks=False)
        copied.append(path)
    return copied


def _stays_inside(link: Path, checkout: Path) -> bool:
    return Path(os.path.normpath(link.parent / link.readlink())).is_relative_to(checkout)


def _rooted(patterns: Iterable[str], folder: str) -> list[str]:
    """Rewrite the lines of a .gitignore in `folder` as lines of one at the root."""
    base = "/" + re.sub(r"[\\*?\[]", r"\\\g<0>", folder) if folder else ""
    rules = []
    for line in map(str.strip, patterns):
        if line and not line.startswith("#"):
            sign, pattern = ("!", line[1:]) if line.startswith("!") else ("", line)
            depth = "" if "/" in pattern.rstrip("/") else "**/"
            rules.append(f"{sign}{base}/{depth}{pattern.lstrip('/')}")
    return rules
