"""`task`: solo tasks."""

import math
import time
import uuid
from typing import BinaryIO

import click

from tutti.cli.attaching import attach_option, ticket_option, upload
from tutti.cli.base import Failure, Group, Json, show, wants_json, working
from tutti.cli.client import Client, connect
from tutti.cli.commands.execution import show_diff
from tutti.cli.commands.session import all_messages, tell_hindrances
from tutti.cli.follow import follow
from tutti.cli.listing import everywhere_option, limit_option, read_pages
from tutti.cli.render import screen, task_card
from tutti.cli.render.transcript import Transcript
from tutti.cli.render.waits import Telling
from tutti.cli.unchecked import has_checks, offer_checks
from tutti.cli.uncommitted import name_untracked_files
from tutti.config import variables
from tutti.lib.text import decode_input

TASKS = "/api/v1/tasks"
TEXT_BYTES = 1024**2
_STAGES = ("setup", "checks")
_EXIT_CODES = {"done": 0, "needs_input": 0, "unknown": 70}

wait_option = click.option("--wait", is_flag=True, help="Follow it, and exit as `task wait` does.")


@click.group(cls=Group)
def task() -> None:
    """Give one agent one task, review it, and follow up.

    Each task has a worktree and a branch of its own, and nothing is merged. ID is any unique start
    of an id from `tutti task list`.

    $ tutti task submit --prompt "fix the login test" --close-on never --wait
    $ tutti task diff 7be1
    $ tutti task say 7be1 --message "keep the old name working" --wait
    $ tutti task close 7be1
    """


@task.command()
@click.option("--agent", default="", metavar="ID", help="See `tutti agent list`.")
@click.option("--prompt", metavar="TEXT", help="What the agent is to do.")
@click.option("--prompt-file", type=click.File("rb"), metavar="PATH", help="The same; - for stdin.")
@ticket_option
@attach_option
@click.option(
    "--acceptance", multiple=True, metavar="TEXT", help="What must hold. May be repeated."
)
@click.option("--model", default="", metavar="ID", help="See `tutti agent composer-options`.")
@click.option("--effort", default="", metavar="ID", help="The reasoning effort.")
@click.option("--permission-mode", default="", metavar="ID", help="What it may do unasked.")
@click.option("--base", default="", metavar="REF", help="Start from this commit, not from HEAD.")
@click.option("--wip", is_flag=True, help="Start from HEAD with your uncommitted files.")
@click.option("--worker", default="", metavar="NAME", help="Run it there; `local` for here.")
@click.option("--label", default="", metavar="LABEL", help="Run it on a worker with this label.")
@click.option(
    "--close-on",
    "close_policy",
    type=click.Choice(["done", "never"], case_sensitive=False),
    default="done",
    help="By default it closes once it is done and its checks pass. `never` waits for you.",
)
@wait_option
def submit(
    prompt: str | None,
    prompt_file: BinaryIO | None,
    files: list[tuple[str, bytes]],
    wait: bool,
    **choices: object,
) -> None:
    """Start a task.

    $ tutti task submit --prompt "fix the login test" --wait
    $ tutti task submit --prompt-file bug.md --agent codex --close-on never
    $ tutti task submit --ticket 42 --attach screenshot.png
    """
    if choices["base"] and choices["wip"]:
        raise click.UsageError("Give --base or --wip, not both.")
    if prompt is not None or prompt_file or not choices["ticket"]:
        choices["prompt"] = _text("prompt", prompt, prompt_file)
    client = connect()
    workspace_id = client.workspace_id()
    # The task freezes the settings, so a red check would follow it through every repair.
    if not (has_checks(client, f"/v1/workspaces/{workspace_id}") or offer_checks()):
        click.confirm("Start the task with these checks anyway?", abort=True, err=True)
    if choices["wip"]:
        name_untracked_files(client)
    where = {"workspace_id": workspace_id, "request_id": str(uuid.uuid4())}
    choices["attachment_ids"] = upload(client, files)
    with working("Starting the task"):
        found = client.post(TASKS, {"environment": variables.for_request(), **where, **choices})
    _go_on(client, found, wait)


