"""From a result to merged code: `result`, `check`, `sync`, `land`, `publish`, `fix`, `takeover`."""

import os
import signal
import subprocess
import sys
import uuid

import click

from tutti.cli.base import Command, Failure, Json, show, wants_json, working
from tutti.cli.client import Client, connect, segment
from tutti.cli.follow import follow
from tutti.cli.render import result_card, screen
from tutti.cli.render.waits import Telling
from tutti.config import variables

onto_option = click.option(
    "--onto", default="", metavar="BRANCH", help="Default: the one the work began on."
)


@click.command("result", cls=Command)
@click.argument("id")
@click.option(
    "--cancel", is_flag=True, help="Stop its command and automatic `fix`, or dismiss its failure."
)
@click.option("--diff", is_flag=True, help="Show its changes, with later commits and repairs.")
def show_result(id: str, cancel: bool, diff: bool) -> None:
    """Show a result: its branch, its checks and its draft.

    ID is any unique start of the id of an execution, a task or an attempt.

    $ tutti result 3f2a
    """
    client = connect()
    if diff and not cancel:
        from tutti.cli.commands.execution import show_diff

        show_diff(client.get(f"{path_of(id)}/diff"), stat=False)
        return
    found = client.post(f"{path_of(id)}/cancel") if cancel else client.get(path_of(id))
    if cancel and found["command"]:
        found = until_it_rests(client, found)
    show(found, lambda: result_card.print_result(found))


@click.command(cls=Command)
@click.argument("id")
def check(id: str) -> None:
    """Save your own edits and commits into a result, and check it.

    $ tutti check 3f2a
    """
    finish(carry_out(connect(), id, "check"))


@click.command(cls=Command)
@click.argument("id")
@onto_option
def sync(id: str, onto: str) -> None:
    """Merge your branch into a result, and have conflicts and red checks repaired.

    $ tutti sync 3f2a
    """
    finish(carry_out(connect(), id, "sync", onto=onto))


@click.command(cls=Command)
@click.argument("id")
@onto_option
@click.option("--squash", is_flag=True, help="As one commit.")
@click.option(
    "--allow-failing", multiple=True, metavar="CHECK", help="Land even if this check is red."
)
def land(id: str, onto: str, squash: bool, allow_failing: tuple[str, ...]) -> None:
    """Merge a result into your branch, if that very merge passes the checks.

    Otherwise nothing moves. Exit 0 means landed.

    $ tutti land 3f2a
    $ tutti land 3f2a --squash --onto release
    """
    finish(carry_out(connect(), id, "land", onto=onto, squash=squash, allowFailing=allow_failing))


@click.command(cls=Command)
@click.argument("id")
@click.option("--remote", default="", help="Where to push. Default: as before, or else origin.")
@click.option("--base", default="", metavar="BRANCH", help="Default: the one the work began on.")
@click.option("--include-unpushed", is_flag=True, help="Also push your own commits under it.")
@click.option("--fix", is_flag=True, help="Have `tutti fix` run by itself, up to `repairs` times.")
def publish(id: str, remote: str, base: str, include_unpushed: bool, fix: bool) -> None:
    """Push a result, open or update its draft pull request, and watch that.

    $ tutti publish 3f2a
    $ tutti publish 3f2a --fix
    """
    where = {"remote": remote, "base": base, "includeUnpushed": include_unpushed}
    finish(carry_out(connect(), id, "publish", fix=fix, **where))


@click.command(cls=Command)
@click.argument("id")
def fix(id: str) -> None:
    """Have the agent mend the draft's failing CI and answer its review.

    $ tutti fix 3f2a
    """
    finish(carry_out(connect(), id, "fix"))


@click.command(cls=Command)
@click.argument("id")
def takeover(id: str) -> None:
    """Go on with a result's conversation yourself, in the agent's own program.

    When you leave it, your edits are saved and checked, as by `tutti check`.

    $ tutti takeover 7be1
    """
    client = connect()
    terminal = client.get(f"{path_of(id)}/terminal")
    if not sys.stdin.isatty():
        raise Failure("malformed_request", "Run this in a terminal.", exit_code=2)
    found = carry_out(client, id, "takeover")
    if (command := found["command"])["stage"] != "lent":
        finish(found)
    screen.say(f"You have {command['directory']}. Leave the agent to hand it back.", style="dim")
    env = variables.inheritable(os.environ, set(terminal["withheld"]))
    env |= terminal["env"] | {"PWD": command["directory"]}
    # Ctrl-C is meant for the agent's program, and one too many must not keep the work from Tutti.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        subprocess.run(terminal["argv"], cwd=command["directory"], env=env, check=False)
    finally:
        found = _begin(client, found["id"], "check")
        signal.signal(signal.SIGINT, before)
    finish(until_it_rests(client, found))


def path_of(id: str) -> str:
    if not id.strip():
        message = "The id is blank. Run `tutti execution list` or `tutti task list`."
        raise Failure("malformed_request", message, exit_code=2)
    return f"/v1/results/{segment(id)}"


def carry_out(client: Client, id: str, verb: str, **options: object) -> Json:
    return until_it_rests(client, _begin(client, id, verb, **options))


def _begin(client: Client, id: str, verb: str, **options: object) -> Json:
    body = {"requestId": str(uuid.uuid4()), "environment": variables.for_request(), **options}
    with working("Starting"):
        found: Json = client.post(f"{path_of(id)}/{verb}", body)
    return found


def until_it_rests(client: Client, found: Json) -> Json:
    """The result, once its command has ended or waits for the user."""
    path, number, telling = path_of(found["id"]), found["command"]["number"], Telling()

    def look(progress: Json) -> Json | None:
        now: Json = client.get(path, command=number)
        if now["command"]["stage"] in ("ended", "lent"):
            return now
        if not wants_json():
            telling.tell([wait for wait in progress["waits"] if wait["idle"]])
        relabel(progress["reason"] or progress["label"])
        return None

    way_back = f"tutti attach {found['shortId']}"
    try:
        with working("Starting") as relabel:
            return follow(client, "result", found["resultId"], look, way_back=way_back)
    except KeyboardInterrupt:
        stop = f"tutti result {found['shortId']} --cancel"
        screen.say(f"\nDetached. It goes on: `{way_back}` comes back, and `{stop}` stops it.")
        raise click.Abort from None


def finish(found: Json) -> None:
    command = found["command"]
    if command["outcome"] != "done":
        result_card.print_command(found, with_summary=False)
        raise Failure(f"{command['verb']}_failed", command["summary"], details={"result": found})
    show(found, lambda: result_card.print_command(found))
