"""What a checkout leaves out by itself: submodules and the content of LFS files."""

import os
from pathlib import Path

from tutti.git import refs, settings, transit
from tutti.git.command import Git, GitError, split
from tutti.git.commits import (
    Files,
    commit_tree,
    gitlinks,
    open_nested_repositories,
    stage_all,
    tree_of,
)
from tutti.git.lock import clear_stale

_LFS = "filter.lfs.clean"
_KEPT = "refs/tutti/submodules/"


def declared(git: Git) -> dict[str, str]:
    """The name of the submodule at each path."""
    if not (git.folder / ".gitmodules").is_file():
        return {}
    query = ("config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    # An agent may leave the file unreadable, in the middle of a merge for one.
    _, output = git.run(*query, allowed=(0, 1, 128))
    entries = (entry.partition("\n") for entry in split(output))
    return {path: key[len("submodule.") : -len(".path")] for key, _, path in entries}


def checked_out(git: Git) -> list[str]:
    """The paths of the submodules that are there."""
    names = declared(git)
    paths = sorted(names.keys() & gitlinks(git).keys()) if names else []
    return [path for path in paths if _is_repository(git.folder / path)]


def populate(git: Git, original: Path, store: Git) -> None:
    """Fill in a fresh checkout, from the user's checkout `original` as far as that goes."""
    if original == store.folder:
        has_lfs = settings.value(settings.in_force(store), _LFS)
    else:
        has_lfs = git.ask("config", _LFS) or ""
    if has_lfs and git("ls-files", ":(attr:filter=lfs)"):
        git("lfs", "checkout")  # for those who have told LFS not to do so by itself
    names = declared(git)
    for path, commit in gitlinks(git).items() if names else ():
        if path in names and _check_out(git, names[path], path, commit, original / path, store):
            inner = git.at(git.folder / path)
            refs.update(inner, _KEPT + commit, commit)
            populate(inner, original / path, store)


def clean(git: Git) -> None:
    """Remove every file in the submodules that they do not track."""
    for path in checked_out(git):
        inner = git.at(git.folder / path)
        inner("clean", "--quiet", "-ffdx")
        clean(inner)


def save(git: Git, original: Path, store: Git, message: str) -> None:
    """Commit the work inside submodules, and keep it where it outlives the worktree."""
    for path in checked_out(git):
        inner = git.at(git.folder / path)
        _clear_locks(inner)
        save(inner, original / path, store, message)
        open_nested_repositories(inner, files := Files(inner), but=declared(inner))
        head = refs.commit_of(inner, "HEAD")
        if (tree := stage_all(inner, but=(), files=files)) != tree_of(inner, head):
            head = commit_tree(inner, tree, [head], message)
            inner("update-ref", "--no-deref", "HEAD", head)
        if inner("rev-list", "-1", head, "--not", "--remotes", f"--glob={_KEPT}*", "--"):
            home = store.at(original / path) if _is_repository(original / path) else store
            transit.fetch_nearby(home, inner.folder, head)
            refs.update(home, _KEPT + head, head)


def reconnect(git: Git, common: Path, old_common: Path) -> None:
    """Git links a worktree's submodules by relative paths, and does not repair those."""
    for config in filter(Path.is_file, common.glob("worktrees/*/modules/**/config")):
        setting = ("config", "--file", str(config), "core.worktree")
        if link := git.ask(*setting):
            folder = Path(os.path.normpath(old_common / config.parent.relative_to(common) / link))
            if (folder / ".git").is_file():
                (folder / ".git").write_bytes(b"gitdir: %b\n" % os.fsencode(config.parent))
                git(*setting, str(folder))


def _check_out(git: Git, name: str, path: str, commit: str, original: Path, store: Git) -> bool:
    """Whether the submodule is wanted, and so is now checked out."""
    key = f"submodule.{name}"
    # These stand in for `git submodule init`, which would write to the user's configuration.
    settings = {f"{key}.active": "true"}
    sources = [store]
    if _is_repository(original):
        settings |= {f"{key}.url": str(original), "protocol.file.allow": "always"}
        sources.append(store.at(original))
    elif "none" in (
        git.ask("config", f"{key}.update"),
        git.ask("config", "--file=.gitmodules", f"{key}.update"),
    ):
        return False
    inner = git.at(git.folder / path)
    update = ("submodule", "update", "--checkout", "--force", "--", f":(literal){path}")
    if _is_repository(inner.folder):
        _clear_locks(inner)
    try:
        git.configured(settings)(*update)
    except GitError as error:
        if not _is_repository(inner.folder):
            raise GitError(
                f"{error}\nRun `git submodule update --init` in your checkout, "
                f"or `git config {key}.update none` to do without the submodule."
            ) from None
        # The clone lacks the commit: an agent made it, or it is newer than the user's copy.
        if holder := next((each for each in sources if refs.resolve(each, commit)), None):
            transit.fetch_nearby(inner, holder.folder, commit)
        elif _is_repository(original):
            upstream = store.at(original)("remote", "get-url", "origin")
            inner("fetch", "--no-tags", "--", upstream, commit)
        git.configured(settings)(*update)
    return True


def _clear_locks(inner: Git) -> None:
    for lock_file in inner.path("--git-dir").glob("*.lock"):
        clear_stale(lock_file)


def _is_repository(folder: Path) -> bool:
    return (folder / ".git").exists()
