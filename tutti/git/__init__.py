"""Repositories, worktrees and merges, with Git as a subprocess.

Every call blocks, and may be repeated after a crash at any point. Only a `Target` changes the
user's checkout, index, HEAD or branches.
"""

from tutti.git.command import GitError, UnfitArgument, git_problem
from tutti.git.diffs import Diffstat, FileChange, Patch
from tutti.git.merging import Merge
from tutti.git.refs import slug
from tutti.git.refusals import RemoteRefused
from tutti.git.remotes import RemoteMoved
from tutti.git.repository import Repository
from tutti.git.worktree import Worktree

__all__ = [
    "Diffstat",
    "FileChange",
    "GitError",
    "Merge",
    "Patch",
    "RemoteMoved",
    "RemoteRefused",
    "Repository",
    "UnfitArgument",
    "Worktree",
    "git_problem",
    "slug",
]
