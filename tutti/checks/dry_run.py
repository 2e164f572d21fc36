"""Tries a workspace's settings on its HEAD, just as its work would be checked at the end."""

import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tutti.checks import checker
from tutti.checks.model import CheckResult, CheckStatus
from tutti.checks.running import PROGRAM, status_of
from tutti.checks.store import PROGRESS, Progress
from tutti.git import GitError
from tutti.jobs.host import RunnerFailed
from tutti.jobs.model import JobSpec
from tutti.lib.errors import Refusal
from tutti.lib.model import Model
from tutti.runtime import outbox
from tutti.runtime.change import Change, Effect
from tutti.runtime.work import Performer, Work
from tutti.sessions.model import BaseChoice
from tutti.sessions.workspaces import Workspace
from tutti.storage.database import Database, Reader, Transaction
from tutti.worktrees.bench import Bench, Benches, Ran, worktrees_of
from tutti.worktrees.cleanup import remove_worktrees
from tutti.worktrees.machines import Interrupted
from tutti.worktrees.model import Site
from tutti.worktrees.survey import Survey

_WITHOUT_A_BASE = {"on_base": None, "base_detail": "", "only_old_failures": False}
"""The commit is its own base, so comparing them says nothing."""


class DryRunStep(Model):
    """One run of a setup command or a check."""

    name: str
    is_setup: bool
    status: CheckStatus | None = None
    """Absent while it runs."""
    duration_ms: int = 0
    job_id: str | None = None


class DryRun(Model):
    """One trial of a workspace's setup and checks on its HEAD."""

    id: str
    workspace_id: str
    commit: str
    left_out_files: list[str]
    """Uncommitted files, which it does not see. The first fifty."""
    steps: list[DryRunStep] = []
    checks: list[CheckResult] = []
    error: str = ""
    """Why it reached no verdict."""
    ended: bool = False


@dataclass(frozen=True)
class TrySettings(Effect, kind="try_settings"):
    """The effect that carries out a dry run."""

    site: Site

    @property
    def subject(self) -> str:
        return self.site.key

    @property
    def key(self) -> str:
        return self.site.key


def begin(db: Database, workspace: Workspace) -> DryRun:
    footing = Survey(Path(workspace.path), BaseChoice()).preview()
    if not footing.base_commit:
        message = f"{workspace.path} is not in a Git repository, so it has no commit to check."
        raise Refusal("invalid_repository", message)
    if not footing.project.checks:
        raise Refusal("invalid_config", "There are no checks to try. Add one to .tutti.yaml.")
    site = Site(
        key=str(uuid.uuid4()),
        workspace_id=workspace.id,
        workspace_path=workspace.path,
        footing=footing,
        variables=workspace.variables,
    )
    run = DryRun(
        id=site.key,
        workspace_id=workspace.id,
        commit=footing.base_commit,
        left_out_files=footing.left_out_files,
    )
    with db.write() as tx:
        _store(tx, run)
        (change := Change(tx.now)).emit(TrySettings(site))
        outbox.apply(tx, change)
    return run


def require(reader: Reader, workspace_id: str, id: str) -> DryRun:
    found = PROGRESS.get(reader, _row_key(id))
    if not found or (run := DryRun.model_validate(found.steps)).workspace_id != workspace_id:
        raise Refusal("not_found", f"This workspace has no dry run {id!r}.")
    return run


def cancel(db: Database, run: DryRun) -> None:
    with db.write() as tx:
        outbox.apply(tx, Change(tx.now, interrupted=[f"{TrySettings.kind}:{run.id}"]))


def performer(benches: Benches) -> Performer[TrySettings]:
    return Performer(TrySettings, lambda effect, work: _perform(benches, effect.site, work), "job")


@dataclass(frozen=True)
class _WatchedBench(Bench):
    """Stores each command as it begins and ends."""

    shown: DryRun = field(kw_only=True)

    def run(self, spec: JobSpec, folder: Path) -> Ran:
        project, is_setup = self.site.footing.project, spec.program != PROGRAM
        name = next(
            each.name
            for each in (project.setup if is_setup else project.checks)
            if each.argv == spec.payload["argv"] and folder / each.cwd == Path(spec.cwd)
        )
        self.shown.steps.append(step := DryRunStep(name=name, is_setup=is_setup))
        self.store()
        ran = super().run(spec, folder)
        step.status, step.job_id = status_of(ran.outcome), ran.job_id
        step.duration_ms = int(ran.outcome.worked_seconds * 1000)
        self.store()
        return ran

    def store(self) -> None:
        with self.db.write() as tx:
            outbox.fence(tx, self.work.lease)
            _store(tx, self.shown)


def _perform(benches: Benches, site: Site, work: Work) -> None:
    with benches.db.read() as reader:
        if (run := require(reader, site.workspace_id, site.key)).ended:
            return
    # After a restart the checker goes through the same jobs again.
    run.steps = []
    bench = _WatchedBench(**vars(benches.at(site, work)), shown=run)
    try:
        found = checker.check(bench, checker.Request(site.key, run.commit, ends_work=True))
        run.checks = [each.model_copy(update=_WITHOUT_A_BASE) for each in found]
    except Interrupted:
        run.error = "It was canceled."
    except (GitError, OSError, Refusal, RunnerFailed) as error:
        # Someone waits at a terminal, and would rather hear the cause than wait for retries.
        run.error = str(error)
    with suppress(GitError, OSError):
        folder = worktrees_of(bench.environment.state, site.key)
        remove_worktrees(Path(site.workspace_path), site.key, folder)
    run.ended = True
    bench.store()


def _store(tx: Transaction, run: DryRun) -> None:
    """Beside the checker's own progress, and so it expires with that."""
    steps = run.model_dump(mode="json")
    row = Progress(site_key=_row_key(run.id), request_id=run.id, nonce="", steps=steps)
    PROGRESS.put(tx, row, minor=True)


def _row_key(id: str) -> str:
    return f"dry-run:{id}"
