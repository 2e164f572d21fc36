"""Fetching and pushing, with the user's own Git credentials."""

from tutti.git import refs
from tutti.git.command import Git, GitError


class RemoteMoved(GitError):
    """A remote branch holds commits that are not ours, and was left alone."""


def url(git: Git, remote: str) -> str:
    status, address = git.run("remote", "get-url", "--push", "--", remote, allowed=(0, 2))
    if status:
        raise GitError(
            f"{git.folder} has no remote named {remote!r}. Add it with `git remote add`."
        )
    return address


def head(git: Git, remote: str, branch: str) -> str | None:
    ref = _ref(git, branch)
    lines = git("ls-remote", "--", remote, ref).splitlines()
    # The pattern also matches names that merely end in it.
    return next((line.split("\t")[0] for line in lines if line.endswith(f"\t{ref}")), None)


def default_branch(git: Git, remote: str) -> str | None:
    first = git("ls-remote", "--symref", "--", remote, "HEAD").partition("\t")[0]
    return first.removeprefix(f"ref: {refs.HEADS}") if first.startswith("ref: ") else None


def fetch(git: Git, remote: str, branch: str, ref: str) -> str:
    return fetch_ref(git, remote, _ref(git, branch), ref)


def fetch_ref(git: Git, remote: str, theirs: str, ref: str) -> str:
    # An empty refmap keeps the user's remote-tracking branches as they are.
    quiet = ("--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--refmap=")
    refs.clear_lock(git, ref)
    git("fetch", *quiet, "--no-recurse-submodules", "--", remote, f"+{theirs}:{ref}")
    return refs.commit_of(git, ref)


def push(git: Git, remote: str, branch: str, commit: str, advance: bool) -> None:
    ref, address = _ref(git, branch), url(git, remote)
    tip = head(git, address, branch)
    if tip == commit:
        return
    if tip and not (advance and refs.resolve(git, tip) and refs.is_ancestor(git, tip, commit)):
        raise RemoteMoved(
            f"The branch {branch} on {remote} is at {tip[:12]}, not at {commit[:12]}, "
            "so Tutti left it alone. Merge, rename or delete that branch first."
        )
    push_large_files(git, remote, commit)
    # The lease makes the push fail if the branch has changed since we looked.
    exactly = (f"--force-with-lease={ref}:{tip or ''}", "--no-follow-tags", "--no-signed")
    git("push", "--quiet", *exactly, "--recurse-submodules=no", "--", remote, f"{commit}:{ref}")


def try_push(git: Git, remote: str, branch: str, commit: str) -> None:
    """Sign in as for a push of a new branch, and send nothing."""
    quiet = ("--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
    git("push", "--dry-run", *quiet, "--", remote, f"{commit}:{_ref(git, branch)}")


def push_large_files(git: Git, remote: str, commit: str) -> None:
    """LFS uploads from a hook, and hooks are off."""
    if git.ask("grep", "--quiet", "filter=lfs", commit, "--", ":(glob)**/.gitattributes") is None:
        return
    git("lfs", "push", "--", remote, commit)


def _ref(git: Git, branch: str) -> str:
    if git.ask("check-ref-format", refs.HEADS + branch) is None:
        raise GitError(f"{branch!r} is not a valid name for a branch.")
    return refs.HEADS + branch