@task.command("list")
@limit_option
@everywhere_option
def list_tasks(limit: int, everywhere: bool) -> None:
    """List the tasks of this folder and those below it, newest first.

    $ tutti task list --everywhere
    """
    client = connect()
    workspace_id = None if everywhere else client.workspace_id()
    found = read_pages(
        client, TASKS, "tasks", limit and limit + 1, workspace_id=workspace_id, nested="true"
    )
    listing = {"tasks": found[: limit or None], "has_more": 0 < limit < len(found)}
    show(listing, lambda: task_card.print_list(listing))


@task.command()
@click.argument("id")
def status(id: str) -> None:
    """Show where it stands.

    $ tutti task status 7be1
    """
    client, path = _locate(id)
    found = client.get(path)
    show(found, lambda: task_card.print_status(found))


@task.command()
@click.argument("id")
def result(id: str) -> None:
    """Show the agent's report beside the checks that Tutti ran.

    $ tutti task result 7be1
    """
    client, path = _locate(id)
    found = client.get(path)
    show(found, lambda: task_card.print_result(found))


@task.command()
@click.argument("id")
@click.option("-f", "--follow", "keep_on", is_flag=True, help="Go on while the task is at work.")
def logs(id: str, keep_on: bool) -> None:
    """Print the conversation.

    $ tutti task logs -f 7be1
    """
    client, path = _locate(id)
    found = client.get(path)
    session = _session_path(found)
    transcript = None if wants_json() else Transcript(client, session, brief=False)
    if keep_on:
        found = _wait(client, found, transcript=transcript)
    if not found["has_session"]:
        show({"messages": []}, "There is no conversation: it has not begun, or was deleted.")
    elif transcript:
        transcript.catch_up()
        transcript.end_line()
    else:
        show({"messages": all_messages(client, session)})


@task.command()
@click.argument("id")
@click.option("--stat", is_flag=True, help="List the files instead.")
def diff(id: str, stat: bool) -> None:
    """Show its changes, up to the end of the last turn.

    $ tutti task diff 7be1 --stat
    """
    client, path = _locate(id)
    show_diff(client.get(f"{path}/diff"), stat)


@task.command("wait")
@click.argument("id")
@click.option("--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Give up after this.")
def wait_for(id: str, timeout: float | None) -> None:
    """Wait for its result.

    Exits with 0 for done or needs_input, with 70 if the agent gave no report, and otherwise with 1.

    $ tutti task wait 7be1 --timeout 600
    """
    client, path = _locate(id)
    _finish(_wait(client, client.get(path), math.inf if timeout is None else timeout))


@task.command()
@click.argument("id")
@click.option("--message", metavar="TEXT", help="What to tell the agent.")
@click.option(
    "--message-file", type=click.File("rb"), metavar="PATH", help="The same; - for stdin."
)
@click.option("--interrupt", is_flag=True, help="Stop the running turn first. Its edits are kept.")
@click.option("--reload", is_flag=True, help="Take .tutti.yaml as it is now. Needs no message.")
@click.option("--reopen", is_flag=True, help="Go on with a task that is closed.")
@wait_option
def say(
    id: str,
    message: str | None,
    message_file: BinaryIO | None,
    interrupt: bool,
    reload: bool,
    reopen: bool,
    wait: bool,
) -> None:
    """Follow up, in the same conversation and worktree.

    $ tutti task say 7be1 --message "keep the old name working" --wait
    $ tutti task say 7be1 --message "wrong file, stop" --interrupt
    $ tutti task say 7be1 --reload
    """
    if reload and message is None and message_file is None:
        message = "I have corrected the project's settings. Go on with the task."
    text = _text("message", message, message_file)
    client, path = _locate(id)
    body = {"request_id": str(uuid.uuid4()), "message": text, "interrupt": interrupt}
    _go_on(client, client.post(f"{path}/say", body | {"reload": reload, "reopen": reopen}), wait)


