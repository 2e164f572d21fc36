"""The agent commands over HTTP, and resuming an agent that its provider stopped."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from tutti.agents.commands import COMMANDS, STARTS_WORK, AgentCommand
from tutti.lib.errors import Refusal
from tutti.lib.model import Json, Model
from tutti.server.auth import Caller
from tutti.server.commands import table
from tutti.server.commands.call import actor_of
from tutti.server.routing import Routes
from tutti.server.services import Services
from tutti.sessions import store
from tutti.sessions.messages import GoOn
from tutti.sessions.workspaces import Environment

route = Routes("/v1")


class Capability(Model):
    """An agent command, as other clients see it."""

    id: str
    path: list[str]
    summary: str
    input_schema: Json
    output: Json = {"defaultMode": "json", "json": True}
    source: Json = {"kind": "builtin"}


class Capabilities(Model):
    """The agent commands that a caller may run."""

    commands: list[Capability]


class Context(Model):
    """The workspace and session that an agent command is for.

    Only the operator's is read. An agent's token says who and where it is.
    """

    workspace_id: str = Field(default="", alias="workspaceID")
    agent_session_id: str = ""
    environment: Environment = None


class CapabilityQuery(Model):
    """Whose agent commands to list."""

    workspace_id: str = Field(default="", alias="workspaceID")
    agent_session_id: str = Field(default="", alias="agentSessionID")
    include_integration: bool = False


@route("GET", "/cli/capabilities", access="agent")
def list_capabilities(app: Services, caller: Caller, query: CapabilityQuery) -> Capabilities:
    """For a turn token, only what its role allows."""
    offered = table.offered_to(actor_of(app, caller)) if caller.turn_id else COMMANDS
    return Capabilities(commands=[_capability(command) for command in offered])


class CommandCall(Model):
    """The flags and context of an agent command."""

    input: Json = {}
    output_mode: str = "json"
    context: Context = Context()


class Output(Model):
    """What an agent command gives."""

    kind: Literal["json"] = "json"
    value: Any


class Invoked(Model):
    """The reply to an agent command."""

    ok: Literal[True] = True
    output: Output


@route("POST", "/cli/commands/{commandID}/invoke", access="agent")
def invoke_command(app: Services, caller: Caller, command_id: str, body: CommandCall) -> Invoked:
    if not (command := next((each for each in COMMANDS if each.id == command_id), None)):
        raise Refusal("not_found", f"There is no command {command_id!r}. See /v1/cli/capabilities.")
    actor = actor_of(app, caller, body.context.workspace_id, body.context.agent_session_id)
    with ExitStack() as stack:
        if command.words == STARTS_WORK and actor.workspace and not actor.is_agent:
            starting = app.starting(actor.workspace, body.context.environment)
            actor = replace(actor, workspace=stack.enter_context(starting))
        return Invoked(output=Output(value=table.invoke(app, actor, command, body.input)))


class Resumed(Model):
    """How many waiting turns went on."""

    resumed_turns: int


@route("POST", "/agents/{agentID}/resume")
def resume_agent(app: Services, agent_id: str) -> Resumed:
    """Turns that wait for this agent's login or usage limit try again now."""
    with app.db.read() as reader:
        sessions = [session for session, _ in store.provider_waits(reader)]
    resumed = [
        app.sessions.ask(each.id, GoOn()) for each in sessions if each.agent_target_id == agent_id
    ]
    return Resumed(resumed_turns=sum(resumed))


def _capability(command: AgentCommand) -> Capability:
    return Capability(
        id=command.id,
        path=command.path,
        summary=command.summary,
        input_schema=table.input_schema(command),
    )
