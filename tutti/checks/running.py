"""Running a recipe once, in a worktree or in place."""

import shlex
import signal
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tutti.checks.model import CheckResult, CheckStatus
from tutti.checks.recipe import Recipe, could_not_run
from tutti.checks.store import Memory
from tutti.config.project import Command
from tutti.jobs.model import Outcome
from tutti.lib.ids import derived_id
from tutti.lib.model import Model
from tutti.worktrees.bench import Bench, Ran
from tutti.worktrees.machines import CheckTree

PROGRAM = "tutti.checks.program:run"

KEPT = "files were kept from an earlier check"
COMPANY = "another job ran beside it"
SIGNAL = "a signal that Tutti did not send ended it"

_STOPS = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
_STOPPED = {*(-each for each in _STOPS), *(128 + each for each in _STOPS)}
"""Exit statuses: a shell or npm reports its child's signal as 128 more."""
_NO_PROGRAM = {126, 127}


class Tried(Model):
    """The result of one run of a check, with any reason to doubt it."""

    result: CheckResult
    doubt: str = ""
    """Why a failure may not be the commit's fault."""


@dataclass(frozen=True)
class Runner:
    """The runner of one recipe's setup and checks.

    Each `name` is run once, so after a crash its jobs are found and not repeated.
    """

    bench: Bench
    recipe: Recipe
    memory: Memory

    def in_worktree(
        self,
        name: str,
        wanted: Collection[int],
        worktree: CheckTree,
        commit: str,
        setting: str,
        may_keep: bool,
    ) -> dict[int, Tried]:
        """`setting` stands for all else that could change what setup installs."""

        def run() -> dict[int, Tried]:
            keep = self.recipe.keep if may_keep else []
            reset = partial(worktree.reset, commit, self.recipe.copy, keep)
            kept = self.memory.once(f"{name}:reset", bool, reset)
            skipped, failure = self._set_up(name, worktree, setting)
            if failure:
                why, doubt = failure
                results = could_not_run(self.recipe.checks, why)
                tried = {index: Tried(result=results[index], doubt=doubt) for index in wanted}
            else:
                tried = self._check(name, wanted, worktree.folder)
            for each in tried.values():
                each.doubt = each.doubt or KEPT * (kept or skipped)
            return tried

        return self.memory.once(name, dict[int, Tried], run)

    def in_place(self, name: str, wanted: Collection[int], folder: Path) -> dict[int, Tried]:
        # Stores the nonce before any job bears it.
        self.memory.once("begun", bool, lambda: True)
        return self._check(name, wanted, folder)

    def _set_up(
        self, name: str, worktree: CheckTree, setting: str
    ) -> tuple[bool, tuple[str, str] | None]:
        """Whether a command was skipped. If one failed, also why, and any doubt of that."""
        setup, keep, skipped = self.recipe.setup, self.recipe.keep, False
        for index, command in enumerate(setup):
            position = sum(bool(each.inputs) for each in setup[:index])
            if command.inputs:
                so_far = [each.model_dump() for each in setup[: index + 1]]
                definition = derived_id(setting, keep, so_far)
                begin = partial(worktree.begin_setup, position, definition, command.inputs, keep)
                if not self.memory.once(f"{name}:setup:{index}", bool, begin):
                    skipped = True
                    continue
            scope = derived_id(self.memory.nonce, name, "setup", index)
            spec = self.bench.spec(command, scope, worktree.folder, "setup-for-checks")
            ran = self.bench.run(spec, worktree.folder)
            if not ran.passed:
                return skipped, (ran.as_setup_failure(command), _doubt(ran))
            if command.inputs:
                worktree.end_setup(position, keep)
        return skipped, None

    def _check(self, name: str, wanted: Collection[int], folder: Path) -> dict[int, Tried]:
        tried = {}
        for index in self.recipe.needed_for(wanted):
            check = self.recipe.checks[index]
            scope = derived_id(self.memory.nonce, name, index)
            spec = self.bench.spec(check, scope, folder, "check")
            spec = replace(
                spec,
                program=PROGRAM,
                payload=spec.payload | {"report": check.report},
                lock="" if check.parallel else _lock_of(Path(self.bench.workspace.path)),
            )
            ran = self.bench.run(spec, folder)
            tried[index] = Tried(result=_result(check, ran), doubt=_doubt(ran))
        return tried


def _lock_of(workspace: Path) -> str:
    """The workspaces of one repository run each other's checks, so they take turns together."""
    tops = (each for each in (workspace, *workspace.parents) if (each / ".git").exists())
    return f"checks-{derived_id(str(next(tops, workspace)))}"


def _result(check: Command, ran: Ran) -> CheckResult:
    ended_by_itself = ran.outcome.status in ("completed", "failed")
    return CheckResult(
        name=check.name,
        command=shlex.join(check.argv),
        status=status_of(ran.outcome),
        detail="" if ran.passed else ran.complaint,
        exit_code=ran.outcome.result.get("exitCode") if ended_by_itself else None,
        duration_ms=int(ran.outcome.worked_seconds * 1000),
        job_id=ran.job_id,
        tests=ran.outcome.result.get("tests"),
    )


def status_of(outcome: Outcome) -> CheckStatus:
    if outcome.status in ("completed", "timed_out"):
        return "pass" if outcome.status == "completed" else "fail"
    code = outcome.result.get("exitCode")
    return "error" if code is None or code in _STOPPED | _NO_PROGRAM else "fail"


def _doubt(ran: Ran) -> str:
    code = ran.outcome.result.get("exitCode") or 0
    if ran.restarted or (ran.outcome.status == "failed" and (code < 0 or code in _STOPPED)):
        return SIGNAL
    return COMPANY * ran.outcome.had_company
