"""`autopilot`: its commands."""

import os
import sys
import uuid
from pathlib import Path

import click

from tutti.cli.autopilot_follow import ROOT, detach, follow, projects_of
from tutti.cli.base import Failure, Group, Json, show, working
from tutti.cli.client import connect, project_folder, segment
from tutti.cli.commands.result import path_of
from tutti.cli.follow import progress_of
from tutti.cli.listing import limit_option, read_pages
from tutti.cli.monitor.command import monitor
from tutti.cli.render import autopilot_screen, result_card, screen
from tutti.config.paths import StateDir


@click.group(cls=Group)
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="YAML or JSON; by default autopilot.yaml in the state folder.",
)
@click.pass_context
def autopilot(ctx: click.Context, config: Path | None) -> None:
    """Turn labelled tickets into validated, reviewed draft pull requests.

    An ATTEMPT is the start of its id, or a ticket's number for that ticket's last attempt.

    $ tutti autopilot init  # write a config for this repository
    $ tutti autopilot run  # work on its tickets, until Ctrl-C
    $ tutti autopilot inspect 42  # what became of ticket 42
    """
    ctx.obj = config and Path(os.path.abspath(config))


@autopilot.command()
@click.pass_obj
def init(config: Path | None) -> None:
    """Write a config for this repository. It never overwrites one.

    $ tutti autopilot init
    $ tutti autopilot --config team.yaml init
    """
    from tutti.autopilot.starter import write_starter

    state = StateDir()
    known = write_starter(path := config or state.autopilot, project_folder(), state)
    run = f"tutti autopilot {'--config PATH ' * bool(config)}run"
    todo = "Check it, export the token that its tokenEnv names"
    if not known:
        todo = (
            "Tutti does not know this remote's forge, and sends it no token until you fill in "
            "`provider` and `origin`. Do that, export the token"
        )
    show(
        {"path": str(path)},
        f"Wrote {path}. {todo}, and run `{run}`.",
    )


@autopilot.command()
@click.option("--project", "projects", multiple=True, metavar="ID", help="Only this one; repeats.")
@click.option(
    "--detach",
    "detached",
    is_flag=True,
    help="Return, and leave the daemon to it, across restarts.",
)
@click.pass_obj
def run(config: Path | None, projects: tuple[str, ...], detached: bool) -> None:
    """Work on the config's projects, and follow them. Ctrl-C stops their intake and their work.

    Run it again after editing the config, or to give the daemon a new token.

    $ tutti autopilot run
    $ tutti autopilot run --project widgets --detach
    """
    client = connect()
    config = config or client.state.autopilot
    if not detached:
        follow(client, config, list(projects))
        return
    reply = detach(client, config, list(projects))
    show(reply, lambda: autopilot_screen.print_projects(reply["projects"]))
    if any(each["status"] == "failing" for each in reply["projects"]):
        raise click.exceptions.Exit(1)


@autopilot.command()
@limit_option
@click.pass_obj
def status(config: Path | None, limit: int) -> None:
    """List the projects and their attempts. With --config, only that file's.

    $ tutti autopilot status --limit 5
    """
    client = connect()
    projects = projects_of(client, config)
    most, path = limit and limit + 1, f"{ROOT}/attempts"
    attempts = [
        attempt
        for project in projects
        for attempt in read_pages(client, path, "attempts", most, projectId=project["id"])
    ]
    attempts.sort(key=lambda each: each["createdAtUnixMs"], reverse=True)
    found = {
        "projects": projects,
        "attempts": attempts[: limit or None],
        "hasMore": 0 < limit < len(attempts),
    }
    show(found, lambda: autopilot_screen.print_status(found))


@autopilot.command()
@click.argument("attempt")
def inspect(attempt: str) -> None:
    """Show an attempt's ticket, steps and review. Into a pipe, print its whole record as JSON.

    $ tutti autopilot inspect 42  # the last attempt at ticket 42
    $ tutti autopilot inspect 'widgets#42'
    """
    found = (client := connect()).get(_path(attempt))
    found["progress"] = progress_of(client, "attempt", found["id"])

    def for_people() -> None:
        autopilot_screen.print_attempt(found)
        result_card.print_way_on(client.get(path_of(found["id"])), found["commit"])

    show(found, for_people if sys.stdout.isatty() else None)


@autopilot.command()
@click.argument("attempt")
@click.option("--invocation", metavar="ID", help="Only this agent's transcript.")
def logs(attempt: str, invocation: str | None) -> None:
    """Show the end of each agent's transcript, and of each validation command's output.

    $ tutti autopilot logs 42
    """
    found = connect().get(f"{_path(attempt)}/logs")
    if invocation:
        found["logs"] = [each for each in found["logs"] if each["id"].startswith(invocation)]
        if not found["logs"]:
            message = f"It has no invocation {invocation!r}. `tutti autopilot inspect` lists them."
            raise Failure("not_found", message)
    show(found, lambda: autopilot_screen.print_logs(found["logs"]))


@autopilot.command()
@click.argument("project")
def pause(project: str) -> None:
    """Take and start nothing new. Running attempts go on.

    $ tutti autopilot pause widgets
    """
    _control(project, "pause")


@autopilot.command()
@click.argument("project")
def resume(project: str) -> None:
    """Go on after a pause, or once the checkout that blocked the project is clean.

    $ tutti autopilot resume widgets
    """
    _control(project, "resume")


@autopilot.command()
@click.argument("project")
def withdraw(project: str) -> None:
    """Stop a project's intake and its running attempts, as Ctrl-C does. `run` starts it again.

    $ tutti autopilot withdraw widgets
    """
    _control(project, "withdraw")


@autopilot.command()
@click.argument("attempt")
def approve(attempt: str) -> None:
    """Let agents work on an outsider's ticket, with the text that `inspect` shows now.

    $ tutti autopilot inspect 42
    $ tutti autopilot approve 42
    """
    found = connect().post(f"{_path(attempt)}/approve")

    def for_people() -> None:
        autopilot_screen.print_ticket(found["ticket"])
        screen.say("\nApproved with this text. Later edits do not reach an agent.")

    show(found, for_people)


@autopilot.command()
@click.argument("attempt")
def stop(attempt: str) -> None:
    """End an attempt, and wait until nothing of it works. Its files are kept.

    $ tutti autopilot stop 42
    """
    client = connect()
    found = client.get(_path(attempt))
    with working("Stopping it"):
        found = client.post(f"{_path(found['id'])}/stop")
    if found["status"] == "running":
        raise Failure(
            "service_unavailable", "It will stop once its step ends. Repeat this to wait longer."
        )
    _tell(found)


@autopilot.command()
@click.argument("attempt")
@click.option("--request-id", metavar="ID", help="The same id gives the same retry again.")
def retry(attempt: str, request_id: str | None) -> None:
    """Start the ticket afresh, in a new attempt that is told why this one failed.

    $ tutti autopilot retry 42
    """
    client = connect()
    old = client.get(_path(attempt))
    body = {"requestId": request_id or str(uuid.uuid4())}
    _tell(client.post(f"{_path(old['id'])}/retry", body))


autopilot.add_command(monitor)


def _path(attempt: str) -> str:
    if not attempt:
        raise click.UsageError("Name an attempt. `tutti autopilot status` lists them.")
    return f"{ROOT}/attempts/{segment(attempt)}"


def _control(project: str, verb: str) -> None:
    found = connect().post(f"{ROOT}/projects/{segment(project)}/{verb}")
    show(found, lambda: autopilot_screen.print_projects([found]))


def _tell(attempt: Json) -> None:
    show(attempt, autopilot_screen.state_line(attempt))
