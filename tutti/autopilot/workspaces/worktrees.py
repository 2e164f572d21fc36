"""A worktree for each attempt, so that the user's checkout is never touched."""

from pathlib import Path

from tutti.autopilot.model import Attempt, FileSnapshot
from tutti.autopilot.workspaces.shared import (
    COPY_NOTHING,
    GitWorkspace,
    refuse_hidden_files,
    snapshot_of,
)
from tutti.git import Worktree, commits, refs
from tutti.worktrees import places
from tutti.worktrees.bench import worktrees_of
from tutti.worktrees.cleanup import remove_worktrees


class Worktrees(GitWorkspace):
    """The workspace that gives each attempt a worktree of its own."""

    isolated = True

    def check(self) -> None:
        """No attempt depends on the state of the checkout."""

    def prepare(self, attempt: Attempt) -> FileSnapshot:
        base, start = self._fetch_start(attempt)
        places.reserve(self.state, self._entry(attempt), self.repository)
        worktree = self._worktree(attempt)
        worktree.create(start, attempt.branch, COPY_NOTHING)
        return self._snapshot(worktree.path, base, start, start)

    def inspect(self, attempt: Attempt) -> FileSnapshot:
        """Only the files count, whatever commits and branches an agent has made."""
        before, worktree = snapshot_of(attempt), self._worktree(attempt)
        refuse_hidden_files(worktree.git())
        files = worktree.save(_unfinished(attempt), attempt.ref(f"steps/{len(attempt.steps)}"))
        snapshot = self._snapshot(worktree.path, before.base, before.head, files)
        self._refuse_changes_to({commits.GITLINK: "submodule"}, snapshot)
        return snapshot

    def verify(self, attempt: Attempt) -> None:
        self._require_same_files(attempt)

    def commit(self, attempt: Attempt, message: str) -> FileSnapshot:
        self.verify(attempt)
        snapshot, commit = snapshot_of(attempt), self._write_commit(attempt, message)
        self._worktree(attempt).put_branch_at(attempt.branch, commit)
        return snapshot.model_copy(update={"head": commit})

    def release(self, attempt: Attempt) -> None:
        """After a failure the worktree stays, for the user to look at, until `tutti gc`."""
        assert attempt.ending
        worktree = self._worktree(attempt)
        if attempt.ending.outcome in ("failed", "blocked", "canceled"):
            if worktree.ready:
                worktree.save(_unfinished(attempt), attempt.ref("unfinished"))
            return
        remove_worktrees(Path(self.project.checkout), attempt.id, self._entry(attempt).parent)
        tip = self.repository.resolve(refs.HEADS + attempt.branch)
        if attempt.snapshot and tip == attempt.snapshot.base:
            self.repository.delete_branch(attempt.branch)

    def _files_now(self, attempt: Attempt) -> str:
        return self._worktree(attempt).files_now(_unfinished(attempt), attempt.ref("files"))

    def _worktree(self, attempt: Attempt) -> Worktree:
        return self.repository.worktree(places.locate(self._entry(attempt)))

    def _entry(self, attempt: Attempt) -> Path:
        return worktrees_of(self.state, attempt.id) / "work"


def _unfinished(attempt: Attempt) -> str:
    return f"Unvalidated work on ticket {attempt.ticket.number}"
