"""Runs a project's setup and checks, each as a job whose id says what it runs on."""

import itertools
import shlex
from dataclasses import dataclass
from pathlib import Path

from tutti.core.ids import derived_id
from tutti.core.paths import StateDir
from tutti.core.project import Command
from tutti.executions.evidence import CheckResult, CheckStatus
from tutti.executions.footing import repository_of
from tutti.executions.model import Issue
from tutti.git import Worktree
from tutti.jobs.host import Jobs
from tutti.jobs.model import JobSpec
from tutti.sessions.environment import JobEnvironment
from tutti.sessions.workspaces import Workspace
from tutti.storage.work import Work

RERUNS = 3


class Interrupted(Exception):
    """The work is no longer wanted, and its job has ended."""


class SetupFailed(Exception):
    pass


def worktrees_of(state: StateDir, issue_key: str) -> Path:
    return state.worktrees / issue_key


def job_prefix(issue_key: str) -> str:
    return f"command-{issue_key}"


@dataclass(frozen=True)
class Checker:
    """A job that has run is never run again, so every method can be repeated at no cost."""

    issue: Issue
    workspace: Workspace
    jobs: Jobs
    environment: JobEnvironment
    work: Work

    def worktree(self, name: str) -> Worktree:
        folder = worktrees_of(self.environment.state, self.issue.key)
        return repository_of(self.issue).worktree(folder / name)

    def prepare(self, worktree: Worktree, commit: str, branch: str | None = None) -> None:
        worktree.create(commit, branch, self.issue.footing.project.copy_patterns)
        self.set_up(worktree, commit)

    def set_up(self, worktree: Worktree, commit: str) -> None:
        # A worktree that had to be made again has a new `.git` file, and needs its setup again.
        made_at = (worktree.path / ".git").stat().st_mtime_ns
        for index, command in enumerate(self.issue.footing.project.setup):
            scope = derived_id("setup", worktree.path.name, made_at, commit, index)
            result = self._run(command, scope, worktree.folder)
            if result.status != "pass":
                raise SetupFailed(f"Setup failed: `{result.command}`\n{result.detail}")

    def check(self, folder: Path, subject: str, *, final: bool) -> list[CheckResult]:
        """`subject` names what is in the folder: a commit, if there is a repository."""
        results = []
        for index, command in _checks(self.issue, final):
            result = self._run(command, derived_id("check", subject, index), folder)
            if result.status != "pass":
                result.on_base = self._on_base(command, index)
            results.append(result)
        return results

    def _on_base(self, command: Command, index: int) -> CheckStatus | None:
        if not (base := self.issue.footing.base_commit):
            return None
        worktree = self.worktree("base")
        try:
            self.prepare(worktree, base)
        except SetupFailed:
            return "error"
        return self._run(command, derived_id("check", base, index), worktree.folder).status

    def _run(self, command: Command, scope: str, folder: Path) -> CheckResult:
        deaths = 0
        for attempt in itertools.count(1):
            spec = JobSpec(
                id=f"{job_prefix(self.issue.key)}-{scope}-{attempt}",
                program="tutti.jobs.command:run",
                cwd=str(folder / command.cwd),
                payload={"argv": command.argv},
                env=self.environment.for_command(self.workspace, command.env),
                timeout_seconds=command.timeout_ms / 1000,
            )
            outcome = self.jobs.run(spec, self.work)
            # A job that had ended before the interruption is passed over, to reach a live one.
            if outcome.status == "canceled" and self.work.interrupted:
                raise Interrupted
            deaths += outcome.status == "interrupted"
            if outcome.status not in ("canceled", "interrupted") or deaths > RERUNS:
                break
        ran = outcome.status == "timed_out" or outcome.result.get("exitCode") is not None
        passed = outcome.status == "completed"
        return CheckResult(
            name=command.name,
            command=shlex.join(command.argv),
            status="pass" if passed else "fail" if ran else "error",
            detail="" if passed else f"{outcome.result.get('tail', '')}\n{outcome.error}".strip(),
            duration_ms=int(outcome.worked_seconds * 1000),
            job_id=spec.id,
        )


def could_not_check(issue: Issue, error: str, *, final: bool) -> list[CheckResult]:
    return [
        CheckResult(name=each.name, command=shlex.join(each.argv), status="error", detail=error)
        for _, each in _checks(issue, final)
    ]


def _checks(issue: Issue, final: bool) -> list[tuple[int, Command]]:
    checks = enumerate(issue.footing.project.checks)
    return [(index, each) for index, each in checks if final or each.when == "always"]
