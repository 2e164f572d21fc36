"""What all commands share: `--json`, examples, progress, failing, and harmless foreign text."""

import io
import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

import click

Json = dict[str, Any]

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Failure(Exception):
    """An error that ends a command, with its reason and exit status."""

    def __init__(
        self, reason: str, message: str, *, exit_code: int = 1, details: Json | None = None
    ) -> None:
        super().__init__(message)
        self.reason, self.message, self.exit_code = reason, message, exit_code
        self.details = details or {}


class Command(click.Command):
    """A command whose help may end in examples, each on a line that starts with `$`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.help, *self.examples = re.split(r"\n\s*\$ ", (self.help or "").rstrip())
        self.params.append(
            click.Option(
                ["--json"],
                is_flag=True,
                expose_value=False,
                callback=_note_json,
                help="Print JSON.",
            )
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if error.message.startswith("Got unexpected extra argument"):
                ctx.fail(f"{error.message}. Text with spaces needs quotes.")
            raise

    def get_short_help_str(self, limit: int = 45) -> str:
        """The whole first sentence: a list wraps it, where Click would cut it."""
        return super().get_short_help_str(sys.maxsize)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.examples:
            with formatter.section("Examples"):
                formatter.write("".join(f"  {each}\n" for each in self.examples))


class Group(Command, click.Group):
    """A group of commands, whose help may end in examples too."""

    command_class = Command
    group_class = type


def _note_json(ctx: click.Context, param: click.Parameter, given: bool) -> None:
    ctx.meta["json"] = ctx.meta.get("json") or given


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def show(data: Any, for_people: str | Callable[[], object] | None = None) -> None:
    """Print `data` if JSON was asked for, or if it has no other form."""
    if wants_json() or for_people is None:
        text = json.dumps(data, indent=2, ensure_ascii=not is_unicode(sys.stdout))
        click.echo(_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text))
    elif isinstance(for_people, str):
        click.echo(printable(for_people))
    else:
        for_people()


@contextmanager
def working(on: str) -> Iterator[Callable[[str], None]]:
    """A spinner on standard error, if that is a terminal. It gives a way to change its words."""
    if not (on and sys.stderr.isatty()):
        yield lambda words: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    # Under a live display, `sys.stderr` is a stand-in with no encoding.
    wheel = SpinnerColumn("dots" if is_unicode(sys.__stderr__) else "line")
    columns = wheel, TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    spinner = Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    )
    task = spinner.add_task(printable(on), total=None)
    with spinner:
        yield lambda words: spinner.update(task, description=printable(words))


def escape_what_cannot_be_shown() -> None:
    """A terminal's character set may lack most of Unicode."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not is_unicode(stream):
            stream.reconfigure(errors="backslashreplace")


def is_unicode(stream: TextIO | None) -> bool:
    return not stream or stream.encoding.lower().startswith("utf")


def printable(text: str) -> str:
    """Text from agents must not move the cursor, or redraw what the user is about to approve."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))
