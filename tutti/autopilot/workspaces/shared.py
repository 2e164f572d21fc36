"""What both of Tutti's own workspaces do with Git."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from tutti.autopilot.errors import Blocked
from tutti.autopilot.model import Attempt, FileSnapshot
from tutti.autopilot.settings import GitIdentity, ProjectSettings
from tutti.config.paths import StateDir
from tutti.forges import Rejected, Transient
from tutti.git import GitError, RemoteMoved, RemoteRefused, Repository, commits, refs
from tutti.git.command import Git, readable
from tutti.git.lock import locked

COPY_NOTHING = ["!*"]
"""Overrides `.worktreeinclude` too. A ticket's text must not put an agent next to secrets."""
LISTED_PATHS = 5
SYMLINK = "120000"


class GitWorkspace:
    """The base of Tutti's own workspaces, which pushes for both."""

    def __init__(self, project: ProjectSettings, state: StateDir) -> None:
        self.project, self.state = project, state
        self.repository = repository_at(project.checkout)

    def push(self, attempt: Attempt) -> None:
        head, remote = snapshot_of(attempt).head, self.project.remote
        advance = bool(attempt.pushed or attempt.draft_branch)
        with _over_the_network():
            self.repository.push(remote, attempt.remote_branch, head, advance=advance)

    def try_push(self, attempt: Attempt) -> None:
        with _over_the_network():
            self.repository.try_push(self.project.remote, attempt.branch, snapshot_of(attempt).base)

    def _fetch_start(self, attempt: Attempt) -> tuple[str, str]:
        """The base, and the commit to start from: that of the ticket's draft, if it has one."""
        base, ref = self._fetch_base(attempt), attempt.ref("draft")
        if not attempt.draft_branch:
            return base, base
        with _over_the_network():
            start = self.repository.resolve(ref)
            start = start or self.repository.fetch(self.project.remote, attempt.draft_branch, ref)
        return Git(self.repository.root)("merge-base", base, start), start

    def _fetch_base(self, attempt: Attempt) -> str:
        """Once the base's ref exists, a branch of the attempt's name is the attempt's own."""
        if base := self.repository.resolve(attempt.ref("base")):
            return base
        branch, remote = attempt.branch, self.project.remote
        if self.repository.resolve(refs.HEADS + branch):
            raise taken(branch, f"in {self.project.checkout}")
        with _over_the_network():
            if self.repository.remote_head(remote, branch):
                raise taken(branch, f"on {remote}")
            return self.repository.fetch(remote, self.project.base_branch, attempt.ref("base"))

    def _snapshot(self, folder: Path, base: str, head: str, files: str) -> FileSnapshot:
        """`files` is a commit that holds them."""
        return FileSnapshot(
            folder=str(folder),
            base=base,
            head=head,
            tree=commits.tree_of(Git(self.repository.root), files),
            diffstat=self.repository.diffstat(base, files),
        )

    def _files_now(self, attempt: Attempt) -> str:
        """A commit of the files, made without touching them, the index or any branch."""
        return self.repository.snapshot(attempt.ref("files"), COPY_NOTHING)

    def _require_same_files(self, attempt: Attempt) -> None:
        expected = snapshot_of(attempt)
        if changed := self.repository.diffstat(expected.tree, self._files_now(attempt)).files:
            raise Blocked(
                f"Files changed unexpectedly in {expected.folder}, and are kept: "
                f"{some(each.path for each in changed)}. If a command writes them, have Git "
                "ignore them."
            )

    def _refuse_changes_to(self, kinds: dict[str, str], snapshot: FileSnapshot) -> None:
        """`kinds` names, by Git's file mode, what a person must handle."""
        diff = ("diff-tree", "-r", "-z", "--no-renames", snapshot.base, snapshot.tree)
        records = Git(self.repository.root).records(*diff)
        for modes, path in zip(records[::2], records[1::2], strict=True):
            if kind := kinds.get(modes.split()[1]):
                raise needs_a_person(kind, path)

    def _write_commit(self, attempt: Attempt, message: str) -> str:
        return commit_of_files(attempt, self.project.checkout, self.project.git_identity, message)


def commit_of_files(attempt: Attempt, folder: str, identity: GitIdentity, message: str) -> str:
    """Dated by its step, so that a repeat arrives at the very same commit."""
    snapshot = snapshot_of(attempt)
    date = f"@{attempt.steps[-1].started_at_unix_ms // 1000} +0000"
    facts = {"NAME": identity.name, "EMAIL": identity.email, "DATE": date}
    env = {f"GIT_{role}_{k}": v for role in ("AUTHOR", "COMMITTER") for k, v in facts.items()}
    return commits.commit_tree(Git(Path(folder), env), snapshot.tree, [snapshot.head], message)


def repository_at(folder: str) -> Repository:
    repository = Repository.find(Path(folder))
    if not repository or repository.prefix:
        raise Blocked(f"{folder} is not the top folder of a Git repository.")
    return repository


def refuse_hidden_files(git: Git) -> None:
    """Git overlooks changes to a marked file, so it would be validated but not committed."""
    folder = git.folder
    for entry in git.records("ls-files", "-vz"):
        mark, path = entry[0], entry[2:]
        if mark.islower() or (mark == "S" and Path(folder, path).exists()):
            flag = "assume-unchanged" if mark.islower() else "skip-worktree"
            raise Blocked(
                f"In {folder}, {readable(path)} is marked {flag}, which hides its changes. "
                f"Clear that with `git update-index --no-{flag}`."
            )


def lock(folder: str) -> AbstractContextManager[Git]:
    git = Git(Path(folder))
    return locked(git, git.path("--git-common-dir"))


def snapshot_of(attempt: Attempt) -> FileSnapshot:
    if not attempt.snapshot:
        raise Blocked("The workflow has no files to work on. Call prepare() first.")
    return attempt.snapshot


def taken(branch: str, where: str) -> Blocked:
    return Blocked(f"A branch {branch} exists already {where}. Retry under a name that is free.")


def needs_a_person(kind: str, path: str) -> Blocked:
    return Blocked(f"The change includes the {kind} {readable(path)}, which you must handle.")


def some(paths: Iterable[str]) -> str:
    listed = list(paths)
    return ", ".join(listed[:LISTED_PATHS]) + " and more" * (len(listed) > LISTED_PATHS)


@contextmanager
def _over_the_network() -> Iterator[None]:
    try:
        yield
    except RemoteMoved as moved:
        raise Blocked(str(moved)) from None
    except RemoteRefused as refusal:
        raise Rejected(str(refusal)) from None
    except GitError as error:
        raise Transient(str(error)) from None
