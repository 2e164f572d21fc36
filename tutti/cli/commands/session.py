"""`session`: conversations with agents."""

import shlex
import sys
import uuid

import click
from rich.text import Text

from tutti.cli.base import Failure, Group, Json, printable, show, wants_json
from tutti.cli.client import Client, connect, project_folder
from tutti.cli.conversation import text_content
from tutti.cli.follow import follow, progress_of, take_offered
from tutti.cli.listing import (
    everywhere_option,
    limit_option,
    locate,
    newest,
    read_pages,
)
from tutti.cli.render import overview, screen
from tutti.cli.render.transcript import Transcript
from tutti.cli.render.waits import Telling, print_waits
from tutti.lib.ids import short_id
from tutti.lib.text import decode_input

SUMMARY_LENGTH = 100
_ROLES = {"source": "conversation", "run": "Run", "reviewer": "reviewer", "solo": "task"}


@click.group(cls=Group)
def session() -> None:
    """Read, write to and delete conversations with agents.

    ID is any unique start of an id from `tutti session list`.

    $ tutti session list --hidden
    $ tutti session logs -f 9c1e
    $ tutti session send 9c1e "keep the old flag working" --guidance
    """


def _locate(id: str) -> tuple[Client, str]:
    return locate("session", id, "agent-sessions")


@session.command("list")
@click.option("--hidden", is_flag=True, help="Also those of Runs, reviewers and tasks.")
@limit_option
@everywhere_option
def list_sessions(hidden: bool, limit: int, everywhere: bool) -> None:
    """List this workspace's sessions, newest first.

    $ tutti session list --hidden
    """
    listing = newest("agent-sessions", "sessions", limit, everywhere, includeHidden=hidden)
    rows = (
        (
            short_id(each["id"]),
            screen.verdict(each["verdict"]),
            each["agentTargetId"],
            _ROLES[each["role"]],
            screen.age(each["createdAtUnixMs"]),
            each["title"],
        )
        for each in listing["sessions"]
    )
    columns = ["Id", "State", "Agent", "Kind", "Age", "Title"]
    show(
        listing,
        (lambda: overview.print_list(columns, rows, listing["hasMore"]))
        if listing["sessions"]
        else "None here. `--hidden` adds those of Runs, and `--everywhere` looks further.",
    )


@session.command("show")
@click.argument("id")
def show_session(id: str) -> None:
    """Show its settings and turns.

    $ tutti session show 9c1e
    """
    client, path = _locate(id)
    found: Json = {"session": _session(client, path), "turns": _turns(client, path)}
    found["progress"] = progress_of(client, "session", found["session"]["id"])
    show(found, lambda: _print_session(found["session"], found["turns"], found["progress"]))


@session.command()
@click.argument("id")
@click.option(
    "-f", "--follow", "keep_on", is_flag=True, help="Go on until the session has no open turn."
)
def logs(id: str, keep_on: bool) -> None:
    """Print its transcript.

    $ tutti session logs -f 9c1e
    """
    client, path = _locate(id)
    transcript = Transcript(client, path, brief=False)
    telling = Telling()

    def look(progress: Json) -> bool | None:
        # Read before the messages, so that the last ones are not missed.
        turn = _session(client, path)["activeTurn"]
        if not wants_json():
            transcript.catch_up()
        if turn and not wants_json():
            tell_hindrances(progress, telling, transcript)
        return None if keep_on and turn else True

    follow(client, "session", _session(client, path)["id"], look)
    transcript.end_line()
    if wants_json():
        show({"messages": all_messages(client, path)})


@session.command()
@click.argument("id")
@click.argument("text")
@click.option("--guidance", is_flag=True, help="Steer the running turn, not the next one.")
def send(id: str, text: str, guidance: bool) -> None:
    """Send TEXT as the next turn. `-` reads it from standard input.

    $ tutti session send 9c1e "what is left to do?"
    $ tutti session send 9c1e "keep the old flag working" --guidance
    """
    if text == "-":
        text = decode_input(sys.stdin.buffer.read(), "Standard input")
    if not text.strip():
        raise click.UsageError("The text is blank.")
    client, path = _locate(id)
    body = {"content": text_content(text), "clientSubmitId": str(uuid.uuid4())}
    reply = client.post(f"{path}/input", body | {"guidance": guidance})
    done = "Queued after the running turn." if reply["turn"]["phase"] == "submitted" else "Sent."
    show(reply, f"{done} `tutti session logs -f {shlex.quote(id)}` shows the answer.")


@session.command()
@click.argument("id")
def cancel(id: str) -> None:
    """Cancel its running turn, and any that are queued.

    $ tutti session cancel 9c1e
    """
    client, path = _locate(id)
    # The last first, or canceling one would start the next.
    ids = [turn["turnId"] for turn in _turns(client, path)[::-1] if turn["phase"] != "settled"]
    canceled = [id for id in ids if client.post(f"{path}/turns/{id}/cancel")["cancel"]["canceled"]]
    said = f"Turns canceled: {len(canceled)}." if canceled else "No turn was open."
    show({"canceledTurnIds": canceled}, said)


@session.command()
@click.argument("id")
def retry(id: str) -> None:
    """Run its last turn again, if that failed or was canceled.

    $ tutti session retry 9c1e
    """
    why_not = "Its last turn is none that can be tried again. Use `tutti session send`."
    show(_take(id, ("retry_turn",), why_not), "Trying again.")


