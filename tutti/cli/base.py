"""What all commands share: `--json`, failing, and keeping foreign text harmless."""

import json
import re
from collections.abc import Callable
from typing import Any

import click

Json = dict[str, Any]

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Failure(Exception):
    def __init__(
        self, reason: str, message: str, *, exit_code: int = 1, details: Json | None = None
    ) -> None:
        super().__init__(message)
        self.reason, self.message, self.exit_code = reason, message, exit_code
        self.details = details or {}


class Command(click.Command):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(
            click.Option(
                ["--json"],
                is_flag=True,
                expose_value=False,
                callback=_note_json,
                help="Print JSON.",
            )
        )


class Group(Command, click.Group):
    command_class = Command
    group_class = type


def _note_json(ctx: click.Context, param: click.Parameter, given: bool) -> None:
    ctx.meta["json"] = ctx.meta.get("json") or given


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def show(data: Any, for_people: str | Callable[[], object] | None = None) -> None:
    """Print `data` if JSON was asked for, or if it has no other form."""
    if wants_json() or for_people is None:
        text = json.dumps(data, indent=2, ensure_ascii=False)
        click.echo(_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text))
    elif isinstance(for_people, str):
        click.echo(printable(for_people))
    else:
        for_people()


def printable(text: str) -> str:
    """Text from agents must not move the cursor, or redraw what the user is about to approve."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))
