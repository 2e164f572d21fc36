"""Any agent that speaks the Agent Client Protocol."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection

from tutti.agents.adapters.acp_client import Client
from tutti.agents.adapters.acp_launch import launch_for
from tutti.agents.adapters.acp_session import EFFORT, MODEL, ModelList, Session, failure
from tutti.agents.adapters.acp_wire import LONGEST_LINE, Wire
from tutti.agents.adapters.common import (
    CANCELED,
    COMPLETED,
    afresh,
    alongside,
    ids,
    program_path,
    require_choice,
    settle,
    told,
)
from tutti.agents.adapters.modes import FULL_ACCESS, READ_ONLY, SUPERVISED, effective
from tutti.agents.adapters.start import watched
from tutti.agents.adapters.troubles import Failure
from tutti.agents.interface import (
    AgentOptions,
    ConversationOpened,
    Host,
    Settings,
    TurnEnd,
    TurnRequest,
)
from tutti.config.settings import AgentConfig

T = TypeVar("T")

MODES = [READ_ONLY, SUPERVISED, FULL_ACCESS]

_FILE_CLOCK_LAG = 0.01


async def options(agent: AgentConfig, cwd: str, host: Host) -> AgentOptions:
    async def read(session: Session) -> AgentOptions:
        await session.open()
        session.start.finish()
        return AgentOptions(
            models=session.choices(MODEL),
            permission_modes=MODES,
            takes_images=session.takes_images,
            reasoning_efforts=session.choices(EFFORT),
            defaults=Settings(
                model=session.current(MODEL),
                permission_mode_id=SUPERVISED.id,
                reasoning_effort=session.current(EFFORT),
            ),
        )

    return await _with_agent(
        TurnRequest(agent=agent, cwd=cwd, prompt="", read_only=True), host, read
    )


async def run(request: TurnRequest, host: Host) -> TurnEnd:
    return await settle(_turn, request, host)


async def _turn(request: TurnRequest, host: Host) -> TurnEnd:
    require_choice(
        request.agent, "permission mode", request.settings.permission_mode_id, ids(MODES)
    )
    return await _with_agent(request, host, lambda session: _converse(session, request, host))


async def _converse(session: Session, request: TurnRequest, host: Host) -> TurnEnd:
    await session.open()
    host.emit(ConversationOpened(conversation_id=session.conversation_id))
    # The efforts on offer depend on the model, so that comes first.
    await session.choose(MODEL, "model", request.settings.model)
    await session.choose(EFFORT, "reasoning effort", request.settings.reasoning_effort)
    session.start.finish()
    if request.conversation_id not in (None, session.conversation_id):
        request = afresh(request, host)
    if session.launch.is_apart:
        request = told(request, f"The project is in {request.cwd}. Name files by their whole path.")
    session.client.host = host

    async def interrupt() -> None:
        await host.canceled.wait()
        await session.connection.cancel(session.id)

    prompt, began = request.prompt, time.time() - _FILE_CLOCK_LAG
    images = [
        schema.ImageContentBlock(type="image", data=each.in_base64(), mime_type=each.image_type)
        for each in request.images
        if each.image_type and session.takes_images
    ]
    while not host.canceled.is_set():
        texts = [request.host_context, prompt] if request.host_context else [prompt]
        blocks: list[Any] = [schema.TextContentBlock(type="text", text=text) for text in texts]
        blocks, images = [*blocks, *images], []
        reply = await alongside(session.connection.prompt(session.id, blocks), interrupt())
        for usage in session.client.meter.take():
            host.emit(usage)
        if reply.stop_reason == "cancelled":
            break
        if reply.stop_reason != "end_turn":
            trouble = session.launch.stops.get(reply.stop_reason, "model_error")
            raise Failure(request.agent, trouble, f"it stopped early ({reply.stop_reason})")
        printed = "" if session.client.acted else host.printed()
        if printed and not await asyncio.to_thread(_changed_since, request.cwd, began):
            cause = "it ended its turn without a word, a tool call or an edit"
            raise Failure(request.agent, "model_error", cause, printed=printed)
        prompt = "" if host.canceled.is_set() else "\n\n".join(host.take_guidance())
        if not prompt:
            return COMPLETED
    return CANCELED


def _changed_since(root: str, moment: float) -> bool:
    for folder, inner, files in os.walk(root):
        if ".git" in inner:
            inner.remove(".git")
        for name in (os.curdir, *files):
            with suppress(OSError):
                if os.lstat(os.path.join(folder, name)).st_ctime >= moment:
                    return True
    return False


async def _with_agent(
    request: TurnRequest, host: Host, work: Callable[[Session], Awaitable[T]]
) -> T:
    agent, mode = request.agent, effective(request, SUPERVISED)
    launch, client, models = launch_for(request, mode), Client(mode), ModelList()
    async with watched(agent, host) as start:
        try:
            async with (
                acp.spawn_stdio_transport(
                    cast(str, program_path(agent)),
                    *agent.command[1:],
                    *launch.arguments,
                    cwd=launch.cwd,
                    env=os.environ | launch.variables,
                    limit=LONGEST_LINE,
                ) as (reader, writer, process),
                ClientSideConnection(
                    cast(acp.Client, client),
                    Wire(reader, writer),
                    use_unstable_protocol=True,
                    observers=[client.meter.observe, models.observe],
                ) as connection,
            ):
                session = Session(request, launch, connection, client, models, start)
                return await alongside(work(session), _outlive(process))
        except ConnectionError as error:
            raise Failure(agent, "died", f"it exited with status {process.returncode}") from error
        except OSError as error:
            raise Failure(agent, "died", f"it could not start ({error})") from error
        except acp.RequestError as error:
            raise failure(agent, error) from error


async def _outlive(process: asyncio.subprocess.Process) -> None:
    """A child that inherited the pipe keeps it open after the agent has died."""
    while process.returncode is None:
        await asyncio.sleep(0.2)
    await asyncio.sleep(1)  # Its last words may still be in the pipe.
    raise ConnectionError
