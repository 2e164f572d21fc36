"""Binds each agent command to what it does, and checks role and flags for all of them."""

import json
from collections.abc import Callable

from tutti.agents.commands import COMMANDS, AgentCommand
from tutti.lib.errors import Refusal
from tutti.lib.model import Json
from tutti.server.commands import agents, executions, fences, plans, reports
from tutti.server.commands.call import Actor, Call
from tutti.server.services import Services

_HANDLERS: dict[str, Callable[[Call], object]] = {
    "plan propose": plans.propose,
    "plan revise": plans.propose,
    "plan get": plans.get,
    "plan issue get": executions.get,
    "plan issue diff": executions.diff,
    "plan issue resume": executions.resume,
    "plan issue schedule": executions.schedule,
    "plan issue mutate": executions.mutate,
    "plan issue acknowledge": executions.acknowledge,
    "plan issue complete": executions.complete,
    "plan issue stop": executions.stop,
    "goal-review verdict": executions.verdict,
    "report": reports.report,
    "issue create-from-plan": executions.create_from_plan,
    "agent list": agents.list_agents,
    "agent composer-options": agents.composer_options,
}


def offered_to(actor: Actor) -> list[AgentCommand]:
    role = actor.session.role if actor.is_agent and actor.session else None
    return [command for command in COMMANDS if role is None or role in command.roles]


def input_schema(command: AgentCommand) -> Json:
    return {
        "type": "object",
        "properties": {
            flag.name: {"type": "string", "description": flag.help} for flag in command.flags
        },
        "required": [flag.name for flag in command.flags if flag.required],
        "additionalProperties": False,
    }


def invoke(app: Services, actor: Actor, command: AgentCommand, given: Json) -> object:
    if command not in (offered := offered_to(actor)):
        allowed = ", ".join(each.words for each in offered)
        raise Refusal(
            "forbidden", f"`{command.words}` is not for your role. You may run: {allowed}."
        )
    # Models often send a number or an array where its JSON text was asked for.
    flags = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in given.items()
        if value is not None
    }
    call, known = Call(app, actor, flags), [flag.name for flag in command.flags]
    problems = [
        *(
            f"--{flag.name} is required"
            for flag in command.flags
            if flag.required and not call[flag.name]
        ),
        *(f"--{name} is unknown" for name in flags if name not in known),
    ]
    if problems:
        usage = f"`tutti {command.words}` takes --{', --'.join(known)}."
        raise Refusal("malformed_request", f"{'; '.join(problems)}. {usage}")
    if "at" in known:
        flags |= fences.spelled_out(call, command.path[-1])
    return _HANDLERS[command.words](call)
