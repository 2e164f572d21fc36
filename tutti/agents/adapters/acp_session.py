"""One session of an ACP agent: opening it, and choosing its settings."""

import os
import sys
from dataclasses import dataclass, field
from typing import Any

import acp
from acp import schema
from acp.client.connection import ClientSideConnection
from acp.connection import StreamEvent

from tutti.agents.adapters.acp_client import Client
from tutti.agents.adapters.acp_launch import Launch
from tutti.agents.adapters.acp_wire import SET_MODEL
from tutti.agents.adapters.common import MCP_SERVER, as_text, bearer_token, ids, require_choice
from tutti.agents.adapters.start import Start
from tutti.agents.adapters.troubles import Failure, trouble_of
from tutti.agents.interface import Choice, Trouble, TurnRequest
from tutti.config.settings import AgentConfig

MODEL, EFFORT = "model", "thought_level"

_APART = "apart:"
_AUTH_REQUIRED = acp.RequestError.auth_required().code
_CAPABILITIES = schema.ClientCapabilities(
    session=schema.ClientSessionCapabilities(token_usage=schema.TokenUsageCapabilities())
)


def failure(agent: AgentConfig, error: acp.RequestError) -> Failure:
    cause = f"{error} {as_text(error.data)}"
    # ACP has a code only for a login. Gemini CLI passes on the HTTP status as the code.
    status = error.code if 400 <= error.code < 600 else None
    named: Trouble | None = "login" if error.code == _AUTH_REQUIRED else None
    return Failure(agent, trouble_of(cause, status, named), cause)


@dataclass
class ModelList:
    """The `models` that some agents offer in place of a config option. The SDK drops them."""

    choices: list[Choice] = field(default_factory=list)
    current: str = ""

    def observe(self, event: StreamEvent) -> None:
        match event.message:
            case {"result": {"models": {"availableModels": listed, "currentModelId": current}}}:
                labels = {current: (current, "")} | {
                    each["modelId"]: (each["name"], each.get("description") or "")
                    for each in listed
                }
                self.current = current
                self.choices = [
                    Choice(id=id, label=label, description=description)
                    for id, (label, description) in labels.items()
                ]


@dataclass
class Session:
    """One session of an ACP agent, with the settings that it offers."""

    request: TurnRequest
    launch: Launch
    connection: ClientSideConnection
    client: Client
    models: ModelList
    start: Start
    id: str = ""
    config: list[Any] | None = None
    takes_images: bool = False

    @property
    def conversation_id(self) -> str:
        """A session keeps the folder in which it began, so it cannot go on in the other one."""
        return _APART + self.id if self.launch.is_apart else self.id

    async def open(self) -> None:
        """The request's conversation if the agent still has it, and otherwise a new one."""
        hello = await self.connection.initialize(acp.PROTOCOL_VERSION, _CAPABILITIES)
        can = hello.agent_capabilities or schema.AgentCapabilities()
        self.takes_images = bool(can.prompt_capabilities and can.prompt_capabilities.image)
        servers = []
        if url := self.request.mcp_url:
            self.start.connects_to_tutti()
            servers = [_mcp_server(url, can)]
        place: dict[str, Any] = {"cwd": self.launch.cwd, "mcp_servers": servers}
        earlier = self.request.conversation_id
        if earlier and earlier.startswith(_APART) == self.launch.is_apart:
            try:
                await self._reopen(earlier.removeprefix(_APART), can, place)
            except acp.RequestError as error:
                # Agents have no common code for a session that they do not find.
                if failure(self.request.agent, error).trouble != "model_error":
                    raise
        if not self.id:
            created = await self.connection.new_session(**place)
            self.id, self.config = created.session_id, created.config_options

    async def _reopen(self, id: str, can: schema.AgentCapabilities, place: dict[str, Any]) -> None:
        if can.session_capabilities and can.session_capabilities.resume:
            resumed = await self.connection.resume_session(session_id=id, **place)
            self.id, self.config = id, resumed.config_options
        elif can.load_session:
            loaded = await self.connection.load_session(session_id=id, **place)
            self.id, self.config = id, loaded.config_options

    def choices(self, category: str) -> list[Choice]:
        if not (select := self._select(category)):
            return self.models.choices if category == MODEL else []
        return [
            Choice(id=option.value, label=option.name, description=option.description or "")
            for entry in select.options
            for option in (
                entry.options if isinstance(entry, schema.SessionConfigSelectGroup) else [entry]
            )
        ]

    def current(self, category: str) -> str:
        if select := self._select(category):
            return select.current_value
        return self.models.current if category == MODEL else ""

    async def choose(self, category: str, what: str, value: str) -> None:
        require_choice(self.request.agent, what, value, ids(self.choices(category)))
        if value and (select := self._select(category)):
            reply = await self.connection.set_config_option(
                config_id=select.id, session_id=self.id, value=value
            )
            self.config = reply.config_options
        elif value:
            await self.connection.ext_method(SET_MODEL, {"sessionId": self.id, "modelId": value})

    def _select(self, category: str) -> schema.SessionConfigOptionSelect | None:
        for option in self.config or []:
            if isinstance(option, schema.SessionConfigOptionSelect) and option.category == category:
                return option
        return None


def _mcp_server(
    url: str, can: schema.AgentCapabilities
) -> schema.HttpMcpServer | schema.McpServerStdio:
    if can.mcp_capabilities and can.mcp_capabilities.http:
        headers = [schema.HttpHeader(name="Authorization", value=bearer_token())]
        return schema.HttpMcpServer(type="http", name=MCP_SERVER, url=url, headers=headers)
    # Every ACP agent has this transport.
    names = ("TUTTI_TOKEN", "TUTTI_STATE_DIR", "TUTTID_LISTENER_INFO_PATH")
    return schema.McpServerStdio(
        name=MCP_SERVER,
        command=sys.executable,
        args=["-E", "-P", "-m", "tutti.agents.mcp_relay"],
        env=[schema.EnvVariable(name=n, value=os.environ[n]) for n in names if n in os.environ],
    )
