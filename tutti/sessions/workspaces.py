"""The folders that Tutti works on."""

import uuid
from pathlib import Path
from typing import Annotated

from pydantic import Field

from tutti.agents.catalog import Place
from tutti.config.checkout_mark import Mark
from tutti.config.paths import search_path_without_virtualenv
from tutti.lib.errors import Refusal
from tutti.lib.ids import derived_id
from tutti.lib.model import Model
from tutti.storage.database import Database, Reader
from tutti.storage.table import Table

Environment = Annotated[
    str | None,
    Field(
        exclude=True,
        repr=False,
        description="The variables for the work's jobs, as `env -0 | base64` prints them.",
    ),
]
"""In a request. It is in no dump, and so in no digest that would refuse a retry."""


class Workspace(Model):
    """A folder in which the user runs Tutti."""

    id: str
    name: str
    path: str
    search_path: str = ""
    """The `PATH` of the last operator command here."""
    variables: str = ""
    """Names the frozen variables of the last command that started work or opened the app here."""
    checkout: Mark | None = None
    """Of the checkout that it was in at the last command here."""

    @property
    def place(self) -> Place:
        return Place(
            self.path, self.search_path or search_path_without_virtualenv(), self.variables
        )


WORKSPACES = Table("workspaces", Workspace, lambda workspace: workspace.id)


def folder_at(path: str) -> Path:
    try:
        folder = Path(path).resolve(strict=True)
    except (OSError, ValueError):
        folder = None
    if not (folder and Path(path).is_absolute() and folder.is_dir()):
        raise Refusal("malformed_request", f"path must be the absolute path of a folder: {path!r}")
    return folder


def register(
    db: Database, folder: Path, name: str = "", search_path: str = "", checkout: Mark | None = None
) -> Workspace:
    with db.write() as tx:
        known = WORKSPACES.select(tx, "path = ?", str(folder))
        workspace = known[0] if known else _new(tx, folder)
        workspace.checkout = checkout or workspace.checkout
        workspace.name = name or workspace.name
        workspace.search_path = search_path or workspace.search_path
        WORKSPACES.put(tx, workspace)
    return workspace


def _new(reader: Reader, folder: Path) -> Workspace:
    id = derived_id("workspace", str(folder))
    moved_away = WORKSPACES.get(reader, id)
    return Workspace(id=str(uuid.uuid4()) if moved_away else id, name=folder.name, path=str(folder))


def note_variables(db: Database, id: str, variables: str) -> None:
    with db.write() as tx:
        WORKSPACES.put(tx, require(tx, id).model_copy(update={"variables": variables}))


def require(reader: Reader, id: str) -> Workspace:
    if workspace := WORKSPACES.get(reader, id):
        return workspace
    raise Refusal("workspace_not_found", f"There is no workspace {id!r}. List /v1/workspaces.")
