"""Lets a worktree of the pool keep its checked-out files, so that Git writes only what differs.

The index of the last checkout is held where no job can write. By the times and inodes in it, Git
rewrites each file that has been touched since. `admin` is the folder of Tutti's records.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from tutti.git import attributes, copying, diffs, settings
from tutti.git.command import Git, GitError, split
from tutti.lib.files import delete, sync, write_durably
from tutti.lib.ids import derived_id

FOLDER = "tutti-checkout"
CAREFUL = {"core.trustCtime": "true", "core.checkStat": "default"}


def conditions(checkout: Git, common: Path, commit: str, admin: Path) -> str:
    """A digest of all but its content that decides how Git writes a file."""
    with suppress(OSError, GitError):
        # In a large repository, a comparison is far quicker than a search for the attributes.
        last = (admin / FOLDER / "commit").read_text()
        if attributes.are_remembered(last) and not attributes.are_remembered(commit):
            attributes.carry_over(last, commit, diffs.changes(checkout, last, commit))
    theirs = settings.in_force(checkout)
    home = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
    named = os.path.expanduser(settings.value(theirs, "core.attributesfile"))
    files = [common / "info/attributes", named or home / "git/attributes"]
    return derived_id(
        attributes.files(checkout, commit),
        [(each.key, each.value) for each in theirs if each.key.startswith(("core.", "filter."))],
        copying.digest(checkout.folder, map(str, files)),
    )


def note(git: Git, admin: Path, commit: str, conditions: str) -> None:
    """Right after a checkout."""
    forget(admin)
    (folder := admin / FOLDER).mkdir()
    # With its time, by which Git knows the files that it must compare by content.
    sync(Path(shutil.copy2(git.git_folder / "index", folder)))
    (folder / "commit").write_text(commit)
    write_durably(folder / "paths", os.fsencode(git("ls-files", "-z")))
    write_durably(folder / "conditions", conditions.encode())


def forget(admin: Path) -> None:
    (admin / FOLDER / "conditions").unlink(missing_ok=True)
    delete(admin / FOLDER)


def fits(admin: Path, conditions: str) -> bool:
    file = admin / FOLDER / "conditions"
    return file.exists() and file.read_text() == conditions


def restore(git: Git, admin: Path) -> None:
    """Give a new repository the index that describes the files which stayed."""
    if (admin / FOLDER / "conditions").exists():
        shutil.copy2(admin / FOLDER / "index", git.git_folder)


def files(admin: Path) -> set[str]:
    """Those that may stay. Not `.gitattributes` and the like, which would steer the checkout."""
    if not (admin / FOLDER / "conditions").exists():
        return set()
    paths = split(os.fsdecode((admin / FOLDER / "paths").read_bytes()))
    return {path for path in paths if "/.git" not in path and not path.startswith(".git")}


def folder_mode(admin: Path) -> int:
    """That of a folder which Git has just made."""
    return (admin / FOLDER).stat().st_mode
