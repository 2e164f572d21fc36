"""Makes a site's worktrees, and runs commands in them."""

import itertools
import os
import shlex
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tutti.config.paths import StateDir
from tutti.config.project import PROJECT_FILE, Command
from tutti.git import GitError, Repository
from tutti.git.copying import Wanted
from tutti.git.patterns import rooted
from tutti.jobs.host import Jobs
from tutti.jobs.model import JobSpec, Outcome
from tutti.lib.ids import derived_id
from tutti.runtime.work import Work
from tutti.sandbox.reach import Purpose
from tutti.sessions import workspaces
from tutti.sessions.environment import JobEnvironment
from tutti.sessions.workspaces import Workspace
from tutti.storage.database import Database
from tutti.worktrees import places, set_aside
from tutti.worktrees.cleanup import remove_worktree
from tutti.worktrees.machines import CheckTree, Interrupted, MachineNeeds, Machines, SetUpTree, Tree
from tutti.worktrees.model import Site, repository_of
from tutti.worktrees.set_aside import IgnoredWork

RERUNS = 3
CHECK_WORKTREE = "check"


class SetupFailed(Exception):
    """The error for a worktree that could not be set up."""


def worktrees_of(state: StateDir, key: str) -> Path:
    return state.worktrees / key


def job_prefix(key: str) -> str:
    return f"command-{key}"


@dataclass(frozen=True)
class Ran:
    """How the job of a command ended."""

    job_id: str
    outcome: Outcome
    restarted: bool

    @property
    def passed(self) -> bool:
        return self.outcome.status == "completed"

    @property
    def complaint(self) -> str:
        return f"{self.outcome.result.get('excerpt', '')}\n{self.outcome.error}".strip()

    def as_setup_failure(self, command: Command) -> str:
        return f"Setup failed: `{shlex.join(command.argv)}`\n{self.complaint}"


