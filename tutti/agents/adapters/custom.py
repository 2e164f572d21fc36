"""An agent whose adapter is in a Python file of the user's."""

import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from tutti.agents.adapters.common import require_available, require_supported, settle
from tutti.agents.interface import Adapter, AgentOptions, Host, TurnEnd, TurnRequest
from tutti.config.settings import AgentConfig
from tutti.lib.errors import Refusal


async def options(agent: AgentConfig, cwd: str, host: Host) -> AgentOptions:
    with _loaded(agent) as adapter:
        return AgentOptions.model_validate(await adapter.options(agent, cwd, host))


async def run(request: TurnRequest, host: Host) -> TurnEnd:
    return await settle(_turn, request, host)


async def _turn(request: TurnRequest, host: Host) -> TurnEnd:
    agent = request.agent
    with _loaded(agent) as adapter:
        require_supported(agent, request.settings, await adapter.options(agent, request.cwd, host))
        return TurnEnd.model_validate(await adapter.run(request, host))


@contextmanager
def _loaded(agent: AgentConfig) -> Iterator[Adapter]:
    """Whatever goes wrong with it becomes a refusal that names the line in its file."""
    require_available(agent)
    file, _, name = agent.adapter.rpartition(":")
    try:
        if not (make := runpy.run_path(file, run_name="tutti_adapter").get(name)):
            raise Refusal("agent_unavailable", f"{file} has no function or class named {name!r}.")
        yield make()
    except Refusal:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {each.lineno}" for each in frames if each.filename == file]
        cause = f"{type(error).__name__}: {error}"
        message = f"The adapter in {file}{''.join(lines[-1:])} failed. {cause}"
        raise Refusal("agent_unavailable", message) from error
