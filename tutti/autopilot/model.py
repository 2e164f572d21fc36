"""Projects, and their attempts at tickets."""

from typing import Any, Literal

from tutti.autopilot.settings import Profile, ProjectSettings
from tutti.checks.model import CheckResult
from tutti.config.project import Project
from tutti.forges import ChangeRequest, Review, Ticket
from tutti.git import Diffstat
from tutti.lib.model import Model, Stamped
from tutti.sessions.model import Spending, TurnOutcome
from tutti.sessions.reports import AgentReport, Shape, WriterReport

ProjectStatus = Literal["watching", "limited", "failing", "paused", "blocked", "stopped"]
Outcome = Literal["completed", "no_change", "ineligible", "failed", "blocked", "canceled"]
AttemptStatus = Literal["awaiting_approval", "queued", "running", Outcome]

WAITING: tuple[AttemptStatus, ...] = ("awaiting_approval", "queued")
EDITION = 2
"""Of Tutti's own steps. The second goes on with a ticket's draft, and repairs findings."""
RETRYABLE: tuple[AttemptStatus, ...] = ("failed", "blocked", "canceled", "no_change")


class Setup(Model):
    """A project's settings, with the commands of its `.tutti.yaml`, as they were registered."""

    settings: ProjectSettings
    config_id: str
    config_path: str
    commands: Project = Project()


class Hindrance(Model):
    """What keeps a project from going on, and since when."""

    reason: str
    since_unix_ms: int
    needs_user: bool = True
    attempt_id: str | None = None
    """The attempt whose step the forge refuses. The hindrance goes once that step works."""


class AutopilotProject(Stamped):
    """A repository whose tickets autopilot takes, with its settings and status."""

    id: str
    workspace_id: str
    setup: Setup
    status: ProjectStatus = "stopped"
    reason: str = ""
    """Why its status is not `watching`."""
    registered: bool = False
    paused: Hindrance | None = None
    """By the user, or by Tutti if it `needs_user`."""
    blocked: Hindrance | None = None
    """Its checkout is not fit for another attempt."""
    trouble: Hindrance | None = None
    """Why the last poll failed."""
    held_up: Hindrance | None = None
    """Why a running attempt's step is tried again. Until it works, no other attempt starts."""
    failures: dict[int, str] = {}
    """By ticket, the attempts that failed or were blocked, until a retry or the ticket's end."""
    polled_at_unix_ms: int | None = None
    limited_at_unix_ms: int | None = None
    watch: int | None = None
    """The number of the effect that polls now."""
    polled_by: int | None = None
    awaits_room: bool = False
    sequence: int = 0

    @property
    def settings(self) -> ProjectSettings:
        return self.setup.settings

    def next_number(self) -> int:
        self.sequence += 1
        return self.sequence


class FileSnapshot(Model):
    """The files of a workspace at one moment."""

    folder: str
    base: str
    """The commit that the attempt started from."""
    head: str
    """The attempt's latest commit, or else the base."""
    tree: str
    """Git's id for all files that are not ignored, committed or not."""
    diffstat: Diffstat = Diffstat()
    """From the base to the tree."""


class AttemptReview(Review):
    """The review of an attempt's draft. The API's document names it apart from a Goal Review."""


class Step(Model):
    """One recorded step of an attempt's workflow."""

    number: int
    name: str
    status: Literal["running", "completed", "failed", "blocked", "canceled"] = "running"
    started_at_unix_ms: int
    ended_at_unix_ms: int | None = None
    retries: int = 0
    result: Any = None
    error: str = ""


class Skill(Model):
    """A skill file, as it was when an agent was given it."""

    path: str
    sha256: str
    content: str


class Invocation(Model):
    """One agent stage: a turn, whose first message is the whole prompt."""

    id: str
    """Also the id of its session, unless it `resumes` one."""
    resumes: str | None = None
    """The session of the work that it repairs."""
    step: int
    name: str
    read_only: bool
    requested: Profile
    effective: Profile
    context_tokens: int | None = None
    """The size of the chosen model's context, where its agent tells it."""
    prompt: str
    """The stage's own text."""
    skills: list[Skill] = []
    timeout_ms: int
    started_at_unix_ms: int = 0
    ended_at_unix_ms: int | None = None
    outcome: TurnOutcome | None = None
    error: str = ""
    summary: str = ""
    owes: Shape | None = None
    report: AgentReport | None = None
    usage: Spending | None = None
    conversation_id: str | None = None
    """By which the agent's own program resumes it. Set when it ends, if the agent gave one."""

    @property
    def session_id(self) -> str:
        return self.resumes or self.id


