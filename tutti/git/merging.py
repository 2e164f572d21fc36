"""Merges made in the object store, so that a conflict touches no file."""

from collections.abc import Sequence

from tutti.git import attributes, known, refs
from tutti.git.command import Git, readable, split
from tutti.git.commits import commit_tree, has_content, tree_of, with_scratch_index
from tutti.lib.model import Model

SEARCHED = 100
"""How many files, and how many commits that touch them, are looked at to find squashed work."""


class Merge(Model):
    """The result of a merge: a commit, or the paths that conflict."""

    commit: str | None = None
    """None if there are conflicts."""
    conflicts: list[str] = []


class Merging(Model):
    """A worktree in which a merge may be under way."""

    tree: str
    """Of its tracked files, conflict markers included."""
    conflicts: list[str] = []


def begin_in_worktree(git: Git, commit: str) -> None:
    """Leave a merge for the next commit to conclude. Uncommitted changes are discarded."""
    git("reset", "--quiet", "--hard")
    # Git asks who the committer is, though it commits nothing.
    anyone = git.using(GIT_COMMITTER_NAME="Tutti", GIT_COMMITTER_EMAIL="tutti@localhost")
    options = ("--no-commit", "--no-ff", "--no-verify-signatures", "--no-rerere-autoupdate")
    anyone.run("merge", *options, "--allow-unrelated-histories", commit, allowed=(0, 1))


def unmerged_paths(git: Git) -> list[str]:
    return git.records("diff-files", "-z", "--name-only", "--diff-filter=U")


def state_of_worktree(git: Git) -> Merging:
    unmerged = unmerged_paths(git)
    git = with_scratch_index(git)
    git("add", "--update")
    return Merging(tree=git("write-tree"), conflicts=sorted(set(map(readable, unmerged))))


def merge_trees(git: Git, ours: str, theirs: str) -> tuple[str, list[str]]:
    """The merged tree, and the paths that conflict."""
    return _merge_commits(git, refs.commit_of(git, ours), refs.commit_of(git, theirs))


def _merge_commits(git: Git, *commits: str) -> tuple[str, list[str]]:
    options = ("--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories", "-z")
    with attributes.of(git, commits[0]) as git:
        conflicted, output = git.run("merge-tree", *options, *commits, allowed=(0, 1))
        if not output:
            git("merge-tree", *options, *commits)  # status 1 was an error: raise it
    tree, *paths = split(output)
    # Some conflicts between renamed folders belong to no one path.
    return tree, [readable(path) for path in paths] or ["."] * conflicted


def contains(git: Git, commit: str, other: str) -> bool:
    if refs.is_ancestor(git, other, commit):
        return True
    tree, conflicts = merge_trees(git, commit, other)
    return not conflicts and tree == tree_of(git, commit)


def has_taken(git: Git, tip: str, commit: str) -> bool:
    """As `contains`, and also if `tip` has changed the same lines since a squash or rebase."""
    if contains(git, tip, commit):
        return True
    if not (base := git.ask("merge-base", tip, commit)):
        return False
    paths = git.records("diff-tree", "-r", "-z", "--name-only", base, commit)[:SEARCHED]
    literal = git.using(GIT_LITERAL_PATHSPECS="1")
    touching = literal("rev-list", "--reverse", f"{base}..{tip}", "--", *paths).split()
    return any(contains(git, each, commit) for each in touching[:SEARCHED] if each != tip)


def merge(git: Git, head: str, result: str, message: str, ref: str) -> Merge:
    head, result = refs.commit_of(git, head), refs.commit_of(git, result)
    if refs.is_ancestor(git, result, head):
        candidate = head
    elif refs.is_ancestor(git, head, result):
        candidate = result
    else:
        tree, conflicts = _merge_commits(git, head, result)
        if conflicts:
            return Merge(conflicts=conflicts)
        earlier = refs.resolve(git, ref)
        if earlier and has_content(git, earlier, tree, [head, result]):
            return Merge(commit=earlier)
        candidate = _commit_merge(git, tree, [head, result], message)
    refs.update(git, ref, candidate)
    return Merge(commit=candidate)


def combined(git: Git, ours: str, theirs: str, ref: str) -> str:
    """A commit with both, held by `ref`. Where they conflict it has the markers."""
    tree, _ = _merge_commits(git, ours, theirs)
    commit = _commit_merge(git, tree, [ours, theirs], "What the work built on")
    refs.update(git, ref, commit)
    return commit


def superseding(git: Git, tip: str, replaced: Sequence[str]) -> str:
    """The files of `tip`, as a child of `replaced` too, so that a merge leaves those out."""
    return _commit_merge(git, tree_of(git, tip), [tip, *replaced], "What the target has by now")


def _commit_merge(git: Git, tree: str, parents: list[str], message: str) -> str:
    """Takes the date from the parents, so that the clock has no part in the commit's id."""
    found = (known.commit(git, refs.commit_of(git, each)) for each in parents)
    date = f"@{max(each.time for each in found if each)} +0000"
    dated = git.using(GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date)
    return commit_tree(dated, tree, parents, message)
