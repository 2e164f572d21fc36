"""What a result can be told, the effects that it promises, and what workers report."""

from dataclasses import dataclass, field

from actors import Message
from tutti.checks.model import CheckResult
from tutti.config.project import Project
from tutti.executions.model import Destination
from tutti.forges import ChangeRequest, DraftState, Thread
from tutti.landing.model import Landing, LandingOptions, Verb
from tutti.landing.origins import OriginKind
from tutti.runtime.change import Effect, Identity, Receipt, Request


@dataclass(frozen=True)
class First:
    """A message that may be the first that a result gets."""

    kind: OriginKind
    work_id: str


class Begun(Receipt):
    number: int


@dataclass(frozen=True)
class Begin(First, Request[Begun]):
    receipt = Begun
    request_id: str
    verb: Verb
    project: Project | None = None
    variables: str = ""
    options: LandingOptions = field(default_factory=LandingOptions)
    destination: Destination | None = None
    head: str = ""
    fix: bool = False

    def identity(self) -> Identity:
        asked = [self.verb, self.options.model_dump(), self.fix]
        return Identity(self.work_id, "result", self.request_id, asked)


@dataclass(frozen=True)
class Adopt(First, Message[None]):
    """Watch the draft that an attempt has opened."""

    request: ChangeRequest
    fixes: int


@dataclass(frozen=True)
class Cancel(Message[None]):
    number: int | None = None
    """If given, only that errand."""


@dataclass(frozen=True)
class Step(Effect):
    holder: str
    number: int

    @property
    def subject(self) -> str:
        return self.holder

    @property
    def key(self) -> str:
        return f"{self.holder}:{self.number}"


class Examine(Step, kind="examine_result"):
    """Bring the branch up to date, and check it."""


@dataclass(frozen=True)
class Land(Step, kind="land_result"):
    line: str

    @property
    def queue(self) -> str:
        return f"land:{self.line}"


class ReadDraft(Step, kind="read_draft"):
    pass


class Push(Step, kind="push_result"):
    pass


class Lend(Step, kind="lend_worktree"):
    pass


class Tidy(Step, kind="tidy_result"):
    pass


class CloseWork(Step, kind="close_merged_work"):
    pass


@dataclass(frozen=True)
class Head:
    """The result's content, as a worker has gathered it."""

    commit: str
    placed: bool = True
    taken: str | None = None
    """What was merged in from the target, or would be but for the conflicts."""
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Examined(Message[None]):
    head: Head
    checks: list[CheckResult]


@dataclass(frozen=True)
class Landed(Message[None]):
    head: Head
    landing: Landing | None
    """Absent if the target had the work already."""


@dataclass(frozen=True)
class NotLanded(Message[None]):
    head: Head
    checks: list[CheckResult]


@dataclass(frozen=True)
class DraftSeen(Message[None]):
    publication: int
    """The number that it had before the forge was asked."""
    state: DraftState | None = None
    threads: tuple[Thread, ...] = ()
    error: str = ""
    needs_user: bool = False


@dataclass(frozen=True)
class DraftRead(Message[None]):
    seen: DraftSeen
    head: Head | None = None
    """Absent if the draft is no longer open."""
    brief: str = ""


@dataclass(frozen=True)
class Pushed(Message[None]):
    commit: str
    request: ChangeRequest


@dataclass(frozen=True)
class Lent(Message[None]):
    directory: str


@dataclass(frozen=True)
class Tidied(Message[None]):
    note: str = ""


@dataclass(frozen=True)
class Delayed(Message[None]):
    why: str
    until_unix_ms: int


@dataclass(frozen=True)
class StepFailed(Message[None]):
    """Or was interrupted."""

    error: str = ""
    request: ChangeRequest | None = None
