"""What Tutti knows of one worktree. It lies in a folder that no job can write."""

import os
from pathlib import Path
from typing import Self

from pydantic import ConfigDict

from tutti.lib.files import write_durably
from tutti.lib.model import Model

FILE = "tutti.json"


class Record(Model):
    """Tutti's own record of a worktree.

    Written last when a worktree is made, and deleted first when it is removed.
    """

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    start: str
    """Every result descends from it."""
    branch: str | None
    copied: list[bytes]
    by_setup: list[bytes] | None = None
    """What setup changed, once that is known."""
    ignored_after_setup: list[bytes] = []
    """Files, and folders with a slash."""
    worked_since_ns: int | None = None
    """Fixed by the first save. Until then, it is when this record was written."""
    left_out: list[bytes] = []
    """What the agent made and the latest save did not take, though Git does not ignore it."""
    saved_as: str = ""
    """The ref that the latest save was to be held by."""
    staged_as: str = ""
    """A digest of the index and the tree that the latest save came to."""
    all_resolved: bool | None = None
    """How the agent left the latest merge, once that is known."""
    disposable: bool = False
    """No agent works in it, so its files are nobody's work."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / FILE).read_bytes())

    def write(self, folder: Path) -> None:
        write_durably(folder / FILE, self.model_dump_json().encode())

    def work_began_ns(self, folder: Path) -> int:
        return self.worked_since_ns or (folder / FILE).stat().st_mtime_ns


def names(stored: list[bytes]) -> set[str]:
    return set(map(os.fsdecode, stored))
