"""Waits and their actions, drawn the same way wherever they show."""

import time

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from tutti.cli.base import Json
from tutti.cli.render import screen

QUIET_SECONDS = 30
"""An agent that was active more lately than this is simply at work."""
_PARTIES = {"user": "you", "agent": "an agent", "provider": "the provider", "tutti": "Tutti"}


def times(wait: Json) -> str:
    """How long it has lasted, until when, and when its agent was last active."""
    parts = [f"for {screen.age(wait['since'])}"]
    if wait["until"]:
        parts.append(f"until {_clock(wait['until'])}")
    if (last := wait["lastActivity"]) and time.time() - last / 1000 >= QUIET_SECONDS:
        parts.append(f"last active {screen.age(last)} ago")
    return ", ".join(parts)


def headline(wait: Json) -> Text:
    """An inbox item begins with the title of its work."""
    title = f"{wait['title']}  " if "title" in wait else ""
    party = "" if title else f"on {_PARTIES[wait['on']]} "
    return Text.assemble(
        screen.text(title, "bold"),
        screen.text(wait["label"], "yellow" if wait["idle"] else "cyan"),
        screen.text(f"  {party}{times(wait)}", "dim"),
    )


def action_line(action: Json) -> Text:
    return Text.assemble(
        screen.text(f"{action['label']}: "), screen.text(action["command"], "cyan")
    )


def drawn(wait: Json) -> RenderableType:
    return Group(
        headline(wait), _body(wait, 2), *(_shift(action_line(a), 2) for a in wait["actions"])
    )


def print_waits(waits: list[Json]) -> None:
    for wait in waits:
        screen.say("  ", headline(wait))
        screen.draw(_body(wait, 4))
        for action in wait["actions"]:
            screen.say("    ", action_line(action))


class Telling:
    """The printer of waits, which prints each once."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    def news(self, waits: list[Json]) -> list[Json]:
        new = [wait for wait in waits if wait["id"] not in self._told]
        self._told |= {wait["id"] for wait in new}
        return new

    def tell(self, waits: list[Json]) -> None:
        print_waits(self.news(waits))


def _body(wait: Json, indent: int) -> RenderableType:
    detail = wait["question"] and wait["question"]["detail"]
    lines = [screen.text(wait["text"]), *([screen.text(detail, "dim")] if detail else [])]
    return _shift(Group(*lines), indent)


def _shift(shown: RenderableType, by: int) -> RenderableType:
    return Padding(shown, (0, 0, 0, by), expand=False)


def _clock(unix_ms: int) -> str:
    return time.strftime("%b %d %H:%M", time.localtime(unix_ms / 1000))
