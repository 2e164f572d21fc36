"""Executions and Issues as clients and agents see them."""

from collections import Counter
from typing import Any, Literal, get_args

from pydantic import Field

from tutti.checks.model import CheckResult
from tutti.config.profile import Budget, ExecutionProfile
from tutti.executions import guidance, materials
from tutti.executions import model as m
from tutti.executions.progress import progress
from tutti.executions.rules import admission, goal_review, wakes
from tutti.executions.state import Execution
from tutti.executions.task_standing import TaskStanding, standings
from tutti.git import Diffstat
from tutti.lib.model import Model
from tutti.progress.waits import Wait
from tutti.rounds.model import Round
from tutti.rounds.repairs import RepairView, repair_views
from tutti.rounds.rules import carrier
from tutti.sessions.model import Spending
from tutti.worktrees.set_aside import IgnoredWork

RECENT_RUNS = 100
LaunchStatus = Literal["prepared", "leased", "dispatched", "failed", "canceled"]


class CheckpointView(Model):
    """A checkpoint with its evidence."""

    checkpoint_id: str
    kind: m.CheckpointKind
    status: m.CheckpointStatus
    sequence: int
    graph_revision: int
    subject_task_id: str | None
    subject_run_id: str | None
    creation_reason: str
    requires_goal_review: bool
    wakes: list[m.Wake]
    summary: str = ""
    error_message: str = ""
    diffstat: Diffstat | None = None
    changed_nothing: bool = False
    ignored_work: IgnoredWork | None = None
    checks: list[CheckResult] = []
    conflict_paths: list[str] = []
    worktree: str | None = None


class SnapshotTask(m.Launch):
    """A task in a snapshot, with whether it can start."""

    task_id: str
    title: str
    status: m.TaskStatus
    acceptance_state: m.Acceptance
    latest_run_id: str | None
    superseded_at_unix_ms: int | None
    superseded_by_task_id: str | None
    ready: bool
    blocker_reason: admission.Blocker | Literal[""]


class ExecutionView(Model):
    """An execution's status, commits and reviews."""

    execution_id: str
    short_id: str
    status: m.ExecutionStatus
    graph_revision: int
    active_checkpoint_id: str | None
    review_mode: Literal["self", "independent"]
    archive_reason: str | None
    base_commit: str | None
    head_commit: str | None
    result_branch: str | None
    branch_note: str | None
    publication: m.Publication | None = None
    """Its result's, which only the user is shown."""
    head_checks: list[CheckResult] | None
    reviews: list[m.Review]
    audit: list[m.Audit]


class Snapshot(Model):
    """All that the source needs to decide an execution's next step."""

    issue_id: str
    title: str
    dispatch_paused: bool
    execution: ExecutionView
    active_checkpoint: CheckpointView | None
    checkpoints: list[CheckpointView]
    tasks: list[SnapshotTask]
    ready_task_ids: list[str]
    allowed_actions: list[str]
    recovery_hint: str
    waiting_for: list[Wait]


class InSeconds(Model):
    """The base of the views whose times are in seconds."""

    created_at_unix: int
    updated_at_unix: int


class BudgetView(Budget):
    """A budget, with what has been used of it."""

    consumed_tokens: int
    status: Literal["active", "exhausted"]


class IssueView(InSeconds):
    """An Issue as clients see it, with its counts of tasks."""

    issue_id: str
    short_id: str
    workspace_id: str
    topic_id: str
    title: str
    content: str
    status: m.TaskStatus
    execution_status: m.ExecutionStatus
    planning_source: m.PlanningSource
    source_session_id: str | None
    sequential_execution: bool
    parallel_execution: bool
    dispatch_paused: bool
    execution_profile: ExecutionProfile
    budget: BudgetView
    usage: Spending | None
    task_count: int
    not_started_count: int
    running_count: int
    pending_acceptance_count: int
    completed_count: int
    failed_count: int
    canceled_count: int


class TaskView(m.TaskSpec, InSeconds):
    """A task as clients see it."""

    issue_id: str
    status: m.TaskStatus
    sort_index: int
    acceptance_state: m.Acceptance
    latest_run_id: str | None
    superseded_at_unix: int | None
    superseded_by_task_id: str | None
    usage: Spending | None
    standing: TaskStanding


class RunView(m.Run, InSeconds):
    """A Run as clients see it."""

    rounds: list[Round] = Field(default=[], exclude=True)
    repairs: list[RepairView]
    launch_status: LaunchStatus
    started_at_unix: int
    completed_at_unix: int | None


class IssueDetail(Model):
    """An Issue with its tasks, Runs and files."""

    issue: IssueView
    tasks: list[TaskView]
    context_refs: list[materials.ContextRef]
    latest_run: RunView | None
    recent_runs: list[RunView]
    earlier_runs: list[RunView]
    """The latest Run of each task that has none among the recent ones."""
    latest_outputs: list[materials.RunOutput]


def snapshot(execution: Execution) -> Snapshot:
    issue, blockers = execution.issue, admission.blockers(execution)
    active = execution.active_checkpoint
    checkpoints = [
        _checkpoint(execution, each) for each in (active, *execution.queued_checkpoints) if each
    ]
    return Snapshot(
        issue_id=issue.issue_id,
        title=issue.title,
        dispatch_paused=issue.pause is not None,
        execution=ExecutionView(
            **dict(issue) | dict(issue.footing) | {"reviews": _reviews(execution)},
            execution_id=issue.execution_id,
            short_id=issue.short_id,
            status=issue.execution_status,
            active_checkpoint_id=active.checkpoint_id if active else None,
            review_mode=issue.review.mode,
            archive_reason=issue.archive.reason if issue.archive else None,
        ),
        active_checkpoint=checkpoints[0] if active else None,
        checkpoints=checkpoints,
        tasks=[
            SnapshotTask(**dict(task), ready=not blockers[id], blocker_reason=blockers[id] or "")
            for id, task in execution.tasks.items()
        ],
        ready_task_ids=[id for id, blocker in blockers.items() if not blocker],
        allowed_actions=guidance.allowed_actions(execution),
        recovery_hint=guidance.hint(execution),
        waiting_for=progress(execution).waits,
    )


