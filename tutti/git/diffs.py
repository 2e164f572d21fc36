"""What changed between two commits, in bounded sizes."""

from collections.abc import Sequence

from tutti.core.model import Model
from tutti.git.command import Git, readable

MAX_LISTED_FILES = 100
PATCH_LIMIT = 1024 * 1024

_DEPENDENCY_FILES = (
    *("*.lock", "*.lockb", "*.lockfile", "*[.-]lock.json", "*-lock.yaml", "pylock*.toml"),
    *("package.json", "npm-shrinkwrap.json", "pnpm-workspace.yaml", "deno.json", "composer.json"),
    *("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "environment.y*ml"),
    *("*requirements*.txt", "requirements/*.txt", "constraints*.txt"),
    *("Cargo.toml", "go.mod", "go.sum", "go.work", "Gemfile", "*.gemspec", "mix.exs"),
    *("pom.xml", "*.gradle", "*.gradle.kts", "libs.versions.toml", "*.csproj", "*.fsproj"),
    *("Directory.Packages.props", "Package.swift", "Package.resolved", "Podfile", "pubspec.yaml"),
    *("conanfile.*", "vcpkg.json", ".gitmodules", ".tool-versions", ".nvmrc", ".python-version"),
)


class FileChange(Model):
    path: str = ""
    renamed_from: str = ""
    insertions: int = 0
    deletions: int = 0


class Diffstat(Model):
    files_changed: int = 0
    insertions: int = 0
    deletions: int = 0
    files: list[FileChange] = []
    """Only the first ones, by default a hundred. The totals count them all."""


class Patch(Model):
    text: str = ""
    truncated: bool = False


def _diff(old: str, new: str, *options: str) -> tuple[str, ...]:
    # Unlike `git diff`, this ignores the user's colours, prefixes and external tools.
    return ("diff-tree", "-r", *options, "--end-of-options", old, new, "--")


def diffstat(git: Git, old: str, new: str, listed: int, search: str) -> Diffstat:
    stat = Diffstat()
    records = iter(git.records(*_diff(old, new, "--numstat", "--find-renames", "-z")))
    for record in records:
        *counts, path = record.split("\t", 2)
        # The two names of a rename follow as records of their own.
        before, path = ("", path) if path else (next(records), next(records))
        if search.casefold() not in path.casefold():
            continue
        added, removed = (0 if count == "-" else int(count) for count in counts)
        stat.files_changed += 1
        stat.insertions += added
        stat.deletions += removed
        if len(stat.files) < listed:
            names = {"path": readable(path), "renamed_from": readable(before)}
            stat.files.append(FileChange(**names, insertions=added, deletions=removed))
    return stat


def patch(git: Git, old: str, new: str, paths: Sequence[str], limit: int) -> Patch:
    command = (*_diff(old, new, "--patch", "--find-renames"), *paths)
    output = git.using(GIT_LITERAL_PATHSPECS="1").first_bytes(*command, count=limit + 1)
    truncated = len(output) > limit
    if truncated:
        output = output[: output.rfind(b"\n", 0, limit) + 1]
    return Patch(text=output.decode(errors="replace"), truncated=truncated)


def dependencies_changed(git: Git, old: str, new: str) -> bool:
    anywhere = [f":(glob)**/{name}" for name in _DEPENDENCY_FILES]
    return git.ask(*_diff(old, new, "--quiet"), *anywhere) is None
