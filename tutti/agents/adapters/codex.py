"""Codex, through the app server of its SDK."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path

from openai_codex.errors import JsonRpcError

from tutti.agents.adapters.codex_guidance import Guidance
from tutti.agents.adapters.codex_server import Server, started
from tutti.agents.adapters.codex_settings import read_options, thread_settings, turn_sandbox
from tutti.agents.adapters.common import (
    CANCELED,
    COMPLETED,
    alongside,
    as_text,
    has_settings,
    permitted,
    require_supported,
    settle,
    told,
)
from tutti.agents.adapters.start import watched
from tutti.agents.adapters.troubles import Failure, trouble_of
from tutti.agents.interface import (
    AgentOptions,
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
    "usageLimitExceeded": "usage_limit",
    "rateLimitExceeded": "usage_limit",
    "unauthorized": "login",
    "serverOverloaded": "outage",
    "internalServerError": "outage",
    "flexUnavailable": "outage",
    "contextWindowExceeded": "context",
}


async def options(agent: AgentConfig, cwd: str, host: Host) -> AgentOptions:
    async with watched(agent, host), started(agent, cwd) as server:
        return await read_options(server, cwd)


async def run(request: TurnRequest, host: Host) -> TurnEnd:
    return await settle(_turn, request, host)


async def _turn(request: TurnRequest, host: Host) -> TurnEnd:
    reads = request.read_only or request.settings.permission_mode_id == "read-only"
    overrides = []
    if reads and has_settings(request.cwd, ".codex"):
        overrides = [_distrust(Path(request.cwd))]
        # In a folder that it distrusts, Codex leaves this file out too.
        request = told(request, "Read the project's AGENTS.md first, if it has one.")
    async with (
        watched(request.agent, host) as start,
        started(request.agent, request.cwd, *overrides) as server,
    ):
        turn = _Turn(server, request, host)
        if request.mcp_url:
            start.connects_to_tutti()
        await turn.open()
        start.finish()
        return await turn.run()


def _distrust(cwd: Path) -> str:
    """In a folder that the user trusts, Codex runs the hooks and servers that the folder names."""
    keys = (json.dumps(str(each), ensure_ascii=False) for each in (cwd, *cwd.parents))
    return "projects={" + ",".join(f'{key}={{trust_level="untrusted"}}' for key in keys) + "}"


def _input(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def _tool_call(item: Json) -> tuple[str, str, str] | None:
    """The name, input and output of an item that is a tool call."""
    match item["type"]:
        case "commandExecution":
            return "shell", item["command"], item["aggregatedOutput"] or ""
        case "fileChange":
            changes = (f"{change['path']}\n{change['diff']}" for change in item["changes"])
            return "edit", "\n".join(changes), ""
        case "mcpToolCall":
            blocks = (item["result"] or {}).get("content", [])
            text = "\n".join(block.get("text", "") for block in blocks)
            output = item["error"]["message"] if item["error"] else text
            return f"{item['server']}.{item['tool']}", as_text(item["arguments"]), output
        case "webSearch":
            return "web search", item["query"], ""
        case "collabAgentToolCall":
            return item["tool"], item["prompt"] or "", ""
    return None


def _trouble(error: Json) -> Trouble:
    if isinstance(info := error["codexErrorInfo"], dict):
        (details,) = info.values()
        status = details.get("httpStatusCode")
        unanswered = "httpStatusCode" in details and not status
        return trouble_of(error["message"], status, "outage" if unanswered else None)
    return trouble_of(error["message"], named=_TROUBLES.get(info or ""))


class _Turn:
    def __init__(self, server: Server, request: TurnRequest, host: Host) -> None:
        self._server = server
        self._request = request
        self._host = host
        self._thread_id = ""
        self._turn_id = ""
        self._requests: asyncio.Queue[Json] = asyncio.Queue()
        self._open_inputs: dict[str, str] = {}
        self._streamed: set[str] = set()
        self._total_tokens = 0
        self._resets_at_unix_ms: int | None = None
        self._guidance = Guidance()

    async def run(self) -> TurnEnd:
        prompts = [self._request.prompt]
        images = [{"type": "localImage", "path": each.path} for each in self._request.images]
        while prompts and not self._host.canceled.is_set():
            reply = await self._server.call(
                "turn/start",
                threadId=self._thread_id,
                input=[*images, *_input("\n\n".join(prompts))],
                effort=self._request.settings.reasoning_effort or None,
                sandboxPolicy=turn_sandbox(),
            )
            self._turn_id = reply["turn"]["id"]
            turn = await alongside(self._follow(), self._serve(), self._steer(), self._interrupt())
            if turn["status"] == "interrupted":
                # An interrupt leaves the command running.
                await self._server.call(
                    "thread/backgroundTerminals/clean", threadId=self._thread_id
                )
                return CANCELED
            if error := turn["error"]:
                agent, resets = self._request.agent, self._resets_at_unix_ms
                raise Failure(agent, _trouble(error), error["message"], resets)
            prompts, images = self._guidance.take_unread(), []
        return COMPLETED

    async def open(self) -> None:
        request, call = self._request, self._server.call
        offered = await read_options(self._server, request.cwd)
        require_supported(request.agent, request.settings, offered)
        mode = request.settings.permission_mode_id or offered.defaults.permission_mode_id
        users = (await call("config/read"))["config"]
        settings = thread_settings(request, mode, users)
        if request.conversation_id:
            opened = await call(
                "thread/resume", threadId=request.conversation_id, excludeTurns=True, **settings
            )
        else:
            opened = await call("thread/start", **settings)
        self._thread_id = opened["thread"]["id"]
        self._host.emit(ConversationOpened(conversation_id=self._thread_id))
        if request.host_context:
            # A resumed thread ignores new developer instructions, but not a developer message.
            content = [{"type": "input_text", "text": request.host_context}]
            message = {"type": "message", "role": "developer", "content": content}
            await call("thread/inject_items", threadId=self._thread_id, items=[message])

    async def _follow(self) -> Json:
        while True:
            message = await self._server.receive()
            method, params = message["method"], message.get("params") or {}
            if "id" in message:
                self._requests.put_nowait(message)
            elif method == "account/rateLimits/updated":
                self._report_quota(params["rateLimits"])
            elif method == "turn/completed" and params["turn"]["id"] == self._turn_id:
                return dict(params["turn"])
            elif params.get("turnId") == self._turn_id:
                self._report(method, params)
            elif method == "thread/tokenUsage/updated" and params["threadId"] == self._thread_id:
                self._total_tokens = params["tokenUsage"]["total"]["totalTokens"]  # Earlier turns.

    def _report(self, method: str, params: Json) -> None:
        match method:
            case "item/agentMessage/delta":
                self._streamed.add(params["itemId"])
                self._host.emit(Text(text=params["delta"]))
            case "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta":
                self._host.emit(Text(type="thought", text=params["delta"]))
            case "item/started":
                self._report_start(params["item"])
            case "item/completed":
                self._report_item(params["item"])
            case "thread/tokenUsage/updated":
                self._report_usage(params["tokenUsage"])

    def _report_start(self, item: Json) -> None:
        self._guidance.item_started(item)
        if call := _tool_call(item):
            self._open_inputs[item["id"]] = call[1]
            self._host.emit(ToolStarted(call_id=item["id"], name=call[0], input=call[1]))

    def _report_item(self, item: Json) -> None:
        if item["type"] == "agentMessage" and item["id"] not in self._streamed:
            self._host.emit(Text(text=item["text"]))
        elif call := _tool_call(item):
            self._open_inputs.pop(item["id"], None)
            ok = item.get("status", "completed") == "completed"
            self._host.emit(
                ToolEnded(call_id=item["id"], ok=ok, output=call[2], exit_code=item.get("exitCode"))
            )

    def _report_usage(self, usage: Json) -> None:
        # Codex repeats the last figures whenever it learns new rate limits.
        if usage["total"]["totalTokens"] == self._total_tokens:
            return
        self._total_tokens = usage["total"]["totalTokens"]
        last = usage["last"]
        read, written = last["cachedInputTokens"], last["cacheWriteInputTokens"]
        self._host.emit(
            Usage(
                input_tokens=last["inputTokens"] - read - written,
                output_tokens=last["outputTokens"],
                cache_read_tokens=read,
                cache_write_tokens=written,
            )
        )

    def _report_quota(self, limits: Json) -> None:
        if windows := [limits[name] for name in ("primary", "secondary") if limits[name]]:
            fullest = max(windows, key=lambda w: (w["usedPercent"], w["resetsAt"] or 0))
            resets = fullest["resetsAt"] and fullest["resetsAt"] * 1000
            remaining = max(0, 100 - fullest["usedPercent"])
            self._resets_at_unix_ms = None if remaining else resets
            self._host.emit(Quota(remaining_percent=remaining, resets_at_unix_ms=resets))

    async def _serve(self) -> None:
        while True:
            request = await self._requests.get()
            self._server.respond(request, await self._answer(request["method"], request["params"]))

    async def _answer(self, method: str, params: Json) -> Json:
        async def allowed(title: str, subject: str) -> bool:
            detail = "\n\n".join(filter(None, [subject, params.get("reason")]))
            return await permitted(self._host, title, detail)

        match method:
            case "item/commandExecution/requestApproval":
                yes = await allowed("Run a command", params.get("command") or "")
                return {"decision": "accept" if yes else "decline"}
            case "item/fileChange/requestApproval":
                yes = await allowed("Edit files", self._open_inputs.get(params["itemId"], ""))
                return {"decision": "accept" if yes else "decline"}
            case "item/permissions/requestApproval":
                yes = await allowed("Widen the sandbox", as_text(params["permissions"]))
                return {"permissions": params["permissions"] if yes else {}, "scope": "turn"}
            case "mcpServer/elicitation/request":
                # Codex asks whether to call an MCP tool with a form that has no fields.
                wants_data = params.get("requestedSchema", {}).get("properties") != {}
                yes = not wants_data and await allowed(params["message"], "")
                return {"action": "accept", "content": {}} if yes else {"action": "decline"}
            case "item/tool/requestUserInput":
                return {"answers": {q["id"]: await self._ask(q) for q in params["questions"]}}
        return {}

    async def _ask(self, question: Json) -> Json:
        labels = [option["label"] for option in question["options"] or []]
        asked = Question(kind="question", title=question["question"], options=labels)
        return {"answers": [await self._host.ask(asked)]}

    async def _steer(self) -> None:
        while True:
            text = await self._host.next_guidance()
            self._guidance.add(text)
            with suppress(JsonRpcError):  # The turn has ended, so the text starts another.
                await self._server.call(
                    "turn/steer",
                    threadId=self._thread_id,
                    expectedTurnId=self._turn_id,
                    input=_input(text),
                )

    async def _interrupt(self) -> None:
        await self._host.canceled.wait()
        with suppress(JsonRpcError):  # The turn has just ended by itself.
            await self._server.call(
                "turn/interrupt", threadId=self._thread_id, turnId=self._turn_id
            )
