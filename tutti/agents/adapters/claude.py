"""Claude Code, through the Claude Agent SDK."""

import asyncio
import os
import tempfile
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import claude_agent_sdk as sdk

from tutti.agents.adapters.claude_settings import (
    ASK_TOOL,
    READING_TOOLS,
    launch_for,
    launch_to_read,
    read_options,
)
from tutti.agents.adapters.common import (
    CANCELED,
    COMPLETED,
    MCP_SERVER,
    Forgotten,
    alongside,
    as_text,
    ids,
    launcher_path,
    permitted,
    require_choice,
    require_supported,
    settle,
)
from tutti.agents.adapters.modes import ACCEPT_EDITS, FULL_ACCESS, READ_ONLY, effective
from tutti.agents.adapters.start import watched
from tutti.agents.adapters.troubles import Failure, trouble_of
from tutti.agents.interface import (
    AgentOptions,
    AttachedFile,
    ConversationOpened,
    Host,
    Question,
    Quota,
    Text,
    ToolEnded,
    ToolStarted,
    Trouble,
    TurnEnd,
    TurnRequest,
    Usage,
)
from tutti.config.settings import AgentConfig
from tutti.lib.model import Json

_TROUBLES: dict[str, Trouble] = {
    "authentication_failed": "login",
    "rate_limit": "usage_limit",
    "billing_error": "credit",
    "server_error": "outage",
}
_OVERFLOWS = ("prompt_too_long", "blocking_limit")


async def options(agent: AgentConfig, cwd: str, host: Host) -> AgentOptions:
    async with watched(agent, host), _started(agent, launch_to_read(cwd)) as client:
        return await read_options(client, with_policy=True)


async def run(request: TurnRequest, host: Host) -> TurnEnd:
    return await settle(lambda *turn: _Turn(*turn).run(), request, host)


@asynccontextmanager
async def _started(
    agent: AgentConfig, launch: sdk.ClaudeAgentOptions
) -> AsyncIterator[sdk.ClaudeSDKClient]:
    launch.cli_path = launcher_path(agent)
    # The SDK's own deadline for the start must not come before ours.
    os.environ["CLAUDE_CODE_STREAM_CLOSE_TIMEOUT"] = str(int(agent.start_seconds + 10) * 1000)
    try:
        async with sdk.ClaudeSDKClient(launch) as client:
            yield client
    except sdk.ClaudeSDKError as error:
        if launch.resume and "No conversation found with session ID" in str(error):
            raise Forgotten from error
        raise Failure(agent, "died", str(error).splitlines()[0]) from error


def _image(file: AttachedFile) -> Json:
    source = {"type": "base64", "media_type": file.image_type, "data": file.in_base64()}
    return {"type": "image", "source": source}


def _result_text(content: str | list[Json] | None) -> str:
    if isinstance(content, list):
        return "\n".join(block.get("text", "") for block in content)
    return content or ""


