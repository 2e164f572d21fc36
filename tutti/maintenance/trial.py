"""Worktrees in which the user tries a result. Once made, they are the user's."""

from tutti.core.model import Model
from tutti.core.paths import StateDir
from tutti.core.project import Command
from tutti.executions.result import commits
from tutti.executions.state import Execution
from tutti.git import slug
from tutti.worktrees.model import repository_of


class Trial(Model):
    worktree: str
    path: str
    """The workspace's folder in the worktree."""
    commit: str
    created: bool
    setup: list[Command]
    """As frozen for the execution. The caller runs them."""


def open_trial(state: StateDir, execution: Execution, task_id: str | None) -> Trial:
    """Named by its commit, so that a later result never moves an earlier one's files."""
    issue, commit = execution.issue, commits(execution, task_id)[1]
    name = f"{issue.short_id}-{slug(task_id or 'result')}-{commit[:8]}"
    worktree = repository_of(issue).worktree(state.trials / name)
    created = not worktree.ready
    # Detached, since the result branch stops moving while it is checked out.
    worktree.create(commit, None, issue.footing.project.copy_patterns)
    return Trial(
        worktree=str(worktree.path),
        path=str(worktree.folder),
        commit=commit,
        created=created,
        setup=issue.footing.project.setup,
    )
