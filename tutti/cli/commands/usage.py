"""`usage`."""

import click

from tutti.cli.base import Command, Json, show
from tutti.cli.client import connect
from tutti.cli.listing import everywhere_option
from tutti.cli.render import screen

LISTED_PIECES = 15
_PARTS = ("work", "coordination", "repairs", "total")


@click.command(cls=Command)
@click.option(
    "--days", type=click.IntRange(1, 3650), default=30, help="How far back; 30 by default."
)
@everywhere_option
def usage(days: int, everywhere: bool) -> None:
    """Sum tokens and cost by day, agent and piece of work.

    $ tutti usage
    $ tutti usage --days 7 --everywhere
    """
    client = connect()
    workspace_id = None if everywhere else client.workspace_id()
    report = client.get("/v1/usage", days=days, workspaceId=workspace_id)
    show(report, lambda: _print(report, days, everywhere))


def _print(report: Json, days: int, everywhere: bool) -> None:
    period = "today" if days == 1 else f"in the last {days} days"
    if not report["turns"]:
        screen.say(f"No agent has worked {'' if everywhere else 'here '}{period}.")
        return
    screen.say(f"Tokens and cost {period}", style="bold")
    pieces = report["pieces"]
    for title, rows in (
        ("Day", [*report["days"], report | {"id": "All"}]),
        ("Agent", report["agents"]),
        ("Piece of work", pieces[:LISTED_PIECES]),
    ):
        screen.say("")
        screen.draw(screen.table([title, *map(str.capitalize, _PARTS)], map(_cells, rows)))
    if len(pieces) > LISTED_PIECES:
        screen.say(f"And {len(pieces) - LISTED_PIECES} smaller ones, which --json lists.")
    for what in ("tokens", "cost"):
        if missing := report[f"turnsWithout{what.capitalize()}"]:
            screen.say(f"{missing} of {report['turns']} turns reported no {what}.", style="dim")


def _cells(row: Json) -> list[str]:
    name = f"{row['kind']} {row['id'][:8]} {row['title'][:40]}" if row.get("kind") else row["id"]
    return [
        name,
        *(screen.usage_line(row[p]).replace(" tokens", "") if row[p] else "-" for p in _PARTS),
    ]
