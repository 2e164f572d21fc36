"""Reaching a verdict: the cache, a second run where there is doubt, and the base."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tutti.checks.model import CheckResult, FirstRun
from tutti.checks.recipe import could_not_run, recipe_for
from tutti.checks.running import Runner, Tried
from tutti.checks.store import Memory
from tutti.checks.tampering import Changes
from tutti.config.project import Command, Project
from tutti.lib.ids import derived_id
from tutti.worktrees.bench import Bench
from tutti.worktrees.machines import CheckTree
from tutti.worktrees.model import own_since

Results = dict[int, CheckResult]
"""By their position in the recipe."""


@dataclass(frozen=True)
class Request:
    """A request for a verdict on one commit."""

    id: str
    """Asking again with the same id, after a crash, goes on with the same jobs."""
    commit: str
    ends_work: bool
    """Then nothing is kept or skipped, and the `final` checks run too."""
    onto: str | None = None
    """The accepted work that the commit was merged onto, if it is not the base."""
    ignored_files: Callable[[], list[str]] = list
    """Finds what the agent wrote that the commit lacks."""
    afresh: bool = False
    """No earlier pass of the same files stands in for this commit's."""


def check(bench: Bench, request: Request) -> list[CheckResult]:
    """Check a commit as a fresh clone would. Raises `Interrupted` if it is no longer wanted."""
    repository, base = bench.repository, bench.site.footing.base_commit
    assert base
    changed_since = cache(lambda old: repository.changes(old, request.commit))
    project, final = bench.site.footing.project, request.ends_work
    touched = changed_since(base) if project.neighbours else {}
    recipe = recipe_for(project, repository.prefix, touched, final=final)
    if not recipe.checks:
        return recipe.unreadable
    runner, worktree = Runner(bench, recipe, _memory(bench, request.id)), bench.check_worktree()
    judge = _Judge(runner, worktree, request.ends_work)

    everything = range(len(recipe.checks))
    found = judge.verdict("work", request.commit, everything, not final, request.afresh)
    if red := [index for index, each in found.items() if each.status != "pass"]:
        on_base = judge.verdict("base", base, red, may_keep=False) if changed_since(base) else found
        ignored = request.ignored_files()
        for index in red:
            compare(found[index], on_base[index])
            found[index].ignored_files = ignored
    if request.ends_work:
        bench.leave_check_worktree(worktree)

    since = own_since(bench.site, repository, request.onto or base, request.commit)
    changes = Changes(repository, since, request.commit, changed_since(since))
    for index, command in enumerate(recipe.checks):
        found[index].changed_files = changes.behind(command)
    return [*(found[index] for index in sorted(found)), *recipe.unreadable]


def check_in_place(
    bench: Bench, id: str, folder: Path, *, final: bool, changes: Changes | None = None
) -> list[CheckResult]:
    """Check the files of a folder as they are, with no setup and no cache."""
    recipe = recipe_for(bench.site.footing.project, "", [], final=final)
    runner = Runner(bench, recipe, _memory(bench, id))
    found = _settled(
        lambda name, wanted: runner.in_place(name, wanted, folder), range(len(recipe.checks))
    )
    for index, result in found.items():
        result.in_place = True
        result.changed_files = changes.behind(recipe.checks[index]) if changes else []
    return [found[index] for index in sorted(found)]


def compare(result: CheckResult, base: CheckResult) -> None:
    """Note on a check that did not pass how it fares on the base."""
    result.on_base, result.base_detail = base.status, base.detail
    result.only_old_failures = result.no_worse_than(base)
    if result.tests and base.tests and base.tests.failed == len(base.tests.failed_names):
        old = set(base.tests.failed_names)
        result.new_failures = [name for name in result.tests.failed_names if name not in old]


def could_not_check(project: Project, why: str, *, final: bool) -> list[CheckResult]:
    """Never empty for a project with checks, since that would read as nothing to check."""
    checks = [each for each in project.checks if final or each.when == "always"]
    unknown = [Command(name="The checks", argv=[])] * project.has_checks
    return could_not_run(checks or unknown, why)


@dataclass(frozen=True)
class _Judge:
    runner: Runner
    worktree: CheckTree
    ends_work: bool

    def verdict(
        self, name: str, commit: str, wanted: Collection[int], may_keep: bool, afresh: bool = False
    ) -> Results:
        runner, memory = self.runner, self.runner.memory
        setting, keys, cached = memory.once(
            f"{name}:cache", tuple[str, dict[int, str], Results], lambda: self._look_up(commit)
        )
        cached = {} if afresh else cached

        def run(attempt: str, which: Collection[int]) -> dict[int, Tried]:
            keeps = may_keep and attempt == "first"
            return runner.in_worktree(
                f"{name}:{attempt}", which, self.worktree, commit, setting, keeps
            )

        fresh = _settled(run, [index for index in wanted if index not in cached])
        passes = {i: each for i, each in fresh.items() if i in keys and each.status == "pass"}
        if passes:
            memory.remember({keys[index]: each for index, each in passes.items()})
        return cached | fresh

    def _look_up(self, commit: str) -> tuple[str, dict[int, str], Results]:
        bench, recipe = self.runner.bench, self.runner.recipe
        setting = bench.setting(self.worktree, recipe.copy)
        common = [setting, bench.repository.tree_of(commit), self.ends_work, recipe.keep]

        def key(index: int) -> str:
            commands = [*recipe.setup, *(recipe.checks[i] for i in recipe.needed_for([index]))]
            return derived_id(common, [each.model_dump() for each in commands])

        keys = {index: key(index) for index, each in enumerate(recipe.checks) if each.cache}
        return setting, keys, self.runner.memory.passes(keys)


def _settled(
    run: Callable[[str, Collection[int]], dict[int, Tried]], wanted: Collection[int]
) -> Results:
    """Run the checks, and once more those whose failure is in doubt."""
    first = run("first", wanted) if wanted else {}
    found = {index: each.result for index, each in first.items()}
    doubted = [
        index for index, each in first.items() if each.doubt and each.result.status != "pass"
    ]
    for index, again in (run("second", doubted) if doubted else {}).items():
        if index in doubted and again.result.status == "pass":
            again.result.first_run = FirstRun(doubt=first[index].doubt, **dict(found[index]))
        # A check that only ran again for the sake of another cannot undo its own failure.
        if index in doubted or again.result.status != "pass":
            found[index] = again.result
    return found


def _memory(bench: Bench, id: str) -> Memory:
    return Memory(
        bench.db, bench.work, bench.site.key + bench.lane_suffix, bench.site.under_settings(id)
    )
