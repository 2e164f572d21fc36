"""What an adapter is given, and what it gives back. Nothing here imports a vendor's SDK."""

import asyncio
import base64
import re
from pathlib import Path
from typing import Annotated, Literal, Protocol, Self

from pydantic import Field, FiniteFloat, model_validator

from tutti.config.listener import AGENT_PATIENCE_SECONDS
from tutti.config.problems import invalid_key
from tutti.config.settings import AgentConfig
from tutti.lib.model import Closed, Model

Semantic = Literal["read-only", "ask", "auto", "full-access"]
"""What a permission mode lets an agent do unasked, from the narrowest to the widest."""
Trouble = Literal["usage_limit", "credit", "login", "outage", "context", "died", "model_error"]


class Choice(Model):
    """One value that a setting can have."""

    id: str
    label: str
    description: str = ""


class PermissionMode(Choice):
    """A choice of what an agent may do unasked."""

    semantic: Semantic


class Settings(Model):
    """The model, permission mode and effort of a turn. An empty one is the agent's default."""

    model: str = ""
    permission_mode_id: str = ""
    reasoning_effort: str = ""


class Compaction(Closed):
    """At which parts of its context Copilot compacts: first in the background, then at once."""

    background_compaction_threshold: float = Field(default=0.8, gt=0, le=1)
    buffer_exhaustion_threshold: float = Field(default=0.95, gt=0, le=1)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.background_compaction_threshold >= self.buffer_exhaustion_threshold:
            limit = f"bufferExhaustionThreshold, which is {self.buffer_exhaustion_threshold}"
            raise invalid_key("backgroundCompactionThreshold", f"Make this lower than {limit}.")
        return self


class AgentOptions(Model):
    """The settings that an agent supports. An empty list means that one cannot be set."""

    models: list[Choice] = []
    other_models: str = ""
    """A pattern for the ids that it takes without listing them."""
    permission_modes: list[PermissionMode] = []
    reasoning_efforts: list[Choice] = []
    efforts_by_model: dict[str, list[str]] = {}
    """For a model that supports only some of the efforts."""
    context_tokens_by_model: dict[str, int] = {}
    """The size of a model's context, where the agent tells it."""
    defaults: Settings = Settings()
    takes_images: bool = False
    text_only_models: list[str] = []
    """Those that take no images, though the agent does."""

    def sees_images(self, model: str) -> bool:
        return self.takes_images and (model or self.defaults.model) not in self.text_only_models

    def takes_unlisted(self, model: str) -> bool:
        return bool(re.fullmatch(self.other_models, model))


class AttachedFile(Model):
    """A file of the user's, alone in its folder, which the agent may read unasked."""

    path: str
    image_type: str | None = None
    """The media type of an image that goes to the model with this turn's prompt."""

    def in_base64(self) -> str:
        return base64.b64encode(Path(self.path).read_bytes()).decode()


class TurnRequest(Model):
    """All that an adapter needs to run one turn."""

    agent: AgentConfig
    cwd: str
    prompt: str
    host_context: str = ""
    """Instructions for this turn, given through the strongest channel that the provider has."""
    conversation_id: str | None = None
    outgrown: bool = False
    """That conversation no longer fits its model's context, so the turn starts a new one."""
    settings: Settings = Settings()
    compaction: Compaction | None = None
    skill_folders: list[str] = []
    """Each holds a `SKILL.md` whose text is in the prompt, and the files that it names."""
    read_only: bool = False
    """Where the runtime can enforce it, nothing may be written, whatever the permission mode."""
    mcp_url: str | None = None
    """Tutti's commands, which need no approval. The bearer token is `TUTTI_TOKEN`."""
    mcp_seconds: int = AGENT_PATIENCE_SECONDS * 3
    """How long the agent waits for one of them, which may first wait for the daemon."""
    attached: list[AttachedFile] = []

    @property
    def images(self) -> list[AttachedFile]:
        return [each for each in self.attached if each.image_type]

    @property
    def attached_folders(self) -> list[str]:
        return [str(Path(each.path).parent) for each in self.attached]


class ConversationOpened(Model):
    """The event that gives the id by which the agent's conversation can be resumed."""

    type: Literal["conversation"] = "conversation"
    conversation_id: str


class Text(Model):
    """A piece of streamed text. Pieces join into one message until another event comes."""

    type: Literal["text", "thought"] = "text"
    text: str


class ToolStarted(Model):
    """The event that the agent has called a tool."""

    type: Literal["tool_started"] = "tool_started"
    call_id: str
    name: str
    input: str


class ToolEnded(Model):
    """The event that a tool call has its result."""

    type: Literal["tool_ended"] = "tool_ended"
    call_id: str
    ok: bool
    output: str
    exit_code: int | None = None
    """Of a command, if the agent gives it as a number."""


class Usage(Model):
    """What was spent since the last such event. The four counts do not overlap."""

    type: Literal["usage"] = "usage"
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: FiniteFloat | None = None
    """Since the last such event too, unless `cost_is_cumulative`."""
    cost_is_cumulative: bool = False
    """The provider counts cost from the start of the conversation."""


class Quota(Model):
    """The event that says how much of the agent's usage limit is left."""

    type: Literal["quota"] = "quota"
    remaining_percent: FiniteFloat
    resets_at_unix_ms: int | None = None


AgentEvent = Annotated[
    ConversationOpened | Text | ToolStarted | ToolEnded | Usage | Quota,
    Field(discriminator="type"),
]


class Question(Model):
    """Something that only a person can answer."""

    kind: Literal["permission", "question"]
    title: str
    detail: str = ""
    options: list[str] = []
    """Suggested answers to a question. A permission is answered `allow` or `deny`."""


class TurnEnd(Model):
    """How a turn ended, as its adapter tells it."""

    status: Literal["completed", "canceled", "failed"]
    error: str = ""
    trouble: Trouble | None = None
    """Why it failed, from the provider's error and never from what the model said."""
    resets_at_unix_ms: int | None = None


class Host(Protocol):
    """The job, as an adapter sees it. Use it on the event loop's thread only."""

    @property
    def canceled(self) -> asyncio.Event:
        """Once set, interrupt the agent and return. After a short grace it is killed."""

    def emit(self, event: AgentEvent) -> None: ...

    def printed(self) -> str:
        """The end of what this process and its children wrote to standard error."""

    async def next_guidance(self) -> str:
        """Wait for the user's next message into this turn. Safe to cancel."""

    def take_guidance(self) -> list[str]:
        """The messages that are waiting now. Those never taken become the next turn."""

    async def ask(self, question: Question) -> str:
        """Wait for a person, with the job's clock stopped. A cancel answers `deny`."""


class Adapter(Protocol):
    """What runs one kind of agent, inside a job. The agent inherits this process's environment."""

    async def options(self, agent: AgentConfig, cwd: str, host: Host) -> AgentOptions: ...

    async def run(self, request: TurnRequest, host: Host) -> TurnEnd: ...
