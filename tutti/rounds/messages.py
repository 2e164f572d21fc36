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
    """The aggregate that a round belongs to."""

    kind: OwnerKind
    id: str
    site_key: str


@dataclass(frozen=True)
class RoundEffect(Effect):
    """The base of a round's effects."""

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
    """The effect that comes to the owner whenever a slot may have been freed."""


class Prepare(RoundEffect, kind="prepare"):
    """The effect that makes a round's worktree and sets it up."""


class TellsSession(RoundEffect):
    """The base of the effects that go to a round's session, in order."""

    @property
    def queue(self) -> str:
        """So that a turn is never stopped before it exists."""
        return f"turn:{self.owner.site_key}:{self.number}"


class StartTurn(TellsSession, kind="start_turn"):
    """The effect that starts a round's turn."""


class StopTurn(TellsSession, kind="stop_turn"):
    """The effect that cancels a round's turn."""


class Save(RoundEffect, kind="save"):
    """The effect that commits what a round's agent left."""


class Check(RoundEffect, kind="check"):
    """The effect that checks a round's commit."""


@dataclass(frozen=True)
class RoundReport(Message[None]):
    """The base of the reports on a round's stages."""

    number: int


@dataclass(frozen=True)
class PrepareReport(RoundReport):
    """The report of `Prepare`."""

    directory: str | None = None
    worktree: str | None = None
    error: str = ""
    merging: Merging | None = None


@dataclass(frozen=True)
class SaveReport(RoundReport):
    """The report of `Save`."""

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
    """The report of `Check`."""

    checks: list[CheckResult] | None
    """Absent if they were interrupted."""


@dataclass(frozen=True)
class FailureReport(RoundReport):
    """The report that a stage cannot be carried out."""

    error: str
    work_at_risk: bool = False
    """The worktree is there, but what it holds could not be committed."""


class LossReport(FailureReport):
    """The report that the machine that has the work was given up."""
