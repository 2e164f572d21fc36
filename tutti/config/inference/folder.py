"""A project's files, as a fresh clone would have them. One that cannot be parsed says nothing."""

import json
import os
import re
import shutil
import tomllib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Set
from configparser import ConfigParser
from configparser import Error as IniError
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import yaml

LARGEST_FILE = 1024**2
_INSTALLED = {"node_modules", "venv", ".venv", ".git", ".tox", "target", "__pycache__"}


@dataclass(frozen=True)
class Folder:
    """A folder of the project, as inference reads it. Names are relative to it."""

    path: Path
    files: Set[str]
    """Without those that Git ignores."""
    untracked: Set[str] = frozenset()
    search_path: str = os.defpath

    @classmethod
    def outside_git(cls, path: Path, search_path: str) -> Self:
        files: list[str] = []
        for folder, below, names in os.walk(path):
            inside = Path(folder).relative_to(path)
            below[:] = set(below) - _INSTALLED if len(inside.parts) < 4 else []
            files += ((inside / name).as_posix() for name in names)
        return cls(path, set(files), search_path=search_path)

    def below(self, name: str) -> Self:
        if name in ("", "."):
            return self
        inside = {each.removeprefix(f"{name}/"): each for each in self._starting_with(f"{name}/")}
        untracked = {each for each, whole in inside.items() if whole in self.untracked}
        return replace(self, path=self.path / name, files=set(inside), untracked=untracked)

    def find(self, *patterns: str) -> list[str]:
        """In the order of the patterns. `*` stays within a name, and `**/` is any folders."""
        found: list[str] = []
        for pattern in patterns:
            candidates = self._starting_with(re.split(r"[*?\[]", pattern)[0])
            found += filter(re.compile(_expression(pattern)).fullmatch, candidates)
        return list(dict.fromkeys(found))

    def has(self, *patterns: str) -> bool:
        return bool(self.find(*patterns))

    def commits(self, *patterns: str) -> bool:
        return any(name not in self.untracked for name in self.find(*patterns))

    def members(self, patterns: Iterable[str], manifest: str) -> list[str]:
        """The folders of a workspace. A pattern that starts with `!` leaves some out."""
        found: set[str] = set()
        for pattern in patterns:
            names = self.find(os.path.normpath(f"{pattern.lstrip('!') or '.'}/{manifest}"))
            found = found - set(names) if pattern.startswith("!") else found | set(names)
        return sorted(os.path.dirname(name) for name in found - {manifest})

    def can_run(self, program: str) -> bool:
        return bool(shutil.which(program, path=self.search_path))

    def text(self, *patterns: str) -> str:
        return "\n".join(map(self.read, self.find(*patterns)))

    def says(self, expression: str, *patterns: str) -> bool:
        return bool(re.search(expression, self.text(*patterns), re.MULTILINE))

    def read(self, name: str) -> str:
        if not (file := self.path / name).is_file():
            return ""
        with file.open(encoding="utf-8-sig", errors="replace") as opened:
            return opened.read(LARGEST_FILE)

    def data(self, name: str) -> Any:
        parse = _PARSERS[name.rpartition(".")[2]]
        try:
            return parse(self.read(name)) if name in self.files else None
        except (ValueError, IniError, yaml.YAMLError, RecursionError):
            return None

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.files)

    def _starting_with(self, start: str) -> list[str]:
        names = self._sorted
        return names[bisect_left(names, start) : bisect_left(names, f"{start}\U0010ffff")]


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: Any, *keys: str) -> dict[str, Any]:
    return found if isinstance(found := at(value, *keys), dict) else {}


def items(value: Any, *keys: str) -> list[Any]:
    """Many formats take one item in place of a list."""
    return found if isinstance(found := at(value, *keys), list) else [found] if found else []


def strings(value: Any, *keys: str) -> list[str]:
    return [each for each in items(value, *keys) if isinstance(each, str)]


def _expression(pattern: str) -> str:
    wildcards = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}
    parts = re.findall(r"\*\*/|\[[-_.]+\]|.", pattern)
    return "".join(wildcards.get(each, each if each[1:] else re.escape(each)) for each in parts)


def _ini(text: str) -> dict[str, dict[str, str]]:
    (ini := ConfigParser(interpolation=None, strict=False)).read_string(text)
    return {name: dict(ini[name]) for name in ini}


def _yaml(text: str) -> Any:
    """Every value stays text, such as GitHub's `on`, and no tag is obeyed."""
    return yaml.load(text, yaml.BaseLoader)


_PARSERS: dict[str, Callable[[str], Any]] = {
    "json": json.loads,
    "toml": tomllib.loads,
    "Pipfile": tomllib.loads,
    "ini": _ini,
    "cfg": _ini,
    "yml": _yaml,
    "yaml": _yaml,
}
