"""An agent's start: it has a deadline, a slow one is shown, and a failed one has its output."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tutti.agents import providers
from tutti.agents.adapters.common import require_available
from tutti.agents.adapters.troubles import Failure, quoted
from tutti.agents.interface import Host, Text
from tutti.config.listener import AGENT_PATIENCE_SECONDS
from tutti.config.settings import AgentConfig

_SLOW = 0.3
"""The part of its time after which a start is shown."""


class Start:
    """An agent's start, with its deadline."""

    def __init__(self, agent: AgentConfig, host: Host) -> None:
        self._agent, self._host = agent, host
        self._loop = asyncio.get_running_loop()
        self._began = self._loop.time()
        self.seconds = agent.start_seconds
        self.deadline = asyncio.timeout(self.seconds)
        self.notice = self._loop.call_later(self.seconds * _SLOW, self._show)

    def connects_to_tutti(self) -> None:
        """The agent has answered, and may now have to wait for a daemon that restarts."""
        self.seconds += AGENT_PATIENCE_SECONDS
        self._move_deadline(self._began + self.seconds)

    def finish(self) -> None:
        self.notice.cancel()
        self._move_deadline(None)

    def _move_deadline(self, when: float | None) -> None:
        if not self.deadline.expired():
            self.deadline.reschedule(when)

    def _show(self) -> None:
        text = f"{providers.display_name(self._agent)} is still starting."
        self._host.emit(Text(type="thought", text=text + quoted(self._host.printed())))


@asynccontextmanager
async def watched(agent: AgentConfig, host: Host) -> AsyncIterator[Start]:
    """Around the whole life of the agent's process, so that its last words have been written."""
    require_available(agent)
    start = Start(agent, host)
    try:
        async with start.deadline:
            yield start
    except (TimeoutError, Failure) as error:
        if start.deadline.expired():
            cause = f"it did not start within {start.seconds:g} s"
            fix = (
                "Check that it runs in a terminal without asking anything. "
                "If it is only slow, raise its `startSeconds` in config.yaml."
            )
            raise Failure(agent, "died", cause, fix=fix, printed=host.printed()) from error
        if isinstance(error, Failure) and error.trouble == "died":
            raise Failure(agent, "died", error.cause, printed=host.printed()) from error
        raise
    finally:
        start.notice.cancel()
