"""Refs and branches: naming, reading and moving them."""

import os
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tutti.git import known, ref_files, settings
from tutti.git.command import Git, GitError
from tutti.git.lock import clear_stale
from tutti.git.ref_files import SYMBOLIC, Unclear

HEADS = "refs/heads/"
_PRIVATE = "refs/tutti/"
_OURS = (_PRIVATE, f"{HEADS}tutti/", f"{HEADS}tutti-")
_SHARED = "core.sharedrepository"
LONGEST_SLUG = 40
REBASE_FOLDERS = ("rebase-merge", "rebase-apply")


def slug(title: str) -> str:
    """Any text as a short part of a branch name or a file name."""
    letters = unicodedata.normalize("NFKD", title.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return "-".join(re.findall("[a-z0-9]+", plain.lower()))[:LONGEST_SLUG].rstrip("-") or "work"


def resolve(git: Git, ref: str) -> str | None:
    with suppress(Unclear):
        if not (id := ref_files.read(git, ref)) or known.commit(git, id):
            return id
    found = git.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    return found if found and found.isalnum() else None


def commit_of(git: Git, ref: str) -> str:
    if commit := ref if known.commit(git, ref) else resolve(git, ref):
        return commit
    raise GitError(f"There is no commit {ref!r} in {git.folder}.")


def is_ancestor(git: Git, older: str, newer: str) -> bool:
    if (answer := known.is_ancestor(older, newer)) is not None:
        return answer
    return git.ask("merge-base", "--is-ancestor", "--end-of-options", older, newer) is not None


def merge_base(git: Git, a: str, b: str) -> str | None:
    return a if known.is_ancestor(a, b) else git.ask("merge-base", a, b)


def current_branch(git: Git) -> str | None:
    try:
        if "GIT_DIR" not in git.env:
            raise Unclear
        ref = ref_files.branch_of(git, git.git_folder / "HEAD")
    except Unclear:
        ref = git.ask("symbolic-ref", "--quiet", "HEAD")
    return ref.removeprefix(HEADS) if ref else None


def listing(git: Git, *filters: str) -> dict[str, str]:
    lines = git("for-each-ref", "--format=%(refname) %(objectname)", *filters).split("\n")
    return dict(line.split(" ") for line in lines if line)


def stored(git: Git, *prefixes: str) -> dict[str, str]:
    """What each ref at or below the prefixes holds: an id, or `SYMBOLIC` and a name."""
    with suppress(Unclear):
        return ref_files.listing(git, prefixes)
    listed = git("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *prefixes)
    lines = (line.split(" ") for line in listed.split("\n") if line)
    return {ref: SYMBOLIC + target if target else id for ref, id, target in lines}


def update(git: Git, ref: str, commit: str | None, expected: str | None = None) -> None:
    """Move a ref, or delete it for None. `expected` is its present value, empty if it is new."""
    invalid = GitError(f"{ref!r} is not a valid name for a ref.")
    if not ref.startswith("refs/"):
        raise invalid
    _clear_locks_beside(git, ref)
    if commit and _needs_no_git(git, ref):
        with suppress(Unclear):
            return ref_files.write(git, ref, commit, expected)
    change = ("-d", ref) if commit is None else ("--", ref, commit)
    command = ("update-ref", "--no-deref", *change, *(() if expected is None else (expected,)))
    try:
        git(*command)
    except GitError:
        if git.ask("check-ref-format", ref) is None:
            raise invalid from None
        clear_lock(git, ref)
        git(*command)


def _clear_locks_beside(git: Git, ref: str) -> None:
    """A ref that is named after a new commit has another name when a crash has it made again."""
    if git.store and git.lock and git.is_the_users and ref.startswith(_PRIVATE) and ".." not in ref:
        for lock_file in (git.store / ref).parent.glob("*.lock"):
            clear_stale(lock_file)


def _needs_no_git(git: Git, ref: str) -> bool:
    """In a repository that a group shares, Git gives each file the right mode."""
    if not (ref.startswith(_OURS) and git.store):
        return False
    return not (git.is_the_users and settings.value(settings.in_force(git), _SHARED))


def clear_lock(git: Git, ref: str) -> None:
    clear_stale(git.path("--git-common-dir") / f"{ref}.lock")


def is_checked_out(git: Git, branch: str) -> bool:
    """Whether any worktree is on a branch, or is in the middle of rebasing it."""
    common = git.store or git.path("--git-common-dir")
    folders = [common, *common.glob("worktrees/*")]
    if _may_be_on(git, folders, HEADS + branch):
        listed = git.records("worktree", "list", "--porcelain", "-z")
        if f"branch {HEADS}{branch}" in listed:
            return True
    return any(
        os.fsdecode(name.read_bytes()) == f"{HEADS}{branch}\n"
        for folder in folders
        for rebase in REBASE_FOLDERS
        for name in folder.glob(f"{rebase}/head-name")
    )


def _may_be_on(git: Git, folders: Iterable[Path], ref: str) -> bool:
    with suppress(Unclear):
        return any(ref_files.branch_of(git, folder / "HEAD") == ref for folder in folders)
    return True


def publish(git: Git, branch: str, commit: str, last_published: str | None) -> str | None:
    tip = resolve(git, HEADS + branch)
    if tip == commit or (tip and tip == last_published and is_ancestor(git, commit, tip)):
        return None
    # Ancestry decides: a crash may have kept an earlier publication from being recorded.
    if tip and not is_ancestor(git, tip, commit):
        cause = "has commits that are not in the result"
    elif is_checked_out(git, branch):
        cause = "is checked out"
    else:
        update(git, HEADS + branch, commit, expected=tip or "")
        return None
    return (
        f"The branch {branch} {cause}, so Tutti left it alone; "
        f"the latest result is {commit[:12]}, which `tutti check` and `tutti land` take along."
    )


def newly_shared(git: Git, tips: Iterable[str], commit: str, since: str) -> list[str]:
    """For each tip, the newest commit that it shares with `commit`, unless `since` has that too."""
    shared = filter(None, (merge_base(git, tip, commit) for tip in dict.fromkeys(tips)))
    return [each for each in shared if each != since and not is_ancestor(git, each, since)]
