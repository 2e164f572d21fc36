"""Keeps a worktree abreast of its branch, which the user and `tutti sync` may move too."""

from dataclasses import dataclass

from tutti.git import GitError, Repository
from tutti.git.refs import HEADS
from tutti.worktrees.machines import Tree


class Diverged(GitError):
    """The worktree and its branch have changed the same lines."""


@dataclass(frozen=True)
class Following:
    """The branch that a worktree is kept abreast of."""

    branch: str
    head: str
    """The commit at which the worktree was last saved."""
    unplaced: bool
    """That commit could not be put on the branch."""
    base: str
    target: str | None = None
    """If this branch has taken the work, the work goes on from there."""

    def catch_up(self, repository: Repository, worktree: Tree, ref: str) -> str:
        """Returns the commit from which to make the worktree, if there is none."""
        tip = repository.resolve(HEADS + self.branch) or self.head
        if self.unplaced and repository.is_ancestor(tip, self.head):
            return self.head
        tip = self._after_landing(repository, tip, ref)
        known = [] if self.unplaced else [self.head]
        if tip != self.head and worktree.ready and (files := worktree.take_up(tip, ref, known)):
            raise Diverged(
                f"The branch {self.branch} has new commits that conflict with the edits in "
                f"{worktree.path}: {files}. Run `git merge {tip[:12]}` there, and resolve that."
            )
        return tip

    def _after_landing(self, repository: Repository, tip: str, ref: str) -> str:
        """Going on from a commit that was squashed would conflict with its own copy."""
        theirs = self.target and tip != self.base and repository.resolve(HEADS + self.target)
        if not theirs or repository.is_ancestor(tip, theirs):
            return tip
        is_empty = repository.contains(self.base, tip)
        if is_empty or not repository.has_taken(theirs, tip):
            return tip
        # A later commit that only takes back a part of the squashed work looks merged too.
        was_squashed = tip != self.head and repository.contains(theirs, self.head)
        if was_squashed and not repository.contains(
            repository.superseding(theirs, [self.head]), tip
        ):
            return tip
        repository.set_ref(f"{ref}-landed", tip)
        is_gone = not repository.resolve(HEADS + self.branch)
        return theirs if is_gone or repository.replace_branch(self.branch, tip, theirs) else tip
