"""Worktrees in which the user tries a result. Once made, they are the user's."""

from collections.abc import Set

from tutti.config.paths import StateDir
from tutti.config.project import Command
from tutti.git import slug
from tutti.lib.model import Model
from tutti.worktrees.model import Site, repository_of


class Trial(Model):
    """A worktree in which the user tries a result."""

    worktree: str
    path: str
    """The workspace's folder in the worktree."""
    workspace_path: str
    commit: str
    created: bool
    setup: list[Command]
    """As frozen for the work. The caller runs them."""
    run: Command | None
    """What starts the project."""
    withheld: list[str]
    """The names of the variables that they must not get."""


def open_trial(state: StateDir, site: Site, what: str, commit: str, withheld: Set[str]) -> Trial:
    """Named by its commit, so that a later result never moves an earlier one's files."""
    name = f"{site.short_id}-{slug(what)}-{commit[:8]}"
    worktree = repository_of(site).linked_worktree(state.trials / name)
    created = not worktree.ready
    # Detached, since the result branch stops moving while it is checked out.
    worktree.create(commit, None, site.footing.project.copy_patterns)
    return Trial(
        worktree=str(worktree.path),
        path=str(worktree.folder),
        workspace_path=site.workspace_path,
        commit=commit,
        created=created,
        setup=site.footing.project.setup,
        run=site.footing.project.run,
        withheld=sorted(withheld),
    )
