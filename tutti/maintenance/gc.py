"""Frees what finished work no longer needs. Commits, transcripts and evidence stay."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from tutti.agents.catalog import PROBE_PREFIX
from tutti.core.paths import StateDir
from tutti.executions.checks import worktrees_of
from tutti.executions.cleanup import remove_worktrees, worktrees_in
from tutti.executions.footing import repository_of
from tutti.executions.model import Issue
from tutti.executions.store import ISSUES, UNFINISHED
from tutti.git import GitError
from tutti.jobs.host import Jobs
from tutti.sessions.store import OPEN, SESSIONS, TURNS
from tutti.storage.database import Database

JOURNAL_DAYS = 7

Chore = tuple[str, Callable[[], object]]


def collect(db: Database, state: StateDir, jobs: Jobs, dry_run: bool) -> list[str]:
    with db.read() as reader:
        turns = TURNS.select(reader, OPEN)
        in_use = {SESSIONS.require(reader, turn.agent_session_id).issue_id for turn in turns}
        finished = [
            each
            for each in ISSUES.select(reader, f"not {UNFINISHED}")
            if each.issue_id not in in_use
        ]
    done: list[str] = []

    def do(chores: Iterator[Chore]) -> None:
        try:
            for what, chore in chores:
                if not dry_run:
                    chore()
                done.append(what)
        except (GitError, OSError) as error:
            done.append(f"skip the rest of one execution: {error}")

    for issue in finished:
        do(_for_issue(state, issue))
    do(_for_jobs(jobs, {turn.job_id for turn in turns}))
    return done


def _for_issue(state: StateDir, issue: Issue) -> Iterator[Chore]:
    folder = worktrees_of(state, issue.key)
    if paths := worktrees_in(folder):
        what = f"remove the worktrees of execution {issue.short_id} ({len(paths)})"
        yield what, partial(remove_worktrees, Path(issue.workspace_path), issue.key, folder)
    if not (issue.head_commit and Path(issue.workspace_path).is_dir()):
        return
    repository = repository_of(issue)
    for ref, commit in repository.refs(f"refs/heads/{issue.run_branch_prefix}").items():
        if repository.contains(issue.head_commit, commit):
            branch = ref.removeprefix("refs/heads/")
            yield f"delete the merged branch {branch}", partial(repository.delete_branch, branch)


def _for_jobs(jobs: Jobs, open_jobs: set[str]) -> Iterator[Chore]:
    long_ago = time.time() - JOURNAL_DAYS * 24 * 3600
    folders = [
        jobs.folder(path.name) for path in sorted(jobs.root.glob("*")) if path.name not in open_jobs
    ]
    old = [
        each
        for each in folders
        if each.outcome.exists() and each.outcome.stat().st_mtime < long_ago
    ]
    if journals := [each.journal for each in old if each.journal.exists()]:
        what = f"remove journals older than {JOURNAL_DAYS} days ({len(journals)})"
        yield what, lambda: list(map(Path.unlink, journals))
    for folder in old:
        if folder.path.name.startswith(PROBE_PREFIX):
            yield f"remove {folder.path.name}", partial(jobs.remove, folder.path.name)
