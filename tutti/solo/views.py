"""Solo tasks as clients see them."""

from typing import Literal, cast

from pydantic import BaseModel, ConfigDict, Field

from tutti.checks.model import CheckStatus, Flaw, failing, warning, worst_flaw
from tutti.config.settings import Limits
from tutti.git import Diffstat
from tutti.progress.model import Progress
from tutti.rounds.model import Outcome, Round
from tutti.rounds.repairs import RepairView, repair_views
from tutti.sessions.store import SESSIONS, current_turn
from tutti.solo.model import ClosePolicy, ReviewState, SoloTask, State
from tutti.solo.progress import contradiction, progress
from tutti.solo.rules import snapshot_of
from tutti.storage.database import Reader
from tutti.worktrees.set_aside import IgnoredWork

Stage = Literal["new", "queued", "preparing", "working", "saving", "checking", "ended"]
"""A solo task never rests at the other stages of a round."""


class Snake(BaseModel):
    """The base of solo tasks' views. Unlike the rest of the API, they have snake case in JSON."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True, defer_build=True)


class SnakeInput(Snake):
    """The base of solo tasks' requests, in which an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid")


class TaskFirstRun(Snake):
    """A failure that a second run did not confirm."""

    doubt: str
    detail: str
    job_id: str | None


class TaskCheck(Snake):
    """A check that the agent claims, or that Tutti ran."""

    source: Literal["agent_reported", "tutti_verified"]
    name: str
    command: str
    status: Literal["pass", "fail", "not_run", "error"]
    detail: str
    exit_code: int | None = None
    on_base: CheckStatus | None = None
    """How a check that did not pass for Tutti fares on the base."""
    base_detail: str = ""
    job_id: str | None = None
    remarks: list[str] = []
    notes: list[str] = []
    changed_files: list[str] = []
    ignored_files: list[str] = []
    first_run: TaskFirstRun | None = None


class TaskChanges(Snake):
    """How many files and lines a solo task has changed."""

    files: int
    insertions: int
    deletions: int


class TaskTurn(Snake):
    """One message of the user's to a solo task, and what came of it."""

    turn_id: str
    message: str
    asked_at_millis: int
    outcome: Outcome | None
    summary: str
    error: str
    head_oid: str | None


class SoloTaskRow(Snake):
    """A solo task as lists show it."""

    task_id: str
    workspace_id: str
    title: str
    agent: str
    state: State
    outcome: Outcome | None
    review_state: ReviewState
    close_policy: ClosePolicy
    turn_id: str
    turn_count: int
    head_oid: str | None
    branch: str
    created_at_millis: int
    updated_at_millis: int
    stage: Stage
    """What is being done for the task now."""
    changes: TaskChanges | None
    failing_checks: list[str]
    checks_flaw: Flaw | None
    checks_warning: str
    """Names the checks that fail or could not run, and the files behind a check that changed."""
    contradiction: str | None
    """Says so if the agent claims a pass where Tutti's own run did not pass."""
    progress: Progress


class SoloTaskDetail(SoloTaskRow):
    """A solo task with its result, checks and turns."""

    acceptance: list[str]
    """What the user declared must hold. The agent's word on each is in `reported_checks`."""
    summary: str
    """From the agent's report, and empty without one."""
    error: str
    note: str
    ignored_work: IgnoredWork | None
    close_error: str
    reported_checks: list[TaskCheck] = Field(default=[], exclude_if=lambda checks: not checks)
    verified_checks: list[TaskCheck]
    checks_configured: bool
    session_id: str
    has_session: bool
    """Not before the first turn begins, nor after the session was deleted."""
    model: str
    base_oid: str
    base_label: str
    worktree: str | None
    """On a worker, `NAME:/path`."""
    waiting: str = ""
    """Why it cannot go on: a step has failed, its worker is silent, or no machine can take it."""
    follow_ups_left: int
    tokens: int | None
    cost_usd: float | None
    turns: list[TaskTurn]
    repairs: list[RepairView]
    """Those since the user's last message."""


def row(reader: Reader, task: SoloTask) -> SoloTaskRow:
    return SoloTaskRow(
        **snapshot_of(task)._asdict(),
        workspace_id=task.workspace_id,
        title=task.title,
        agent=task.agent_target_id,
        outcome=task.outcome,
        review_state=task.review_state,
        close_policy=task.close_policy,
        branch=task.branch,
        created_at_millis=task.created_at_unix_ms,
        stage=cast(Stage, task.unended[0].stage) if task.unended else "ended",
        changes=_changes(task.diffstat) if task.diffstat else None,
        failing_checks=[check.name for check in failing(task.verified_checks)],
        checks_flaw=worst_flaw(task.verified_checks),
        checks_warning=warning(task.verified_checks),
        contradiction=contradiction(task),
        progress=progress(task, current_turn(reader, task.session_id) if task.unended else None),
    )


def detail(reader: Reader, task: SoloTask, limits: Limits) -> SoloTaskDetail:
    usage = task.usage
    return SoloTaskDetail(
        **dict(row(reader, task)),
        acceptance=task.acceptance,
        summary=task.account.summary,
        error=task.latest.error,
        note=task.note,
        ignored_work=task.ignored_work,
        close_error=task.close_intent.error if task.close_intent else "",
        reported_checks=[
            TaskCheck(source="agent_reported", **dict(each))
            for each in task.account.reported_checks
        ],
        verified_checks=[
            TaskCheck(source="tutti_verified", **each.model_dump(by_alias=False))
            for each in task.verified_checks or []
        ],
        checks_configured=task.footing.project.has_checks,
        session_id=task.session_id,
        has_session=SESSIONS.get(reader, task.session_id) is not None,
        model=task.settings.model,
        base_oid=task.base,
        base_label=task.footing.base_label,
        worktree=task.directory,
        follow_ups_left=max(0, limits.follow_ups + 1 - len(task.asked)),
        tokens=usage.tokens if usage else None,
        cost_usd=usage.cost_usd if usage else None,
        turns=list(map(_turn, task.asked)),
        repairs=repair_views(task.latest_repairs),
    )


def _changes(stat: Diffstat) -> TaskChanges:
    return TaskChanges(
        files=stat.files_changed, insertions=stat.insertions, deletions=stat.deletions
    )


def _turn(round: Round) -> TaskTurn:
    return TaskTurn(
        turn_id=round.turn_id,
        message=round.message,
        asked_at_millis=round.asked_at_unix_ms,
        outcome=round.outcome if round.stage == "ended" else None,
        summary=round.summary,
        error=round.error,
        head_oid=round.commit,
    )