@session.command()
@click.argument("id")
def dismiss(id: str) -> None:
    """Take it out of the inbox. A plan that waits for a new revision is canceled.

    $ tutti session dismiss 9c1e
    """
    why_not = "It waits for no reply of yours. See `tutti inbox`."
    show(_take(id, ("dismiss", "cancel_plan"), why_not), "Dismissed.")


def _take(id: str, kinds: tuple[str, ...], why_not: str) -> Json:
    client = connect()
    progress = progress_of(client, "session", client.find("session", id)[1])
    return take_offered(client, progress, kinds, why_not)


@session.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every session of this workspace.")
def delete(ids: tuple[str, ...], everything: bool) -> None:
    """Delete sessions, with those of their Runs and reviewers.

    Nothing is deleted if an unfinished execution needs one of them. Commits and branches stay.

    $ tutti session delete 9c1e 04bd
    """
    if bool(ids) == everything:
        raise click.UsageError("Give one or more ids, or --all.")
    client = connect()
    if everything:
        if screen.interactive():
            click.confirm(f"Delete every session of {project_folder()}?", abort=True, err=True)
        reply = client.request("DELETE", f"{client.workspace()}/agent-sessions")
    else:
        workspaces, whole_ids = zip(*(client.find("session", id) for id in ids), strict=True)
        if len(set(workspaces)) > 1:
            raise click.UsageError("These are in several workspaces. Delete them one by one.")
        path = f"{workspaces[0]}/agent-sessions/batch"
        reply = client.request("DELETE", path, {"sessionIds": whole_ids})
    done = f"Sessions deleted: {reply['removedSessions']}."
    if left := ", ".join(reply["cleanupFailedSessionIds"]):
        message = f"{done} These are not gone yet: {left}. See `tutti status`."
        raise Failure("cleanup_failed", message, details=reply)
    show(reply, done)


@session.command()
@click.argument("id")
@click.argument("switch", type=click.Choice(["on", "off"], case_sensitive=False))
def mode(id: str, switch: str) -> None:
    """Switch Tutti Mode, which lets the agent plan and schedule.

    Switching it off cancels a plan that waits for review, and holds back the planner's wakes.

    $ tutti session mode 9c1e off
    """
    client, path = _locate(id)
    if switch == "off" and screen.interactive() and not wants_json():
        _confirm_mode_off(client, path)
    status, source = ("active", "slash_command") if switch == "on" else ("inactive", "badge_remove")
    body = {"status": status, "source": source}
    reply = client.request("PUT", f"{path}/tutti-mode-activation", body)
    show(reply, f"Tutti Mode {'is now' if reply['changed'] else 'was already'} {switch}.")


def _confirm_mode_off(client: Client, path: str) -> None:
    workspace, id = path.partition("/agent-sessions/")[0], _session(client, path)["id"]
    for plan in read_pages(client, f"{workspace}/workflows", "workflows", sourceSessionId=id):
        title, issue_id = (
            plan["revisions"][-1]["title"],
            (plan["operations"] or [{}])[-1].get("issueId"),
        )
        if plan["workflow"]["status"] in ("pending_review", "in_progress"):
            result = f"This cancels the plan “{title}”."
        elif issue_id and not progress_of(client, "execution", issue_id)["terminal"]:
            result = f"“{title}” then stalls: its Runs finish, and the planner is not woken."
        else:
            continue
        click.confirm(printable(f"{result} Switch it off?"), abort=True, err=True)


def tell_hindrances(progress: Json, telling: Telling, transcript: Transcript | None) -> None:
    if news := telling.news([wait for wait in progress["waits"] if wait["idle"]]):
        if transcript:
            transcript.end_line()
        print_waits(news)


def _session(client: Client, path: str) -> Json:
    found: Json = client.get(path, limit=1)["session"]
    return found


def _turns(client: Client, path: str) -> list[Json]:
    return sorted(read_pages(client, path, "turns"), key=lambda turn: turn["createdAtUnixMs"])


def all_messages(client: Client, path: str) -> list[Json]:
    messages: list[Json] = []
    while True:
        page = client.get(f"{path}/messages", after=messages[-1]["sequence"] if messages else 0)
        messages += page["messages"]
        if not page["hasMore"]:
            return messages


def _state(turn: Json) -> Text:
    return screen.state(turn["outcome"] or turn["phase"])


def _print_session(found: Json, turns: list[Json], progress: Json) -> None:
    settings, activation = found["settings"], found["tuttiModeActivation"]
    is_on = activation and activation["status"] == "active"
    screen.say(found["title"], style="bold")
    overview.print_facts(
        [
            ("Id", found["id"]),
            ("State", screen.verdict(progress)),
            ("Kind", _ROLES[found["role"]]),
            ("Task", found["taskId"]),
            ("Agent", found["agentTargetId"]),
            ("Model", settings["model"]),
            ("Permissions", settings["permissionModeId"]),
            ("Effort", settings["reasoningEffort"]),
            ("Folder", found["cwd"]),
            ("Tutti Mode", ("on" if is_on else "off") if found["role"] == "source" else ""),
        ]
    )
    if progress["waits"]:
        screen.heading("Waiting for")
        print_waits(progress["waits"])
    screen.heading("Turns")
    rows = (
        (
            screen.age(turn["createdAtUnixMs"]),
            "you" if turn["origin"] == "user" else "Tutti",
            _state(turn),
            screen.usage_line(turn["usage"]) if turn["usage"] else "",
            " ".join((turn["error"] or turn["summary"]).split())[:SUMMARY_LENGTH],
        )
        for turn in turns
    )
    screen.indented(screen.table(["Age", "From", "State", "Usage", "Last words"], rows))
