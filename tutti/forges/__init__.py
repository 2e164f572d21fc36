"""GitHub and GitLab behind one protocol, which another forge can implement too."""

from tutti.config.hosting import Hosting
from tutti.forges.describing import draft_template, draft_text
from tutti.forges.errors import (
    AuthFailed,
    ForgeError,
    RateLimited,
    Rejected,
    StaleHead,
    Transient,
)
from tutti.forges.locating import hosting_of
from tutti.forges.model import (
    ChangeRequest,
    Ci,
    CiJob,
    Draft,
    DraftState,
    Finding,
    PublishedReview,
    Remark,
    Review,
    Thread,
    Ticket,
)
from tutti.forges.protocol import Forge, WatchingForge, ensure_draft, watching
from tutti.forges.text import inert, inert_plain

__all__ = [
    "AuthFailed",
    "ChangeRequest",
    "Ci",
    "CiJob",
    "Draft",
    "DraftState",
    "Finding",
    "Forge",
    "ForgeError",
    "Hosting",
    "PublishedReview",
    "RateLimited",
    "Rejected",
    "Remark",
    "Review",
    "StaleHead",
    "Thread",
    "Ticket",
    "Transient",
    "WatchingForge",
    "connect",
    "draft_template",
    "draft_text",
    "ensure_draft",
    "hosting_of",
    "inert",
    "inert_plain",
    "watching",
]


def connect(hosting: Hosting) -> WatchingForge:
    """The forge that the settings name. Nothing is sent, and no token is read, before a call."""
    # Most daemons never call a forge, and need not wait for httpx to load.
    if hosting.provider == "github":
        from tutti.forges.github import GitHub

        return GitHub(hosting)
    from tutti.forges.gitlab import GitLab

    return GitLab(hosting)
