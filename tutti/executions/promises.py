"""The effects that an execution promises, and the reports that workers send back."""

from dataclasses import dataclass

from actors import Message
from tutti.executions.evidence import Verification
from tutti.runtime.change import Effect


@dataclass(frozen=True)
class IssueEffect(Effect):
    """The base of an execution's effects."""

    issue_id: str

    @property
    def subject(self) -> str:
        return self.issue_id


@dataclass(frozen=True)
class Numbered(IssueEffect):
    """An effect that comes many times for one Issue."""

    issue_key: str
    number: int

    @property
    def key(self) -> str:
        return f"{self.issue_key}:{self.number}"


@dataclass(frozen=True)
class OpensSession(IssueEffect):
    """The base of the effects that give a session a turn."""

    session_id: str
    submit_id: str

    @property
    def key(self) -> str:
        return self.submit_id

    @property
    def queue(self) -> str:
        return self.session_id


@dataclass(frozen=True)
class Verify(Numbered, kind="verify"):
    """The effect that merges and checks the work behind a checkpoint."""

    checkpoint_id: str
    head: str | None
    lane: int = 0

    @property
    def queue(self) -> str:
        return f"verify:{self.issue_key}" + f":{self.lane}" * bool(self.lane)


@dataclass(frozen=True)
class Merged(Message[None]):
    """The report of a merge. It comes before the checks, so the next result can merge on top."""

    checkpoint_id: str
    number: int
    commit: str


@dataclass(frozen=True)
class Verified(Message[None]):
    """The report of `Verify`."""

    checkpoint_id: str
    number: int
    verification: Verification | None
    """Absent if it was interrupted."""


@dataclass(frozen=True)
class PublishHead(Numbered, kind="publish_head"):
    """The effect that moves the result branch to the accepted work."""

    commit: str

    @property
    def queue(self) -> str:
        return f"publish:{self.issue_key}"


@dataclass(frozen=True)
class Published(Message[None]):
    """The report of `PublishHead`."""

    commit: str
    note: str | None
    """Why the result branch was left where it was."""


@dataclass(frozen=True)
class DeliverWake(OpensSession, kind="wake"):
    """The effect that wakes the source."""


@dataclass(frozen=True)
class LaunchReview(OpensSession, kind="launch_review"):
    """The effect that starts an independent Goal Review."""

    review_id: str


@dataclass(frozen=True)
class WatchdogDue(Numbered, kind="watchdog"):
    """The watchdog's timer."""


@dataclass(frozen=True)
class RoomFreed(Numbered, kind="room_freed"):
    """The effect that tells an execution that there may be room for a Run."""


@dataclass(frozen=True)
class ModeIsOn(Numbered, kind="mode_is_on"):
    """The effect that tells a waiting repair that Tutti Mode is on again."""


@dataclass(frozen=True)
class WindDown(Numbered, kind="wind_down"):
    """The step of an archive that ends whatever still works."""


@dataclass(frozen=True)
class WorkEnded(Numbered, kind="work_ended"):
    """The fact that an execution has completed, or that its source gave up."""


@dataclass(frozen=True)
class RemoveWorktrees(Numbered, kind="remove_worktrees"):
    """The effect that removes an Issue's worktrees.

    `number` is the revision of its graph at which it finished, or 0 if it was deleted.
    """

    workspace_path: str

    @property
    def queue(self) -> str:
        """That of its checks, which need a worktree again if a new task reopens the Issue."""
        return f"verify:{self.issue_key}"


@dataclass(frozen=True)
class IssueCreated(IssueEffect, kind="issue_created"):
    """The fact that an accepted plan has its Issue, for the workflow."""

    workflow_id: str

    @property
    def key(self) -> str:
        return self.workflow_id
