"""`agent list` and `agent composer-options`."""

import os
from collections.abc import Sequence

from tutti.agents import providers
from tutti.agents.catalog import Agent, Place
from tutti.agents.interface import Choice
from tutti.agents.menu import Assignment
from tutti.core.errors import Refusal
from tutti.core.model import Json
from tutti.server.commands.call import Call
from tutti.sessions.model import ProviderWait
from tutti.sessions.store import provider_waits


def list_agents(call: Call) -> Json:
    catalog, place = call.app.catalog, call.workspace.place
    call.app.config.require_valid()
    if call["refresh"].lower() not in ("", "false", "0"):
        catalog.refresh()
    agents = [each for id, each in catalog.agents(place).items() if call["agent-id"] in ("", id)]
    if call["agent-id"] and not agents:
        catalog.require(place, call["agent-id"])
    with call.app.db.read() as reader:
        paused = {session.agent_target_id: wait for session, wait in provider_waits(reader)}
    return {
        "schemaVersion": 1,
        "defaultAgentTargetId": catalog.default_id(place),
        "agents": [_listed(agent, paused.get(agent.id)) for agent in agents],
        **({} if agents else {"installHint": providers.INSTALL_HINT}),
    }


def composer_options(call: Call) -> Json:
    catalog, workspace = call.app.catalog, call.workspace
    call.app.config.require_valid()
    place = Place(
        os.path.normpath(os.path.join(workspace.path, call["cwd"])), workspace.place.search_path
    )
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
        "modelConfig": _setting(options.models, chosen.model, defaults.model),
        "reasoningConfig": _setting(efforts, chosen.reasoning_effort, defaults.reasoning_effort),
        "speedConfig": _setting([], "", ""),
    }


def _listed(agent: Agent, wait: ProviderWait | None) -> Json:
    status, reason, detail = "available", "", ""
    if agent.unavailable:
        status, reason, detail = (
            "unavailable",
            agent.unavailable.reason_code,
            agent.unavailable.detail,
        )
    elif wait:
        status, reason, detail = "paused", wait.reason, wait.detail
    return {
        "id": agent.id,
        "name": providers.display_name(agent.config),
        "provider": agent.config.provider,
        "availability": {"status": status, "reasonCode": reason, "detail": detail},
    }


def _setting(choices: Sequence[Choice], current: str, default: str) -> Json:
    return {
        "configurable": bool(choices),
        "currentValue": current,
        "defaultValue": default,
        "options": [choice.model_dump() | {"value": choice.id} for choice in choices],
    }
