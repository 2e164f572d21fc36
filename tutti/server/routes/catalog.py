"""The agents that a workspace can use, and the settings that each one offers."""

from tutti.agents.interface import AgentOptions
from tutti.config.settings import ModelPlan
from tutti.server.commands.agents import AgentList, agent_list
from tutti.server.routing import WORKSPACE, Routes
from tutti.server.services import Services
from tutti.sessions.workspaces import Workspace

route = Routes(f"{WORKSPACE}/agents")


class AgentCatalog(AgentList):
    """A workspace's agents, with the model plans."""

    model_plans: dict[str, ModelPlan]


@route("GET", "")
def list_agents(app: Services, workspace: Workspace) -> AgentCatalog:
    app.config.require_valid()
    plans = app.config.current.model_plans
    return AgentCatalog(**dict(agent_list(app, workspace)), model_plans=plans)


@route("GET", "/{agentID}/options")
def get_agent_options(app: Services, workspace: Workspace, agent_id: str) -> AgentOptions:
    """The first call starts the agent to ask it."""
    app.config.require_valid()
    return app.catalog.options(workspace.place, agent_id)
