"""The Codex SDK's client, made fit for asyncio. Only this module uses private names of the SDK."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from openai_codex.client import CodexClient, CodexConfig
from openai_codex.errors import CodexError, JsonRpcError
from pydantic import RootModel

from tutti.agents.adapters.common import Forgotten, launcher_path
from tutti.agents.adapters.troubles import Failure
from tutti.config.settings import AgentConfig
from tutti.lib.errors import Refusal
from tutti.lib.model import Json


class _Reply(RootModel[Json]):
    pass


class Server(CodexClient):
    """Codex's app server. All that it says unasked goes on one queue, in order.

    The SDK would answer approvals on its only reading thread, which then could notice
    neither a reply nor Codex's death for as long as a person takes to decide.
    """

    def __init__(self, config: CodexConfig) -> None:
        super().__init__(config)
        self._loop = asyncio.get_running_loop()
        self._inbox: asyncio.Queue[Json | CodexError] = asyncio.Queue()

    async def call(self, method: str, **params: Any) -> Any:
        reply = await asyncio.to_thread(self.request, method, params, response_model=_Reply)
        return reply.root

    async def receive(self) -> Json:
        message = await self._inbox.get()
        if isinstance(message, CodexError):
            raise message
        return message

    def respond(self, request: Json, result: Json) -> None:
        self._write_message({"id": request["id"], "result": result})

    def _read_message(self) -> Json:
        try:
            while "method" in (message := super()._read_message()):
                self._loop.call_soon_threadsafe(self._inbox.put_nowait, message)
        except CodexError as error:
            self._loop.call_soon_threadsafe(self._inbox.put_nowait, error)
            raise
        return message

    def _start_stderr_drain_thread(self) -> None:
        def copy(stream: Any) -> None:
            while printed := stream.buffer.read1():
                os.write(2, printed)

        assert self._proc
        self._stderr_thread = threading.Thread(target=copy, args=[self._proc.stderr], daemon=True)
        self._stderr_thread.start()


@asynccontextmanager
async def started(agent: AgentConfig, cwd: str, *overrides: str) -> AsyncIterator[Server]:
    config = CodexConfig(
        codex_bin=launcher_path(agent), config_overrides=overrides, cwd=cwd, client_name="tutti"
    )
    server = Server(config)
    try:
        server.start()
        await asyncio.to_thread(server.initialize)
        yield server
    except JsonRpcError as error:
        if error.message.startswith("no rollout found"):
            raise Forgotten from error
        raise Refusal(
            "agent_unavailable",
            f"Codex refused: {error.message.rstrip('.')}. "
            "Check its configuration by running `codex` in a terminal.",
        ) from error
    except (CodexError, OSError) as error:
        raise Failure(agent, "died", str(error).partition(" stderr_tail=")[0]) from error
    finally:
        with suppress(BrokenPipeError):
            await asyncio.to_thread(server.close)
