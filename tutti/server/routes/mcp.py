"""The agent commands as MCP tools, for agents whose sandboxed shell cannot reach loopback.

It is stateless, so a restart of the daemon costs a client nothing but the call in flight.
"""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Literal

from pydantic_core import to_json

from tutti.agents.commands import AgentCommand
from tutti.lib.errors import Refusal
from tutti.lib.model import Json, Model
from tutti.server.auth import Caller
from tutti.server.commands import table
from tutti.server.commands.call import Actor, actor_of
from tutti.server.errors import to_http
from tutti.server.routing import Routes
from tutti.server.services import Services

route = Routes()

PROTOCOL_VERSIONS = ("2025-06-18", "2025-11-25", "2025-03-26")
"""The first is offered to a client that asks for another."""
METHOD_NOT_FOUND, INVALID_PARAMS = -32601, -32602


class RpcRequest(Model):
    """A JSON-RPC request of an MCP client."""

    jsonrpc: Literal["2.0"]
    id: int | str | None = None
    method: str = ""
    params: Json | None = None


@route("POST", "/mcp", access="agent")
def call_mcp(
    app: Services, caller: Caller, headers: Mapping[str, str], body: RpcRequest
) -> Json | None:
    """JSON-RPC, for a turn token. A notification gets 202 and no body."""
    actor = actor_of(app, caller)
    # The header names the version that `initialize` agreed on.
    spoken = headers.get("MCP-Protocol-Version")
    if body.method != "initialize" and spoken not in (None, *PROTOCOL_VERSIONS):
        fix = f"Use one of: {', '.join(PROTOCOL_VERSIONS)}."
        raise Refusal("malformed_request", f"Tutti does not speak MCP version {spoken!r}. {fix}")
    if body.id is None or not body.method:
        return None
    return {"jsonrpc": "2.0", "id": body.id, **_answer(app, actor, body.method, body.params or {})}


def _answer(app: Services, actor: Actor, method: str, params: Json) -> Json:
    tools = {_tool_name(command): command for command in table.offered_to(actor)}
    match method, params:
        case "initialize", _:
            info = {"name": "tutti", "version": version("tutti-daemon")}
            asked = params.get("protocolVersion")
            return {
                "result": {
                    "protocolVersion": asked
                    if asked in PROTOCOL_VERSIONS
                    else PROTOCOL_VERSIONS[0],
                    "capabilities": {"tools": {}},
                    "serverInfo": info,
                }
            }
        case "ping", _:
            return {"result": {}}
        case "tools/list", _:
            return {"result": {"tools": [_tool(name, command) for name, command in tools.items()]}}
        case "tools/call", {"name": str(name)} if name in tools and isinstance(
            params.get("arguments") or {}, dict
        ):
            return {"result": _call(app, actor, tools[name], params.get("arguments") or {})}
        case "tools/call", _:
            return {
                "error": {
                    "code": INVALID_PARAMS,
                    "message": f"Call one of {', '.join(tools)}, with an object.",
                }
            }
    return {"error": {"code": METHOD_NOT_FOUND, "message": f"There is no method {method!r}."}}


def _call(app: Services, actor: Actor, command: AgentCommand, arguments: Json) -> Json:
    try:
        value, failed = table.invoke(app, actor, command, arguments), False
    except Exception as error:
        if (detail := to_http(error)[1].error).retryable:
            raise
        value, failed = (
            {"error": {"reasonCode": detail.reason, "message": detail.developer_message}},
            True,
        )
    return {
        "content": [{"type": "text", "text": to_json(value, by_alias=True).decode()}],
        "isError": failed,
    }


def _tool(name: str, command: AgentCommand) -> Json:
    description = f"{command.summary} The same as `tutti {command.words}`."
    return {"name": name, "description": description, "inputSchema": table.input_schema(command)}


def _tool_name(command: AgentCommand) -> str:
    return "_".join(command.path).replace("-", "_")
