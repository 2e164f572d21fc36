"""A round, and the stages that it may go through."""

from typing import Literal

from tutti.checks.model import CheckResult
from tutti.git import Diffstat
from tutti.lib.ids import derived_id
from tutti.lib.model import Model
from tutti.sessions.model import Spending
from tutti.sessions.reports import ReportedCheck, TaskReport
from tutti.worktrees.set_aside import IgnoredWork

Stage = Literal[
    "new",
    "queued",
    "preparing",
    "ready",
    "working",
    "saving",
    "unsaved",
    "saved",
    "checking",
    "ended",
]
Outcome = Literal["done", "needs_input", "blocked", "unknown", "failed", "cancelled", "timed_out"]

TRANSITIONS: dict[Stage, set[Stage]] = {
    "new": {"queued", "preparing", "ended"},
    "queued": {"new", "preparing", "ended"},
    "preparing": {"ready", "ended"},
    "ready": {"working", "ended"},
    "working": {"saving", "saved", "ended"},
    "saving": {"saved", "unsaved", "ended"},
    "unsaved": {"saving", "ended"},
    "saved": {"checking", "ended"},
    "checking": {"ended"},
    "ended": set(),
}
"""At `new`, `ready`, `unsaved` and `saved` the owner decides. An effect carries each other on."""


class Repair(Model):
    """Why a round was begun that nobody asked for, and what came of it."""

    checks: list[CheckResult] = []
    conflicts: list[str] = []
    onto: str | None = None
    """The accepted work, which is merged in before the turn."""
    of: str | None = None
    """The commit of the work that is to be merged with `onto`."""
    tree: str = ""
    """Of the files that the agent was given."""
    changed: bool = False
    markers: list[str] = []
    """The files that it left with conflict markers."""


class Round(Model):
    """One turn of an agent, with the slot, the worktree, the commit and the checks around it."""

    number: int
    """Among those of its owner."""
    turn_id: str
    """Also its ticket for a slot."""
    asked_at_unix_ms: int
    message: str = ""
    repair: Repair | None = None
    stage: Stage = "new"
    moves: int = 0
    """How often its stage has changed, which tells the effects of its stages apart."""
    moved_at_unix_ms: int | None = None
    stopping: bool = False
    directory: str | None = None
    """Where the agent works."""
    worktree: str | None = None
    """Absent for work in place."""
    unprepared: bool = False
    """Its worktree or its setup failed."""
    reached_agent: bool = False
    outcome: Outcome | None = None
    """Known once the turn has settled, but final only when the round has ended."""
    report: TaskReport | None = None
    last_words: str = ""
    error: str = ""
    usage: Spending | None = None
    commit: str | None = None
    since_commit: str | None = None
    """Where its own work begins."""
    diffstat: Diffstat | None = None
    ignored_work: IgnoredWork | None = None
    """All that its worktree held when it was saved, also from earlier rounds."""
    note: str = ""
    """Why its branch could not be moved to the commit."""
    verified_checks: list[CheckResult] | None = None
    ended_at_unix_ms: int | None = None
    """Set when its owner has drawn the consequences."""

    @property
    def summary(self) -> str:
        return self.report.summary if self.report else ""

    @property
    def reported_checks(self) -> list[ReportedCheck]:
        return self.report.checks if self.report else []

    @property
    def has_slot(self) -> bool:
        return self.stage not in ("new", "queued", "ended")


def new_round(
    site_key: str, number: int, now: int, message: str = "", repair: Repair | None = None
) -> Round:
    turn_id = derived_id("turn", site_key, number)
    return Round(
        number=number, turn_id=turn_id, asked_at_unix_ms=now, message=message, repair=repair
    )
