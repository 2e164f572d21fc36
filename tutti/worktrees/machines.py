"""The seam between work and the machine that it is on.

A folder on a worker is written `NAME:/path`. A job goes where its folder is, and so a session stays
with the worker that holds its conversation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tutti.git.copying import Wanted
from tutti.git.ignored import IgnoredFiles
from tutti.git.merging import Merging
from tutti.jobs.host import Follower
from tutti.lib.errors import Refusal
from tutti.sessions.workspaces import Workspace
from tutti.worktrees.model import Site

LOCAL = "local"
"""The name of the daemon's own machine."""


class Interrupted(Exception):
    """The work is no longer wanted, and its job has ended."""


class Lost(Refusal):
    """The machine that has the work was given up."""

    def __init__(self, message: str) -> None:
        super().__init__("worker_unavailable", message)


@dataclass(frozen=True)
class MachineNeeds:
    """What a piece of work needs of the machine that takes it."""

    agent: str = ""
    ticket: str = ""
    """That of the round for whose duration it takes a slot."""
    worker: str = ""
    label: str = ""


class SetUpTree(Protocol):
    """What setup needs of any worktree."""

    @property
    def folder(self) -> Path: ...
    def surroundings(self, copy: Wanted) -> str: ...
    def begin_setup(
        self,
        position: int,
        definition: str,
        inputs: Sequence[str],
        keep: Sequence[str],
        occasion: str = "",
    ) -> bool: ...
    def end_setup(self, position: int, keep: Sequence[str]) -> None: ...


class Tree(SetUpTree, Protocol):
    """A `Worktree`, on any machine."""

    @property
    def path(self) -> Path: ...
    @property
    def ready(self) -> bool: ...
    @property
    def made_at(self) -> int: ...
    def create(
        self, commit: str, branch: str | None, copy: Sequence[str] = (), keep: Sequence[str] = ()
    ) -> None: ...
    def note_setup(self) -> None: ...
    def ignored_work(self) -> IgnoredFiles: ...
    def merge_in(self, commit: str, ref: str) -> Merging: ...
    def take_up(self, commit: str, ref: str, known: Sequence[str] = ()) -> str: ...
    def all_resolved(self) -> bool: ...
    def save(self, message: str, ref: str, bases: Sequence[str] = ()) -> str: ...


class CheckTree(SetUpTree, Protocol):
    """A `CheckWorktree`, on any machine."""

    def reset(self, commit: str, copy: Wanted, keep: Sequence[str]) -> bool: ...
    def discard(self) -> None: ...


class Machines(Protocol):
    """The machines that work can be on.

    A unit is what stays on one machine: a Run, a solo task or a final check.

    A call may wait for a silent machine, so effects that make one belong in the `job` lane.
    """

    def require_possible(self, workspace: Workspace, needs: MachineNeeds) -> None:
        """Refuse needs that no machine could ever meet."""

    def place(self, site: Site, unit: str, needs: MachineNeeds, follower: Follower) -> None:
        """Wait for a slot, on the machine that the unit already has if it has one."""

    def worktree(self, site: Site, unit: str, name: str, follower: Follower) -> Tree | None:
        """None for a unit on this machine."""

    def check_worktree(
        self, site: Site, unit: str, name: str, follower: Follower
    ) -> CheckTree | None:
        """The one that all the site's units on this unit's machine share."""

    def vacate(self, key: str, follower: Follower) -> None:
        """Have other machines remove what they hold of a site, and wait until they have."""

    def discard(self, key: str, dry_run: bool = False) -> list[str]:
        """The same, whenever they can. Returns their folders."""
