"""`execution`: watching and steering."""

import sys
import uuid
from pathlib import Path

import click

from tutti.cli.base import Failure, Group, Json, printable, show, working
from tutti.cli.client import Client
from tutti.cli.commands.result import path_of, until_it_rests
from tutti.cli.follow import follow, progress_of
from tutti.cli.listing import everywhere_option, limit_option, locate, naming_a_task, newest
from tutti.cli.render import overview, screen
from tutti.cli.render.progress import print_result

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.group(cls=Group)
def execution() -> None:
    """Watch and steer executions.

    ID is any unique start of an id from `tutti execution list`.

    $ tutti execution list
    $ tutti execution why 3f2a
    $ tutti execution diff 3f2a --task parser --stat
    """


def _locate(id: str) -> tuple[Client, str]:
    return locate("issue", id, "tutti-executions")


def _issue_path(path: str) -> str:
    return path.replace("/tutti-executions/", "/issues/", 1)


@execution.command("list")
@limit_option
@everywhere_option
def list_executions(limit: int, everywhere: bool) -> None:
    """List this workspace's executions, newest first.

    $ tutti execution list
    $ tutti execution list --everywhere --limit 0
    """
    listing = newest("issues", "issues", limit, everywhere)
    show(listing, lambda: overview.print_issues(listing))


@execution.command("show")
@click.argument("id")
def show_execution(id: str) -> None:
    """Show its tasks, Runs, checks, usage and result.

    $ tutti execution show 3f2a
    """
    client, path = _locate(id)
    snapshot, detail = client.get(path), client.get(_issue_path(path))
    snapshot["verdict"] = progress_of(client, "execution", snapshot["issueId"])
    try:
        result, trouble = client.get(f"{path}/result"), None
    except Failure as failure:
        # The rest is worth most just when the repository cannot be read.
        result, trouble = None, failure.message

    def for_people() -> None:
        overview.print_execution(snapshot | detail)
        if result:
            print_result(snapshot, result)
        else:
            screen.say(f"\nThe result cannot be read. {trouble}", style="red")

    found = {"issue": detail["issue"], "runs": detail["recentRuns"]}
    show(snapshot | found | {"result": result, "resultError": trouble}, for_people)


@execution.command()
@click.argument("id")
@click.option("--task", metavar="TASK", help="Only this task's latest Run.")
@click.option("--path", "file", metavar="FILE", help="Only this file, from the repository's top.")
@click.option("--stat", is_flag=True, help="List the files instead.")
def diff(id: str, task: str | None, file: str | None, stat: bool) -> None:
    """Show the accepted changes, or those of one task.

    $ tutti execution diff 3f2a --stat
    $ tutti execution diff 3f2a --task parser
    """
    if stat and file:
        raise click.UsageError("Give --stat or --path, not both.")
    client, path = _locate(id)
    with naming_a_task(id, task):
        found = client.get(f"{path}/diff", taskId=task, path=file)
    show_diff(found, stat, file)


def show_diff(found: Json, stat: bool, file: str | None = None) -> None:
    if stat:
        summary = {name: found[name] for name in ("old", "new", "diffstat")}
        show(summary, lambda: _print_diffstat(found["diffstat"]))
    elif sys.stdout.isatty() or not (found["text"] or found["truncated"]):
        show(found, lambda: _print_patch(found))
    else:
        show(found, lambda: _pour_patch(found, [file] if file else []))


def _pour_patch(found: Json, paths: list[str]) -> None:
    """Straight from Git, since JSON holds neither every byte nor every size."""
    from tutti.git import GitError, Repository

    try:
        if not (repository := Repository.find(Path(found["repository"]))):
            raise GitError(f"{found['repository']} is no longer a Git repository.")
        repository.pour_patch(found["old"], found["new"], paths, sys.stdout.buffer)
    except GitError as error:
        raise Failure("workspace_operation_failed", str(error)) from None


def _print_diffstat(stat: Json) -> None:
    rows = [
        (
            file["path"],
            screen.text(f"+{file['insertions']}", "green"),
            screen.text(f"-{file['deletions']}", "red"),
        )
        for file in stat["files"]
    ]
    if unlisted := stat["filesChanged"] - len(rows):
        rows.append((f"and {unlisted:,} more", screen.text(""), screen.text("")))
    if rows:
        screen.draw(screen.table([""] * 3, rows))
    screen.say(screen.diffstat_line(stat))


def _print_patch(found: Json) -> None:
    # Not through rich, which would turn tabs into spaces.
    shown = printable(found["text"])
    for line in shown.split("\n")[:-1]:
        click.secho(line, fg=_DIFF_COLOURS.get(line[:1]))
    exact = f"`git diff {found['old'][:12]} {found['new'][:12]}`"
    if found["truncated"]:
        click.echo(f"The patch was cut at 1 MiB. {exact} has all of it.", err=True)
    elif shown != found["text"]:
        click.echo(f"Control characters are not shown as they are. {exact} has them.", err=True)
    elif not shown:
        click.echo("No changes.", err=True)


