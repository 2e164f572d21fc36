"""Sessions, their turns and their Tutti Mode activation."""

from dataclasses import dataclass, field
from typing import Literal, Self

from tutti.agents.commands import Role
from tutti.agents.interface import Compaction, Settings
from tutti.agents.journal import Artifact, Letter, MessageKind
from tutti.lib.model import Closed, Model, Stamped
from tutti.progress.waits import OpenQuestion
from tutti.sessions.reports import AgentReport, Shape

ModeStatus = Literal["active", "inactive"]
ModeSource = Literal["slash_command", "badge_remove"]
Phase = Literal["submitted", "running", "waiting", "settling", "settled"]
TurnOutcome = Literal["completed", "failed", "canceled", "interrupted"]
Origin = Literal["user", "tutti"]


class ActivationRevision(Model):
    """One state of a session's Tutti Mode, with its preferences. It never changes."""

    id: str
    activation_id: str
    revision: int
    status: ModeStatus
    source: ModeSource
    effect: int
    speed: int
    orchestration_intensity: int
    created_at_unix_ms: int


class Activation(Stamped):
    """A session's Tutti Mode, with its current revision."""

    id: str
    workspace_id: str
    agent_session_id: str
    status: ModeStatus
    current_revision: ActivationRevision


class BaseChoice(Closed):
    """Where plans of this conversation start. By default, at `HEAD`."""

    ref: str = ""
    wip: bool = False


class TicketLink(Model):
    """The ticket that some work was started for."""

    forge: str
    """The identity of its repository, which need not be the one that the work is pushed to."""
    number: int
    url: str


class Session(Stamped):
    """A conversation with one agent."""

    id: str
    workspace_id: str
    kind: Literal["root", "child"] = "root"
    role: Role = "source"
    agent_target_id: str
    provider: str
    cwd: str
    in_place: bool = False
    """Its folder is one of the user's, though its role is one that usually has a worktree."""
    variables: str = ""
    """Names the frozen variables of its work."""
    title: str = ""
    visible: bool = True
    pinned: bool = False
    settings: Settings = Settings()
    base: BaseChoice = BaseChoice()
    parent_session_id: str | None = None
    issue_id: str | None = None
    task_id: str | None = None
    timeout_seconds: float | None = None
    """The working time that each turn may take."""
    instructions: str = ""
    """Sent with each turn, outside the transcript. A source has Tutti Mode's instead.

    A source's say what came before its agent's first turn, and go before that turn's prompt.
    """
    ticket: TicketLink | None = None
    attachment_ids: list[str] = []
    """The files that its messages have named, which its agent may read."""
    starting_point: str = ""
    """Tells a planner where its plans start, if that is an earlier result."""
    read_only: bool = False
    compaction: Compaction | None = None
    skill_paths: list[str] = []
    tutti_mode_activation: Activation | None = None
    conversation_id: str | None = None
    outgrown: bool = False
    """Its conversation no longer fits the model's context."""
    conversation_cost_usd: float = 0
    latest_turn_id: str | None = None
    unheeded_turn_id: str | None = None
    """A conversation's last turn, from its end until it is answered or dismissed."""

    @property
    def mode(self) -> ActivationRevision | None:
        return self.tutti_mode_activation.current_revision if self.tutti_mode_activation else None

    @property
    def mode_is_on(self) -> bool:
        return self.mode is not None and self.mode.status == "active"


class Spending(Model):
    """The tokens and cost of some turns.

    Absent where no provider has reported it, since unknown is not zero.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float | None = None

    @property
    def tokens(self) -> int:
        return sum(value for name, value in self if name.endswith("_tokens"))

    @classmethod
    def total(cls, *parts: Self | None) -> Self | None:
        known = [part for part in parts if part]
        sums = {
            name: sum(values)
            for name in cls.model_fields
            if (values := [v for part in known if (v := getattr(part, name)) is not None])
        }
        return cls(**sums) if known else None


class ProviderWait(Model):
    """The wait of a turn that its provider stopped. It goes on by itself in a new job."""

    reason: Literal["usage_limit", "credit", "login", "outage"]
    detail: str
    since_unix_ms: int
    until_unix_ms: int


class Turn(Stamped):
    """One message to an agent and its work on it, as clients see it."""

    turn_id: str
    agent_session_id: str
    client_submit_id: str
    origin: Origin
    phase: Phase = "submitted"
    outcome: TurnOutcome | None = None
    error: str | None = None
    timed_out: bool = False
    started_at_unix_ms: int | None = None
    settled_at_unix_ms: int | None = None
    snapshot: ActivationRevision | None = None
    """The activation as it was at submission. Nothing writes it again."""
    summary: str = ""
    usage: Spending | None = None
    owes: Shape | None = None
    """The report that it must give."""
    report: AgentReport | None = None
    questions: list[OpenQuestion] = []
    provider_wait: ProviderWait | None = None
    active_at_unix_ms: int | None = None
    """When its agent last said or did anything."""
    silent: bool = False
    """That is so long ago that the user should know."""


class TurnRecord(Turn):
    """A turn with the bookkeeping of its jobs, which clients do not see."""

    prompt: str
    """Once the turn has settled, it is kept only if the turn can be tried again."""
    coordinates: bool = False
    """It is a wake, whose prompt has the commands that it needs."""
    jobs: int = 0
    reminded: bool = False
    outages: int = 0
    """How many jobs in a row the provider has not answered."""
    journal_offset: int = 0
    worked_seconds: float = 0
    summary_message: str = ""
    letters: int = 0
    untaken_guidance: list[Letter] = []

    @property
    def job_id(self) -> str:
        return job_id(self.turn_id, self.jobs)


def job_id(turn_id: str, number: int) -> str:
    return f"turn-{turn_id}-{number}"


class ChatMessage(Model):
    """One message of a transcript."""

    sequence: int = 0
    id: str
    agent_session_id: str
    turn_id: str
    role: Literal["user", "assistant", "tutti"]
    kind: MessageKind = "text"
    text: str
    call_id: str | None = None
    name: str | None = None
    ok: bool | None = None
    exit_code: int | None = None
    artifact: Artifact | None = None
    created_at_unix_ms: int


class AgentQuota(Model):
    """How much of an agent's usage limit was last known to be left."""

    agent_target_id: str
    remaining_percent: float
    known_until: int
    """When it resets. Only a turn measures it, so an old figure must not block turns for ever."""


@dataclass
class Conversation:
    """The aggregate: a session and its unsettled turns, oldest first."""

    session: Session
    turns: list[TurnRecord] = field(default_factory=list)
    holders: list[str] = field(default_factory=list)
    marked_for_deletion: bool = False
    new_messages: list[ChatMessage] = field(default_factory=list)
    """One whose id is taken adds its text to that message."""
    new_revision: ActivationRevision | None = None
    minor: bool = False
    """The change is none that a status or a wait could follow from."""
    quota: AgentQuota | None = None
    deletion: Literal["finalized", "superseded"] | None = None

    @property
    def open_turns(self) -> list[TurnRecord]:
        return [turn for turn in self.turns if turn.phase != "settled"]

    @property
    def active_turn(self) -> TurnRecord | None:
        return next((turn for turn in self.open_turns if turn.phase != "submitted"), None)

    def open_turn(self, turn_id: str) -> TurnRecord | None:
        return next((turn for turn in self.open_turns if turn.turn_id == turn_id), None)