@dataclass(frozen=True)
class Bench:
    """The worktrees and commands of one site, for the effect that is being carried out.

    A job that has run is never run again, so every method can be repeated at no cost.
    """

    db: Database
    site: Site
    workspace: Workspace
    jobs: Jobs
    environment: JobEnvironment
    work: Work
    machines: Machines
    unit: str
    """Which of the site's work this is for, which decides the machine."""
    lane: int = 0
    """Verdicts that a site reaches at once have different ones."""

    @property
    def lane_suffix(self) -> str:
        return f"-{self.lane}" * bool(self.lane)

    @cached_property
    def repository(self) -> Repository:
        return repository_of(self.site)

    def take_slot(self, needs: MachineNeeds) -> None:
        self.machines.place(self.site, self.unit, needs, self.work)

    @cached_property
    def keep(self) -> list[str]:
        """What passes from one worktree of the pool to the next. Without any, no pool is used."""
        patterns = self.site.footing.project.keep if self.site.may_use_pool else []
        return rooted(patterns, self.repository.prefix)

    def worktree(self, name: str) -> Tree:
        return self._remote(name) or self.repository.worktree(places.locate(self._entry(name)))

    def take_worktree(self, name: str) -> Tree:
        """As `worktree`, for one that is about to be prepared."""
        return self._remote(name) or self.repository.worktree(self._reserve(name, "agent"))

    def give_back(self, name: str) -> None:
        """One that cannot be saved stays, and is tried again when the work is finished."""
        if (entry := self._entry(name)).is_symlink():
            with suppress(GitError, OSError):
                remove_worktree(self.repository, self.site.key, entry)

    def ignored_work(self, name: str) -> IgnoredWork | None:
        remote = self._remote(name)
        found = (remote or self.worktree(name)).ignored_work()
        folder = set_aside.folder_for(remote.path if remote else self._entry(name))
        return IgnoredWork(**dict(found), folder=str(folder)) if found.files else None

    def check_worktree(self) -> CheckTree:
        """The site has one for each lane, on each machine."""
        name = CHECK_WORKTREE + self.lane_suffix
        if remote := self.machines.check_worktree(self.site, self.unit, name, self.work):
            return remote
        return self.repository.check_worktree(self._reserve(name, "check"))

    def leave_check_worktree(self, worktree: CheckTree) -> None:
        entry = self._entry(CHECK_WORKTREE + self.lane_suffix)
        if entry.is_symlink() and worktree.folder.is_relative_to(entry.readlink()):
            remove_worktree(self.repository, self.site.key, entry)
        else:
            worktree.discard()

    def setting(self, worktree: SetUpTree, copy: Wanted) -> str:
        """A digest of all but the commit and the commands that could change what they do."""
        return derived_id(
            worktree.surroundings(copy),
            self.workspace.id,
            self.workspace.search_path,
            self.environment.seen_by(self.workspace, self.site.variables).variables,
        )

    def prepare(
        self, worktree: Tree, commit: str, branch: str | None = None, subject: str = ""
    ) -> None:
        worktree.create(commit, branch, self.site.footing.project.copy_patterns, self.keep)
        try:
            self.set_up(worktree, self.site.under_settings(subject or commit))
        except SetupFailed as failure:
            command = f"tutti {self.site.reload_command} {self.site.short_id} --reload"
            fix = f"If {PROJECT_FILE} is wrong, the user can correct it and run `{command}`."
            raise SetupFailed(f"{failure}\n{fix}") from None
        if self.site.footing.project.setup or self.keep:
            worktree.note_setup()

    def set_up(self, worktree: Tree, subject: str) -> None:
        """Once for each `subject`, which is usually the commit."""
        # A worktree that had to be made again needs its setup again.
        made_at, setup = worktree.made_at, self.site.footing.project.setup
        for index, command in enumerate(setup):
            scope = derived_id("setup", worktree.path.name, made_at, subject, index)
            position = sum(bool(each.inputs) for each in setup[:index])
            skippable = self.keep and command.inputs
            if skippable and self._skips(worktree, setup[: index + 1], position, scope):
                continue
            ran = self.run(self.spec(command, scope, worktree.folder, "setup"), worktree.folder)
            if not ran.passed:
                raise SetupFailed(ran.as_setup_failure(command))
            if skippable:
                worktree.end_setup(position, self.keep)

    def run(self, spec: JobSpec, folder: Path) -> Ran:
        """To its end, and again if its runner dies. `folder` is the workspace's."""
        deaths = 0
        for attempt in itertools.count(1):
            own = replace(spec, id=f"{spec.id}-{attempt}")
            own = self.environment.for_command(
                own, self.workspace, self.site.variables, str(folder)
            )
            outcome = self.jobs.run(own, self.work)
            # A job that had ended before the interruption is passed over, to reach a live one.
            if outcome.status == "canceled" and self.work.interrupted:
                raise Interrupted
            deaths += outcome.status == "interrupted"
            if outcome.status not in ("canceled", "interrupted") or deaths > RERUNS:
                break
        return Ran(own.id, outcome, restarted=attempt > 1)

    def spec(self, command: Command, scope: str, folder: Path, purpose: Purpose) -> JobSpec:
        """There is one job for each `scope`."""
        return JobSpec(
            id=f"{job_prefix(self.site.key)}-{scope}",
            program="tutti.jobs.command:run",
            cwd=os.path.normpath(folder / command.cwd),
            payload={"argv": command.argv},
            env=command.env,
            timeout_seconds=command.timeout_ms / 1000,
            reach={"purpose": purpose},
        )

    def _skips(self, worktree: Tree, so_far: list[Command], position: int, scope: str) -> bool:
        prefix = self.repository.prefix
        setting = self.setting(worktree, {prefix: self.site.footing.project.copy_patterns})
        definition = derived_id(setting, self.keep, [each.model_dump() for each in so_far])
        inputs = rooted(so_far[-1].inputs, prefix)
        return not worktree.begin_setup(position, definition, inputs, self.keep, scope)

    def _remote(self, name: str) -> Tree | None:
        return self.machines.worktree(self.site, self.unit, name, self.work)

    def _entry(self, name: str) -> Path:
        return worktrees_of(self.environment.state, self.site.key) / name

    def _reserve(self, name: str, pool: places.Pool) -> Path:
        state, entry = self.environment.state, self._entry(name)
        return places.reserve(state, entry, self.repository, pool, self.keep)


@dataclass(frozen=True)
class Benches:
    """The maker of a `Bench` for each site and effect."""

    db: Database
    jobs: Jobs
    environment: JobEnvironment
    machines: Machines

    def at(self, site: Site, work: Work, unit: str = "", lane: int = 0) -> Bench:
        with self.db.read() as reader:
            workspace = workspaces.require(reader, site.workspace_id)
        return Bench(
            self.db, site, workspace, self.jobs, self.environment, work, self.machines, unit, lane
        )
