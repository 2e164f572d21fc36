"""What a verdict is to run: the settings of the workspace, and of each other folder touched."""

import posixpath
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from tutti.checks.model import CheckResult
from tutti.config.project import PROJECT_FILE, Command, Neighbour, Project
from tutti.git.patterns import rooted


@dataclass
class Recipe:
    """The setup, checks and file patterns that one verdict needs.

    A `cwd` is relative to the workspace's folder, and a pattern to the repository's top.
    """

    setup: list[Command] = field(default_factory=list)
    checks: list[Command] = field(default_factory=list)
    copy: dict[str, list[str]] = field(default_factory=dict)
    keep: list[str] = field(default_factory=list)
    unreadable: list[CheckResult] = field(default_factory=list)
    """Stands for the checks of each folder whose settings cannot be read."""

    def needed_for(self, wanted: Collection[int]) -> list[int]:
        """With the checks before them, whose output they may read, unless one is `parallel`."""
        last = max((index for index in wanted if not self.checks[index].parallel), default=-1)
        return [
            index
            for index, check in enumerate(self.checks)
            if index in wanted or (index < last and not check.parallel)
        ]


def recipe_for(project: Project, prefix: str, touched: Iterable[str], *, final: bool) -> Recipe:
    """A file belongs to the nearest folder with settings. The workspace's own always count."""
    folders = {each.folder: each for each in project.neighbours}
    if project.configured or project.checks:
        folders[prefix] = Neighbour(folder=prefix, **dict(project))
    owners = {prefix, *(_nearest(path, folders) for path in touched)}
    recipe = Recipe(copy={prefix: project.copy_patterns})
    for folder, settings in sorted(folders.items()):
        if folder not in owners:
            continue
        recipe.setup += [_moved(each, folder, prefix) for each in settings.setup]
        recipe.checks += [
            _moved(each, folder, prefix)
            for each in settings.checks
            if final or each.when == "always"
        ]
        recipe.copy[folder] = settings.copy_patterns
        recipe.keep += rooted(settings.keep, folder)
        if settings.problem:
            name = posixpath.join(folder, PROJECT_FILE)
            recipe.unreadable.append(
                CheckResult(name=name, command="", status="error", detail=settings.problem)
            )
    return recipe


def could_not_run(checks: Sequence[Command], why: str) -> list[CheckResult]:
    return [
        CheckResult(name=each.name, command=shlex.join(each.argv), status="error", detail=why)
        for each in checks
    ]


def _nearest(path: str, folders: Collection[str]) -> str | None:
    above = ("/".join(parent.parts) for parent in PurePosixPath(path).parents)
    return next((folder for folder in above if folder in folders), None)


def _moved(command: Command, folder: str, prefix: str) -> Command:
    where = "" if folder == prefix else f" (in {folder or 'the top folder'})"
    return command.model_copy(
        update={
            "name": command.name + where,
            "cwd": posixpath.relpath(f"/{folder}/{command.cwd}", f"/{prefix}"),
            "inputs": rooted(command.inputs, folder),
        }
    )
