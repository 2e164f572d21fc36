"""Carries out what executions promise about worktrees, merges, checks and branches."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from actors import Message
from tutti.executions import promises
from tutti.executions.actor import Executions
from tutti.executions.evidence import Verification
from tutti.executions.model import Issue, Run
from tutti.executions.store import CHECKPOINTS, ISSUES, RUNS
from tutti.git import slug
from tutti.jobs.model import worker_of
from tutti.storage.database import Database
from tutti.storage.work import Performer, Report, Work
from tutti.worktrees.bench import (
    Bench,
    Benches,
    SetupFailed,
    could_not_check,
    worktrees_of,
)
from tutti.worktrees.cleanup import remove_worktrees
from tutti.worktrees.machines import Interrupted, Lost, Wish
from tutti.worktrees.model import repository_of


@dataclass(frozen=True)
class GitEffects:
    db: Database
    executions: Executions
    benches: Benches

    def performers(self) -> list[Performer[Any]]:
        return [
            Performer(promises.PrepareRun, self._prepare, "job", self._not_prepared),
            Performer(promises.SaveRun, self._save, "job", self._not_saved),
            Performer(promises.Verify, self._verify, "job", self._not_verified),
            Performer(promises.PublishHead, self._publish, "git", self._not_published),
            Performer(promises.RemoveWorktrees, self._remove_worktrees, "git"),
        ]

    def _prepare(self, effect: promises.PrepareRun, work: Work) -> Report:
        issue, run = self._issue(effect), self._run(effect.run_id)
        if not run.start_commit:
            return self._tell(effect, promises.RunPrepared(run.run_id))
        bench = self.benches.at(issue, work, _name(run))
        try:
            bench.take_slot(Wish(run.agent_target_id, run.run_id))
        except Interrupted:
            return self._tell(effect, promises.RunPrepared(run.run_id))
        worktree, error = bench.worktree(_name(run)), ""
        branch = f"{issue.run_branch_prefix}{_name(run)}"
        try:
            bench.prepare(worktree, run.start_commit, branch)
        except (SetupFailed, Interrupted) as failure:
            error = str(failure)
        folders = str(worktree.folder), str(worktree.path)
        return self._tell(effect, promises.RunPrepared(run.run_id, *folders, branch, error))

    def _not_prepared(self, effect: promises.PrepareRun, error: str) -> Report:
        error = f"The worktree could not be made: {error}"
        return self._tell(effect, promises.RunPrepared(effect.run_id, error=error))

    def _save(self, effect: promises.SaveRun, work: Work) -> Report:
        issue, run = self._issue(effect), self._run(effect.run_id)
        assert run.worktree and run.start_commit
        bench = self.benches.at(issue, work, _name(run))
        worktree = bench.worktree(_name(run))
        saved = bench.save(worktree, run.title, f"runs/{run.number}", run.start_commit)
        if run.branch and worker_of(run.worktree):
            bench.repository.publish(run.branch, saved.commit, None)
        return self._tell(effect, promises.RunSaved(run.run_id, **vars(saved)))

    def _not_saved(self, effect: promises.SaveRun, error: str) -> Report:
        worktree = Path(self._run(effect.run_id).worktree or "")
        error = f"The work in {worktree} could not be committed: {error}"
        return self._tell(
            effect, promises.RunSaved(effect.run_id, error=error, work_at_risk=worktree.exists())
        )

    def _verify(self, effect: promises.Verify, work: Work) -> Report:
        with self.db.read() as reader:
            checkpoint = CHECKPOINTS.get(reader, effect.checkpoint_id)
        if not checkpoint:
            return self._verified(effect, None)
        issue = self._issue(effect)
        try:
            if checkpoint.subject_run_id:
                run = self._run(checkpoint.subject_run_id)
                bench = self.benches.at(issue, work, _name(run))
                result = _merge_and_check(bench, run, effect.head)
            else:
                bench = self.benches.at(issue, work, f"final-{effect.number}")
                result = _check_head(bench, effect, issue.review.agent_target_id)
        except Interrupted:
            return self._verified(effect, None)
        return self._verified(effect, result)

    def _not_verified(self, effect: promises.Verify, error: str) -> Report:
        checks = could_not_check(self._issue(effect), error, final=True)
        return self._verified(effect, Verification(head=effect.head, checks=checks, error=error))

    def _verified(self, effect: promises.Verify, result: Verification | None) -> Report:
        return self._tell(effect, promises.Verified(effect.checkpoint_id, effect.number, result))

    def _publish(self, effect: promises.PublishHead, work: Work) -> Report:
        issue = self._issue(effect)
        assert issue.footing.result_branch
        repository = repository_of(issue)
        repository.set_ref(issue.ref("head"), effect.commit)
        note = repository.publish(
            issue.footing.result_branch, effect.commit, issue.published_commit
        )
        return self._tell(effect, promises.Published(effect.commit, note))

    def _not_published(self, effect: promises.PublishHead, error: str) -> Report:
        return self._tell(
            effect, promises.Published(effect.commit, f"{error} Then run `tutti recover`.")
        )

    def _remove_worktrees(self, effect: promises.RemoveWorktrees, work: Work) -> None:
        folder = worktrees_of(self.benches.environment.state, effect.issue_key)
        self.benches.machines.discard(effect.issue_key)
        remove_worktrees(Path(effect.workspace_path), effect.issue_key, folder)

    def _issue(self, effect: promises.IssueEffect) -> Issue:
        with self.db.read() as reader:
            return ISSUES.require(reader, effect.issue_id)

    def _run(self, run_id: str) -> Run:
        with self.db.read() as reader:
            return RUNS.require(reader, run_id)

    def _tell(self, effect: promises.IssueEffect, message: Message[None]) -> Report:
        return Report(self.executions, effect.issue_id, message)


def _name(run: Run) -> str:
    return f"{run.number}-{slug(run.task_id)}"


def _merge_and_check(bench: Bench, run: Run, head: str | None) -> Verification:
    issue, repository = bench.site, bench.repository
    assert head and run.start_commit and run.result_commit
    ref = issue.ref(f"candidates/{run.number}")
    merge = repository.merge(head, run.result_commit, f"Merge: {run.title}", ref)
    result = Verification(head=head, candidate=merge.commit, conflict_paths=merge.conflicts[:100])
    if not (merge.commit and issue.footing.project.checks):
        return result
    worktree = bench.worktree(_name(run))
    result.worktree = str(worktree.folder)
    try:
        bench.prepare(worktree, run.start_commit)
        worktree.checkout(merge.commit)
        setup_undone = worktree.changed_by_setup and merge.commit != run.result_commit
        if issue.footing.project.setup and (
            setup_undone or repository.dependencies_changed(run.start_commit, merge.commit)
        ):
            bench.set_up(worktree, merge.commit)
        result.checks = bench.check(worktree.folder, merge.commit, final=False)
    except (SetupFailed, Lost) as failure:
        result.checks = could_not_check(issue, str(failure), final=False)
    return result


def _check_head(bench: Bench, effect: promises.Verify, reviewer: str) -> Verification:
    if not effect.head:
        folder = Path(bench.site.workspace_path)
        return Verification(checks=bench.check(folder, str(effect.number), final=True))
    # A reviewer works in this worktree, so the machine must have that agent.
    bench.take_slot(Wish(reviewer))
    worktree = bench.worktree(f"final-{effect.head[:12]}")
    checks = bench.check_commit(worktree, effect.head)
    return Verification(
        head=effect.head, candidate=effect.head, worktree=str(worktree.folder), checks=checks
    )
