"""Lets work follow its repository when that is renamed or moved.

A checkout carries a mark, and so does a copy of it. Of the two, the one that is still where the
workspace remembers it is the original.
"""

import json
import logging
import threading
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from tutti.admin import stored_paths
from tutti.admin.recovery import Recovery
from tutti.config.checkout_mark import Mark, file_of, read_mark, top_of
from tutti.config.paths import StateDir
from tutti.git import GitError, Repository
from tutti.lib.files import write_durably
from tutti.sessions import workspaces
from tutti.sessions.workspaces import WORKSPACES, Workspace
from tutti.storage.database import Database, Transaction
from tutti.worktrees import places

log = logging.getLogger(__name__)

_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Registrar:
    """The registrar of workspaces, which knows a checkout again after it was moved."""

    db: Database
    state: StateDir
    recovery: Recovery

    def register(self, path: str, name: str = "", search_path: str = "") -> Workspace:
        """The workspace of a folder, which is an earlier one if its repository was moved here."""
        folder = workspaces.folder_at(path)
        with _one_at_a_time:
            mark = self._recognize(top) if (top := top_of(folder)) else None
            return workspaces.register(self.db, folder, name, search_path, mark)

    def _recognize(self, top: Path) -> Mark | None:
        found = read_mark(top)
        with self.db.read() as reader:
            same = "json_extract(body, '$.checkout.id') = ?"
            known = WORKSPACES.select(reader, same, found.id) if found else []
        before = Path(known[0].checkout.path) if known and known[0].checkout else top
        is_copy = before != top and before.resolve() != top and _id_at(before) == _id_at(top)
        if before != top and not is_copy:
            self._follow(before, top)
        mark = Mark(found.id if found and not is_copy else str(uuid.uuid4()), str(top))
        with suppress(OSError):
            if mark != found:
                write_durably(file_of(top), json.dumps(asdict(mark)).encode())
            return mark
        return None

    def _follow(self, old: Path, new: Path) -> None:
        """The database changes last, so after a crash the next command does it all again."""
        try:
            if repository := Repository.find(new):
                entries = self.state.worktrees.glob("*/*")
                repository.reconnect_worktrees(old, map(places.locate, entries))
        except (GitError, OSError) as error:
            log.warning("Could not reconnect the worktrees of %s: %s", new, error)
        with self.db.write() as tx:
            _move_paths(tx, old, new)
        log.info("%s was moved to %s, and its work has followed", old, new)
        self.recovery.retry_failures(dry_run=False)


def _move_paths(tx: Transaction, old: Path, new: Path) -> None:
    """A path has one workspace, so that of a repository which was here before takes the old one."""
    aside = Path("/", str(uuid.uuid4()))
    stored_paths.rewrite(tx, old, aside)
    if any(Path(each.path).is_relative_to(new) for each in WORKSPACES.select(tx)):
        stored_paths.rewrite(tx, new, old)
    stored_paths.rewrite(tx, aside, new)
    for workspace in WORKSPACES.select(tx, "path = ?", str(new)):
        if workspace.name == old.name:
            WORKSPACES.put(tx, workspace.model_copy(update={"name": new.name}))


def _id_at(top: Path) -> str | None:
    return mark.id if (mark := read_mark(top)) else None
