"""An Issue, its tasks, Runs and checkpoints."""

from typing import Literal

from pydantic import computed_field

from tutti.agents.interface import Settings
from tutti.agents.menu import Assignment
from tutti.checks.model import CheckResult
from tutti.config.hosting import Hosting
from tutti.config.profile import Budget, ExecutionProfile, ReviewPolicy
from tutti.executions.evidence import Verification
from tutti.forges import ChangeRequest
from tutti.git import Diffstat, slug
from tutti.lib.model import Model, Stamped
from tutti.rounds.model import Round, Stage
from tutti.sessions.model import Spending
from tutti.sessions.reports import TaskReport
from tutti.worktrees.model import Site
from tutti.worktrees.set_aside import IgnoredWork

Priority = Literal["high", "medium", "low"]
PlanningSource = Literal["manual", "traditional_plan", "tutti_mode_plan"]
TaskStatus = Literal[
    "not_started", "running", "pending_acceptance", "completed", "failed", "canceled"
]
Acceptance = Literal["agent_claimed", "auto_checked", "user_accepted"]
RunStatus = Literal["running", "completed", "failed", "canceled"]
RunStage = Literal["preparing", "prepared", "working", "saving", "unsaved", "settled"]
ExecutionStatus = Literal[
    "awaiting_schedule",
    "running",
    "awaiting_main",
    "pending_goal_review",
    "completed",
    "archiving",
    "archived",
]
CheckpointKind = Literal[
    "initial_schedule",
    "task_settled",
    "task_failed",
    "task_canceled",
    "watchdog",
    "all_tasks_terminal",
]
CheckpointStatus = Literal["pending", "active", "resolved", "superseded", "canceled"]
WakeStatus = Literal[
    "prepared", "leased", "dispatched", "turn_settled", "acknowledged", "failed", "canceled"
]
ReviewStatus = Literal["prepared", "dispatched", "submitted", "failed", "canceled"]
Verdict = Literal["goal_satisfied", "more_work_required", "inconclusive"]
ArchiveStatus = Literal["requested", "canceling_runs", "archiving", "completed", "failed"]

_STAGES: dict[Stage, RunStage] = {
    "preparing": "preparing",
    "ready": "prepared",
    "working": "working",
    "unsaved": "unsaved",
}


class Launch(Assignment):
    """Who carries out a task, where, and after which others."""

    execution_directory: str = ""
    dependency_task_ids: list[str] = []
    parallelizable: bool = False
    auto_accept: bool = False


class TaskSpec(Launch):
    """A task as it is written, before any work on it."""

    task_id: str
    title: str
    content: str = ""
    priority: Priority = "medium"
    due_at_unix_ms: int = 0


class Task(TaskSpec, Stamped):
    """A task of an Issue, and how far it has come."""

    issue_id: str
    sort_index: int
    status: TaskStatus = "not_started"
    acceptance_state: Acceptance = "agent_claimed"
    latest_run_id: str | None = None
    superseded_at_unix_ms: int | None = None
    superseded_by_task_id: str | None = None
    reworks: int = 0
    """How many tries at this work were rejected before this one."""
    rejected_run_id: str | None = None
    feedback: str = ""
    approved: bool = False
    """A person has accepted it, and it only waits for the merge queue."""
    seen: Verification | None = None
    """The verdict that they accepted, if there was one by then."""

    @property
    def active(self) -> bool:
        return self.superseded_at_unix_ms is None


class Run(Stamped):
    """One try at a task, with its repairs."""

    run_id: str
    number: int
    try_number: int = 1
    replaces_run_id: str | None = None
    """The try at the same work that was rejected before this one."""
    task_id: str
    title: str
    issue_id: str
    workspace_id: str
    agent_target_id: str
    settings: Settings
    agent_session_id: str
    turn_id: str | None = None
    """The turn that decided it."""
    status: RunStatus = "running"
    rounds: list[Round] = []
    """The try itself, and then its repairs."""
    ending: RunStatus | None = None
    """The status that it will take once its work is saved."""
    cancel_requested: bool = False
    start_commit: str | None = None
    """Absent if it runs in place."""
    execution_directory: str = ""
    worktree: str | None = None
    branch: str | None = None
    result_commit: str | None = None
    merged_commit: str | None = None
    """The accepted work that a repair merged in. The Run's own work is what came after."""
    diffstat: Diffstat | None = None
    ignored_work: IgnoredWork | None = None
    verification: Verification | None = None
    summary: str = ""
    error_message: str = ""
    report: TaskReport | None = None
    usage: Spending | None = None
    completed_at_unix_ms: int | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def stage(self) -> RunStage:
        return (
            _STAGES.get(self.rounds[0].stage, "saving") if self.status == "running" else "settled"
        )

    @property
    def live_round(self) -> Round | None:
        return next((each for each in self.rounds if each.stage != "ended"), None)

    @property
    def repair_rounds(self) -> list[Round]:
        return self.rounds[1:]

    @property
    def name(self) -> str:
        """Of its worktree, and the end of its branch's."""
        return f"{self.number}-{slug(self.task_id)}"

    @property
    def changed_nothing(self) -> bool:
        return self.diffstat is not None and not (self.diffstat.files_changed or self.ignored_work)


class Wake(Model):
    """One call on the source to decide a checkpoint."""

    wake_id: str
    status: WakeStatus = "prepared"

    @property
    def submit_id(self) -> str:
        return f"tutti-execution-wake:{self.wake_id}"


