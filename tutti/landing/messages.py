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
    """The reply to `Begin`, which numbers the errand."""

    number: int


@dataclass(frozen=True)
class Begin(First, Request[Begun]):
    """The command to send a result on an errand."""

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
    """The command to stop an errand."""

    number: int | None = None
    """If given, only that errand."""


@dataclass(frozen=True)
class Step(Effect):
    """The base of the effects that carry an errand on."""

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
    """The step that merges, checks and moves the target."""

    line: str

    @property
    def queue(self) -> str:
        return f"land:{self.line}"


class ReadDraft(Step, kind="read_draft"):
    """The step that reads what a draft's reviewers and CI want mended."""


class Push(Step, kind="push_result"):
    """The step that pushes the branch, and opens or updates its draft."""


class Lend(Step, kind="lend_worktree"):
    """The step that makes a worktree for the user to take over in."""


class Tidy(Step, kind="tidy_result"):
    """The step that removes an errand's worktrees."""


@dataclass(frozen=True)
class CloseWork(Step, kind="close_merged_work"):
    """The step that closes the work behind a result."""

    heads: tuple[str, ...] = ()
    """The commits of its branch that were merged."""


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
    """The report of `Examine`."""

    head: Head
    checks: list[CheckResult]


@dataclass(frozen=True)
class Landed(Message[None]):
    """The report of a landing that moved the target."""

    head: Head
    landing: Landing | None
    """Absent if the target had the work already."""


@dataclass(frozen=True)
class NotLanded(Message[None]):
    """The report of a landing that moved nothing."""

    head: Head
    checks: list[CheckResult]


@dataclass(frozen=True)
class DraftSeen(Message[None]):
    """The report of a look at the draft."""

    publication: int
    """The number that it had before the forge was asked."""
    state: DraftState | None = None
    threads: tuple[Thread, ...] = ()
    error: str = ""
    needs_user: bool = False


@dataclass(frozen=True)
class DraftRead(Message[None]):
    """The report of `ReadDraft`."""

    seen: DraftSeen
    head: Head | None = None
    """Absent if the draft is no longer open."""
    brief: str = ""


@dataclass(frozen=True)
class Pushed(Message[None]):
    """The report of `Push`."""

    commit: str
    request: ChangeRequest


@dataclass(frozen=True)
class Lent(Message[None]):
    """The report of `Lend`."""

    directory: str


@dataclass(frozen=True)
class Tidied(Message[None]):
    """The report of `Tidy`."""

    note: str = ""


@dataclass(frozen=True)
class Delayed(Message[None]):
    """The report that a step has to wait, and until when."""

    why: str
    until_unix_ms: int


@dataclass(frozen=True)
class StepFailed(Message[None]):
    """The report of a step that failed or was interrupted."""

    error: str = ""
    request: ChangeRequest | None = None
