"""What an execution has produced, read from Git."""

from typing import Self

from tutti.checks.model import CheckResult
from tutti.executions.model import Audit
from tutti.executions.state import Execution
from tutti.git import Diffstat, Patch, Repository
from tutti.git.diffs import PATCH_LIMIT
from tutti.lib.errors import Refusal
from tutti.lib.model import Model
from tutti.sessions.model import Spending
from tutti.sessions.store import TURNS
from tutti.storage.database import Reader
from tutti.worktrees.model import repository_of


class Result(Model):
    """What an execution has produced: its commits, its branch and its checks."""

    base_commit: str | None
    head_commit: str | None
    result_branch: str | None
    branch_note: str | None
    checks_configured: bool
    checks: list[CheckResult]
    audit: list[Audit]
    usage: Spending | None
    diffstat: Diffstat | None = None
    base_branch: str | None = None
    base_moved: bool = False
    """The branch that was checked out at the start has commits that the result lacks."""
    merged: bool = False
    conflict_paths: list[str] = []
    """What would conflict if the result were merged into that branch now."""


class Diff(Patch):
    """The patch between two commits, with its files."""

    old: str
    new: str
    diffstat: Diffstat
    repository: str
    """The top folder of the repository that holds both commits."""

    @classmethod
    def between(
        cls, repository: Repository, old: str, new: str, paths: list[str], limit: int = PATCH_LIMIT
    ) -> Self:
        patch = repository.patch(old, new, paths, limit)
        stat, top = repository.diffstat(old, new), str(repository.root)
        return cls(**dict(patch), old=old, new=new, diffstat=stat, repository=top)


def result(execution: Execution, usage: Spending | None) -> Result:
    issue, footing = execution.issue, execution.issue.footing
    found = Result(
        **dict(issue) | dict(footing),
        checks_configured=footing.project.has_checks,
        checks=issue.head_checks or [],
        usage=usage,
    )
    if footing.base_commit and issue.head_commit:
        repository = repository_of(issue)
        found.diffstat = repository.diffstat(footing.base_commit, issue.head_commit)
        if tip := footing.base_branch and repository.resolve(f"refs/heads/{footing.base_branch}"):
            found.merged = repository.has_taken(tip, issue.head_commit)
            found.base_moved = not repository.contains(issue.head_commit, tip)
            found.conflict_paths = repository.conflicts(tip, issue.head_commit)[:100]
    return found


def total_usage(reader: Reader, execution: Execution) -> Spending | None:
    """Of its Runs and reviewers, and of the source's turns that its wakes began."""
    issue = execution.issue
    wakes = {wake.submit_id for each in execution.checkpoints.values() for wake in each.wakes}
    sessions = [issue.source_session_id, *(review.session_id for review in issue.reviews)]
    turns = [turn for id in sessions for turn in TURNS.select(reader, "session_id = ?", id)]
    wanted = wakes | {review.submit_id for review in issue.reviews}
    return Spending.total(
        execution.usage, *(turn.usage for turn in turns if turn.client_submit_id in wanted)
    )


def diff(
    execution: Execution, task_id: str | None, paths: list[str], limit: int = PATCH_LIMIT
) -> Diff:
    return Diff.between(repository_of(execution.issue), *commits(execution, task_id), paths, limit)


def commits(execution: Execution, task_id: str | None) -> tuple[str, str]:
    """Before and after the latest Run of a task, or the whole execution."""
    old, new = execution.issue.footing.base_commit, execution.issue.head_commit
    if task_id:
        run = execution.runs.get(execution.task(task_id).latest_run_id or "")
        old, new = (
            (run.merged_commit or run.start_commit, run.result_commit) if run else (None, None)
        )
    if not (old and new):
        raise Refusal(
            "not_found", "There is no commit to show: it has not finished a Run, or works in place."
        )
    return old, new
