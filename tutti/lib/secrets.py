"""Keeps secrets out of what is stored and sent.

A process has one set of `known` secrets. Text for people is *redacted*, for good. Text on its way
to an agent is *sealed*: a secret gives way to a mark, and is put back when the agent gets the text.
"""

import json
import logging
import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path, PurePath

from tutti.lib.credentials import may_hold_secrets, secrets_in, secrets_in_file
from tutti.lib.files import write_durably

MASK = "[redacted]"
MOST_FILES = 200
_MARK_START = "redacted-"
_MARK = re.compile(_MARK_START + "[0-9a-f]{12}")
"""A plain word, so that YAML which holds one still parses."""
_COPIED = "copied-files.json"


class Redactor:
    """A function that masks a set of secrets in any text."""

    def __init__(self, secrets: Iterable[str]) -> None:
        # An agent's tool calls are JSON, as is much that programs print.
        forms = {form for each in secrets if each for form in (each, _as_in_json(each))}
        self._secrets = sorted(forms, key=len, reverse=True)
        self._in_json = [*map(_as_in_json, forms), _MARK_START]

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join([*map(re.escape, self._secrets), _MARK.pattern]))

    def __call__(self, text: str) -> str:
        return self.replace(text, lambda _: MASK)

    def replace(self, text: str, by: Callable[[re.Match[str]], str]) -> str:
        # Searching for each by itself is many times faster than the pattern.
        found = _MARK_START in text or any(secret in text for secret in self._secrets)
        return self._pattern.sub(by, text) if found else text

    def would_change(self, document: str) -> bool:
        """Any string of a JSON document."""
        return any(each in document for each in self._in_json)

    def split(self, text: str) -> tuple[str, str]:
        """For streams: the part that is safe to show, and an end that may begin a secret."""
        cut = min((_unfinished(text, secret) for secret in self._secrets), default=len(text))
        if cut < len(text):
            for match in self._pattern.finditer(text):
                if match.start() < cut < match.end():
                    cut = match.start()
        return self(text[:cut]), text[cut:]


class KnownSecrets:
    """The secrets that a process knows.

    Those of all work, since any text may be about any of it. None is ever forgotten.
    """

    def __init__(self) -> None:
        self.redact = Redactor(())
        self.values: frozenset[str] = frozenset()
        self._sealed: dict[str, str] = {}
        self._copied: dict[str, list[str]] = {}
        self._folder: Path | None = None
        self._changing = threading.RLock()

    def keep_in(self, folder: Path) -> None:
        """Go on from what an earlier process knew. It has sealed values, and names of files."""
        self._folder, self._copied = folder, _copied_files(folder)
        for path in folder.glob(f"{_MARK_START}*"):
            self._sealed[path.name] = os.fsdecode(path.read_bytes())
        self.add(self._sealed.values())
        for checkout, names in list(self._copied.items()):
            self.learn_files(Path(checkout), names)

    def add(self, values: Iterable[str]) -> None:
        with self._changing:
            if new := set(values) - self.values:
                self.values |= new
                self.redact = Redactor(self.values)

    def learn(self, variables: Mapping[str, str], also: Iterable[str] = ()) -> None:
        """`also` names variables that hold a secret whatever they are called."""
        named = [("token", variables[name]) for name in also if name in variables]
        self.add(secrets_in([*variables.items(), *named]))

    def learn_files(self, checkout: Path, names: Iterable[str]) -> None:
        """Of files that worktrees get as copies."""
        likely = sorted((each for each in names if may_hold_secrets(PurePath(each))), key=len)
        found = {name: secrets_in_file(checkout / name) for name in likely[:MOST_FILES]}
        self.add(value for values in found.values() for value in values)
        with self._changing:
            noted = self._copied.get(str(checkout), [])
            if self._folder and (new := [n for n in found if found[n] and n not in noted]):
                copied = self._copied | {str(checkout): [*noted, *new]}
                write_durably(self._folder / _COPIED, json.dumps(copied).encode())
                self._copied = copied

    def seal(self, text: str) -> str:
        return self.redact.replace(text, lambda found: self._mark_of(found[0]))

    def unseal(self, text: str) -> str:
        """A mark stays if its value is gone, as after a restore."""
        return _MARK.sub(lambda found: self._sealed.get(found[0], found[0]), text)

    def sealed_in(self, text: str) -> list[str]:
        return sorted({self._sealed[each] for each in _MARK.findall(text) if each in self._sealed})

    def _mark_of(self, value: str) -> str:
        if _MARK.fullmatch(value):
            return value
        with self._changing:
            if mark := next((mark for mark, each in self._sealed.items() if each == value), None):
                return mark
            # Random, so that it neither helps to guess the value nor can be guessed.
            mark = _MARK_START + os.urandom(6).hex()
            if self._folder:
                write_durably(self._folder / mark, os.fsencode(value))
            self._sealed[mark] = value
            return mark


def redact(text: str) -> str:
    """Call it before cutting a text short, since part of a secret is not recognised."""
    return known.redact(text)


def secrets_around(cwd: Path, folder: Path) -> set[str]:
    """Those in a job's own copies of the files that `folder` names."""
    tops = [each for each in (cwd, *cwd.parents) if os.path.exists(each / ".git")]
    names = {name for names in _copied_files(folder).values() for name in names}
    return {value for top in tops for name in names for value in secrets_in_file(top / name)}


class RedactingFormatter(logging.Formatter):
    """A log formatter that masks the known secrets."""

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def _copied_files(folder: Path) -> dict[str, list[str]]:
    return json.loads(path.read_bytes()) if (path := folder / _COPIED).exists() else {}


def _as_in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _unfinished(text: str, secret: str) -> int:
    start = text.find(secret[0], max(0, len(text) - len(secret) + 1))
    while start >= 0 and not secret.startswith(text[start:]):
        start = text.find(secret[0], start + 1)
    return len(text) if start < 0 else start


known = KnownSecrets()
