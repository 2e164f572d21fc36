"""Removing what finished work leaves behind, without losing any of it."""

from contextlib import suppress
from pathlib import Path

from tutti.git import GitError, Repository


def worktrees_in(folder: Path) -> list[Path]:
    """A file manager may have left a file of its own beside them."""
    return sorted(filter(Path.is_dir, folder.glob("*")))


def remove_worktree(repository: Repository, key: str, path: Path) -> str | None:
    """Returns the ref that holds its files, if no other did."""
    ref = f"refs/tutti/{key}/leftovers/{path.name}"
    repository.worktree(path).remove(ref)
    return ref if repository.resolve(ref) else None


def remove_worktrees(workspace: Path, key: str, folder: Path) -> None:
    for path in worktrees_in(folder):
        if not (repository := Repository.find(workspace)):
            raise GitError(
                f"{workspace} is no longer a Git repository, so {path} is the only copy."
            )
        remove_worktree(repository, key, path)
    with suppress(OSError):
        folder.rmdir()
