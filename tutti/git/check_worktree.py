"""A worktree that only setup and checks enter, so that nothing in it is worth saving."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from tutti.git import copying, kept, submodules
from tutti.git.command import Git, GitError
from tutti.git.patterns import excludes
from tutti.git.worktree import Worktree


@dataclass(frozen=True)
class CheckWorktree(Worktree):
    """A worktree for setup and checks alone, which may be reset at any time."""

    def reset(self, commit: str, copy: copying.Wanted, keep: Sequence[str]) -> bool:
        """Hold the commit, the copies and what `keep` names. Says whether anything was kept."""
        with self._locked() as checkout:
            # A fresh clone has every file, whatever the user has chosen to see.
            checkout = checkout.configured({"core.sparseCheckout": "false"})
            if keep and self.ready:
                # What a check has left may be more than Git can remove.
                with suppress(GitError, OSError):
                    return self._reset_in_place(checkout, commit, copy, keep)
                keep = []
            self._remove(checkout, keep_ref=None, keep=keep)
            return self._make(checkout, commit, None, copy, keep, disposable=True)

    def discard(self) -> None:
        with self._locked() as checkout:
            self._remove(checkout, keep_ref=None)

    def _reset_in_place(
        self, checkout: Git, commit: str, copy: copying.Wanted, keep: Sequence[str]
    ) -> bool:
        git, _ = self._enter(checkout)
        self._catch_up(checkout)
        git("checkout", "--quiet", "--force", "--detach", commit, "--")
        git("clean", "--quiet", "-ffdx", *excludes(keep))
        submodules.clean(git)
        anything = bool(kept.present(git, keep))
        self._fill(checkout, git, copy)
        return anything
