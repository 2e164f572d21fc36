"""`run` and `attach`."""

import uuid
from typing import BinaryIO

import click

from tutti.cli.attaching import attach_option, ticket_option, upload
from tutti.cli.base import Command, Failure, Json, show, wants_json
from tutti.cli.client import Client, connect, segment
from tutti.cli.commands import task
from tutti.cli.commands.agents import read_plan
from tutti.cli.commands.result import finish, path_of, show_result, until_it_rests
from tutti.cli.conversation import Follower, start_conversation, text_content
from tutti.cli.follow import follow
from tutti.cli.render import screen
from tutti.cli.render.waits import Telling
from tutti.cli.unchecked import has_checks, offer_checks
from tutti.config import variables

PERCENT = click.IntRange(0, 100)


@click.command(cls=Command)
@click.argument("goal", required=False)
@ticket_option
@attach_option
@click.option("--file", type=click.File("rb"), metavar="PLAN", help="Review and run your own plan.")
@click.option(
    "--agent", default="", metavar="ID", help="The agent that plans. See `tutti agent list`."
)
@click.option("--model", default="", metavar="ID", help="The planner's model.")
@click.option("--base", default="", metavar="REF", help="Start from this commit, not from HEAD.")
@click.option("--wip", is_flag=True, help="Start from HEAD with your uncommitted files.")
@click.option("--effect", type=PERCENT, help="How much quality matters; 50 by default.")
@click.option("--speed", type=PERCENT, help="How much waiting matters; 50 by default.")
def run(
    goal: str | None,
    ticket: str,
    files: list[tuple[str, bytes]],
    file: BinaryIO | None,
    agent: str,
    model: str,
    base: str,
    wip: bool,
    effect: int | None,
    speed: int | None,
) -> None:
    """Have an agent plan GOAL, review the plan, and get one checked branch.

    $ tutti run "add CSV export"
    $ tutti run "port the parser to Rust" --agent codex --base origin/main
    $ tutti run --ticket 42 --attach mockup.png
    $ tutti run --file plan.md
    """
    if base and wip:
        raise click.UsageError("Give --base or --wip, not both.")
    plan = read_plan(file) if file else ""
    if file and not plan.strip():
        raise click.UsageError("The plan is blank. `tutti plan show` prints one to start from.")
    if goal is not None or not (ticket or plan):
        _require_text(goal or "")
    client = connect()
    workspace = client.workspace()
    is_checked = has_checks(client, workspace)
    mode = {"status": "active", "source": "slash_command", "effect": effect, "speed": speed}
    fields = {
        "base": {"ref": base, "wip": wip},
        "initialTuttiModeActivation": mode,
        "model": model,
        "ticket": ticket,
        "plan": plan,
        "attachmentIds": upload(client, files),
        "environment": variables.for_request(),
    }
    session_id = start_conversation(client, workspace, goal or "", agentTargetId=agent, **fields)
    follower = Follower(client, workspace, session_id)
    follow_to_the_end(follower, is_checked)


@click.command(cls=Command)
@click.argument("id", required=False)
@click.option(
    "--message", metavar="TEXT", help="Ask for more. A new plan starts from the last result."
)
def attach(id: str | None, message: str | None) -> None:
    """Come back to any work, or to a conversation. Without an ID, to the latest one here.

    $ tutti attach
    $ tutti attach 3f2a --message "also export JSON"
    """
    client = connect()
    if id and message is None and (found := _command_under_way(client, id)):
        finish(until_it_rests(client, found))
        return
    if id and not any(_matches(client, kind, id) for kind in ("session", "issue")):
        _attach_to_other_work(client, client.get(path_of(id)), message)
        return
    follower = _find(client, id)
    if message is not None:
        _require_text(message)
        if not follower.session_id:
            raise Failure("not_found", "This Issue has no planner. Use `tutti issue task create`.")
        body = {"content": text_content(message), "clientSubmitId": str(uuid.uuid4())}
        client.post(
            f"{follower.workspace}/agent-sessions/{segment(follower.session_id)}/input", body
        )
        follower.issue_id = None
    follow_to_the_end(follower)


def follow_to_the_end(follower: Follower, is_checked: bool = True) -> None:
    try:
        if not is_checked:
            offer_checks()
        if screen.interactive():
            screen.say("Ctrl-C only detaches.", style="dim")
        outcome = follower.follow()
    except (KeyboardInterrupt, click.Abort):
        screen.say(f"\nDetached. The work goes on; come back with `{follower.way_back}`.")
        raise click.Abort from None
    show(outcome, lambda: None)
    if outcome["status"] == "archived":
        raise click.exceptions.Exit(1)


def _command_under_way(client: Client, id: str) -> Json | None:
    """The result, if a command such as `sync` is at work on it."""
    try:
        found: Json = client.get(path_of(id))
    except Failure:
        return None  # The id may be a conversation's, and is judged where that is looked for.
    return (
        found if found["command"] and found["command"]["stage"] not in ("ended", "lent") else None
    )


def _attach_to_other_work(client: Client, found: Json, message: str | None) -> None:
    context, id = click.get_current_context(), found["id"]
    if found["kind"] == "task" and message is not None:
        context.invoke(task.say, id=id, message=message, reopen=True, wait=True)
    elif found["kind"] == "task":
        context.invoke(task.wait_for, id=id)
    elif message is not None:
        how = f"Comment on its draft, and run `tutti fix {found['shortId']}`."
        raise Failure("forbidden", f"An attempt takes no message. {how}")
    else:
        _follow_attempt(client, id)
        context.invoke(show_result, id=id)


def _follow_attempt(client: Client, id: str) -> None:
    telling = Telling()

    def look(progress: Json) -> Json | None:
        if not wants_json():
            telling.tell(progress["waits"])
        return progress if progress["terminal"] else None

    ended = follow(client, "attempt", id, look, way_back=f"tutti attach {id[:8]}")
    screen.say(f"The attempt has ended: {ended['label']}. {ended['reason'] or ''}\n")


def _matches(client: Client, kind: str, id: str) -> bool:
    return bool(client.get("/v1/lookup", kind=kind, prefix=id)["matches"])


def _require_text(goal: str) -> None:
    if not goal.strip():
        raise click.UsageError('Say what you want done, such as "add CSV export".')


def _find(client: Client, id: str | None) -> Follower:
    if not id:
        workspace = client.workspace()
        if not (latest := client.get(f"{workspace}/agent-sessions", limit=1)["sessions"]):
            raise Failure("not_found", "Nothing was started here yet. Use `tutti run GOAL`.")
        return Follower(client, workspace, latest[0]["id"])
    if _matches(client, "session", id):
        return Follower(client, *client.find("session", id))
    workspace, issue_id = client.find("issue", id)
    issue = client.get(f"{workspace}/issues/{segment(issue_id)}")["issue"]
    planner = issue["sourceSessionId"] if issue["planningSource"] == "tutti_mode_plan" else None
    return Follower(client, workspace, planner, issue_id)
