"""`demo`."""

import tempfile
from pathlib import Path

import click

from tutti.cli import launch, screen
from tutti.cli.base import Command, show
from tutti.cli.client import Client
from tutti.cli.daemon import stop
from tutti.cli.follow import Follower, start_conversation
from tutti.core.errors import Refusal
from tutti.core.paths import StateDir
from tutti.demo import sample
from tutti.git import git_problem


@click.command(cls=Command)
@click.option("--headless", is_flag=True, help="Approve the demo's plan without asking.")
def demo(headless: bool) -> None:
    """Run a plan on a sample repository, with a scripted agent. Needs no account or network."""
    if not (headless or screen.interactive()):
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
