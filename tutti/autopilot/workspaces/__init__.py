"""Where an attempt's files are, and how they become a pushed commit."""

from tutti.autopilot.workspaces.checkout import Checkout
from tutti.autopilot.workspaces.protocol import Workspace
from tutti.autopilot.workspaces.worktrees import Worktrees

__all__ = ["Checkout", "Workspace", "Worktrees"]
