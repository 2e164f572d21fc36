"""The effects that an execution promises, and the reports that workers send back."""

from dataclasses import dataclass

from actors import Message
from tutti.executions.evidence import Verification
from tutti.runtime.change import Effect


@dataclass(frozen=True)
class IssueEffect(Effect):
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
    checkpoint_id: str
    head: str | None
    lane: int = 0

    @property
    def queue(self) -> str:
        return f"verify:{self.issue_key}" + f":{self.lane}" * bool(self.lane)


@dataclass(frozen=True)
class Merged(Message[None]):
    """Said before the checks run, so that the next result can be merged on top."""

    checkpoint_id: str
    number: int
    commit: str


@dataclass(frozen=True)
class Verified(Message[None]):
    checkpoint_id: str
    number: int
    verification: Verification | None
    """Absent if it was interrupted."""


@dataclass(frozen=True)
class PublishHead(Numbered, kind="publish_head"):
    commit: str

    @property
    def queue(self) -> str:
        return f"publish:{self.issue_key}"


@dataclass(frozen=True)
class Published(Message[None]):
    commit: str
    note: str | None
    """Why the result branch was left where it was."""


@dataclass(frozen=True)
class DeliverWake(OpensSession, kind="wake"):
    pass


@dataclass(frozen=True)
class LaunchReview(OpensSession, kind="launch_review"):
    review_id: str


@dataclass(frozen=True)
class WatchdogDue(Numbered, kind="watchdog"):
    pass


@dataclass(frozen=True)
class RoomFreed(Numbered, kind="room_freed"):
    pass


@dataclass(frozen=True)
class ModeIsOn(Numbered, kind="mode_is_on"):
    """For a repair that waits for Tutti Mode."""


@dataclass(frozen=True)
class WindDown(Numbered, kind="wind_down"):
    """The step of an archive that ends whatever still works."""


@dataclass(frozen=True)
class WorkEnded(Numbered, kind="work_ended"):
    """It completed, or its source gave up."""


@dataclass(frozen=True)
class RemoveWorktrees(Numbered, kind="remove_worktrees"):
    """Of an Issue that has finished at this revision of its graph, or 0 if it was deleted."""

    workspace_path: str

    @property
    def queue(self) -> str:
        """That of its checks, which need a worktree again if a new task reopens the Issue."""
        return f"verify:{self.issue_key}"


@dataclass(frozen=True)
class IssueCreated(IssueEffect, kind="issue_created"):
    workflow_id: str

    @property
    def key(self) -> str:
        return self.workflow_id
