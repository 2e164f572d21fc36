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
    workspace_id: str
    setup: Setup


@dataclass(frozen=True)
class Withdraw(Message[None]):
    """Stop polling, and stop the attempts that run. Those that wait stay."""


@dataclass(frozen=True)
class Pause(Message[None]):
    pass


@dataclass(frozen=True)
class Resume(Message[None]):
    """The sender has found the checkout fit."""


@dataclass(frozen=True)
class TryNow(Message[None]):
    """Poll, and try the steps that wait."""


@dataclass(frozen=True)
class AboutAttempt:
    attempt_id: str


@dataclass(frozen=True)
class Approve(AboutAttempt, Message[None]):
    seen: Ticket | None = None


@dataclass(frozen=True)
class Stop(AboutAttempt, Message[None]):
    pass


class Retried(Receipt):
    attempt_id: str


@dataclass(frozen=True)
class Retry(AboutAttempt, Request[Retried]):
    """The sender has found the checkout fit."""

    receipt = Retried
    request_id: str

    def identity(self) -> Identity:
        return Identity("autopilot", "retry", self.request_id, self.attempt_id)


# From workers


@dataclass(frozen=True)
class Polled(Message[None]):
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
    error: str
    needs_user: bool


@dataclass(frozen=True)
class StepStarted(AboutAttempt, Message[None]):
    name: str


@dataclass(frozen=True)
class StepEnded(AboutAttempt, Message[None]):
    status: Literal["completed", "failed", "blocked"]
    result: Any = None
    error: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    """New values for fields of the attempt."""


@dataclass(frozen=True)
class StartInvocation(AboutAttempt, Message[None]):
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
    error: str = ""
    """Why the workspace could not be released."""
    blocks_project: bool = False


@dataclass(frozen=True)
class Commented(AboutAttempt, Message[None]):
    error: str = ""


# Effects


@dataclass(frozen=True)
class ProjectEffect(Effect):
    project_id: str
    number: int

    @property
    def subject(self) -> str:
        return self.project_id

    @property
    def key(self) -> str:
        return f"{self.project_id}:{self.number}"


class WatchTickets(ProjectEffect, kind="watch_tickets"):
    """Polls until it is withdrawn, so that polling does not fill the outbox."""


class RoomFreed(ProjectEffect, kind="room_for_attempt"):
    pass


@dataclass(frozen=True)
class AttemptEffect(AboutAttempt, ProjectEffect):
    @property
    def key(self) -> str:
        return f"{self.attempt_id}:{self.number}"


class RunWorkflow(AttemptEffect, kind="run_workflow"):
    """One pass: the workflow is replayed from its steps, and goes as far as it can."""


class WaitOver(AttemptEffect, kind="attempt_wait_over"):
    pass


class WindUp(AttemptEffect, kind="wind_up_attempt"):
    pass


class PostStatus(AttemptEffect, kind="post_status_comment"):
    @property
    def queue(self) -> str:
        return f"comment:{self.attempt_id}"


class AttemptEnded(AttemptEffect, kind="attempt_ended"):
    pass


class DraftLeft(AttemptEffect, kind="draft_left"):
    """It has ended with a draft, for a higher layer to watch."""


@dataclass(frozen=True)
class LaunchInvocation(AttemptEffect, kind="launch_invocation"):
    session_id: str
    text: str

    @property
    def queue(self) -> str:
        return self.session_id
