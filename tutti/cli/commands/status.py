"""`status`."""

import click

from tutti.cli import launch
from tutti.cli.base import Command, Json, show
from tutti.cli.client import connect
from tutti.cli.render import screen
from tutti.cli.render.waits import print_waits
from tutti.config.paths import StateDir
from tutti.lib.ids import short_id


@click.command(cls=Command)
def status() -> None:
    """Show what the daemon is doing, and whatever needs you.

    $ tutti status
    """
    if not launch.is_running(StateDir()):
        show({"running": False}, "The daemon is not running. `tutti up` starts it.")
        raise click.exceptions.Exit(1)
    found = {"running": True, **connect().get("/v1/status")}
    show(found, lambda: _print(found))


def _print(found: Json) -> None:
    screen.say(f"Tutti {found['version']} runs at {found['address']}, as process {found['pid']}.")
    for problem in found["problems"]:
        screen.say(problem, style="red")
    outbox = found["outbox"]
    rows = [
        ("State", found["stateDir"]),
        *(("Supervisor", _child(child)) for child in found["supervisors"]),
        (
            "Outbox",
            f"{outbox['running']} running, {outbox['due']} due, {outbox['waiting']} waiting",
        ),
        *(
            ("", f"{each['id']} ({each['status']}): {each['lastError']}")
            for each in outbox["troubled"]
        ),
        ("Jobs", f"{len(found['turns'])} of agents, {found['commandJobs']} of setup or checks"),
        *(
            ("Autopilot", f"{each['id']}: {each['status']}, {each['runningAttempts']} running")
            for each in found["autopilot"]
        ),
    ]
    screen.indented(screen.table(["", ""], rows))
    if found["turns"]:
        screen.heading("Agents at work")
        turns = (
            (
                short_id(t["sessionId"]),
                t["agentTargetId"],
                screen.state(t["phase"]),
                screen.age(t["startedAtUnixMs"]),
                f"{screen.age(t['activeAtUnixMs'])} ago" if t["activeAtUnixMs"] else "",
                t["title"],
            )
            for t in found["turns"]
        )
        screen.indented(
            screen.table(["Session", "Agent", "State", "For", "Last active", "Title"], turns)
        )
    screen.heading("Needs you" if found["needsUser"] else "Nothing needs you.")
    print_waits(found["needsUser"])
    if more := found["needsUserCount"] - len(found["needsUser"]):
        screen.say(f"And {more} more. `tutti inbox` lists all.")


def _child(child: Json) -> str:
    restarts = f"{child['restarts']} restart{'s' * (child['restarts'] != 1)}"
    trouble = f" after {restarts}; last error: {child['lastError']}"
    fix = ". Run `tutti recover`." if child["state"] == "failed" else ""
    return f"{child['name']}: {child['state']}{trouble if child['lastError'] else ''}{fix}"
