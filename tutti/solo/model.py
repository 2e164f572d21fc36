"""A solo task, and the rounds that it goes through."""

from dataclasses import dataclass, field
from typing import Literal

from tutti.agents.interface import Settings
from tutti.checks.model import CheckResult
from tutti.config.settings import Limits
from tutti.git import Diffstat
from tutti.lib.model import Model
from tutti.lib.secrets import redact
from tutti.rounds.messages import Owner
from tutti.rounds.model import Outcome, Repair, Round, new_round
from tutti.rounds.rules import claims_of
from tutti.sessions.model import Spending, TicketLink
from tutti.worktrees import slots
from tutti.worktrees.model import Site
from tutti.worktrees.set_aside import IgnoredWork

State = Literal["queued", "active", "open", "closed", "abandoned", "lost"]
ClosePolicy = Literal["done", "never"]
ReviewState = Literal[
    "not_reviewable",
    "waiting_on_you",
    "ready_for_review",
    "ready_for_follow_up",
    "close_pending",
    "accepted",
    "closed_after_done",
    "closed",
]

TITLE_LENGTH = 72
AGENTS_WORKTREE = "task"


class CloseIntent(Model):
    """The stored decision to close a solo task, and how its tries have fared."""

    discard: bool = False
    automatic: bool = False
    tries: int = 0
    under_way: bool = False
    error: str = ""
    """Why the last try failed. It waits for a retry."""


class SoloTask(Site):
    """One agent's work outside any Issue."""

    reload_command = "task say"
    may_use_pool = True

    session_id: str
    title: str
    agent_target_id: str
    provider: str
    settings: Settings = Settings()
    worker: str = ""
    label: str = ""
    """Which machine was asked for, by name or by label."""
    ticket: TicketLink | None = None
    acceptance: list[str] = []
    close_policy: ClosePolicy
    state: State = "queued"
    rounds: list[Round] = []
    close_intent: CloseIntent | None = None
    directory: str | None = None
    """Where the agent works, inside its worktree."""
    failed_setups: int = 0
    close_tries: int = 0
    """Those that it took to close it before it was last reopened."""
    head_commit: str | None = None
    diffstat: Diffstat | None = None
    ignored_work: IgnoredWork | None = None
    note: str = ""
    """Something about the branch or the worktree that the user would not expect."""

    @property
    def task_id(self) -> str:
        return self.key

    @property
    def base(self) -> str:
        assert self.footing.base_commit
        return self.footing.base_commit

    @property
    def since(self) -> str:
        """Where its own changes begin: the base, with what its agent has merged of the user's."""
        return next((r.since_commit for r in reversed(self.rounds) if r.since_commit), self.base)

    @property
    def branch(self) -> str:
        assert self.footing.result_branch
        return self.footing.result_branch

    @property
    def finished(self) -> bool:
        return self.state in ("closed", "abandoned", "lost")

    @property
    def latest(self) -> Round:
        return self.rounds[-1]

    @property
    def asked(self) -> list[Round]:
        """The rounds that a message of the user's began."""
        return [each for each in self.rounds if not each.repair]

    @property
    def latest_repairs(self) -> list[Round]:
        return self.rounds[self.asked[-1].number :]

    @property
    def account(self) -> Round:
        """The round whose report stands for the result. A repair that failed adds none."""
        return next((r for r in reversed(self.latest_repairs) if r.report), self.asked[-1])

    @property
    def unended(self) -> list[Round]:
        """More than one only while a round that was interrupted winds up."""
        return [each for each in self.rounds if each.stage != "ended"]

    @property
    def outcome(self) -> Outcome | None:
        return None if self.unended else self.latest.outcome

    @property
    def usage(self) -> Spending | None:
        return Spending.total(*(each.usage for each in self.rounds))

    @property
    def holds_a_slot(self) -> bool:
        return any(each.has_slot for each in self.rounds)

    @property
    def held_sessions(self) -> list[str]:
        return [] if self.finished else [self.session_id]

    @property
    def verified_checks(self) -> list[CheckResult] | None:
        """Those that ran on the head, if any did."""
        on_head = (each for each in reversed(self.rounds) if each.commit == self.head_commit)
        return next((each.verified_checks for each in on_head if each.verified_checks), None)

    @property
    def review_state(self) -> ReviewState:
        match self.state, self.outcome:
            case "queued" | "active", _:
                return "not_reviewable"
            case "open", _ if self.close_intent:
                return "close_pending"
            case "open", "needs_input":
                return "waiting_on_you"
            case "open", "done":
                return "ready_for_review"
            case "open", _:
                return "ready_for_follow_up"
            case "closed", "done":
                return "accepted" if self.close_policy == "never" else "closed_after_done"
        return "closed"

    def round(self, number: int) -> Round:
        return self.rounds[number - 1]

    def add_round(self, now: int, message: str = "", repair: Repair | None = None) -> None:
        self.rounds.append(new_round(self.key, len(self.rounds) + 1, now, message, repair))


@dataclass
class Solo:
    """The aggregate: a task, and the facts around it as of the same transaction."""

    task: SoloTask
    limits: Limits = field(default_factory=Limits)
    line: slots.Line = field(default_factory=lambda: slots.Line(0))
    promised: set[str] = field(default_factory=set)

    @property
    def owner(self) -> Owner:
        return Owner("solo", self.task.task_id, self.task.key)

    @property
    def rounds(self) -> list[Round]:
        return self.task.rounds

    @property
    def claims(self) -> slots.Claims:
        return claims_of(self.task.rounds)


def headline(text: str) -> str:
    """The first line of a message, fit for a title or a commit's subject."""
    first = redact(text).strip().partition("\n")[0].lstrip("# ")
    line = "".join(filter(str.isprintable, " ".join(first.split()))) or "Task"
    return line if len(line) <= TITLE_LENGTH else f"{line[: TITLE_LENGTH - 1].rstrip()}…"
