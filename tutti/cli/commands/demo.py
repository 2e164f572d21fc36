"""`demo`."""

import os
import shlex
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import click

from tutti.cli.base import Command, show
from tutti.cli.client import Client
from tutti.cli.commands.gui import present, sign_in_link
from tutti.cli.conversation import Follower, start_conversation
from tutti.cli.demo_watch import Watch
from tutti.cli.own_daemon import own_daemon
from tutti.cli.render import screen
from tutti.config.paths import StateDir
from tutti.demo import sample
from tutti.git import git_problem
from tutti.lib.errors import Refusal

WATCH_SECONDS = 0.5


@click.command(cls=Command)
@click.option("--no-browser", is_flag=True, help="Only print the link to the web app.")
@click.option("--terminal", is_flag=True, help="Review and follow the plan here instead.")
@click.option("--headless", is_flag=True, help="Follow it here, and approve without asking.")
@click.option(
    "--practice",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Only put the repository and its agent in a new folder, for the tutorial.",
)
def demo(no_browser: bool, terminal: bool, headless: bool, practice: Path | None) -> None:
    """Run a plan on a sample repository, with a scripted agent. Needs no account or network.

    $ tutti demo  # in the web app
    $ tutti demo --terminal
    $ tutti demo --practice practice
    """
    if terminal and not (headless or screen.interactive()):
        raise click.UsageError(
            "The demo asks you to approve a plan. Without a terminal, add --headless."
        )
    if problem := git_problem():
        raise Refusal("invalid_repository", problem)
    if practice:
        _set_up_practice(practice)
        return
    folder = Path(tempfile.mkdtemp(prefix="tutti-demo-")).resolve()
    repository, state = folder / "expenses", StateDir(folder / "state")
    sample.create(repository, state)
    screen.say(
        "The agent in this demo is a script, not a model. All else is real: the daemon,",
        style="bold",
    )
    screen.say("the worktrees, the merges and the tests.", style="bold")
    screen.say(f"\nIn {repository}:\n$ tutti run {sample.GOAL!r}\n", style="dim")

    with own_daemon(state) as daemon:
        workspace = (client := Client(state)).workspace(repository)
        session_id = start_conversation(client, workspace, sample.GOAL, agentTargetId=sample.AGENT)
        watch = Watch(client, daemon, workspace, session_id)
        if not (terminal or headless):
            _show_in_browser(watch, repository, no_browser)
            return
        approver = "demo" if headless else None
        outcome = Follower(
            client, workspace, session_id, approve_as=approver, check=watch.check
        ).follow()
    summary = {
        "repository": str(repository),
        **{name: outcome.get(name) for name in ("baseCommit", "resultBranch", "status")},
    }
    show(summary, f"\nThe demo's daemon has stopped. Its repository stays in {repository}")
    if outcome["status"] not in ("completed", "canceled"):
        raise click.exceptions.Exit(1)


def _set_up_practice(folder: Path) -> None:
    if os.path.lexists(folder):
        raise click.UsageError(f"{folder} exists. Name a folder that Tutti may make.")
    repository, state = folder.resolve() / "expenses", StateDir(folder.resolve() / "state")
    sample.create(repository, state)
    steps = (
        f"cd {shlex.quote(str(folder / 'expenses'))}\nexport TUTTI_STATE_DIR=$(cd ../state && pwd)"
    )
    found = {"repository": str(repository), "stateDir": str(state.root)}
    show(found, f"Made a project, and a state folder with a scripted agent. To use them:\n{steps}")


def _show_in_browser(watch: Watch, repository: Path, no_browser: bool) -> None:
    """Until the user ends it, or it fails."""
    with suppress(KeyboardInterrupt):
        url = sign_in_link(watch.client, f"/conversations/{watch.session_id}")
        present(url, no_browser, repository=str(repository))
        screen.say("\nCtrl-C ends the demo. With --terminal it runs here instead.", style="dim")
        while True:
            watch.check()
            time.sleep(WATCH_SECONDS)
