"""The permission modes of agents that have no sandbox, where Tutti answers each request."""

from tutti.agents.interface import PermissionMode, TurnRequest

READ_ONLY = PermissionMode(
    id="read-only",
    label="Read only",
    description="May read and search. Edits and commands are refused.",
    semantic="read-only",
)
SUPERVISED = PermissionMode(
    id="supervised",
    label="Supervised",
    description="Permission requests wait for you.",
    semantic="ask",
)
ACCEPT_EDITS = PermissionMode(
    id="accept-edits",
    label="Accept edits",
    description="Edits in the working folder are allowed. Other requests wait for you.",
    semantic="auto",
)
FULL_ACCESS = PermissionMode(
    id="full-access",
    label="Full access",
    description="Every permission request is allowed.",
    semantic="full-access",
)


def effective(request: TurnRequest, default: PermissionMode) -> str:
    if request.read_only:
        return READ_ONLY.id
    return request.settings.permission_mode_id or default.id