class Checkpoint(Stamped):
    """A point at which an execution waits for a decision."""

    checkpoint_id: str
    issue_id: str
    kind: CheckpointKind
    status: CheckpointStatus = "pending"
    sequence: int
    graph_revision: int
    subject_task_id: str | None = None
    subject_run_id: str | None = None
    creation_reason: str = ""
    checking: Literal["not_yet", "running", "done"] = "not_yet"
    check_number: int = 0
    onto: str | None = None
    """What its latest check merges onto: the head, or the head with the results ahead of it."""
    lane: int = 0
    """Checks that overlap have different ones, and each lane has a worktree."""
    candidate: str | None = None
    """The merge that is being checked, once that is known."""
    called_off: bool = False
    """The verdict of the check that is running will be dropped."""
    found: Verification | None = None
    """A verdict that counts only if the head is as it assumed when its turn comes."""
    place: int | None = None
    """In the queue, if a repair has made it lose that of its sequence."""
    since_unix_ms: int = 0
    wake_owed: bool = False
    wakes: list[Wake] = []

    @property
    def requires_goal_review(self) -> bool:
        return self.kind == "all_tasks_terminal"


class Review(Model):
    """One independent Goal Review."""

    review_id: str
    status: ReviewStatus = "prepared"
    verdict: Verdict | None = None
    summary: str = ""
    working: bool = True
    """Its turn has not settled."""
    since_unix_ms: int = 0

    @property
    def session_id(self) -> str:
        return f"{self.review_id}:session"

    @property
    def submit_id(self) -> str:
        return f"tutti-goal-review:{self.review_id}"


class Pause(Model):
    """Who paused dispatch, why, and since when."""

    by: Literal["user", "bounds", "creator", "archive"]
    reason: str
    since_unix_ms: int


class Bounds(Model):
    """How far the source may change the plan without going back to the user."""

    permission_width: int = 0
    directories: list[str] = []
    added_tasks: int = 0


class Watchdog(Model):
    """The timer that wakes a silent source again, and its counts."""

    timer: int = 0
    checkpoints: int = 0
    unanswered: int = 0


class RoomWait(Model):
    """An execution's wait for capacity or quota."""

    reason: Literal["capacity", "quota"]
    number: int
    since_unix_ms: int


class ArchiveOperation(Stamped):
    """The archiving of an execution, and how far it has come."""

    workspace_id: str
    execution_id: str
    issue_id: str
    operation_id: str
    request_id: str
    status: ArchiveStatus = "requested"
    requested_by: str
    reason: str
    attempt_count: int = 1
    last_error: str = ""
    completed_at_unix_ms: int | None = None


class Audit(Model):
    """A decision that departs from the usual course, with the reason given for it."""

    action: Literal["completed_in_disagreement", "switched_to_self_review"]
    reason: str
    at_unix_ms: int


class Destination(Model):
    """Where a result is published."""

    hosting: Hosting
    remote: str
    base: str = ""
    """By default the branch that the work began on, or else the remote's default branch."""
    include_unpushed: bool = False
    """Whether commits under the result that the remote's base lacks may be pushed with it."""


class Publication(Model):
    """The user's latest request to publish the result as a draft."""

    destination: Destination
    branch: str
    commit: str
    number: int
    status: Literal["publishing", "published", "failed"] = "publishing"
    request: ChangeRequest | None = None
    error: str = ""
    """Why it failed, or why it waits."""
    retry_at_unix_ms: int | None = None

    @property
    def under_way(self) -> bool:
        return self.status == "publishing"


class Issue(Site):
    """A graph of tasks, with the state of its execution."""

    reload_command = "execution resume"
    may_use_pool = True

    issue_id: str
    topic_id: str
    title: str
    content: str = ""
    goal: str = ""
    planning_source: PlanningSource
    source_session_id: str | None = None
    workflow_id: str | None = None
    profile: ExecutionProfile = ExecutionProfile()
    budget: Budget = Budget()
    review: ReviewPolicy = ReviewPolicy()

    execution_status: ExecutionStatus = "running"
    graph_revision: int = 1
    sequence: int = 0
    """Numbers checkpoints, Runs and waits. It never restarts."""
    head_commit: str | None = None
    head_checks: list[CheckResult] | None = None
    """Absent until the head has been checked."""
    final: Verification | None = None
    published_commit: str | None = None
    publishing: bool = False
    branch_note: str | None = None
    pause: Pause | None = None
    halted: bool = False
    """Paused so firmly that not even a check may start."""
    room_wait: RoomWait | None = None
    place_in_line: str | None = None
    """Its ticket, while a task lacks nothing but a slot."""
    bounds: Bounds = Bounds()
    wanted_bounds: Bounds | None = None
    """What resuming would approve."""
    watchdog: Watchdog = Watchdog()
    reviews: list[Review] = []
    archive: ArchiveOperation | None = None
    audit: list[Audit] = []

    @property
    def execution_id(self) -> str:
        return execution_id(self.issue_id)

    @property
    def managed(self) -> bool:
        """Whether a source agent coordinates it. Other Issues dispatch by themselves."""
        return self.planning_source == "tutti_mode_plan"

    @property
    def open(self) -> bool:
        return self.execution_status not in ("completed", "archiving", "archived")

    @property
    def run_branch_prefix(self) -> str:
        return f"tutti-run/{self.short_id}/"

    def next_number(self) -> int:
        self.sequence += 1
        return self.sequence


def execution_id(issue_id: str) -> str:
    return f"tutti-execution:{issue_id}"