@task.command()
@click.argument("id")
def cancel(id: str) -> None:
    """Stop its turn. Edits are committed, and the task stays open.

    $ tutti task cancel 7be1
    """
    client, path = _locate(id)
    found = _wait(client, client.post(f"{path}/cancel"))
    show(found, lambda: task_card.print_status(found))


@task.command()
@click.argument("id")
@click.option("--discard", is_flag=True, help="Give the work up, and delete its branch.")
def close(id: str, discard: bool) -> None:
    """End it, and remove its worktree. The work stays on its branch.

    A running turn is stopped first. If closing fails, mend the cause and run this again.

    $ tutti task close 7be1
    $ tutti task close 7be1 --discard
    """
    client, path = _locate(id)
    found = _wait(client, client.post(f"{path}/close", {"discard": discard}))
    if error := found["close_error"]:
        message = f"The task is not closed yet. {error} Mend that, and run this again."
        raise Failure("close_failed", message, details={"task": found})
    show(found, lambda: task_card.print_status(found))


def _locate(prefix: str) -> tuple[Client, str]:
    client = connect()
    return client, f"{TASKS}/{client.find('task', prefix)[1]}"


def _text(name: str, typed: str | None, file: BinaryIO | None) -> str:
    if (typed is None) == (file is None):
        raise click.UsageError(f"Give either --{name} or --{name}-file.")
    raw = file.read(TEXT_BYTES + 1) if file else (typed or "").encode(errors="surrogateescape")
    if len(raw) > TEXT_BYTES:
        raise click.UsageError(
            f"The {name} may be at most 1 MiB. Name files for the agent to read."
        )
    text = decode_input(raw, file.name if file else f"The {name}").replace("\r\n", "\n").strip()
    if not text:
        raise click.UsageError(f"The {name} is blank. Say what you want done.")
    return text


def _go_on(client: Client, found: Json, wait: bool) -> None:
    if not wait:
        show(found, lambda: task_card.print_status(found))
        return
    id = found["task_id"][:8]
    screen.say(f"Task {id} is on {found['branch']}.", style="dim")
    transcript = Transcript(client, _session_path(found), brief=True)
    transcript.only_turn = found["turn_id"]
    try:
        _finish(_wait(client, found, transcript=transcript, says_stages=True))
    except KeyboardInterrupt:
        screen.say(f"\nDetached. The work goes on; come back with `tutti task wait {id}`.")
        raise click.Abort from None


def _wait(
    client: Client,
    found: Json,
    timeout: float = math.inf,
    transcript: Transcript | None = None,
    says_stages: bool = False,
) -> Json:
    """The task, once it needs nothing more of Tutti."""
    id, deadline, telling = found["task_id"], time.monotonic() + timeout, Telling()

    def look(progress: Json) -> Json | None:
        task: Json = client.get(f"{TASKS}/{id}")
        if transcript and task["has_session"]:
            transcript.catch_up()
        if not task_card.at_work(task):
            return task
        if not wants_json():
            tell_hindrances(progress, telling, transcript)
        if transcript and says_stages:
            for stage in telling.news([w for w in progress["waits"] if w["reason"] in _STAGES]):
                transcript.end_line()
                screen.say(stage["text"], style="dim")
        if time.monotonic() >= deadline:
            message = f"The task is still {task['state']} after {timeout:g} s, and goes on."
            raise Failure("wait_timed_out", message, details={"task": task})
        relabel(progress["label"])
        return None

    way_back = f"tutti task wait {id[:8]}"
    with working("" if transcript else found["progress"]["label"]) as relabel:
        found = follow(client, "task", id, look, min(timeout, 1), way_back)
    if transcript:
        transcript.end_line()
    return found


def _finish(found: Json) -> None:
    show(found, lambda: task_card.print_result(found))
    raise click.exceptions.Exit(_EXIT_CODES.get(found["outcome"], 1))


def _session_path(found: Json) -> str:
    return f"/v1/workspaces/{found['workspace_id']}/agent-sessions/{found['session_id']}"
