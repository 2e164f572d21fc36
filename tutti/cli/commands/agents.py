"""The agent commands, made from their table, and the few of the user's that stand beside them."""

import sys
from contextlib import nullcontext
from typing import BinaryIO

import click

from tutti.agents.commands import COMMANDS, STARTS_WORK, AgentCommand, Flag
from tutti.cli.base import Command, Failure, Group, Json, printable, show, working
from tutti.cli.client import Client, connect, in_agent, segment
from tutti.config import variables
from tutti.lib.text import decode_input

PLAN_LIMIT = 1024**2
# People type these too. Agents get their examples in their prompts.
_EXAMPLES = {
    "agent list": "\n$ tutti agent list",
    "agent composer-options": "\n$ tutti agent composer-options --agent-id codex",
}


def read_plan(file: BinaryIO) -> str:
    """As text that encodes back to the very same bytes, which the digest covers."""
    raw = file.read(PLAN_LIMIT + 1)
    if len(raw) > PLAN_LIMIT:
        from tutti.plans.document import parse_plan

        parse_plan(raw)  # refuses it, in the daemon's words
    decode_input(raw, "The plan", "invalid_plan")
    return raw.decode()


def command_for(words: str) -> click.Command:
    declared = next(each for each in COMMANDS if each.words == words)
    return Command(
        declared.path[-1],
        help=declared.summary + _EXAMPLES.get(words, ""),
        params=[_option(flag) for flag in declared.flags],
        callback=lambda **values: _invoke(declared, values),
    )


def _option(flag: Flag) -> click.Option:
    if flag.switch:
        return click.Option([f"--{flag.name}"], is_flag=True, help=flag.help)
    kind = click.File("rb") if flag.name == "file" else click.STRING
    return click.Option([f"--{flag.name}"], type=kind, required=flag.required, help=flag.help)


def _invoke(declared: AgentCommand, values: Json) -> None:
    if file := values.pop("file", None):
        values["content"] = read_plan(file)
    flags = {
        name.replace("_", "-"): str(value)
        for name, value in values.items()
        if value not in (None, False)
    }
    client = connect()
    context = {"source": "cli"}
    if not in_agent():
        context["workspaceID"] = client.workspace().rpartition("/")[2]
        if declared.words == STARTS_WORK:
            context["environment"] = variables.for_request()
    body = {"input": flags, "outputMode": "json", "context": context}
    path = f"/v1/cli/commands/{declared.id}/invoke"
    # Some agents run their commands on a terminal.
    with nullcontext() if in_agent() else working("Waiting for the answer"):
        value = client.post(path, body, repeatable=in_agent())["output"]["value"]
    show(value, _agent_lines(value) if declared.words == "agent list" else None)


def _agent_lines(listing: Json) -> str:
    def cell(agent: Json, key: str) -> str:
        return f"{agent[key]:<{max(len(each[key]) for each in listing['agents'])}}"

    def line(agent: Json) -> str:
        default = (
            "available, the default"
            if agent["id"] == listing["defaultAgentTargetId"]
            else "available"
        )
        return "  ".join(
            [cell(agent, "id"), cell(agent, "name"), agent["availability"]["detail"] or default]
        )

    return "\n".join(map(line, listing["agents"])) or listing["installHint"]


def _group(words: str, help: str) -> Group:
    members = [each.words for each in COMMANDS if each.path[:-1] == words.split()]
    return Group(words.split()[-1], [command_for(each) for each in members], help=help)


plan = _group("plan", "Check or print a plan, or as the planning agent propose and run one.")
plan.add_command(_group("plan issue", "Coordinate an accepted plan."))
agent = _group("agent", "List the agents and their options.\n$ tutti agent list")
goal_review = _group("goal-review", "Judge a finished plan, as its independent reviewer.")
report = command_for("report")


@plan.command()
@click.argument("file", type=click.File("rb"))
def check(file: BinaryIO) -> None:
    """Check a plan without a daemon, and print it as Tutti reads it.

    $ tutti plan check plan.md
    $ tutti plan check plan.md --json  # with every default filled in
    """
    from tutti.plans.document import parse_plan

    document = parse_plan(file.read(PLAN_LIMIT + 1)).document
    tasks = [
        f"  {task.id}: {task.title}"
        + (f" (after {', '.join(task.depends_on)})" if task.depends_on else "")
        for task in document.tasks
    ]
    show(document.model_dump(), "\n".join([f"The plan is valid: {document.title}", *tasks]))


@plan.command("show")
@click.argument("id", required=False)
@click.option("--revision", type=click.IntRange(1), metavar="N", help="By default the latest.")
def show_plan(id: str | None, revision: int | None) -> None:
    """Print the plan of a conversation or execution as its document; by default the latest here.

    $ tutti plan show 3f2a  # save it, edit it, and give it to `tutti run --file`
    """
    client = connect()
    found = client.get(f"{_workflow_path(client, id)}/document", revision=revision)
    text = found["content"]
    show(
        found,
        lambda: click.echo(printable(text) if sys.stdout.isatty() else text.encode(), nl=False),
    )


def _workflow_path(client: Client, id: str | None) -> str:
    issue_id = None
    if not id:
        workspace = client.workspace()
        sessions = [each["id"] for each in client.get(f"{workspace}/agent-sessions")["sessions"]]
    elif client.get("/v1/lookup", kind="session", prefix=id)["matches"]:
        workspace, *sessions = client.find("session", id)
    else:
        workspace, issue_id = client.find("issue", id)
        issue = client.get(f"{workspace}/issues/{segment(issue_id)}")["issue"]
        sessions = [issue["sourceSessionId"]]
    for session in filter(None, sessions):
        for each in client.get(f"{workspace}/workflows", sourceSessionId=session)["workflows"]:
            if issue_id in (None, *(operation["issueId"] for operation in each["operations"])):
                return f"{workspace}/workflows/{each['workflow']['id']}"
    raise Failure("not_found", "No plan was proposed there. Start one with `tutti run GOAL`.")


@agent.command()
@click.argument("agent_id")
def resume(agent_id: str) -> None:
    """Go on with the turns that wait for this agent's login, credit, usage limit or provider.

    $ tutti agent resume codex  # after `codex login`
    """
    reply = connect().post(f"/v1/agents/{segment(agent_id)}/resume")
    show(reply, f"Turns resumed: {reply['resumedTurns']}.")
