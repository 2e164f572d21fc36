"""`agent list` and `agent composer-options`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from tutti.agents import providers, tiers
from tutti.agents.catalog import Agent
from tutti.agents.interface import AgentOptions, Choice
from tutti.agents.menu import Assignment
from tutti.config.settings import Config
from tutti.lib.errors import Refusal
from tutti.lib.model import Json, Model
from tutti.server.commands.call import Call
from tutti.server.services import Services
from tutti.sessions.model import ProviderWait
from tutti.sessions.store import provider_waits
from tutti.sessions.workspaces import Workspace


class Availability(Model):
    """Whether an agent can work now, and if not, why."""

    status: Literal["available", "unavailable", "paused"] = "available"
    reason_code: str = ""
    detail: str = ""


class ListedAgent(Model):
    """An agent as `agent list` shows it."""

    id: str
    name: str
    provider: str
    availability: Availability


class AgentList(Model):
    """A workspace's agents, and its default one."""

    default_agent_target_id: str
    agents: list[ListedAgent]
    install_hint: str = ""
    """Given when there is no agent."""


def agent_list(app: Services, workspace: Workspace) -> AgentList:
    agents = app.catalog.agents(workspace.place).values()
    with app.db.read() as reader:
        paused = {session.agent_target_id: wait for session, wait in provider_waits(reader)}
    return AgentList(
        default_agent_target_id=app.catalog.default_id(workspace.place),
        agents=[_listed(agent, paused.get(agent.id)) for agent in agents],
        install_hint="" if agents else providers.INSTALL_HINT,
    )


def list_agents(call: Call) -> Json:
    call.app.config.require_valid()
    if call["refresh"].lower() not in ("", "false", "0"):
        call.app.catalog.refresh()
    found = agent_list(call.app, call.workspace)
    found.agents = [each for each in found.agents if call["agent-id"] in ("", each.id)]
    if call["agent-id"] and not found.agents:
        call.app.catalog.require(call.workspace.place, call["agent-id"])
    return {
        "schemaVersion": 1,
        **found.model_dump(exclude={"install_hint"} if found.agents else None),
    }


def composer_options(call: Call) -> Json:
    catalog, workspace = call.app.catalog, call.workspace
    call.app.config.require_valid()
    folder = os.path.normpath(os.path.join(workspace.path, call["cwd"]))
    place = replace(workspace.place, path=folder)
    if not os.path.isdir(place.path):
        raise Refusal("malformed_request", f"--cwd {place.path} is not a folder.")
    agent = catalog.require(place, call["agent-id"])
    options = catalog.options(place, agent.id)
    asked = Assignment(
        agent_target_id=agent.id,
        model=call["model"],
        permission_mode_id=call["permission-mode"],
        reasoning_effort=call["reasoning-effort"],
    )
    catalog.menu(place, [asked]).require(asked)
    defaults = options.defaults
    chosen = defaults.model_copy(update={name: value for name, value in asked.settings if value})
    allowed = options.efforts_by_model.get(chosen.model)
    efforts = [each for each in options.reasoning_efforts if allowed is None or each.id in allowed]
    models = _setting(options.models, chosen.model, defaults.model)
    for each in models["options"]:
        each |= _abilities(each["id"], options, call.app.config.current)
    return {
        "schemaVersion": 2,
        "agentTargetId": agent.id,
        "provider": agent.config.provider,
        "effectiveSettings": chosen,
        "permissionConfig": {
            "configurable": bool(options.permission_modes),
            "defaultValue": defaults.permission_mode_id,
            "modes": options.permission_modes,
        },
        "modelConfig": models,
        "reasoningConfig": _setting(efforts, chosen.reasoning_effort, defaults.reasoning_effort),
        "speedConfig": _setting([], "", ""),
    }


def _abilities(model: str, options: AgentOptions, config: Config) -> Json:
    return tiers.rating(model, config.models).model_dump() | {
        "takesImages": options.sees_images(model),
        "contextTokens": options.context_tokens_by_model.get(model),
    }


def _listed(agent: Agent, wait: ProviderWait | None) -> ListedAgent:
    availability = Availability()
    if cause := agent.unavailable:
        availability = Availability(
            status="unavailable", reason_code=cause.reason_code, detail=cause.detail
        )
    elif wait:
        availability = Availability(status="paused", reason_code=wait.reason, detail=wait.detail)
    return ListedAgent(
        id=agent.id,
        name=agent.config.name,
        provider=agent.config.provider,
        availability=availability,
    )


def _setting(choices: Sequence[Choice], current: str, default: str) -> Json:
    return {
        "configurable": bool(choices),
        "currentValue": current,
        "defaultValue": default,
        "options": [choice.model_dump() | {"value": choice.id} for choice in choices],
    }
