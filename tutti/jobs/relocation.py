"""Turns paths into the user's checkout into paths into a job's worktree.

Otherwise a check would import, run or build the checkout's files, and pass whatever the agent did.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tutti.config.variables import LOGIN, Variables, only, without

_AGENTS_LOGINS = "(CODEX|COPILOT|GEMINI_CLI)_HOME|(CLAUDE|OPENCODE)_CONFIG_DIR"
_OPTIONS = re.compile(r"(OPTS?|OPTIONS|FLAGS|ARGS)$")
_OF_CODE = re.compile(
    r"((?<!_)PATH|(NODE|LIBRARY|GEM|BUNDLE|PKG_CONFIG|PREFIX|INCLUDE|LOAD|MODULE)_PATH|LIBS?"
    r"|_(DIRS?|ROOT|HOME|PREFIX|PROJECT|ENVIRONMENT|PYTHON)|GEMFILE|GOWORK|GOBIN)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Relocation:
    """The mapping of paths in a checkout to those in a worktree."""

    checkout: Path
    worktree: Path

    @classmethod
    def between(cls, workspace: str, folder: str) -> Self | None:
        """`folder` is the workspace's folder in a worktree. Nothing moves for work in place."""
        here, there = Path(workspace).resolve(), Path(folder).resolve()
        levels = zip([here, *here.parents], [there, *there.parents], strict=False)
        top = next((pair for pair in levels if (pair[0] / ".git").exists()), None)
        if here == there or not top:
            return None
        # A home folder that is kept in Git also holds every tool that the user has installed.
        return cls(here, there) if Path.home().resolve().is_relative_to(top[0]) else cls(*top)

    def of_all(self, variables: Variables) -> dict[str, str]:
        kept = only(f"{LOGIN}|{_AGENTS_LOGINS}", variables)
        rest = without(f"{LOGIN}|{_AGENTS_LOGINS}", variables)
        return {name: self.of(name, value) for name, value in rest.items()} | kept

    def of(self, name: str, value: str) -> str:
        if _OPTIONS.search(name):
            paths = rf"(?:{re.escape(str(self.checkout))}|/)[^\s:;,'\"]*"
            return re.sub(paths, lambda path: self._moved(path[0], is_code=True), value)
        is_code = bool(_OF_CODE.search(name))
        return re.sub(r"(?<![^:;])/[^:;]*", lambda path: self._moved(path[0], is_code), value)

    def _moved(self, path: str, is_code: bool) -> str:
        if not (original := self._in_checkout(Path(os.path.normpath(path)))):
            return path
        moved = self.worktree / original.relative_to(self.checkout)
        is_code = is_code or os.access(original, os.X_OK)
        # What remains is data that no commit holds, such as a key or a database.
        if not (is_code or os.path.lexists(moved)):
            return path
        return f"{moved}{'/' * path.endswith('/')}"

    def _in_checkout(self, path: Path) -> Path | None:
        """Links are followed only on the way in, since one inside may lead out again."""
        for start in reversed([path, *path.parents]):
            if (real := Path(os.path.realpath(start))).is_relative_to(self.checkout):
                return real / path.relative_to(start)
        return None
