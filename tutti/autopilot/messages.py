"""What a project can be told, and the effects that it promises."""

from dataclasses import dataclass, field
from typing import Any, Literal

from actors import Message
from tutti.autopilot.model import Ending, Invocation, Setup, Waiting
from tutti.forges import Ticket
from tutti.runtime.change import Effect, Identity, Receipt, Request

# From the user


@dataclass(frozen=True)
class Register(Message[None]):
    """The command to run a project with these settings."""

    workspace_id: str
    setup: Setup


@dataclass(frozen=True)
class Withdraw(Message[None]):
    """Stop polling, and stop the attempts that run. Those that wait stay."""


@dataclass(frozen=True)
class Pause(Message[None]):
    """The command to start no more attempts."""


@dataclass(frozen=True)
class Resume(Message[None]):
    """The command to start attempts again. The sender has found the checkout fit."""


@dataclass(frozen=True)
class TryNow(Message[None]):
    """Poll, and try the steps that wait."""


@dataclass(frozen=True)
class AboutAttempt:
    """The base of the messages and effects that concern one attempt."""

    attempt_id: str


@dataclass(frozen=True)
class Approve(AboutAttempt, Message[None]):
    """The command to let an attempt at an outsider's ticket start."""

    seen: Ticket | None = None


@dataclass(frozen=True)
class Stop(AboutAttempt, Message[None]):
    """The command to end an attempt."""


class Retried(Receipt):
    """The reply to a retry, which names the new attempt."""

    attempt_id: str


@dataclass(frozen=True)
class Retry(AboutAttempt, Request[Retried]):
    """The command to try a ticket again. The sender has found the checkout fit."""

    receipt = Retried
    request_id: str

    def identity(self) -> Identity:
        return Identity("autopilot", "retry", self.request_id, self.attempt_id)


# From workers


@dataclass(frozen=True)
class Polled(Message[None]):
    """The report of a poll: the tickets that were found, and those that are gone."""

    forge: str
    tickets: list[Ticket]
    gone: list[int] = field(default_factory=list)
    """Tickets that the forge has confirmed to be no longer eligible."""


@dataclass(frozen=True)
class HandOver(AboutAttempt, Message[None]):
    """Another project has found the ticket of an attempt that waits, as after a rename."""

    to: str


@dataclass(frozen=True)
class PollFailed(Message[None]):
    """The report of a poll that failed."""

    error: str
    needs_user: bool


@dataclass(frozen=True)
class StepStarted(AboutAttempt, Message[None]):
    """The report that a workflow has begun a step."""

    name: str


@dataclass(frozen=True)
class StepEnded(AboutAttempt, Message[None]):
    """The report of how a step ended, and of what it established."""

    status: Literal["completed", "failed", "blocked"]
    result: Any = None
    error: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    """New values for fields of the attempt."""


@dataclass(frozen=True)
class StartInvocation(AboutAttempt, Message[None]):
    """A workflow's request to have an agent take a stage."""

    invocation: Invocation
    text: str


@dataclass(frozen=True)
class PassEnded(AboutAttempt, Message[None]):
    """The workflow cannot go on for now, or has come to its end."""

    waiting: Waiting | None = None
    counts_as_retry: bool = False
    ending: Ending | None = None
    refused: bool = False
    """What it waits for will keep every other ticket back too."""


@dataclass(frozen=True)
class WoundUp(AboutAttempt, Message[None]):
    """The report that an attempt which is ending has been wound up."""

    error: str = ""
    """Why the workspace could not be released."""
    blocks_project: bool = False


@dataclass(frozen=True)
class Commented(AboutAttempt, Message[None]):
    """The report that a status comment was posted, or why not."""

    error: str = ""


# Effects


@dataclass(frozen=True)
class ProjectEffect(Effect):
    """The base of a project's effects."""

    project_id: str
    number: int

    @property
    def subject(self) -> str:
        return self.project_id

    @property
    def key(self) -> str:
        return f"{self.project_id}:{self.number}"


class WatchTickets(ProjectEffect, kind="watch_tickets"):
    """The effect that polls until it is withdrawn, so that polling does not fill the outbox."""


class RoomFreed(ProjectEffect, kind="room_for_attempt"):
    """The effect that tells a project that there may be room for an attempt."""


@dataclass(frozen=True)
class AttemptEffect(AboutAttempt, ProjectEffect):
    """The base of the effects that concern one attempt."""

    @property
    def key(self) -> str:
        return f"{self.attempt_id}:{self.number}"


class RunWorkflow(AttemptEffect, kind="run_workflow"):
    """One pass: the workflow is replayed from its steps, and goes as far as it can."""


class WaitOver(AttemptEffect, kind="attempt_wait_over"):
    """The timer of an attempt that waits."""


class WindUp(AttemptEffect, kind="wind_up_attempt"):
    """The effect that winds up an attempt which is ending."""


class PostStatus(AttemptEffect, kind="post_status_comment"):
    """The effect that writes an attempt's status comment on its ticket."""

    @property
    def queue(self) -> str:
        return f"comment:{self.attempt_id}"


class AttemptEnded(AttemptEffect, kind="attempt_ended"):
    """The fact that an attempt has ended, for a higher layer."""


class DraftLeft(AttemptEffect, kind="draft_left"):
    """The fact that an attempt has ended with a draft, for a higher layer to watch."""


@dataclass(frozen=True)
class LaunchInvocation(AttemptEffect, kind="launch_invocation"):
    """The effect that starts the turn of an agent stage."""

    session_id: str
    text: str

    @property
    def queue(self) -> str:
        return self.session_id