class _Turn:
    def __init__(self, request: TurnRequest, host: Host) -> None:
        self._request = request
        self._host = host
        self._mode = effective(request, ACCEPT_EDITS)
        self._asking = asyncio.Lock()
        self._unanswered: set[str] = set()
        self._conversation_id = ""
        self._streamed_message_id = ""
        self._trouble: Trouble | None = None
        self._resets_at_unix_ms: int | None = None

    async def run(self) -> TurnEnd:
        request = self._request
        # In a file, because the system limits the length of an argument.
        with tempfile.NamedTemporaryFile(prefix="tutti-") as context:
            context.write(request.host_context.encode())
            context.flush()
            launch = launch_for(request, self._mode, context.name)
            launch.can_use_tool = self._decide
            async with (
                watched(request.agent, self._host) as start,
                _started(request.agent, launch) as client,
            ):
                with_policy = request.settings.permission_mode_id == FULL_ACCESS.id
                offered = await read_options(client, with_policy=with_policy)
                require_supported(request.agent, request.settings, offered)
                if request.settings.model and not launch.model:
                    await self._choose_model(client, offered)
                start.finish()
                if self._host.canceled.is_set():
                    return CANCELED
                await self._send(client, request.prompt, request.images)
                return await alongside(
                    self._follow(client), self._steer(client), self._interrupt(client)
                )

    async def _choose_model(self, client: sdk.ClaudeSDKClient, offered: AgentOptions) -> None:
        """Claude Code itself tries one that it does not list, and so tells whether it exists."""
        model = self._request.settings.model
        try:
            await client.set_model(model)
        except Exception as error:  # The SDK has no class for a refusal.
            if (trouble := trouble_of(str(error))) == "model_error":
                require_choice(self._request.agent, "model", model, ids(offered.models))
            raise Failure(self._request.agent, trouble, str(error)) from error

    async def _send(
        self, client: sdk.ClaudeSDKClient, text: str, images: Sequence[AttachedFile] = ()
    ) -> None:
        message_id = str(uuid.uuid4())
        self._unanswered.add(message_id)
        content = [*map(_image, images), {"type": "text", "text": text}] if images else text

        async def message() -> AsyncIterator[Json]:
            yield {
                "type": "user",
                "uuid": message_id,
                "message": {"role": "user", "content": content},
                # Text stays text: no slash command, and no file read in for an @path.
                "client_composed": text.lstrip().startswith("/") or "@" in text,
            }

        await client.query(message())

    async def _follow(self, client: sdk.ClaudeSDKClient) -> TurnEnd:
        # Guidance that came during the last model call gets a result of its own.
        while self._unanswered:
            result = None
            async for message in client.receive_response():
                self._report(message)
                if isinstance(message, sdk.ResultMessage):
                    result = message
                    if self._host.canceled.is_set():
                        return CANCELED
                    self._accept(result)
            if not result:
                raise Failure(self._request.agent, "died", "it exited without a result")
        return COMPLETED

    def _accept(self, result: sdk.ResultMessage) -> None:
        # The subtype says "success" even after an error from the API.
        if result.is_error or result.terminal_reason not in (None, "completed"):
            cause = " ".join(result.errors or []) or result.result or str(result.terminal_reason)
            named = "context" if result.terminal_reason in _OVERFLOWS else self._trouble
            trouble = trouble_of(cause, result.api_error_status, named)
            raise Failure(self._request.agent, trouble, cause, self._resets_at_unix_ms)
        if result.user_message_uuids:
            self._unanswered.difference_update(result.user_message_uuids)
        elif not result.origin:
            self._unanswered.clear()

    def _report(self, message: sdk.Message) -> None:
        match message:
            case sdk.SystemMessage(subtype="init", data={"session_id": opened}):
                if opened != self._conversation_id:
                    self._conversation_id = opened
                    self._host.emit(ConversationOpened(conversation_id=opened))
            case sdk.StreamEvent(parent_tool_use_id=None):
                self._report_stream(message.event)
            case sdk.AssistantMessage(error=str(error)):
                self._trouble = _TROUBLES.get(error)
            case sdk.AssistantMessage():
                # After a broken stream Claude Code fetches the whole message at once.
                whole = message.message_id != self._streamed_message_id
                self._report_blocks(message.content, whole and not message.parent_tool_use_id)
            case sdk.UserMessage(content=list(blocks)):
                self._report_blocks(blocks, with_text=False)
            case sdk.RateLimitEvent():
                self._report_quota(message.rate_limit_info)
            case sdk.ResultMessage(usage=dict(usage)):
                self._host.emit(
                    Usage(
                        input_tokens=usage.get("input_tokens", 0),
                        output_tokens=usage.get("output_tokens", 0),
                        cache_read_tokens=usage.get("cache_read_input_tokens", 0),
                        cache_write_tokens=usage.get("cache_creation_input_tokens", 0),
                        cost_usd=message.total_cost_usd or None,
                        cost_is_cumulative=True,
                    )
                )

    def _report_stream(self, event: Json) -> None:
        match event:
            case {"type": "message_start", "message": {"id": message_id}}:
                self._streamed_message_id = message_id
            case {"delta": {"type": "text_delta", "text": text}}:
                self._host.emit(Text(text=text))
            case {"delta": {"type": "thinking_delta", "thinking": text}}:
                self._host.emit(Text(type="thought", text=text))

    def _report_blocks(self, blocks: list[sdk.ContentBlock], with_text: bool) -> None:
        emit = self._host.emit
        for block in blocks:
            match block:
                case sdk.TextBlock() if with_text:
                    emit(Text(text=block.text))
                case sdk.ToolUseBlock():
                    emit(ToolStarted(call_id=block.id, name=block.name, input=as_text(block.input)))
                case sdk.ToolResultBlock():
                    output = _result_text(block.content)
                    emit(ToolEnded(call_id=block.tool_use_id, ok=not block.is_error, output=output))

    def _report_quota(self, limit: sdk.RateLimitInfo) -> None:
        resets = limit.resets_at and limit.resets_at * 1000
        spent = limit.status == "rejected"
        self._resets_at_unix_ms = resets if spent else None
        used = 1 if spent else limit.utilization
        if used is not None:
            self._host.emit(
                Quota(remaining_percent=max(0, 1 - used) * 100, resets_at_unix_ms=resets)
            )

    async def _decide(
        self, tool: str, arguments: Json, _: sdk.ToolPermissionContext
    ) -> sdk.PermissionResult:
        if tool == ASK_TOOL:
            answers = {q["question"]: await self._ask(q) for q in arguments["questions"]}
            return sdk.PermissionResultAllow(updated_input=arguments | {"answers": answers})
        if await self._allows(tool, arguments):
            return sdk.PermissionResultAllow()
        return sdk.PermissionResultDeny(message="The user did not allow this.")

    async def _allows(self, tool: str, arguments: Json) -> bool:
        # Claude Code's own bypass mode is not used for full access, since root cannot have it.
        if tool.startswith(f"mcp__{MCP_SERVER}__") or self._mode == FULL_ACCESS.id:
            return True
        if self._mode == READ_ONLY.id:
            return tool in READING_TOOLS
        async with self._asking:
            if tool == "Bash":
                return await permitted(self._host, "Run a command", arguments["command"])
            return await permitted(self._host, f"Use {tool}", as_text(arguments))

    async def _ask(self, question: Json) -> str:
        labels = [option["label"] for option in question["options"]]
        async with self._asking:
            return await self._host.ask(
                Question(kind="question", title=question["question"], options=labels)
            )

    async def _steer(self, client: sdk.ClaudeSDKClient) -> None:
        while True:
            await self._send(client, await self._host.next_guidance())

    async def _interrupt(self, client: sdk.ClaudeSDKClient) -> None:
        await self._host.canceled.wait()
        await client.interrupt()
