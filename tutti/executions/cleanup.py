"""Removing what finished work leaves behind, without losing any of it."""

from pathlib import Path

from tutti.git import GitError, Repository


def worktrees_in(folder: Path) -> list[Path]:
    return sorted(folder.iterdir()) if folder.is_dir() else []


def remove_worktrees(workspace: Path, issue_key: str, folder: Path) -> None:
    if not (paths := worktrees_in(folder)):
        return
    if not (repository := Repository.find(workspace)):
        raise GitError(f"{workspace} is no longer a Git repository, so {folder} is the only copy.")
    for path in paths:
        repository.worktree(path).remove(f"refs/tutti/{issue_key}/leftovers/{path.name}")
    folder.rmdir()
