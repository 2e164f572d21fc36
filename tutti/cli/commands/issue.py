"""`issue`. Agents call `create-from-plan`, so what draws is imported only where it is used."""

from typing import BinaryIO

import click

from tutti.cli.base import Group, Json, show, working
from tutti.cli.client import connect
from tutti.cli.commands.agents import command_for, read_plan
from tutti.cli.commands.issue_task import given, task
from tutti.cli.listing import everywhere_option, limit_option, locate, newest
from tutti.cli.uncommitted import name_untracked_files
from tutti.config import variables


@click.group(cls=Group, commands=[task, command_for("issue create-from-plan")])
def issue() -> None:
    """Run tasks that you wrote yourself, with no planner.

    An Issue starts its ready tasks by itself, and you accept or rework each result. ISSUE is any
    unique start of an id from `tutti issue list`, and `tutti execution` takes the same ids.

    $ tutti issue create --file plan.md
    $ tutti issue create --title "Tidy up"
    $ tutti issue task create 3f2a --title "Remove dead code"
    """


@issue.command()
@click.option("--file", type=click.File("rb"), help="A plan to run, or - for standard input.")
@click.option("--agent", default="", metavar="ID", help="For the plan's tasks that name none.")
@click.option("--title", help="Make an Issue with no tasks yet.")
@click.option("--content", help="What every task's agent should know.")
@click.option("--topic", "topic_id", metavar="LABEL", help="A free label.")
@click.option("--base", default="", metavar="REF", help="Start from this commit, not from HEAD.")
@click.option("--wip", is_flag=True, help="Start from HEAD with your uncommitted files.")
def create(file: BinaryIO | None, agent: str, base: str, wip: bool, **fields: str | None) -> None:
    """Run a plan file at once, or make an empty Issue.

    $ tutti issue create --file plan.md --agent codex --base origin/main
    $ tutti issue create --title "Tidy up" --wip
    """
    if base and wip:
        raise click.UsageError("Give --base or --wip, not both.")
    if file and given(fields):
        raise click.UsageError("A plan has its own title, content and topic. Give only --file.")
    if not (file or (fields["title"] or "").strip()):
        raise click.UsageError("Give --file with a plan, or --title.")
    if agent and not file:
        raise click.UsageError("--agent goes with --file, or with `tutti issue task create`.")
    body = {"content": read_plan(file), "agentTargetId": agent} if file else given(fields)
    client = connect()
    if wip:
        name_untracked_files(client)
    detail = client.post(
        f"{client.workspace()}/{'issues-from-document' if file else 'issues'}",
        body | {"base": {"ref": base, "wip": wip}, "environment": variables.for_request()},
        repeatable=False,
    )
    id = detail["issue"]["shortId"]
    next_step = (
        f"`tutti attach {id}` follows its tasks."
        if file
        else f"`tutti issue task create {id} --title TITLE` adds a task."
    )
    show(detail, f"Created Issue {id}: {detail['issue']['title']}\n{next_step}")


@issue.command("list")
@click.option("--topic", metavar="LABEL", help="Only those with this label.")
@limit_option
@everywhere_option
def list_issues(topic: str | None, limit: int, everywhere: bool) -> None:
    """List this workspace's Issues, newest first.

    $ tutti issue list --topic billing
    """
    from tutti.cli.render.overview import print_issues

    listing = newest("issues", "issues", limit, everywhere, topicId=topic)
    show(listing, lambda: print_issues(listing))


@issue.command()
@click.argument("issue")
def get(issue: str) -> None:
    """Show an Issue and its tasks.

    $ tutti issue get 3f2a
    """
    from tutti.cli.follow import progress_of
    from tutti.cli.render.overview import print_issue

    client, path = locate("issue", issue, "issues")
    detail = client.get(path)
    show(
        detail,
        lambda: print_issue(detail, progress_of(client, "execution", detail["issue"]["issueId"])),
    )


@issue.command()
@click.argument("issue")
@click.option("--title", help="A new title.")
@click.option("--content", help="What every task's agent should know.")
@click.option("--topic", "topic_id", metavar="LABEL", help="A free label.")
def update(issue: str, **fields: str | None) -> None:
    """Change an Issue's title, content or topic.

    $ tutti issue update 3f2a --title "Tidy up the parser"
    """
    if not (changes := given(fields)):
        raise click.UsageError("Give --title, --content or --topic.")
    client, path = locate("issue", issue, "issues")
    detail: Json = client.request("PATCH", path, changes)
    show(detail, f"Updated Issue {detail['issue']['shortId']}: {detail['issue']['title']}")


@issue.command()
@click.argument("issue")
def delete(issue: str) -> None:
    """Delete an Issue and its worktrees. Its commits and branches stay.

    $ tutti issue delete 3f2a
    """
    client, path = locate("issue", issue, "issues")
    with working("Deleting"):
        reply = client.request("DELETE", path, repeatable=False)
    show(reply, "Deleted. Its commits and branches stay in the repository.")
