"""A result, and the errands that it is sent on."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import computed_field

from tutti.checks.model import CheckResult
from tutti.config.project import Project
from tutti.executions.model import Publication
from tutti.forges import DraftState, Thread
from tutti.landing.origins import Origin, OriginKind, Verdict
from tutti.lib.model import Model, Stamped
from tutti.rounds.messages import Owner
from tutti.rounds.model import Round
from tutti.rounds.rules import claims_of
from tutti.worktrees import slots

HOLDER_PREFIX = "result:"

Verb = Literal["check", "sync", "land", "publish", "fix", "takeover"]
ErrandStage = Literal[
    "reading", "checking", "working", "landing", "pushing", "lending", "lent", "tidying", "ended"
]
ErrandOutcome = Literal["done", "failed", "canceled"]


class LandingOptions(Model):
    """The user's choices for a landing."""

    onto: str = ""
    """By default, the branch that the work began on."""
    squash: bool = False
    allow_failing: list[str] = []
    """The names of checks that may be red."""


class Errand(Model):
    """One command, from its start to its end."""

    number: int
    verb: Verb
    options: LandingOptions = LandingOptions()
    automatic: bool = False
    stage: ErrandStage
    step: int = 0
    """Tells the effects of its stages apart."""
    since_unix_ms: int
    stopping: bool = False
    first_round: int = 1
    worktree_name: str = ""
    start_commit: str | None = None
    """From which that worktree is made."""
    proposed_commit: str | None = None
    """What the last round gave. It is not on the branch yet."""
    upstream_commit: str | None = None
    """The draft's target, if the draft conflicts with it."""
    threads: list[Thread] = []
    directory: str | None = None
    """Where the user has taken over."""
    outcome: ErrandOutcome | None = None
    summary: str = ""
    """How it went, and what to do next."""
    remedy: Verb | None = None
    dismissed: bool = False
    """The user has taken its failure out of the inbox."""
    checks: list[CheckResult] = []
    """The last that it ran."""

    @property
    def under_way(self) -> bool:
        return self.stage != "ended"


class Landing(Model):
    """A landing that took place: the branch, its new commit and the checks on it."""

    branch: str
    commit: str
    head_commit: str
    """Of the result, as it was landed."""
    checks: list[CheckResult]
    allowed_names: list[str]
    """The red checks that the user let pass."""
    at_unix_ms: int = 0


class Answer(Model):
    """The answer to a review comment, to post once the work that it speaks of is pushed."""

    thread: Thread
    body: str


class Watch(Model):
    """What is known of the draft."""

    state: DraftState | None = None
    """Absent until the forge has been asked after the last push."""
    threads: list[Thread] = []
    error: str = ""
    needs_user: bool = False
    """Whether only they can end that error."""
    since_unix_ms: int = 0
    fixes_left: int = 0
    """How often `fix` may still start by itself."""
    tried_keys: list[str] = []
    """The troubles that it has been started for."""

    @property
    def troubles(self) -> list[str]:
        if not (state := self.state) or state.request.state != "open":
            return []
        head, is_red = state.request.head, state.ci.status == "failed"
        return [
            *[f"ci:{head}"] * is_red,
            *[f"conflict:{head}"] * bool(state.conflicts),
            *(f"thread:{each.id}:{each.asks}" for each in self.threads),
        ]


class Result(Stamped):
    """What some work has ended in, with its errands and its draft.

    Stored from the first command on. Before that, its origin says all.
    """

    id: str
    """The key of the first work on its branch."""
    kind: OriginKind
    work_id: str
    workspace_id: str
    project: Project | None = None
    variables: str = ""
    """Like `project`, as of the user's latest command."""
    sequence: int = 0
    errands: list[Errand] = []
    """The latest ones."""
    rounds: list[Round] = []
    verdict: Verdict | None = None
    unplaced_commit: str | None = None
    """Its head, while the branch cannot be moved there."""
    taken_commit: str | None = None
    """What was last merged in from its target."""
    landings: list[Landing] = []
    publication: Publication | None = None
    pushed_commit: str | None = None
    answers: list[Answer] = []
    watch: Watch = Watch()

    @property
    def errand(self) -> Errand | None:
        return self.errands[-1] if self.busy else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def busy(self) -> bool:
        return bool(self.errands) and self.errands[-1].under_way

    @computed_field  # type: ignore[prop-decorator]
    @property
    def watched(self) -> bool:
        request = self.publication and self.publication.request
        return bool(request and request.state == "open")

    @property
    def holder(self) -> str:
        """Its name beside the work's own, for effects, slots and sessions."""
        return HOLDER_PREFIX + self.id

    @property
    def live_round(self) -> Round | None:
        return next((each for each in self.rounds[-1:] if each.stage != "ended"), None)

    def next_number(self) -> int:
        self.sequence += 1
        return self.sequence


@dataclass
class Delivery:
    """The aggregate: a result, and the facts around it as of the same transaction."""

    result: Result
    origin: Origin
    line: slots.Line = field(default_factory=lambda: slots.Line(0))
    promised: set[str] = field(default_factory=set)

    @property
    def owner(self) -> Owner:
        return Owner("result", self.result.holder, self.result.holder)

    @property
    def rounds(self) -> list[Round]:
        return self.result.rounds

    @property
    def claims(self) -> slots.Claims:
        return claims_of(self.result.rounds)

    @property
    def errand(self) -> Errand:
        assert self.result.errand, "only an errand has effects"
        return self.result.errand

    @property
    def project(self) -> Project:
        return self.result.project or self.origin.site.footing.project

    @property
    def target(self) -> str | None:
        errand = self.result.errand
        return (errand and errand.options.onto) or self.origin.site.footing.base_branch

    @property
    def held_sessions(self) -> list[str]:
        return [self.origin.session.id] if self.result.live_round else []

    def verdict_on(self, commit: str) -> Verdict | None:
        known = (self.result.verdict, self.origin.verdict)
        return next((each for each in known if each and each.commit == commit), None)

    def command(self, verb: str) -> str:
        return f"tutti {verb} {self.origin.short_id}"
