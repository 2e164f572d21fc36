"""What a custom workflow, forge or workspace is written with. See docs/sdk.md."""

from tutti.autopilot.errors import Blocked, Failed
from tutti.autopilot.model import Attempt, FileSnapshot, Invocation
from tutti.autopilot.operations import Operations
from tutti.autopilot.settings import Profile, ProjectSettings, Stage
from tutti.autopilot.workflow import default_workflow
from tutti.autopilot.workspaces import Checkout, Workspace, Worktrees
from tutti.forges import (
    AuthFailed,
    ChangeRequest,
    Draft,
    Forge,
    PublishedReview,
    RateLimited,
    Rejected,
    Review,
    StaleHead,
    Ticket,
    Transient,
)

__all__ = [
    "Attempt",
    "AuthFailed",
    "Blocked",
    "ChangeRequest",
    "Checkout",
    "Draft",
    "Failed",
    "FileSnapshot",
    "Forge",
    "Invocation",
    "Operations",
    "Profile",
    "ProjectSettings",
    "PublishedReview",
    "RateLimited",
    "Rejected",
    "Review",
    "Stage",
    "StaleHead",
    "Ticket",
    "Transient",
    "Workspace",
    "Worktrees",
    "default_workflow",
]
