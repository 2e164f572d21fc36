"""What a custom workflow, forge, workspace or agent adapter is written with. See docs/sdk.md."""

from tutti.agents.interface import (
    Adapter,
    AgentOptions,
    Choice,
    ConversationOpened,
    Host,
    PermissionMode,
    Question,
    Text,
    ToolEnded,
    ToolStarted,
    TurnEnd,
    TurnRequest,
    Usage,
)
from tutti.autopilot.errors import Blocked, Failed
from tutti.autopilot.model import Attempt, FileSnapshot, Invocation
from tutti.autopilot.operations import Operations
from tutti.autopilot.settings import Profile, ProjectSettings, Stage
from tutti.autopilot.workflow import default_workflow
from tutti.autopilot.workspaces import Checkout, Workspace, Worktrees
from tutti.config.settings import AgentConfig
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
    "Adapter",
    "AgentConfig",
    "AgentOptions",
    "Attempt",
    "AuthFailed",
    "Blocked",
    "ChangeRequest",
    "Checkout",
    "Choice",
    "ConversationOpened",
    "Draft",
    "Failed",
    "FileSnapshot",
    "Forge",
    "Host",
    "Invocation",
    "Operations",
    "PermissionMode",
    "Profile",
    "ProjectSettings",
    "PublishedReview",
    "Question",
    "RateLimited",
    "Rejected",
    "Review",
    "Stage",
    "StaleHead",
    "Text",
    "Ticket",
    "ToolEnded",
    "ToolStarted",
    "Transient",
    "TurnEnd",
    "TurnRequest",
    "Usage",
    "Workspace",
    "Worktrees",
    "default_workflow",
]
