"""The user's existing checkout. Whatever is unexpected blocks, and no file is ever discarded."""

from pathlib import Path

from tutti.autopilot.errors import Blocked
from tutti.autopilot.model import Attempt, FileSnapshot
from tutti.autopilot.workspaces.shared import (
    SYMLINK,
    GitWorkspace,
    lock,
    needs_a_person,
    refuse_hidden_files,
    snapshot_of,
    some,
)
from tutti.git import GitError, commits, refs
from tutti.git.command import Git, readable
from tutti.lib.files import write_durably

_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "BISECT_LOG": "bisect",
    **dict.fromkeys(refs.REBASE_FOLDERS, "rebase"),
}
_OWNER = "tutti-autopilot-owner"
# The user's settings could hide a changed submodule.
_STATUS = ("status", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none")


class Checkout(GitWorkspace):
    """The workspace that works in the user's own checkout, one attempt at a time."""

    isolated = False

    def check(self) -> None:
        folder = self.project.checkout
        self._require_no_operation()
        if dirty := self._git.records(*_STATUS, "--porcelain"):
            raise Blocked(
                f"{folder} has uncommitted files, which are kept: "
                f"{some(readable(entry[3:]) for entry in dirty)}. Commit or move them."
            )
        if not self.repository.current_branch():
            raise Blocked(f"{folder} is on no branch. Switch to one.")
        refuse_hidden_files(self._git)

    def prepare(self, attempt: Attempt) -> FileSnapshot:
        self._take_ownership()
        # The lock waits for a switch that an earlier daemon began.
        with lock(self.project.checkout):
            self.check()
        base, start = self._fetch_start(attempt)
        with lock(self.project.checkout) as git:
            self.check()
            if refs.current_branch(git) != attempt.branch:
                _switch(git, attempt.branch, start)
            self._require_at(attempt, start)
        return self._snapshot(self.repository.root, base, start, start)

    def inspect(self, attempt: Attempt) -> FileSnapshot:
        before = snapshot_of(attempt)
        self._require_at(attempt, before.head)
        snapshot = self._snapshot(
            self.repository.root, before.base, before.head, self._files_now(attempt)
        )
        self._refuse_changes_to({commits.GITLINK: "submodule", SYMLINK: "symlink"}, snapshot)
        # No commit of this repository could hold what is inside another.
        for entry in self._git.records(*_STATUS, "--porcelain=v2"):
            if entry.startswith("? ") and entry.endswith("/"):
                raise needs_a_person("nested repository", entry[2:])
            if entry.startswith("1 ") and entry[5] == "S":
                raise needs_a_person("submodule", entry.split(" ", 8)[8])
        refuse_hidden_files(self._git)
        return snapshot

    def verify(self, attempt: Attempt) -> None:
        self._require_at(attempt, snapshot_of(attempt).head)
        self._require_same_files(attempt)

    def commit(self, attempt: Attempt, message: str) -> FileSnapshot:
        snapshot, commit = snapshot_of(attempt), self._write_commit(attempt, message)
        self._require_same_files(attempt)
        with lock(snapshot.folder) as git:
            head = self._require_at(attempt, snapshot.head, commit)
            git("read-tree", "--reset", commit)
            refs.update(git, refs.HEADS + attempt.branch, commit, expected=head)
        return snapshot.model_copy(update={"head": commit})

    def push(self, attempt: Attempt) -> None:
        self.verify(attempt)
        super().push(attempt)

    def release(self, attempt: Attempt) -> None:
        self._take_ownership().unlink()
        self.check()

    @property
    def _git(self) -> Git:
        return Git(self.repository.root)

    def _take_ownership(self) -> Path:
        """Keeps the daemons of two state folders from working in one checkout."""
        file, ours = self._git.path("--git-dir") / _OWNER, bytes(self.state.root)
        write_durably(file, ours, replace=False)
        if (owner := file.read_bytes()) != ours:
            raise Blocked(
                f"The autopilot of {owner.decode(errors='replace')} is at work in "
                f"{self.project.checkout}. Let it finish, or if it is gone, delete {file}."
            )
        return file

    def _require_no_operation(self) -> None:
        folder = self._git.path("--git-dir")
        for marker, operation in _OPERATIONS.items():
            if (folder / marker).exists():
                raise Blocked(
                    f"{self.project.checkout} is in the middle of a {operation}. Finish or "
                    "abort it."
                )

    def _require_at(self, attempt: Attempt, *heads: str) -> str:
        self._require_no_operation()
        branch, head = self.repository.current_branch(), self.repository.resolve("HEAD") or ""
        if branch != attempt.branch or head not in heads:
            raise Blocked(
                f"{self.project.checkout} should be on {attempt.branch} at {heads[0][:12]}, but "
                f"is on {branch or 'no branch'} at {head[:12]}. Nothing was undone. Only Tutti "
                "may commit or switch branches there while an attempt runs."
            )
        return head


def _switch(git: Git, branch: str, base: str) -> None:
    try:
        # Git would otherwise overwrite an ignored file whose name the base has.
        git("switch", "--quiet", "--no-overwrite-ignore", "--no-track", "--create", branch, base)
    except GitError as error:
        raise Blocked(str(error)) from None
