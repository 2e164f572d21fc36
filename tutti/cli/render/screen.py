"""Output for people. Every string is shown as plain text, never read as markup."""

import sys
import time
from collections.abc import Iterable
from functools import cache

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tutti.cli.base import Json, printable, wants_json
from tutti.progress.tones import tone_of

_TONES = {
    "neutral": "dim",
    "active": "cyan",
    "success": "green",
    "warning": "yellow",
    "error": "red",
}


@cache
def console() -> Console:
    """With `--json`, standard output is kept for the JSON."""
    shown = Console(stderr=wants_json(), markup=False, highlight=False, emoji=False)
    if not shown.is_terminal:
        shown.width = 200
    return shown


def interactive() -> bool:
    return sys.stdin.isatty() and console().is_terminal


def text(value: object, style: str = "") -> Text:
    return Text(printable(str(value)), style)


def say(*parts: str | Text, style: str = "") -> None:
    """Never wrapped, so that a command can be copied."""
    line = Text.assemble(
        *(text(part) if isinstance(part, str) else part for part in parts), style=style
    )
    console().print(line, soft_wrap=True)


def heading(title: str) -> None:
    console().print()
    say(title, style="bold")


def indented(shown: RenderableType, by: int = 2) -> None:
    draw(Padding(shown, (0, 0, 0, by), expand=False))


def draw(shown: RenderableType) -> None:
    """Without the spaces that fill each line, which a pipe or a narrowed window would show."""
    for segments in console().render_lines(shown, pad=False):
        line = Text.assemble(*((each.text, each.style or "") for each in segments))
        line.rstrip()
        console().print(line, soft_wrap=True)


def state(name: str) -> Text:
    """Of a part that has no progress of its own, such as a step or a check."""
    return text(name.replace("_", " "), _TONES[tone_of(name)])


def verdict(found: Json) -> Text:
    """Anything to which the daemon has given a label and a tone."""
    return text(found["label"], _TONES[found["tone"]])


def table(columns: Iterable[str], rows: Iterable[Iterable[str | Text]]) -> Table:
    names = list(columns)
    shown = Table(box=None, pad_edge=False, header_style="dim", show_header=any(names))
    for name in names:
        shown.add_column(name, overflow="fold")
    for row in rows:
        shown.add_row(*(text(cell) if isinstance(cell, str) else cell for cell in row))
    return shown


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= size * (1 if unit == "min" else 2):
            return f"{seconds // size:.0f} {unit}"
    return f"{max(0, seconds):.0f} s"


def age(unix_ms: int) -> str:
    return duration(time.time() - unix_ms / 1000)


def diffstat_line(diffstat: Json) -> str:
    files = diffstat["filesChanged"]
    return f"{files} file{'s' * (files != 1)}, +{diffstat['insertions']} -{diffstat['deletions']}"


def usage_line(usage: Json | None) -> str:
    if not usage:
        return "not reported"
    tokens = sum(count for name, count in usage.items() if name.endswith("Tokens"))
    return f"{tokens:,} tokens" + ("" if usage["costUsd"] is None else f", ${usage['costUsd']:.2f}")
