"""Carries out what executions promise about merges, checks and branches."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from actors import Message
from tutti.checks import checker
from tutti.executions import promises
from tutti.executions.actor import Executions
from tutti.executions.evidence import Verification
from tutti.executions.model import Issue, Run
from tutti.executions.store import CHECKPOINTS, ISSUES, RUNS, TASKS, is_at_rest
from tutti.forges import inert_plain
from tutti.runtime.work import Performer, Report, Work
from tutti.storage.database import Database
from tutti.worktrees.bench import Bench, Benches, SetupFailed, worktrees_of
from tutti.worktrees.cleanup import remove_worktrees
from tutti.worktrees.machines import Interrupted, Lost, MachineNeeds
from tutti.worktrees.model import repository_of


@dataclass(frozen=True)
class GitEffects:
    """The performers of an execution's merges, checks and branches."""

    db: Database
    executions: Executions
    benches: Benches

    def performers(self) -> list[Performer[Any]]:
        return [
            Performer(promises.Verify, self._verify, "job", self._not_verified),
            Performer(promises.PublishHead, self._publish, "git", self._not_published),
            Performer(promises.RemoveWorktrees, self._remove_worktrees, "git"),
        ]

    def _verify(self, effect: promises.Verify, work: Work) -> Report:
        with self.db.read() as reader:
            checkpoint = CHECKPOINTS.get(reader, effect.checkpoint_id)
        if not checkpoint:
            return self._verified(effect, None)
        issue = self._issue(effect)
        try:
            if checkpoint.subject_run_id:
                run = self._run(checkpoint.subject_run_id)
                bench = self.benches.at(issue, work, run.name, effect.lane)
                if run.start_commit:
                    result = _merge_and_check(bench, issue, run, effect, self.executions)
                else:
                    result = _check_in_place(bench, effect, final=False)
            else:
                bench = self.benches.at(issue, work, f"final-{effect.number}", effect.lane)
                result = _check_head(bench, issue, effect, self._ignored_files(issue))
        except Interrupted:
            return self._verified(effect, None)
        return self._verified(effect, result)

    def _ignored_files(self, issue: Issue) -> list[str]:
        """Those that the checks of the tasks in the result have named."""
        with self.db.read() as reader:
            tasks = TASKS.select(reader, "issue_id = ?", issue.issue_id)
        kept = (t for t in tasks if t.active and t.status in ("completed", "pending_acceptance"))
        runs = (self._run(each.latest_run_id or "") for each in kept)
        checks = (check for run in runs if run.verification for check in run.verification.checks)
        return sorted({file for check in checks for file in check.ignored_files})

    def _not_verified(self, effect: promises.Verify, error: str) -> Report:
        checks = checker.could_not_check(self._issue(effect).footing.project, error, final=True)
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
        def unwanted() -> bool:
            with self.db.read() as reader:
                return not effect.number or is_at_rest(reader, effect.issue_id)

        key = effect.issue_key
        if unwanted():
            self.benches.machines.discard(key)
        folder = worktrees_of(self.benches.environment.state, key)
        remove_worktrees(Path(effect.workspace_path), key, folder, unwanted)

    def _issue(self, effect: promises.IssueEffect) -> Issue:
        with self.db.read() as reader:
            return ISSUES.require(reader, effect.issue_id)

    def _run(self, run_id: str) -> Run:
        with self.db.read() as reader:
            return RUNS.require(reader, run_id)

    def _tell(self, effect: promises.IssueEffect, message: Message[None]) -> Report:
        return Report(self.executions, effect.issue_id, message)


def _merge_and_check(
    bench: Bench, issue: Issue, run: Run, effect: promises.Verify, executions: Executions
) -> Verification:
    head, project = effect.head, issue.footing.project
    assert head and run.result_commit
    ref = issue.ref(f"candidates/{run.number}")
    why = f"To join this task with the work accepted before it, for: {inert_plain(issue.title)}"
    merge = bench.repository.merge(head, run.result_commit, f"Merge: {run.title}\n\n{why}", ref)
    result = Verification(head=head, candidate=merge.commit, conflict_paths=merge.conflicts[:100])
    if merge.commit and project.checks_overlap:
        merged = promises.Merged(effect.checkpoint_id, effect.number, merge.commit)
        bench.work.report(Report(executions, issue.issue_id, merged))
    if merge.commit and project.has_checks:
        request = checker.Request(
            effect.id,
            merge.commit,
            ends_work=False,
            onto=head,
            ignored_files=lambda: bench.worktree(run.name).ignored_work().files,
        )
        try:
            result.checks = checker.check(bench, request)
        except Lost as lost:
            result.checks = checker.could_not_check(project, str(lost), final=False)
    return result


def _check_in_place(bench: Bench, effect: promises.Verify, *, final: bool) -> Verification:
    checks = checker.check_in_place(bench, effect.id, Path(bench.site.workspace_path), final=final)
    return Verification(head=effect.head, candidate=effect.head, checks=checks)


def _check_head(
    bench: Bench, issue: Issue, effect: promises.Verify, ignored: list[str]
) -> Verification:
    if not effect.head:
        return _check_in_place(bench, effect, final=True)
    # The reviewer works on the same machine, which must therefore have that agent.
    bench.take_slot(MachineNeeds(issue.review.agent_target_id))
    request = checker.Request(effect.id, effect.head, ends_work=True, ignored_files=lambda: ignored)
    checks = checker.check(bench, request)
    result = Verification(head=effect.head, candidate=effect.head, checks=checks)
    if issue.review.mode == "independent":
        worktree = bench.take_worktree(f"final-{effect.head[:12]}")
        # The checks show a setup that fails, and the reviewer can still read.
        with suppress(SetupFailed):
            bench.prepare(worktree, effect.head)
        result.worktree = str(worktree.folder)
    return result