@execution.command()
@click.argument("id")
def why(id: str) -> None:
    """Say what it waits for, since when, and what moves it on.

    $ tutti execution why 3f2a
    """
    client, path = _locate(id)
    snapshot = client.get(path)
    found = {name: snapshot[name] for name in ("issueId", "title", "waitingFor")}

    def for_people() -> None:
        screen.say(snapshot["title"], style="bold")
        overview.print_waits(snapshot)

    show(found | {"status": snapshot["execution"]["status"]}, for_people)


@execution.command()
@click.argument("id")
def pause(id: str) -> None:
    """Start nothing new, and let running Runs finish.

    $ tutti execution pause 3f2a
    """
    client, path = _locate(id)
    snapshot = client.post(f"{path}/pause")
    show(snapshot, f"Paused. Running Runs will finish. `tutti execution resume {id}` goes on.")


@execution.command()
@click.argument("id")
@click.option("--reload", is_flag=True, help="Take .tutti.yaml as it is now, for all that follows.")
def resume(id: str, reload: bool) -> None:
    """Go on after a pause, or wake a silent planner.

    $ tutti execution resume 3f2a
    $ tutti execution resume 3f2a --reload
    """
    client, path = _locate(id)
    snapshot = client.post(f"{path}/resume", {"reload": reload})
    done = "Resumed, with .tutti.yaml as it is now" if reload else "Resumed"
    show(snapshot, f"{done}. `tutti attach {snapshot['execution']['shortId']}` follows it.")


@execution.command()
@click.argument("id")
def cancel(id: str) -> None:
    """Pause, and end the running Runs. Their edits are committed.

    $ tutti execution cancel 3f2a
    """
    client, path = _locate(id)
    reply = client.post(f"{path}/cancel-execution")
    show(
        reply,
        f"Paused. Runs canceled: {reply['canceledRunCount']}.\n"
        f"`tutti execution resume {id}` goes on; `tutti execution archive {id}` ends it for good.",
    )


@execution.command()
@click.argument("id")
@click.option("--reason", default="The user archived it.", metavar="TEXT", help="Kept on record.")
def archive(id: str, reason: str) -> None:
    """End it for good. Edits are committed, and branches stay.

    Waits until nothing works any more. Repeat it to follow an archive that is under way, or to
    retry one that failed.

    $ tutti execution archive 3f2a --reason "We bought one instead"
    """
    client, path = _locate(id)
    path += "/archive"
    try:
        operation = client.post(path, {"requestId": str(uuid.uuid4()), "reason": reason})
    except Failure as failure:
        if failure.reason != "tutti_mode_archive_conflict":
            raise
        earlier = client.get(path)
        operation = client.post(path, {name: earlier[name] for name in ("requestId", "reason")})

    def ended(_: Json) -> Json | None:
        now: Json = client.get(path)
        return now if now["status"] in ("completed", "failed") else None

    with working("Ending its work"):
        operation = follow(client, "execution", operation["issueId"], ended)
    if operation["status"] == "failed":
        message = f"Archiving failed. {operation['lastError']} Mend that, and run this again."
        raise Failure("archive_failed", message, details={"operation": operation})
    show(operation, f"Archived: {operation['reason']}")


@execution.command()
@click.argument("id")
@click.option("--remote", default="origin", show_default=True, help="Where to push.")
@click.option("--base", default="", metavar="BRANCH", help="Default: the one the work began on.")
@click.option("--include-unpushed", is_flag=True, help="Also push your own commits under it.")
def publish(id: str, remote: str, base: str, include_unpushed: bool) -> None:
    """Push the result branch, and open a draft pull request.

    Repeat it to push later work to the same draft. Ctrl-C only stops the waiting.

    $ tutti execution publish 3f2a
    $ tutti execution publish 3f2a --remote upstream --base release
    """
    client, path = _locate(id)
    request = {"remote": remote, "base": base, "includeUnpushed": include_unpushed}
    client.post(f"{path}/publish", request)
    found = until_it_rests(client, client.get(path_of(client.get(path)["issueId"])))
    publication = found["publication"]
    if publication["status"] == "failed":
        raise Failure("publish_failed", publication["error"], details={"publication": publication})
    pushed = f"Pushed {publication['branch']} at {publication['commit'][:12]}."
    show(publication, f"{pushed}\n{publication['request']['url']}")


@execution.command("self-review")
@click.argument("id")
@click.option(
    "--reason", default="The independent review failed.", metavar="TEXT", help="Kept on record."
)
def self_review(id: str, reason: str) -> None:
    """Let the planner judge the goal, if its reviewer failed.

    $ tutti execution self-review 3f2a
    """
    client, path = _locate(id)
    now = client.get(path)["execution"]
    if now["reviewMode"] != "independent" or now["status"] != "pending_goal_review":
        raise Failure(
            "tutti_mode_goal_review_conflict",
            "Self review can only replace an independent review that has failed. "
            f"Run `tutti execution why {id}`.",
        )
    body = {
        "checkpointId": now["activeCheckpointId"],
        "expectedGraphRevision": now["graphRevision"],
        "requestId": str(uuid.uuid4()),
        "reason": reason,
    }
    reply = client.post(f"{_issue_path(path)}/tutti-mode-review/self", body)
    show(reply, "The planner now reviews the result itself.")
