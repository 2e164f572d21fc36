"""Frees what finished work no longer needs. Commits, transcripts and evidence stay."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tutti.admin import job_output
from tutti.autopilot.store import ATTEMPTS
from tutti.config.paths import StateDir
from tutti.executions.model import Issue
from tutti.executions.store import ISSUES, UNFINISHED, is_at_rest
from tutti.git import GitError
from tutti.jobs.host import Jobs
from tutti.landing import store as results
from tutti.landing.branch import key_of
from tutti.landing.follow_ups import key_of_view
from tutti.landing.model import Result
from tutti.lib.files import delete
from tutti.sandbox import caches
from tutti.sessions.attachments import Attachments, named_in
from tutti.sessions.frozen import FrozenVariables
from tutti.sessions.model import Session
from tutti.sessions.store import OPEN, SESSIONS, TURNS
from tutti.sessions.workspaces import WORKSPACES, Workspace
from tutti.solo.store import SOLO_TASKS
from tutti.solo.store import UNFINISHED as UNFINISHED_TASKS
from tutti.storage.database import Database
from tutti.worktrees import places, set_aside
from tutti.worktrees.bench import worktrees_of
from tutti.worktrees.cleanup import remove_worktree, remove_worktrees, worktrees_in
from tutti.worktrees.machines import Machines
from tutti.worktrees.model import Site, repository_of


@dataclass
class Collector:
    """One run of `tutti gc`, which frees what finished work no longer needs."""

    db: Database
    state: StateDir
    jobs: Jobs
    machines: Machines
    variables: FrozenVariables
    dry_run: bool
    actions: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """What should have gone, and why it could not."""

    def collect(self) -> None:
        with self.db.read() as reader:
            finished = ISSUES.select(reader, f"not {UNFINISHED}")
            tasks = SOLO_TASKS.select(reader, f"not {UNFINISHED_TASKS}")
        for task in tasks:
            self._remove_worktrees(task)
        for issue in finished:
            self._remove_worktrees(issue)
            if issue.head_commit and Path(issue.workspace_path).is_dir():
                with self._or_keep(f"the Run branches of execution {issue.short_id}"):
                    self._delete_branches(issue, issue.head_commit)
        for folder in sorted(self.state.worktrees.glob("*")):
            self._remove_attempt_worktrees(folder)
        self._remove_result_worktrees()
        for path in places.idle_worktrees(self.state):
            with self._or_keep(str(path)):
                if not self.dry_run:
                    places.delete_idle(path)
                self.actions.append(f"remove the idle worktree {path}")
        for folder in set_aside.expired(self.state):
            self._remove_set_aside(folder)
        for folder in caches.unused(self.state.caches):
            with self._or_keep(str(folder)):
                if not self.dry_run:
                    delete(folder)
                self.actions.append(f"remove {folder}, unused for {caches.UNUSED_DAYS} days")
        with self._or_keep("the output of some old jobs"):
            self._free_job_output()
        with self._or_keep("the variables of some finished work"):
            self._remove_variables()
        with self._or_keep("some attached files"):
            self._remove_attachments()

    def _remove_worktrees(self, site: Site) -> None:
        if self._at_rest(site):
            afar = self.machines.discard(site.key, self.dry_run)
            self.actions += [f"have its worker remove {each}" for each in afar]
        folder = worktrees_of(self.state, site.key)
        for path in worktrees_in(folder):
            if not self._at_rest(site):
                return
            with self._or_keep(str(path)):
                repository = repository_of(site)
                ref = None if self.dry_run else remove_worktree(repository, site.key, path)
                saved = f"; its files are in {ref}" if ref else ""
                self.actions.append(f"remove the worktree {site.short_id}/{path.name}{saved}")
        if not self.dry_run:
            with suppress(OSError):
                folder.rmdir()

    def _remove_attempt_worktrees(self, folder: Path) -> None:
        with self.db.read() as reader:
            attempt = ATTEMPTS.get(reader, folder.name)
            busy = {turn.agent_session_id for turn in TURNS.select(reader, OPEN)}
        if not (attempt and attempt.setup) or attempt.open:
            return
        if busy.isdisjoint(each.id for each in attempt.invocations):
            with self._or_keep(str(folder)):
                if not self.dry_run:
                    remove_worktrees(Path(attempt.setup.settings.checkout), attempt.id, folder)
                self.actions.append(f"remove the worktrees of attempt {attempt.short_id}")

    def _remove_result_worktrees(self) -> None:
        """What a command could not remove, and the results that were checked out for planners."""
        with self.db.read() as reader:
            busy = {turn.agent_session_id for turn in TURNS.select(reader, OPEN)}
            idle = results.select(reader, "not busy")
            folders = {key_of(each.result.id): each.origin.site.workspace_path for each in idle} | {
                key_of_view(each.source_session_id): each.workspace_path
                for each in ISSUES.select(reader)
                if each.source_session_id and each.source_session_id not in busy
            }
        for key, workspace in folders.items():
            folder = worktrees_of(self.state, key)

            def unused(key: str = key) -> bool:
                with self.db.read() as reader:
                    return key not in map(
                        key_of, reader.column("select id from results where busy")
                    )

            if worktrees_in(folder):
                with self._or_keep(str(folder)):
                    if not self.dry_run:
                        remove_worktrees(Path(workspace), key, folder, unused)
                    self.actions.append(f"remove the worktrees in {folder}")

    def _delete_branches(self, issue: Issue, head: str) -> None:
        repository = repository_of(issue)
        branches = repository.refs(f"refs/heads/{issue.run_branch_prefix}")
        # A Run's branch may be all that holds the result, if the user has deleted Tutti's refs.
        if not branches or repository.resolve(issue.ref("head")) != head:
            return
        for ref, commit in branches.items():
            branch = ref.removeprefix("refs/heads/")
            if not (repository.is_ancestor(commit, head) and self._at_rest(issue)):
                continue
            if self.dry_run or repository.delete_branch(branch):
                self.actions.append(f"delete the merged branch {branch}")
            else:
                self.kept.append(f"the branch {branch}. It is checked out.")

    def _free_job_output(self) -> None:
        output = job_output.JobOutput(self.db, self.jobs)
        journals, long = output.old_journals(), output.long_outputs(finished_days_ago=0)
        for id in () if self.dry_run else journals:
            output.remove_journal(id)
        for file in () if self.dry_run else long:
            job_output.cut(file)
        if journals:
            days = job_output.DAYS
            self.actions.append(f"remove journals older than {days} days ({len(journals)})")
        if long:
            self.actions.append(f"cut the long outputs of finished work to their end ({len(long)})")

    def _remove_set_aside(self, folder: Path) -> None:
        with self._or_keep(str(folder)):
            if not self.dry_run:
                set_aside.remove(folder)
            self.actions.append(f"remove {folder}, set aside over {set_aside.DAYS} days ago")

    def _remove_attachments(self) -> None:
        with self.db.read() as reader:
            sql = "select value from sessions, json_each(body, '$.attachmentIds')"
            used, tasks = set(reader.column(sql)), SOLO_TASKS.select(reader, UNFINISHED_TASKS)
            texts = [round.message for task in tasks for round in task.rounds]
            texts += [issue.goal for issue in ISSUES.select(reader, UNFINISHED)]
        unused = Attachments(self.state).unused(used.union(*map(named_in, texts)))
        for folder in () if self.dry_run else unused:
            delete(folder)
        if unused:
            self.actions.append(f"remove attached files that no session has ({len(unused)})")

    def _remove_variables(self) -> None:
        with self.variables.unheld() as names, self.db.read() as reader:
            busy = {turn.agent_session_id for turn in TURNS.select(reader, OPEN)}
            users: tuple[Workspace | Site | Session | Result, ...] = (
                *WORKSPACES.select(reader),
                *ISSUES.select(reader, UNFINISHED),
                *SOLO_TASKS.select(reader, UNFINISHED_TASKS),
                *results.RESULTS.select(reader, "busy or watched"),
                # A conversation can go on for as long as it exists.
                *SESSIONS.select(reader, "json_extract(body, '$.role') = 'source'"),
                *(SESSIONS.require(reader, id) for id in busy),
            )
            unneeded = names - {each.variables for each in users}
            for name in () if self.dry_run else unneeded:
                self.variables.file(name).unlink()
        if unneeded:
            self.actions.append(f"remove the variables of finished work ({len(unneeded)})")

    def _at_rest(self, site: Site) -> bool:
        """Asked before each step, since finished work can be reopened."""
        with self.db.read() as reader:
            if isinstance(site, Issue):
                return is_at_rest(reader, site.issue_id)
            return SOLO_TASKS.require(reader, site.key).finished

    @contextmanager
    def _or_keep(self, what: str) -> Iterator[None]:
        try:
            yield
        except (GitError, OSError) as error:
            self.kept.append(f"{what}. {error}")
