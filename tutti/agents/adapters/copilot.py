"""GitHub Copilot CLI, through the Copilot SDK."""

import asyncio
import os
from pathlib import Path
from typing import Any

from copilot import CopilotClient, CopilotSession
from copilot import session_events as events
from copilot.rpc import PermissionDecisionApproveOnce, PermissionDecisionReject
from copilot.session import PermissionRequestResult, UserInputRequest, UserInputResponse

from tutti.agents.adapters.common import (
    CANCELED,
    COMPLETED,
    MCP_SERVER,
    alongside,
    as_text,
    bearer_token,
    every_effort,
    permitted,
    require_supported,
    settle,
)
from tutti.agents.adapters.copilot_client import read_quota, started
from tutti.agents.adapters.modes import ACCEPT_EDITS, FULL_ACCESS, READ_ONLY, SUPERVISED, effective
from tutti.agents.adapters.start import watched
from tutti.agents.adapters.troubles import Failure, trouble_of
from tutti.agents.interface import (
    AgentOptions,
    Choice,
    ConversationOpened,
    Host,
    Question,
    Settings,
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

MODES = [READ_ONLY, SUPERVISED, ACCEPT_EDITS, FULL_ACCESS]

_TROUBLES: dict[str, Trouble] = {
    "authentication": "login",
    "quota": "usage_limit",
    "rate_limit": "usage_limit",
    "context_limit": "context",
}


async def options(agent: AgentConfig, cwd: str, host: Host) -> AgentOptions:
    async with watched(agent, host), started(agent, cwd) as client:
        return await _options(agent, client)


async def run(request: TurnRequest, host: Host) -> TurnEnd:
    return await settle(lambda *turn: _Turn(*turn).run(), request, host)


def _own_provider() -> Json | None:
    """The user's own model endpoint. The CLI reads these variables, but not as the SDK's server."""
    names = ("base_url", "type", "api_key", "bearer_token", "wire_api")
    values = {name: os.environ.get(f"COPILOT_PROVIDER_{name.upper()}") for name in names}
    return {name: value for name, value in values.items() if value} if values["base_url"] else None


async def _options(agent: AgentConfig, client: CopilotClient) -> AgentOptions:
    default = os.environ.get("COPILOT_MODEL", "")
    efforts: dict[str, list[str]] = {}
    text_only = []
    capacities: dict[str, int] = {}
    if _own_provider():
        models = [Choice(id=default, label=default)] if default else []
    elif (await client.get_auth_status()).isAuthenticated:
        listed = await client.list_models()
        usable = [model for model in listed if not model.policy or model.policy.state != "disabled"]
        models = [Choice(id=model.id, label=model.name) for model in usable]
        efforts = {model.id: model.supported_reasoning_efforts or [] for model in usable}
        text_only = [model.id for model in usable if not model.capabilities.supports.vision]
        capacities = {
            model.id: tokens
            for model in usable
            if (tokens := model.capabilities.limits.max_context_window_tokens)
        }
    else:
        raise Failure(agent, "login", "it has no GitHub account")
    return AgentOptions(
        models=models,
        permission_modes=MODES,
        reasoning_efforts=every_effort(efforts),
        efforts_by_model=efforts,
        context_tokens_by_model=capacities,
        takes_images=True,
        text_only_models=text_only,
        defaults=Settings(model=default, permission_mode_id=ACCEPT_EDITS.id),
    )


def _describe(wanted: events.PermissionRequest) -> tuple[str, str]:
    match wanted:
        case events.PermissionRequestShell():
            return "Run a command", wanted.full_command_text
        case events.PermissionRequestWrite():
            return f"Edit {wanted.file_name}", wanted.diff
        case events.PermissionRequestUrl():
            return "Fetch a page", wanted.url
        case events.PermissionRequestMcp():
            return f"Use {wanted.tool_name}", as_text(wanted.args)
    return f"Allow {wanted.kind}", as_text(wanted.to_dict())


class _Turn:
    def __init__(self, request: TurnRequest, host: Host) -> None:
        self._request = request
        self._host = host
        self._mode = effective(request, ACCEPT_EDITS)
        self._events: asyncio.Queue[events.SessionEvent] = asyncio.Queue()
        self._asking = asyncio.Lock()
        self._unread: list[str] = []
        self._streamed: set[str] = set()
        self._bypass_forbidden = False

    async def run(self) -> TurnEnd:
        request = self._request
        async with (
            watched(request.agent, self._host) as start,
            started(request.agent, request.cwd) as client,
        ):
            offered = await _options(request.agent, client)
            require_supported(request.agent, request.settings, offered)
            settings = self._session_settings(offered.defaults.model)
            if request.mcp_url:
                start.connects_to_tutti()
            if request.conversation_id:
                session = await client.resume_session(request.conversation_id, **settings)
            else:
                session = await client.create_session(**settings)
            self._host.emit(ConversationOpened(conversation_id=session.session_id))
            start.finish()
            if self._host.canceled.is_set():
                return CANCELED
            self._unread.append(request.prompt)
            # Without a name, the SDK drops the event that shows the message as read.
            images: list[Any] = [
                {"type": "file", "path": each.path, "displayName": Path(each.path).name}
                for each in request.images
            ]
            sees = offered.sees_images(request.settings.model)
            await session.send(request.prompt, attachments=images if images and sees else None)
            end = await alongside(
                self._follow(), self._steer(session), self._interrupt(session), self._watch(client)
            )
            if isinstance(end, TurnEnd) and end.status == "canceled":
                return end
            resets = await self._report_quota(client)
            if isinstance(end, TurnEnd):
                return end
            trouble = trouble_of(end.message, end.status_code, _TROUBLES.get(end.error_type))
            raise Failure(request.agent, trouble, end.message, resets)

    async def _report_quota(self, client: CopilotClient) -> int | None:
        """Returns the time of its reset, if it is spent."""
        if _own_provider() or not (quota := await read_quota(client)):
            return None
        self._host.emit(quota)
        return None if quota.remaining_percent else quota.resets_at_unix_ms

    def _session_settings(self, default_model: str) -> Json:
        request, loop = self._request, asyncio.get_running_loop()
        settings: Json = {
            "working_directory": request.cwd,
            "model": request.settings.model or default_model or None,
            "reasoning_effort": request.settings.reasoning_effort or None,
            "provider": _own_provider(),
            "system_message": {"mode": "append", "content": request.host_context},
            # Discovery would start the repository's MCP servers.
            "enable_config_discovery": self._mode != READ_ONLY.id,
            "streaming": True,
            "on_event": lambda event: loop.call_soon_threadsafe(self._events.put_nowait, event),
            "on_permission_request": self._decide,
            "on_user_input_request": self._ask,
        }
        if self._mode == READ_ONLY.id:
            settings["enable_file_hooks"] = False
        if request.skill_folders:
            settings["skill_directories"] = request.skill_folders
        if request.compaction:
            settings["infinite_sessions"] = {"enabled": True, **dict(request.compaction)}
        if request.mcp_url:
            server = {
                "type": "http",
                "url": request.mcp_url,
                "tools": ["*"],
                "headers": {"Authorization": bearer_token()},
                "timeout": request.mcp_seconds * 1000,
            }
            settings["mcp_servers"] = {MCP_SERVER: server}
        return settings

    async def _follow(self) -> TurnEnd | events.SessionErrorData:
        while True:
            event = await self._events.get()
            match data := event.data:
                case events.SessionErrorData() if not event.agent_id:
                    return data
                case events.SessionIdleData() if data.aborted or self._host.canceled.is_set():
                    return CANCELED
                case events.SessionIdleData() if not self._unread:
                    return COMPLETED
                case events.UserMessageData() if data.content in self._unread:
                    self._unread.remove(data.content)
                case events.SessionManagedSettingsResolvedData():
                    self._bypass_forbidden = data.bypass_permissions_disabled
                case _:
                    self._report(event)

    def _report(self, event: events.SessionEvent) -> None:
        emit, main_agent = self._host.emit, not event.agent_id
        match data := event.data:
            case events.AssistantMessageDeltaData() if main_agent:
                self._streamed.add(data.message_id)
                emit(Text(text=data.delta_content))
            case events.AssistantMessageData() if main_agent and data.content:
                if data.message_id not in self._streamed:
                    emit(Text(text=data.content))
            case events.AssistantReasoningDeltaData() if main_agent:
                emit(Text(type="thought", text=data.delta_content))
            case events.ToolExecutionStartData():
                arguments = as_text(data.arguments)
                emit(ToolStarted(call_id=data.tool_call_id, name=data.tool_name, input=arguments))
            case events.ToolExecutionCompleteData():
                result = data.result.content if data.result else ""
                output = data.error.message if data.error else result
                code = data.shell_execution.exit_code if data.shell_execution else None
                emit(
                    ToolEnded(
                        call_id=data.tool_call_id, ok=data.success, output=output, exit_code=code
                    )
                )
            case events.AssistantUsageData():
                self._report_usage(data)

    def _report_usage(self, usage: events.AssistantUsageData) -> None:
        read, written = usage.cache_read_tokens or 0, usage.cache_write_tokens or 0
        self._host.emit(
            Usage(
                input_tokens=max(0, (usage.input_tokens or 0) - read - written),
                output_tokens=usage.output_tokens or 0,
                cache_read_tokens=read,
                cache_write_tokens=written,
            )
        )

    async def _decide(self, wanted: events.PermissionRequest, _: Any) -> PermissionRequestResult:
        if await self._allows(wanted):
            return PermissionDecisionApproveOnce()
        return PermissionDecisionReject(feedback="The user did not allow this.")

    async def _allows(self, wanted: events.PermissionRequest) -> bool:
        if isinstance(wanted, events.PermissionRequestMcp) and wanted.server_name == MCP_SERVER:
            return True
        if self._mode_allows(wanted) and not getattr(wanted, "managed_approval_required", False):
            return True
        if self._mode == READ_ONLY.id:
            return False
        async with self._asking:
            return await permitted(self._host, *_describe(wanted))

    def _mode_allows(self, wanted: events.PermissionRequest) -> bool:
        if isinstance(wanted, events.PermissionRequestRead):
            return True
        if isinstance(wanted, events.PermissionRequestWrite) and self._mode == ACCEPT_EDITS.id:
            folder = Path(self._request.cwd).resolve()
            file = (folder / wanted.file_name).resolve()
            # Git would run what is written into its own folder.
            return file.is_relative_to(folder) and ".git" not in file.relative_to(folder).parts
        return self._mode == FULL_ACCESS.id and not self._bypass_forbidden

    async def _ask(self, asked: UserInputRequest, _: Any) -> UserInputResponse:
        choices = asked.get("choices") or []
        async with self._asking:
            answer = await self._host.ask(
                Question(kind="question", title=asked["question"], options=choices)
            )
        return {"answer": answer, "wasFreeform": answer not in choices}

    async def _steer(self, session: CopilotSession) -> None:
        while True:
            text = await self._host.next_guidance()
            self._unread.append(text)
            await session.send(text, mode="immediate")

    async def _interrupt(self, session: CopilotSession) -> None:
        await self._host.canceled.wait()
        await session.abort()

    async def _watch(self, client: CopilotClient) -> None:
        """No event tells of the agent's death, but a ping then fails."""
        while True:
            await asyncio.sleep(1)
            await client.ping()
