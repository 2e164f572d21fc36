"""Finds, in what a program printed, a path that the sandbox denied, and the line that allows it."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tutti.sandbox.policy import DEVICES, Policy

MOST_NAMED = 3
MOST_LINES = 200

_REFUSED = re.compile(
    r"permission denied|read-only file ?system|operation not permitted|\b(EACCES|EROFS|EPERM)\b",
    re.IGNORECASE,
)
_ABSENT = re.compile(r"no such file|not (exist|found)|\bENOENT\b|(cannot|not) connect", re.I)
_QUOTES = "'\"`\u2018\u2019"
_PATH = re.compile(
    rf"[{_QUOTES}](/[^{_QUOTES}\n]+)[{_QUOTES}]"
    rf"|(?:(?<![\w.:/~-])|(?<=unix://))(/[^\s:,;(){_QUOTES}]+)"
)


@dataclass(frozen=True)
class Denials:
    """The finder of paths that the sandbox denied, in what a program printed."""

    policy: Policy
    never: list[Path]
    """What no advice may open: Tutti's state, the user's checkout and the worktrees."""

    def explain(self, output: str) -> list[str]:
        advice = (self._about(path, refused) for path, refused in _suspects(output))
        return list(dict.fromkeys(filter(None, advice)))[:MOST_NAMED]

    def _about(self, path: Path, refused: bool) -> str:
        policy = self.policy
        if os.path.exists(path) and path.is_socket() and not policy.may_call(path):
            return _allowing("calling", path, "sockets", path)
        access = policy.access(path)
        # What is hidden may also seem to be absent.
        if access == "none" and os.path.exists(path):
            doing, key, whole = "reading", "read", policy.governing(path)
            if whole == DEVICES:
                doing, key, whole = "using", "write", path
        elif access != "write" and refused and _user_could_write(path):
            doing, key, whole = "writing", "write", _worth_allowing(path)
        else:
            return ""
        if any(map(path.is_relative_to, self.never)):
            return f"The sandbox denied {doing} {_short(path)}. Jobs must stay out of there."
        return _allowing(doing, path, key, whole)


def _suspects(output: str) -> Iterator[tuple[Path, bool]]:
    """Some tools name the path a few lines before or after the cause."""
    lines = output.splitlines()
    telling = [n for n, line in enumerate(lines) if _REFUSED.search(line) or _ABSENT.search(line)]
    for number in telling[-MOST_LINES:]:
        refused, names = bool(_REFUSED.search(lines[number])), _paths(lines[number])
        if refused and not names:
            near = lines[max(0, number - 3) : number + 2]
            names = _paths("\n".join(each for each in near if _is_half_of_it(each)))
        # The first of several is usually the program that complains.
        for name in names[-1:] if refused else names:
            if "\0" not in name:
                yield Path(os.path.realpath(name)), refused


def _is_half_of_it(line: str) -> bool:
    """It says what failed, and not why."""
    says_why = _REFUSED.search(line) or _ABSENT.search(line)
    return not says_why and bool(re.search(r"fail|could not|cannot|unable|path", line, re.I))


def _paths(text: str) -> list[str]:
    return [quoted or bare.rstrip(".") for quoted, bare in _PATH.findall(text[:4000])]


def _user_could_write(path: Path) -> bool:
    """Otherwise the sandbox was not the cause."""
    return os.access(next(each for each in (path, *path.parents) if os.path.exists(each)), os.W_OK)


def _worth_allowing(path: Path) -> Path:
    """The tool's own folder, where that shows. Never all of the home, or of `~/.config`."""
    home = Path.home().resolve()
    shared = [home / each for each in (".local/share", ".local/state", ".config", ".cache", "")]
    for folder in shared:
        if path.is_relative_to(folder) and path != folder:
            own = folder / path.relative_to(folder).parts[0]
            if folder != home or own.name.startswith("."):
                return own
    return path


def _allowing(doing: str, path: Path, key: str, whole: Path) -> str:
    name = _short(whole)
    value = name if re.fullmatch(r"[\w~/.@+-]+", name) else json.dumps(name, ensure_ascii=False)
    return (
        f"The sandbox denied {doing} {_short(path)}. To allow it, add this to config.yaml: "
        f"`sandbox: {{{key}: [{value}]}}`"
    )


def _short(path: Path) -> str:
    home = Path.home().resolve()
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)