class Validation(Model):
    """One round of commands, which Tutti ran itself."""

    step: int
    subject: Literal["change", "base"]
    tree: str
    started_at_unix_ms: int
    ended_at_unix_ms: int
    checks: list[CheckResult]


class Waiting(Model):
    """A step that will be tried again."""

    on: Literal["user", "forge"]
    what: str
    until_unix_ms: int


class Ending(Model):
    """The outcome with which an attempt is to end."""

    outcome: Outcome
    reason: str = ""
    pauses_project: bool = False


class Attempt(Stamped):
    """One try by autopilot at a ticket, with all that it has done so far."""

    id: str
    project_id: str
    workspace_id: str
    forge: str
    """The instance and repository. With the ticket's number, it is what makes a ticket known."""
    ticket: Ticket
    number: int
    status: AttemptStatus
    reason: str = ""
    """Why it ended as it did."""
    retry_of: str | None = None
    earlier_failure: str = ""
    """What its agent is told of the attempt that it retries."""
    ticket_left: bool = False
    """It was found closed or unlabelled, so it is taken again if it comes back."""
    approved_at_unix_ms: int | None = None
    """From then on, the ticket's text is not read again."""
    started_at_unix_ms: int | None = None
    ended_at_unix_ms: int | None = None
    setup: Setup | None = None
    """Frozen when it starts."""
    edition: int = 1
    """That of the steps with which it started, and so finishes."""
    blocked_since_unix_ms: int | None = None
    """Since when it waits for the tickets in `ticket.blocked_by`."""
    branch: str = ""
    draft_branch: str = ""
    """The remote's branch, if it goes on with an earlier draft. `branch` is then only local."""

    snapshot: FileSnapshot | None = None
    validated_tree: str | None = None
    publication: WriterReport | None = None
    commit: str | None = None
    pushed: str | None = None
    request: ChangeRequest | None = None
    review: AttemptReview | None = None
    review_url: str | None = None
    comment_error: str = ""
    """Why the ticket's status comment is out of date."""

    steps: list[Step] = []
    invocations: list[Invocation] = []
    validations: list[Validation] = []
    waiting: Waiting | None = None
    ending: Ending | None = None
    """Decided. It becomes the status once nothing works and the workspace is released."""
    passes: int = 0
    in_pass: bool = False

    @property
    def short_id(self) -> str:
        return self.id[:8]

    @property
    def repository_folder(self) -> str:
        """Holds the snapshot's objects. Never a job's worktree, whose settings are the job's."""
        assert self.setup and self.snapshot
        settings = self.setup.settings
        return settings.checkout if settings.workspace == "worktree" else self.snapshot.folder

    @property
    def remote_branch(self) -> str:
        return self.draft_branch or self.branch

    @property
    def hindered(self) -> bool:
        """Whether its step has failed and is still being tried, as the next ticket's would be."""
        return bool((step := self.running_step) and step.error and not self.ending)

    @property
    def title(self) -> str:
        return f"{self.project_id} #{self.ticket.number}: {self.ticket.title}"

    @property
    def open(self) -> bool:
        return self.status == "running" or self.status in WAITING

    def ref(self, name: str) -> str:
        return f"refs/tutti/{self.id}/{name}"

    @property
    def running_step(self) -> Step | None:
        return next((step for step in self.steps if step.status == "running"), None)

    @property
    def working_invocation(self) -> Invocation | None:
        return next((each for each in self.invocations if not each.outcome), None)


class AutopilotEvent(Model):
    """One entry in the ordered log of projects and attempts."""

    sequence: int = 0
    at_unix_ms: int
    kind: Literal["project", "attempt", "step", "invocation", "check"]
    project_id: str
    attempt_id: str | None = None
    name: str = ""
    """Of the step, invocation or check."""
    status: str
    text: str
    """A line for people."""
