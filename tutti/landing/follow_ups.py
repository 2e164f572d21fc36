"""Shows a planner the result on which its next plan will build."""

from pathlib import Path

from tutti.config.paths import StateDir
from tutti.executions.earlier import earlier_result
from tutti.git import Repository
from tutti.lib.ids import derived_id
from tutti.lib.templates import render
from tutti.sessions.model import Session
from tutti.storage.database import Database
from tutti.worktrees import places
from tutti.worktrees.bench import worktrees_of
from tutti.worktrees.cleanup import remove_worktree, worktrees_in
from tutti.worktrees.survey import Survey


def key_of_view(session_id: str) -> str:
    return derived_id("earlier result", session_id)


def where_plans_start(db: Database, state: StateDir, session: Session, workspace: Path) -> str:
    """Empty unless that is an earlier result. The planner's own folder is the user's checkout."""
    with db.read() as reader:
        earlier = earlier_result(reader, session.id)
    if not (earlier and (repository := Repository.find(workspace))):
        return ""
    commit = Survey(workspace, session.base, earlier).unmerged(repository)
    key = key_of_view(session.id)
    folder = worktrees_of(state, key)
    for stale in (each for each in worktrees_in(folder) if each.name != (commit or "")[:12]):
        remove_worktree(repository, key, stale)
    if not commit:
        return ""
    worktree = repository.worktree(places.reserve(state, folder / commit[:12], repository))
    worktree.create(commit, None, ["!*"])
    return render(
        __package__, "earlier.md", branch=earlier.branch, commit=commit, folder=str(worktree.folder)
    )
