"""What a session can be told, and the effects that it promises."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from actors import Message
from tutti.agents.commands import Role
from tutti.agents.interface import Settings
from tutti.agents.journal import Entry, Letter
from tutti.jobs.model import Outcome
from tutti.lib.model import Model
from tutti.runtime.change import Effect, Identity, Receipt, Request
from tutti.sessions.model import (
    Activation,
    ModeSource,
    ModeStatus,
    Origin,
    Session,
    Spending,
    TurnOutcome,
    TurnRecord,
)
from tutti.sessions.reports import AgentReport, Shape

Percent = Annotated[int, Field(ge=0, le=100)]


class ModeRequest(Model):
    """A change to a session's Tutti Mode or its preferences."""

    status: ModeStatus
    source: ModeSource
    effect: Percent | None = None
    speed: Percent | None = None
    orchestration_intensity: Percent | None = None
    expected_revision: int | None = Field(default=None, ge=0)


class ModeReply(Model):
    """The reply to `SetMode`."""

    activation: Activation | None
    changed: bool


@dataclass(frozen=True)
class SetMode(Message[ModeReply]):
    """The command to change a session's Tutti Mode."""

    request: ModeRequest


class Submitted(Receipt):
    """The reply to input, which names its turn."""

    turn_id: str


@dataclass(frozen=True, kw_only=True)
class Submit(Request[Submitted]):
    """Input for the agent. Its ledger entry is the submit claim."""

    receipt = Submitted
    session_id: str
    submit_id: str
    text: str
    origin: Origin = "user"
    guidance: bool = False
    turn_id: str | None = None
    owes: Shape | None = None
    """The turn is told this shape, and reminded once if it ends without such a report."""
    new_turn_id: str | None = None
    """For a sender that must name the turn before it exists."""
    cwd: str | None = None
    """Where the conversation goes on from here, for work that has had several worktrees."""
    starting_point: str | None = None
    """The session's, from here on."""

    def identity(self) -> Identity:
        return Identity(self.session_id, "submit", self.submit_id, [self.text, self.guidance])


@dataclass(frozen=True, kw_only=True)
class Open(Submit):
    """Create the session with its first input."""

    session: Session
    mode: ModeRequest | None = None
    without_agent: bool = False
    """The first turn is over at once, since the user has done its work, as with their own plan."""


@dataclass(frozen=True)
class Offer(Message[None]):
    """Input from an effect, which is held back until the session is idle with its mode on."""

    submit_id: str
    text: str


@dataclass(frozen=True)
class Update(Message[None]):
    """The command to change a session's title, visibility or settings."""

    title: str | None = None
    visible: bool | None = None
    pinned: bool | None = None
    settings: Settings | None = None


@dataclass(frozen=True)
class CancelTurn(Message[bool]):
    """The command to cancel a turn."""

    turn_id: str
    withdraw_queued: bool = False


@dataclass(frozen=True)
class Answer(Message[None]):
    """The command that answers an agent's question."""

    question_id: str
    text: str


@dataclass(frozen=True)
class GoOn(Message[bool]):
    """Stop waiting for the provider, and try again now."""


@dataclass(frozen=True)
class Repeat(Message[None]):
    """Give the prompt of a turn that did not complete to a new one."""

    turn: TurnRecord


@dataclass(frozen=True)
class Dismiss(Message[None]):
    """The user has seen how the last turn ended, and wants nothing more."""


@dataclass(frozen=True)
class WentSilent(Message[None]):
    """The news that a turn's agent has said nothing for a long time."""

    turn_id: str
    active_at_unix_ms: int | None


class Reported(Receipt):
    """The reply to `RecordReport`."""

    accepted: bool = True


@dataclass(frozen=True)
class RecordReport(Message[Reported]):
    """The command that gives a turn's structured result."""

    turn_id: str
    report: AgentReport


@dataclass(frozen=True)
class Journaled(Message[None]):
    """The report of new entries in a job's journal."""

    turn_id: str
    entries: list[Entry]
    offset: int


@dataclass(frozen=True)
class JobEnded(Message[None]):
    """The report that a turn's job has ended."""

    turn_id: str
    outcome: Outcome


@dataclass(frozen=True)
class SessionEffect(Effect):
    """The base of a session's effects."""

    session_id: str

    @property
    def subject(self) -> str:
        return self.session_id


@dataclass(frozen=True)
class RunJob(SessionEffect, kind="run_turn_job"):
    """The effect that runs a turn's job, and follows it."""

    turn_id: str
    job_id: str

    @property
    def key(self) -> str:
        return self.job_id


@dataclass(frozen=True)
class RetryProvider(SessionEffect, kind="retry_provider"):
    """The timer after which a turn that its provider stopped is tried again."""

    after_job_id: str

    @property
    def key(self) -> str:
        return self.after_job_id


@dataclass(frozen=True)
class PostLetter(SessionEffect, kind="post_letter"):
    """The effect that puts guidance or an answer into a job's inbox."""

    job_id: str
    letter: Letter

    @property
    def key(self) -> str:
        return f"{self.job_id}:{self.letter.number}"

    @property
    def queue(self) -> str:
        return self.job_id


@dataclass(frozen=True)
class CancelAll(SessionEffect, kind="cancel_session_turns"):
    """The effect that cancels all of a session's turns.

    Queued behind the effect that opens the session, so it cannot come too early.
    """

    @property
    def key(self) -> str:
        return self.session_id

    @property
    def queue(self) -> str:
        return self.session_id


@dataclass(frozen=True)
class Purge(SessionEffect, kind="purge_session"):
    """The effect that deletes a session whose deletion was admitted."""

    admission_id: str

    @property
    def key(self) -> str:
        return f"{self.admission_id}:{self.session_id}"


@dataclass(frozen=True)
class PurgeFailed(Message[None]):
    """The report that a session could not be deleted."""


@dataclass(frozen=True)
class RemoveJobs(SessionEffect, kind="remove_jobs"):
    """The effect that removes a deleted session's job folders."""

    admission_id: str
    job_ids: list[str]

    @property
    def key(self) -> str:
        return f"{self.admission_id}:{self.session_id}"


@dataclass(frozen=True)
class ModeChanged(SessionEffect, kind="mode_changed"):
    """The fact that a session's Tutti Mode was switched off, for a higher layer."""

    activation_id: str
    revision: int
    status: Literal["inactive"] = "inactive"

    @property
    def key(self) -> str:
        return f"{self.activation_id}:{self.revision}"


@dataclass(frozen=True)
class TurnSettled(Effect, kind="turn_settled"):
    """The fact that a turn has ended, which each holder of the session is told."""

    holder: str
    session_id: str
    turn_id: str
    submit_id: str
    origin: Origin
    outcome: TurnOutcome
    error: str | None = None
    timed_out: bool = False
    summary: str = ""
    usage: Spending | None = None
    report: AgentReport | None = None
    role: Role = "source"
    """The session's, which says what kind of aggregate the holder is."""
    conversation_id: str | None = None

    @property
    def subject(self) -> str:
        return self.holder

    @property
    def key(self) -> str:
        return f"{self.turn_id}:{self.holder}"

    @property
    def queue(self) -> str:
        return f"settled:{self.session_id}:{self.holder}"
