"""`demo`."""

import signal
import tempfile
from contextlib import suppress
from pathlib import Path

import click

from tutti.cli import launch, screen
from tutti.cli.base import Command, show
from tutti.cli.client import Client
from tutti.cli.daemon import stop
from tutti.cli.follow import Follower, start_conversation
from tutti.cli.gui import present, sign_in_link
from tutti.core.errors import Refusal
from tutti.core.paths import StateDir
from tutti.demo import sample
from tutti.git import git_problem


@click.command(cls=Command)
@click.option("--no-browser", is_flag=True, help="Only print the link to the web app.")
@click.option("--terminal", is_flag=True, help="Review and follow the plan here instead.")
@click.option("--headless", is_flag=True, help="Follow it here, and approve without asking.")
def demo(no_browser: bool, terminal: bool, headless: bool) -> None:
    """Run a plan on a sample repository, with a scripted agent. Needs no account or network.

    $ tutti demo  # in the web app
    $ tutti demo --terminal
    """
    if terminal and not (headless or screen.interactive()):
        raise click.UsageError(
            "The demo asks you to approve a plan. Without a terminal, add --headless."
        )
    if problem := git_problem():
        raise Refusal("invalid_repository", problem)
    folder = Path(tempfile.mkdtemp(prefix="tutti-demo-")).resolve()
    repository, state = folder / "expenses", StateDir(folder / "state")
    sample.create(repository, state)
    screen.say(
        "The agent in this demo is a script, not a model. All else is real: the daemon,",
        style="bold",
    )
    screen.say("the worktrees, the merges and the tests.", style="bold")
    screen.say(f"\nIn {repository}:\n$ tutti run {sample.GOAL!r}\n", style="dim")

    daemon, client = launch.ensure_daemon(state), Client(state)
    try:
        workspace = client.workspace(repository)
        session_id = start_conversation(client, workspace, sample.GOAL, agentTargetId=sample.AGENT)
        if not (terminal or headless):
            _show_in_browser(client, session_id, repository, no_browser)
            return
        outcome = Follower(
            client, workspace, session_id, approve_as="demo" if headless else None
        ).follow()
    finally:
        stop(client, cancel=True)
        if daemon:
            daemon.wait()
    summary = {
        "repository": str(repository),
        **{name: outcome.get(name) for name in ("baseCommit", "resultBranch", "status")},
    }
    show(summary, f"\nThe demo's daemon has stopped. Its repository stays in {repository}")
    if outcome["status"] not in ("completed", "canceled"):
        raise click.exceptions.Exit(1)


def _show_in_browser(client: Client, session_id: str, repository: Path, no_browser: bool) -> None:
    """Until the user ends it. The demo's daemon must not outlive a closed terminal."""
    with suppress(KeyboardInterrupt):
        for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(ending, signal.default_int_handler)
        url = sign_in_link(client, f"/conversations/{session_id}")
        present(url, no_browser, repository=str(repository))
        screen.say("\nCtrl-C ends the demo. With --terminal it runs here instead.", style="dim")
        signal.pause()
