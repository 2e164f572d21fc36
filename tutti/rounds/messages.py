"""The effects that carry a round on, and the reports with which they end."""

from dataclasses import dataclass
from typing import Literal

from actors import Message
from tutti.checks.model import CheckResult
from tutti.git import Diffstat
from tutti.git.merging import Merging
from tutti.runtime.change import Effect
from tutti.worktrees.set_aside import IgnoredWork

OwnerKind = Literal["issue", "solo", "result"]


@dataclass(frozen=True)
class Owner:
    kind: OwnerKind
    id: str
    site_key: str


@dataclass(frozen=True)
class RoundEffect(Effect):
    owner: Owner
    number: int
    moves: int

    @property
    def subject(self) -> str:
        return self.owner.id

    @property
    def key(self) -> str:
        return f"{self.owner.site_key}:{self.number}:{self.moves}"


class TakeSlot(RoundEffect, kind="take_slot"):
    """Comes to the owner whenever a slot may have been freed."""


class Prepare(RoundEffect, kind="prepare"):
    pass


class TellsSession(RoundEffect):
    @property
    def queue(self) -> str:
        """So that a turn is never stopped before it exists."""
        return f"turn:{self.owner.site_key}:{self.number}"


class StartTurn(TellsSession, kind="start_turn"):
    pass


class StopTurn(TellsSession, kind="stop_turn"):
    pass


class Save(RoundEffect, kind="save"):
    pass


class Check(RoundEffect, kind="check"):
    pass


@dataclass(frozen=True)
class RoundReport(Message[None]):
    number: int


@dataclass(frozen=True)
class PrepareReport(RoundReport):
    directory: str | None = None
    worktree: str | None = None
    error: str = ""
    merging: Merging | None = None


@dataclass(frozen=True)
class SaveReport(RoundReport):
    commit: str
    since_commit: str
    diffstat: Diffstat
    note: str = ""
    error: str = ""
    """Why uncommitted files may be missing from the commit."""
    changed: bool = True
    markers: tuple[str, ...] = ()
    ignored_work: IgnoredWork | None = None


@dataclass(frozen=True)
class CheckReport(RoundReport):
    checks: list[CheckResult] | None
    """Absent if they were interrupted."""


@dataclass(frozen=True)
class FailureReport(RoundReport):
    """The stage cannot be carried out."""

    error: str
    work_at_risk: bool = False
    """The worktree is there, but what it holds could not be committed."""


class LossReport(FailureReport):
    """The machine that has the work was given up."""