def issue_view(execution: Execution) -> IssueView:
    issue, counts = execution.issue, Counter(task.status for task in execution.active_tasks)
    left = issue.budget.token_limit - execution.consumed_tokens
    exhausted = issue.budget.mode == "fixed" and left < issue.profile.allowance
    budget = BudgetView(
        **dict(issue.budget),
        consumed_tokens=execution.consumed_tokens,
        status="exhausted" if exhausted else "active",
    )
    return IssueView(
        **_with_seconds(issue) | {"budget": budget},
        **{f"{status}_count": counts[status] for status in get_args(m.TaskStatus)},
        short_id=issue.short_id,
        status=_issue_status(issue, counts),
        sequential_execution=issue.profile.mode == "sequential",
        parallel_execution=issue.profile.mode == "parallel",
        dispatch_paused=issue.pause is not None,
        execution_profile=issue.profile,
        usage=execution.usage,
        task_count=counts.total(),
    )


def task_views(execution: Execution) -> list[TaskView]:
    spent: dict[str, Spending | None] = {}
    for run in execution.runs.values():
        spent[run.task_id] = Spending.total(spent.get(run.task_id), run.usage)
    standing = standings(execution, progress(execution).waits)
    return [
        TaskView(
            **_with_seconds(task),
            superseded_at_unix=_seconds(task.superseded_at_unix_ms),
            usage=spent.get(id),
            standing=standing[id],
        )
        for id, task in execution.tasks.items()
    ]


def run_view(execution: Execution, run: m.Run) -> RunView:
    return RunView(
        **_with_seconds(run),
        repairs=repair_views(run.rounds),
        launch_status=_launch_status(execution, run),
        started_at_unix=run.created_at_unix_ms // 1000,
        completed_at_unix=_seconds(run.completed_at_unix_ms),
    )


def issue_detail(execution: Execution) -> IssueDetail:
    runs = list(execution.runs.values())[::-1]
    recent = [run_view(execution, run) for run in runs[:RECENT_RUNS]]
    latest = {task.latest_run_id for task in execution.tasks.values()}
    return IssueDetail(
        issue=issue_view(execution),
        tasks=task_views(execution),
        context_refs=list(materials.context_refs(execution)),
        latest_outputs=materials.latest_outputs(execution),
        latest_run=recent[0] if recent else None,
        recent_runs=recent,
        earlier_runs=[run_view(execution, r) for r in runs[RECENT_RUNS:] if r.run_id in latest],
    )


def _checkpoint(execution: Execution, checkpoint: m.Checkpoint) -> CheckpointView:
    view = CheckpointView(**dict(checkpoint), requires_goal_review=checkpoint.requires_goal_review)
    view.wakes = [
        wake.model_copy(update={"status": _delivery(execution, wakes.delivery(execution, wake).id)})
        if wake.status == "prepared"
        else wake
        for wake in checkpoint.wakes
    ]
    if run := execution.run_of(checkpoint):
        view.summary, view.error_message = run.summary, run.error_message
        view.diffstat, view.changed_nothing = run.diffstat, run.changed_nothing
        view.worktree, view.ignored_work = run.execution_directory, run.ignored_work
        if run.verification:
            view.checks, view.conflict_paths = (
                run.verification.checks,
                run.verification.conflict_paths,
            )
    elif checkpoint.requires_goal_review:
        view.checks = execution.issue.head_checks or []
    return view


def _reviews(execution: Execution) -> list[m.Review]:
    def launched(review: m.Review) -> bool:
        launch = goal_review.launch_of(execution, review)
        return review.status == "prepared" and launch.id not in execution.around.effects

    return [
        review.model_copy(update={"status": "dispatched"}) if launched(review) else review
        for review in execution.issue.reviews
    ]


def _launch_status(execution: Execution, run: m.Run) -> LaunchStatus:
    if run.stage in ("preparing", "prepared", "working"):
        effect = carrier(execution.owner, run.rounds[0])
        return _delivery(execution, effect.id) if effect else "prepared"
    return "dispatched" if run.turn_id else "canceled" if run.cancel_requested else "failed"


def _delivery(execution: Execution, effect_id: str) -> Literal["prepared", "leased", "dispatched"]:
    if not (effect := execution.around.effects.get(effect_id)):
        return "dispatched"
    return "leased" if effect.status == "leased" else "prepared"


def _issue_status(issue: m.Issue, counts: Counter[m.TaskStatus]) -> m.TaskStatus:
    if issue.execution_status == "completed":
        return "completed"
    if issue.execution_status == "archived":
        return "completed" if set(counts) == {"completed"} else "canceled"
    precedence: tuple[m.TaskStatus, ...] = ("running", "pending_acceptance", "failed", "canceled")
    return next(
        (each for each in precedence if counts[each]),
        "running" if counts["completed"] else "not_started",
    )


def _with_seconds(document: m.Issue | m.Task | m.Run) -> dict[str, Any]:
    return dict(document) | {
        "created_at_unix": document.created_at_unix_ms // 1000,
        "updated_at_unix": document.updated_at_unix_ms // 1000,
    }


def _seconds(unix_ms: int | None) -> int | None:
    return unix_ms and unix_ms // 1000
