"""What is wrong with a file that someone wrote, worded so that one try mends it."""

import difflib
import json
from collections.abc import Iterable
from typing import NoReturn

from pydantic_core import PydanticCustomError

from tutti.lib.errors import Reason, Refusal
from tutti.lib.model import Model

KeyPath = tuple[str | int, ...]

MAX_PROBLEMS = 5000
LONGEST_EXCERPT = 120
LONGEST_TYPO = 48


class Problem(Model):
    """One mistake in a file, with its line and key."""

    line: int
    key: str
    """Such as `tasks[2].model`. Empty if the problem lies in no key."""
    message: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.key + ': ' if self.key else ''}{self.message}"


class Problems:
    """The problems of one file, collected to refuse it once with all of them."""

    def __init__(self, reason: Reason, subject: str) -> None:
        self.reason: Reason = reason
        self.subject = subject
        self._found: list[Problem] = []

    def add(self, line: int, message: str, path: KeyPath = ()) -> None:
        self._found.append(Problem(line=line, key=_dotted(path), message=message))
        if len(self._found) == MAX_PROBLEMS:
            raise self.refusal()

    def fail(self, line: int, message: str) -> NoReturn:
        """Refuse now, for a problem that keeps the rest of the file from being read."""
        self.add(line, message)
        raise self.refusal()

    def refuse_if_any(self) -> None:
        if self._found:
            raise self.refusal()

    def refusal(self) -> Refusal:
        found = sorted(self._found, key=lambda problem: problem.line)
        count = "1 problem" if len(found) == 1 else f"{len(found):,} problems"
        more = " or more" if len(found) == MAX_PROBLEMS else ""
        lines = [f"{self.subject} has {count}{more}:", *(f"  {problem}" for problem in found)]
        problems = [problem.model_dump(mode="json") for problem in found]
        return Refusal(self.reason, "\n".join(lines), problems=problems)


def invalid_key(key: str, message: str) -> PydanticCustomError:
    """For the validator of a whole model to raise, when one of its keys is to blame."""
    return PydanticCustomError("invalid_key", "{message}", {"key": key, "message": message})


def excerpt(text: str) -> str:
    """Someone's text as part of a message: short, on one line, harmless in a terminal."""
    shown = text if len(text) <= LONGEST_EXCERPT else text[:LONGEST_EXCERPT] + "..."
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in shown)


def quoted(text: str) -> str:
    return f"`{excerpt(text)}`"


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is most likely a slip for."""
    if len(word) > LONGEST_TYPO:
        return None
    folded = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower(), folded, n=1, cutoff=0.7)
    return folded[matches[0]] if matches else None


def _dotted(path: KeyPath) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{excerpt(step)}" for step in path)
    return "".join(steps).removeprefix(".")
