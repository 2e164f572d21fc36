"""A state folder as one ZIP file, and back."""

import json
import os
import re
import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from tutti.admin.inspection import damage, read_only
from tutti.admin.restoring import RestoreReport, stop_restored_work
from tutti.config.paths import StateDir
from tutti.lib.errors import Refusal
from tutti.lib.files import sync
from tutti.storage.database import pending_migrations

MANIFEST, FORMAT_VERSION = "tutti-backup.json", 1

# A job's other files stay out: its spec holds a token, and the rest is in the database.
_FILES = (
    "config.yaml",
    "autopilot.yaml",
    "tutti-mode-plans/*/revisions/*.md",
    "jobs/*/artifacts/*",
    "attachments/*/*",
)
_NAME = r"(?!\.)[^/]+"
_MEMBER = re.compile("|".join(re.escape(p).replace(r"\*", _NAME) for p in ("tutti.db", *_FILES)))


def back_up(state: StateDir, target: Path) -> None:
    if not state.database.exists():
        raise Refusal("not_found", f"There is nothing to back up: {state.database} does not exist.")
    if target.exists():
        raise Refusal("malformed_request", f"{target} exists. Choose another name.")
    if not target.parent.is_dir():
        raise Refusal("malformed_request", f"{target.parent} is not a folder. Create it first.")
    if not os.access(target.parent, os.W_OK):
        raise Refusal(
            "malformed_request", f"You may not write in {target.parent}. Choose another folder."
        )
    with _scratch_beside(target) as scratch:
        copy, draft = scratch / state.database.name, scratch / "backup.zip"
        _copy_database(state.database, copy)
        draft.touch(mode=0o600)
        with ZipFile(draft, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
            manifest = {"version": FORMAT_VERSION, "stateDir": str(state.root)}
            archive.writestr(MANIFEST, json.dumps(manifest))
            archive.write(copy, copy.name)
            # After the database, since a file is written before the row that names it.
            for path in (path for pattern in _FILES for path in state.root.glob(pattern)):
                name = path.relative_to(state.root).as_posix()
                with suppress(FileNotFoundError):
                    if _MEMBER.fullmatch(name):
                        archive.write(path, name)
        _publish(draft, target)


def restore(source: Path, state: StateDir) -> RestoreReport:
    """The folder is built aside and then renamed, so it is whole or not there."""
    if state.root.exists() and not (state.root.is_dir() and not any(state.root.iterdir())):
        raise Refusal(
            "malformed_request",
            f"{state.root} is not empty. Run `tutti down` and move it aside, or set "
            "TUTTI_STATE_DIR to a new folder.",
        )
    state.root.parent.mkdir(parents=True, exist_ok=True)
    with _scratch_beside(state.root) as scratch:
        draft = StateDir(scratch / "state")
        try:
            original = _unpack(source, draft)
            with read_only(draft.database) as connection:
                if harm := damage(connection):
                    raise sqlite3.DatabaseError(harm)
                pending_migrations(connection, source)
        except (BadZipFile, zlib.error, EOFError, RuntimeError, sqlite3.DatabaseError) as error:
            raise _unusable(source, str(error)) from None
        restore_report = stop_restored_work(draft, original, state)
        _publish(draft.root, state.root)
    return restore_report


def _copy_database(database: Path, copy: Path) -> None:
    try:
        with read_only(database) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
            harm = damage(target)
    except sqlite3.DatabaseError as error:
        harm = str(error)
    if harm:
        message = f"Cannot copy {database}: {harm}. Check the disk space, and run `tutti doctor`."
        raise Refusal("workspace_operation_failed", message)


def _unpack(source: Path, into: StateDir) -> StateDir:
    """Returns the state folder of which the backup was made."""
    with ZipFile(source) as archive:
        try:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["version"] > FORMAT_VERSION:
                message = f"{source} was written by a newer Tutti. Upgrade Tutti."
                raise Refusal("malformed_request", message)
            original = StateDir(Path(manifest["stateDir"]))
        except (KeyError, ValueError, TypeError):
            raise _unusable(source, f"it has no valid {MANIFEST}") from None
        names = set(archive.namelist()) - {MANIFEST}
        if strangers := sorted(name for name in names if not _MEMBER.fullmatch(name)):
            raise _unusable(source, f"it holds {strangers[0]!r}")
        if into.database.name not in names:
            raise _unusable(source, "it has no database")
        into.root.mkdir(mode=0o700)
        for name in names:
            (path := into.root / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(name) as packed, path.open("wb") as file:
                shutil.copyfileobj(packed, file)
            path.chmod(0o400 if path.is_relative_to(into.plans) else 0o600)
    return original


def _unusable(source: Path, cause: str) -> Refusal:
    return Refusal(
        "malformed_request",
        f"{source} is damaged, or is not from `tutti backup`: {cause}. Nothing was restored.",
    )


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    """On the same file system, so that a rename can finish the work."""
    with TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
        yield Path(scratch)


def _publish(draft: Path, target: Path) -> None:
    for path in (*draft.rglob("*"), draft):
        sync(path)
    draft.rename(target)
    sync(target.parent)
