"""Putting work on a branch of the user's: the commit that is made for it, and the move itself."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tutti.git import commits, diffs, merging, refs
from tutti.git.command import Git, GitError, readable
from tutti.git.lock import locked

IDENTITY = (
    "HOME|XDG_(CONFIG_HOME|RUNTIME_DIR)|EMAIL|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)"
    "|GIT_CONFIG_(GLOBAL|SYSTEM)|GNUPGHOME|GPG_TTY|SSH_AUTH_SOCK|(WAYLAND_)?DISPLAY"
)
"""The variables that say who commits, and that lead to their signing key."""
_UNFINISHED = {
    "MERGE_HEAD": "A merge",
    "CHERRY_PICK_HEAD": "A cherry-pick",
    "REVERT_HEAD": "A revert",
    "sequencer": "A cherry-pick or revert",
    "rebase-apply": "`git am`",
}


class InTheWay(GitError):
    """Something of the user's keeps the branch from moving, and only they can clear it."""


@dataclass(frozen=True)
class Target:
    """A branch of the user's. `git` has their identity."""

    branch: str
    _git: Git
    _common: Path

    @property
    def tip(self) -> str | None:
        return refs.resolve(self._git, refs.HEADS + self.branch)

    def has(self, commit: str) -> bool:
        """It waits for a move that an earlier daemon began, which holds the lock."""
        with locked(self._git, self._common) as git:
            return bool((tip := self.tip) and refs.is_ancestor(git, commit, tip))

    def candidate(self, tip: str, head: str, message: str, squash: bool) -> merging.Merge:
        """The commit that would follow `tip`. A single commit on top of it is taken as it is."""
        git = self._git.using(GIT_DIR=str(self._common))
        tree, conflicts = merging.merge_trees(git, tip, head)
        if conflicts:
            return merging.Merge(conflicts=conflicts)
        signs = git.ask("config", "--type=bool", "commit.gpgSign") == "true"
        parents = [tip] if squash else [tip, _as_the_users(git, tip, head, signs)]
        if not squash and git("rev-parse", f"{head}^@") == tip:
            return merging.Merge(commit=parents[1])
        return merging.Merge(commit=_commit(git, tree, parents, message, signs))

    def require_room(self, tip: str, commit: str) -> None:
        """Raise if the move would touch an uncommitted file, or what the user has begun."""
        if not (git := self._checkout()):
            return
        its = git.path("--git-dir")
        if begun := next((what for file, what in _UNFINISHED.items() if (its / file).exists()), ""):
            raise InTheWay(f"{begun} is under way in {git.folder}. Finish or abort that.")
        status = ("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
        dirty = {readable(entry[3:]) for entry in git.records(*status)}
        if overlap := sorted(dirty.intersection(diffs.changes(git, tip, commit))):
            raise InTheWay(
                f"Your uncommitted changes in {git.folder} overlap with this work: "
                f"{', '.join(overlap[:8])}. Commit or stash them."
            )

    def advance(self, tip: str, commit: str) -> bool:
        """Fast-forward, with the files if it is checked out. False if it is not at `tip`."""
        with locked(self._git, self._common) as git:
            if self.tip != tip:
                return False
            checkout, why = self._checkout(git), "tutti land"
            try:
                if checkout:
                    exactly = (
                        "--ff-only",
                        "--no-squash",
                        "--no-autostash",
                        "--no-overwrite-ignore",
                    )
                    checkout = checkout.using(GIT_REFLOG_ACTION=why)
                    checkout("merge", "--quiet", *exactly, "--no-verify-signatures", commit)
                else:
                    git("update-ref", "-m", why, refs.HEADS + self.branch, commit, tip)
            except GitError as error:
                if self.tip != tip:
                    return False
                raise error if ".lock" in str(error) else InTheWay(str(error)) from None
            return True

    def _checkout(self, git: Git | None = None) -> Git | None:
        git, folder, ref = git or self._git, "", refs.HEADS + self.branch
        ref = git.ask("symbolic-ref", "--quiet", ref) or ref  # it may be another name for a branch
        for entry in git.records("worktree", "list", "--porcelain", "-z"):
            if entry.startswith("worktree "):
                folder = entry.removeprefix("worktree ")
            elif entry == f"branch {ref}":
                if not Path(folder).is_dir():
                    raise InTheWay(
                        f"{self.branch} is checked out in {readable(folder)}, which is gone. "
                        "Restore that folder, or run `git worktree prune`."
                    )
                return git.at(Path(folder)).using(**git.env)
        if refs.is_checked_out(git, ref.removeprefix(refs.HEADS)):
            raise InTheWay(f"{self.branch} is being rebased. Finish or abort that.")
        return None


def _as_the_users(git: Git, tip: str, head: str, signs: bool) -> str:
    """`head`, or a copy of its history if some of that is unsigned or in Tutti's name."""
    stand_in = commits.FALLBACK_IDENTITY["EMAIL"]
    is_known = commits.is_known(git, "COMMITTER")
    copies: dict[str, str] = {}
    for id in git("rev-list", "--topo-order", "--reverse", f"{tip}..{head}", "--").split():
        headers, _, message = git("cat-file", "commit", id).partition("\n\n")
        parents = re.findall(r"(?m)^parent (\w+)", headers)
        is_ours = is_known and f"<{stand_in}>" in headers
        if is_ours or (signs and "\ngpgsig" not in headers) or copies.keys() & parents:
            author = _author(headers)
            if author["GIT_AUTHOR_EMAIL"] == stand_in:
                author = {"GIT_AUTHOR_DATE": author["GIT_AUTHOR_DATE"]}
            parents = [copies.get(each, each) for each in parents]
            copies[id] = _commit(git.using(**author), f"{id}^{{tree}}", parents, message, signs)
    return copies.get(head, head)


def _author(headers: str) -> Mapping[str, str]:
    found = re.search(r"(?m)^author (.*?) ?<(.*)> (\d+ [-+]\d+)$", headers)
    assert found, "Git writes no commit without one"
    name, email, date = found.groups()
    return {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": f"@{date}"}


def _commit(git: Git, tree: str, parents: list[str], message: str, signs: bool) -> str:
    if not signs:
        return commits.commit_tree(git, tree, parents, message)
    lineage = [word for parent in parents for word in ("-p", parent)]
    try:
        return git("commit-tree", "--gpg-sign", *lineage, tree, stdin=commits.as_stored(message))
    except GitError as error:
        raise InTheWay(
            f"commit.gpgSign is set, but Git could not sign. {error}\nUnlock your key, for "
            "example by signing something."
        ) from None
