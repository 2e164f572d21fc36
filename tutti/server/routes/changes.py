"""What changed between two commits of a workspace: the files, then one patch at a time."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from tutti.git import Diffstat, Patch, Repository
from tutti.lib.errors import Refusal
from tutti.lib.model import Model, RepositoryPath, WithoutNul
from tutti.server.routing import WORKSPACE, Paged, PageReply, Routes, sliced
from tutti.sessions.model import BaseChoice
from tutti.sessions.workspaces import Workspace
from tutti.worktrees.survey import Survey

route = Routes(f"{WORKSPACE}/changes")

LISTED_FILES = 1000

Commit = Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]
FilePath = Annotated[WithoutNul, Field(max_length=4096)]
ChangedPath = Annotated[RepositoryPath, Field(max_length=4096)]


class Between(Model):
    """Two commits to compare."""

    old: Commit
    new: Commit


class FilesQuery(Between):
    """Which changed files to list."""

    search: FilePath = ""


@route("GET", "")
def list_changed_files(workspace: Workspace, query: FilesQuery) -> Diffstat:
    """The first thousand files whose path holds `search`. The totals count all that do."""
    return _repository(workspace, query).diffstat(query.old, query.new, LISTED_FILES, query.search)


class Untracked(PageReply):
    """The untracked files that `wip` would commit."""

    files: list[str]


@route("GET", "/untracked")
def list_untracked_files(workspace: Workspace, query: Paged) -> Untracked:
    """Every untracked file that `wip` would commit now."""
    preview = Survey(Path(workspace.path), BaseChoice(wip=True)).preview()
    files, rest = sliced(preview.untracked_files, query)
    return Untracked(files=files, **rest)


class PatchQuery(Between):
    """Which file's patch to give."""

    path: Annotated[ChangedPath, Field(min_length=1)]
    renamed_from: ChangedPath = ""


@route("GET", "/patch")
def get_file_patch(workspace: Workspace, query: PatchQuery) -> Patch:
    """Cut at 1 MiB."""
    paths = [each for each in (query.path, query.renamed_from) if each]
    return _repository(workspace, query).patch(query.old, query.new, paths)


def _repository(workspace: Workspace, query: Between) -> Repository:
    repository = Repository.find(Path(workspace.path))
    if repository and repository.resolve(query.old) and repository.resolve(query.new):
        return repository
    raise Refusal("not_found", f"{workspace.path} does not hold both of these commits.")
