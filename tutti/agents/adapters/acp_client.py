"""Tutti's side of an ACP connection: what the agent reports, and what it asks."""

import asyncio
import re
from dataclasses import dataclass
from typing import Any

from acp import schema

from tutti.agents.adapters.acp_usage import Meter
from tutti.agents.adapters.common import MCP_SERVER, as_text, permitted
from tutti.agents.adapters.modes import FULL_ACCESS, READ_ONLY
from tutti.agents.interface import Host, Text, ToolEnded, ToolStarted

# ACP does not say which server a tool belongs to, so most agents put that in the title.
_OWN_TOOL = re.compile(
    rf"(mcp__)?{MCP_SERVER}(_|__|-|/)\w+|\w+ \({MCP_SERVER} MCP Server\)", re.ASCII
)
_READING = ("read", "search", "think", "fetch")

_Update = schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate


@dataclass
class _Call:
    """A tool call, put together from updates that each carry only what changed."""

    id: str
    title: str = ""
    kind: str = "other"
    input: str = ""
    output: str = ""
    server: str | None = None
    reported: bool = False
    """The agent told of it in an update, so it will also tell of its end."""
    announced: bool = False

    def update(self, update: _Update) -> None:
        self.title = update.title or self.title
        self.kind = update.kind or self.kind
        match update.field_meta:
            case {"gemini-cli": {"mcp": {"server_name": str(server)}}}:
                self.server = server
        if update.raw_input:
            self.input = as_text(update.raw_input)
        content = "\n".join(filter(None, map(_content_text, update.content or [])))
        self.output = content or as_text(update.raw_output) or self.output

    @property
    def is_tuttis(self) -> bool:
        if self.server is not None:
            return self.server == MCP_SERVER
        return self.kind == "other" and bool(_OWN_TOOL.fullmatch(self.title))


def _content_text(content: object) -> str:
    match content:
        case schema.ContentToolCallContent(content=schema.TextContentBlock(text=text)):
            return text
        case schema.FileEditToolCallContent():
            return f"{content.path}\n{content.new_text}"
    return ""


class Client:
    """Tutti's end of ACP, which turns an agent's updates into events and answers its requests.

    Silent until it has a host, so that a replayed history is not reported again.
    """

    def __init__(self, mode: str) -> None:
        self.host: Host | None = None
        self.meter = Meter()
        self.acted = False
        """Whether the agent has said a word or called a tool."""
        self._mode = mode
        self._calls: dict[str, _Call] = {}
        self._asking = asyncio.Lock()

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if not self.host:
            return
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self.acted = self.acted or bool(text.strip())
                self.host.emit(Text(text=text))
            case schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text)):
                self.host.emit(Text(type="thought", text=text))
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self._report_call(self.host, update)
            # An agent that does not know a model's prices reports zero.
            case schema.UsageUpdate(cost=schema.Cost(currency="USD", amount=amount)) if amount:
                self.meter.cost_usd = amount
            case schema.SessionUpdateTokenUsage(usage=usage):
                self.meter.calls.append(usage)

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        call = self._track(tool_call)
        allowed = await self._allows(call)
        # Never "always", which an agent may write into the user's own settings.
        wanted = "allow_once" if allowed else "reject_once"
        chosen = next((option for option in options if option.kind == wanted), None)
        if not chosen or not self.host or self.host.canceled.is_set():
            return schema.RequestPermissionResponse(
                outcome=schema.DeniedOutcome(outcome="cancelled")
            )
        if allowed and call.reported:
            # Gemini CLI says no more about a call until it has ended.
            self._announce(self.host, call)
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        )

    async def _allows(self, call: _Call) -> bool:
        if call.is_tuttis or self._mode == FULL_ACCESS.id:
            return True
        if self._mode == READ_ONLY.id or not self.host:
            return call.kind in _READING
        async with self._asking:
            # Gemini CLI has a command only in the title.
            detail = call.input or (call.title if call.kind == "execute" else call.output)
            return await permitted(self.host, call.title or "Use a tool", detail)

    def _track(self, update: _Update) -> _Call:
        self.acted = self.acted or self.host is not None
        call = self._calls.setdefault(update.tool_call_id, _Call(update.tool_call_id))
        call.update(update)
        return call

    def _announce(self, host: Host, call: _Call) -> None:
        if not call.announced:
            call.announced = True
            name, input = call.title or call.kind, call.input or call.title
            host.emit(ToolStarted(call_id=call.id, name=name, input=input))

    def _report_call(self, host: Host, update: _Update) -> None:
        call = self._track(update)
        call.reported = True
        # A pending call may still be waiting for the model to write its input.
        if update.status not in (None, "pending"):
            self._announce(host, call)
        if update.status in ("completed", "failed"):
            del self._calls[call.id]
            ok = update.status == "completed"
            host.emit(
                ToolEnded(call_id=call.id, ok=ok, output=call.output, exit_code=_exit_code(update))
            )


def _exit_code(update: _Update) -> int | None:
    """The protocol has no field for it. This is where OpenCode puts it."""
    match update.raw_output:
        case {"metadata": {"exit": int(code)}}:
            return code
    return None
