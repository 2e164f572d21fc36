"""Runs an attempt's setup and validation commands, as jobs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tutti.autopilot.errors import Blocked
from tutti.autopilot.model import Attempt, Validation
from tutti.autopilot.steps import Steps
from tutti.autopilot.workspaces import Workspace
from tutti.autopilot.workspaces.shared import commit_of_files, snapshot_of
from tutti.checks import checker
from tutti.checks.model import CheckResult
from tutti.checks.tampering import Changes
from tutti.worktrees.bench import Bench, Benches, SetupFailed
from tutti.worktrees.model import Footing, Site


@dataclass(frozen=True)
class Validator:
    """The runner of an attempt's setup and validation. Each method is the body of a step."""

    steps: Steps
    workspace: Workspace
    benches: Benches

    def set_up(self, attempt: Attempt) -> str:
        """Why the setup failed, if it did."""
        snapshot = snapshot_of(attempt)
        bench = self._bench(attempt)
        worktree = bench.repository.worktree(Path(snapshot.folder))
        try:
            bench.set_up(worktree, snapshot.head)
            self.workspace.verify(attempt)
        except (SetupFailed, Blocked) as failure:
            return str(failure)
        if worktree.ready:
            worktree.note_setup()
        return ""

    def check_base(self, attempt: Attempt) -> None:
        """For a folder that all attempts share. Another would lack what is installed there."""
        self._check(attempt, "base")

    def check_change(self, attempt: Attempt) -> list[CheckResult] | None:
        """The checks that failed, or None if there is no change to check."""
        self.workspace.verify(attempt)
        if not snapshot_of(attempt).diffstat.files_changed:
            return None
        failed = [each for each in self._check(attempt, "change") if each.is_red]
        self.steps.establish(validated_tree=None if failed else snapshot_of(attempt).tree)
        return failed

    def _check(self, attempt: Attempt, subject: Literal["change", "base"]) -> list[CheckResult]:
        snapshot, step = snapshot_of(attempt), attempt.steps[-1]
        checks = (self._from_nothing if self.workspace.isolated else self._in_place)(attempt)
        validation = Validation(
            step=step.number,
            subject=subject,
            tree=snapshot.tree,
            started_at_unix_ms=step.started_at_unix_ms,
            ended_at_unix_ms=self.steps.now,
            checks=checks,
        )
        self.steps.establish(validations=[*attempt.validations, validation])
        self.workspace.verify(attempt)
        return checks

    def _from_nothing(self, attempt: Attempt) -> list[CheckResult]:
        assert attempt.setup
        bench, snapshot = self._bench(attempt), snapshot_of(attempt)
        began = attempt.invocations[0].started_at_unix_ms if attempt.invocations else self.steps.now
        identity = attempt.setup.settings.git_identity

        def ignored_files() -> list[str]:
            worktree = bench.repository.worktree(Path(snapshot.folder))
            if worktree.ready:
                return worktree.ignored_work().files
            return bench.repository.ignored_since(began)

        request = checker.Request(
            str(attempt.steps[-1].number),
            commit_of_files(
                attempt, attempt.repository_folder, identity, "The files under validation"
            ),
            ends_work=True,
            ignored_files=ignored_files,
        )
        return checker.check(bench, request)

    def _in_place(self, attempt: Attempt) -> list[CheckResult]:
        bench, snapshot = self._bench(attempt), snapshot_of(attempt)
        ends = snapshot.base, snapshot.tree
        checks = checker.check_in_place(
            bench,
            str(attempt.steps[-1].number),
            Path(snapshot.folder),
            final=True,
            changes=Changes(bench.repository, *ends, bench.repository.changes(*ends)),
        )
        for baseline in (each for each in attempt.validations if each.subject == "base"):
            for check, before in zip(checks, baseline.checks, strict=True):
                if check.status != "pass":
                    checker.compare(check, before)
        return checks

    def _bench(self, attempt: Attempt) -> Bench:
        """In the snapshot's repository, since a custom workspace may have a clone of its own."""
        assert attempt.setup
        snapshot = snapshot_of(attempt)
        site = Site(
            key=attempt.id,
            workspace_id=attempt.workspace_id,
            workspace_path=attempt.repository_folder,
            footing=Footing(base_commit=snapshot.base, project=attempt.setup.commands),
        )
        return self.benches.at(site, self.steps.work)
