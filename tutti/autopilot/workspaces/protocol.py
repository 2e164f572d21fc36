"""What autopilot needs from a workspace."""

from typing import Protocol, runtime_checkable

from tutti.autopilot.model import Attempt, FileSnapshot


@runtime_checkable
class Workspace(Protocol):
    """The files of one project's attempts.

    Any call may be cut off and made again, on a new object. One that finds what it did not
    expect raises `Blocked`, and none may discard a file.
    """

    @property
    def isolated(self) -> bool:
        """Whether each attempt gets a new folder, in which the project's setup then runs."""

    def check(self) -> None:
        """Raise unless another attempt could start."""

    def prepare(self, attempt: Attempt) -> FileSnapshot:
        """A Git working tree with the base branch as the remote has it, on the attempt's branch."""

    def inspect(self, attempt: Attempt) -> FileSnapshot:
        """The files as they are, after a stage that was meant to change them."""

    def verify(self, attempt: Attempt) -> None:
        """Raise unless the files are still those of `attempt.snapshot`."""

    def commit(self, attempt: Attempt, message: str) -> FileSnapshot:
        """Make one commit of the snapshot's tree, on the snapshot's head."""

    def push(self, attempt: Attempt) -> None:
        """Have the remote's branch be at the snapshot's head, without overwriting anything."""

    def release(self, attempt: Attempt) -> None:
        """The attempt has ended, perhaps before `prepare` did. `attempt.ending` says how."""
