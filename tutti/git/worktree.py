"""A worktree of Tutti's own: made, saved and removed so that a crash loses nothing."""

import os
import platform
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from tutti.config.checkout_mark import LENDER
from tutti.git import (
    commits,
    copying,
    ignored,
    kept,
    large_files,
    merging,
    refs,
    reuse,
    submodules,
    transit,
)
from tutti.git.command import Git, GitError
from tutti.git.lock import clear_stale, locked
from tutti.git.own_repository import OwnRepository, policy_record
from tutti.git.patterns import excludes
from tutti.git.record import FILE as RECORD
from tutti.git.record import Record, names
from tutti.git.saving import Saving
from tutti.lib.files import delete, empty
from tutti.lib.ids import derived_id
from tutti.sandbox.policy import Policy
from tutti.sandbox.starting import Starter

_RESCUED = "refs/tutti/rescued/"
_RESCUE_MESSAGE = "Keep the files of a removed worktree"
_TAKEN_MESSAGE = "Merge the commits that were added to the branch"
_LATE_MESSAGE = "Keep the edits made after the agent's last turn"


@dataclass(frozen=True)
class Worktree:
    """A folder in which a job works on a commit of the user's repository.

    It is a repository of its own, unless it was made as a linked worktree of the user's.
    """

    path: Path
    _prefix: str
    _checkout: Git
    _common: Path
    _makes_linked: bool = False

    @property
    def folder(self) -> Path:
        """Where agents and checks run."""
        return self.path / self._prefix

    @property
    def ready(self) -> bool:
        """Fully made, and still there."""
        admin = self._admin()
        return admin is not None and (admin / RECORD).exists() and self.path.is_dir()

    @property
    def made_at(self) -> int:
        """Differs for a worktree that had to be made again."""
        return (self.path / ".git").lstat().st_mtime_ns

    def create(
        self, commit: str, branch: str | None, copy: Sequence[str] = (), keep: Sequence[str] = ()
    ) -> None:
        """Check a commit out, on a branch or detached, and copy untracked files in.

        Of what an earlier worktree left at this path, what the rules in `keep` name stays.
        """
        with self._locked() as checkout:
            if self.ready:
                self._catch_up(checkout)
                if copy:
                    self._copy_more(checkout, {self._prefix: copy})
            else:
                commit = refs.commit_of(checkout, commit)
                self._remove(checkout, keep_ref=None, keep=keep)
                self._make(checkout, commit, branch, {self._prefix: copy}, keep)

    def surroundings(self, copy: copying.Wanted) -> str:
        """A digest of what a command here sees besides its commit: the machine and the copies."""
        copies = copying.wanted_files(self._checkout, copy)
        return derived_id(
            platform.node(),
            sorted(os.environ.items()),
            copying.digest(self._checkout.folder, copies),
        )

    def begin_setup(
        self,
        position: int,
        definition: str,
        inputs: Sequence[str],
        keep: Sequence[str],
        occasion: str = "",
    ) -> bool:
        """False if the command may be skipped. One that runs may undo those after it.

        Asking again on the same `occasion` gives the same answer.
        """
        git, admin = self._enter(self._checkout)
        return kept.begin_setup(git, admin, position, definition, inputs, keep, occasion)

    def end_setup(self, position: int, keep: Sequence[str]) -> None:
        kept.end_setup(*self._enter(self._checkout), position, keep)

    def note_setup(self) -> None:
        """What has changed so far is setup's doing, and stays out of results while it stays so.

        A rewritten lock file would otherwise make parallel tasks conflict. Only the first call
        counts, since an agent may have been at work before a later one.
        """
        with self._locked() as checkout:
            git, admin = self._enter(checkout)
            if (record := Record.read(admin)).by_setup is None:
                record.ignored_after_setup = list(map(os.fsencode, ignored.entries(git)))
                git = commits.with_scratch_index(git)
                commits.stage_all(git, but=names(record.copied))
                record.by_setup = [os.fsencode(str(each)) for each in commits.staged(git, "HEAD")]
                record.write(admin)

    def files_now(self, message: str, ref: str) -> str:
        """A commit of what a save would take. It changes no file, index or branch."""
        with self._locked() as checkout:
            git, admin = self._enter(checkout)
            saving = Saving(commits.with_scratch_index(git), checkout, admin, self._own())
            commit = saving.commit_aside(message)
            if own := self._own():
                transit.fetch_nearby(checkout, own.git_folder, commit)
            refs.update(checkout, ref, commit)
            return commit

    def git(self) -> Git:
        """For a look at its index."""
        return self._enter(self._checkout)[0]

    def ignored_work(self) -> ignored.IgnoredFiles:
        """The files that were written after it was made and set up, and that no commit takes."""
        return ignored.named(self._ignored_work(self._checkout))

    def save(self, message: str, ref: str, bases: Sequence[str] = ()) -> str:
        """Commit whatever is uncommitted, and give HEAD, held by `ref`.

        It descends from the worktree's start, unless the agent moved it onto newer commits of one
        of the `bases`. No agent may still be at work.

        Commits that it left behind are held by `<ref>-branch`,
        `<ref>-rebase` and `<ref>-left/`. All these refs are in the user's repository.
        """
        with self._locked() as checkout:
            if self.ready:
                head = self._commit_everything(checkout, message, ref, bases, holder=ref)
            elif last := self._hand_over(checkout, ref) or refs.resolve(checkout, ref):
                head = last
            else:
                raise self._gone()
            refs.update(checkout, ref, head)
            return head

    def merge_in(self, commit: str, ref: str) -> merging.Merging:
        """Begin to merge a commit, unless HEAD has it. The next save concludes the merge."""
        with self._locked() as checkout:
            git, admin = self._enter(checkout)
            if refs.resolve(git, "MERGE_HEAD") != commit:
                head = self._commit_everything(checkout, _LATE_MESSAGE, ref)
                Record.read(admin).model_copy(update={"all_resolved": None}).write(admin)
                if refs.is_ancestor(git, commit, head):
                    return merging.Merging(tree=commits.tree_of(git, head))
                merging.begin_in_worktree(git, commit)
            submodules.populate(git, checkout.folder, checkout)
            return merging.state_of_worktree(git)

    def take_up(self, commit: str, ref: str, known: Sequence[str] = ()) -> str:
        """Bring in a commit to which its branch was moved from outside. Edits made here stay.

        A HEAD that is `known` was on that branch once, so whoever left it out meant to.
        Gives the files that conflict, in which case nothing is brought in.
        """
        with self._locked() as checkout:
            head = self._commit_everything(checkout, _LATE_MESSAGE, ref)
            refs.update(checkout, ref, head)
            if head not in known:
                objects = checkout.using(GIT_DIR=str(self._common))
                merged = merging.merge(objects, head, commit, _TAKEN_MESSAGE, f"{ref}-merged")
                if not merged.commit:
                    return ", ".join(merged.conflicts[:8])
                commit = merged.commit
            git, admin = self._enter(checkout)
            if not refs.is_ancestor(git, (record := Record.read(admin)).start, commit):
                record.model_copy(update={"start": commit}).write(admin)
            if commit != head:
                git("reset", "--quiet", "--hard", commit)
                submodules.populate(git, checkout.folder, checkout)
            return ""

    def all_resolved(self) -> bool:
        """Whether Git has no conflict left. The first answer after `merge_in` outlasts a save."""
        with self._locked() as checkout:
            git, admin = self._enter(checkout)
            if (record := Record.read(admin)).all_resolved is None:
                record.all_resolved = not merging.unmerged_paths(git)
                record.write(admin)
            return bool(record.all_resolved)

    def put_branch_at(self, branch: str, commit: str) -> None:
        """Be on the branch, at a commit of the user's repository. No file changes."""
        with self._locked() as checkout:
            git, _ = self._enter(checkout)
            refs.update(git, refs.HEADS + branch, commit)
            git("symbolic-ref", "HEAD", refs.HEADS + branch)
            if not refs.is_checked_out(checkout, branch):
                refs.update(checkout, refs.HEADS + branch, commit)

    def remove(self, keep_ref: str, aside: Path, keep: Sequence[str] = ()) -> None:
        """Delete the worktree, once a ref holds its content and `aside` its ignored work.

        What `keep` names stays at its path, for the next worktree there.
        """
        with self._locked() as checkout:
            self._remove(checkout, keep_ref, aside, keep)

    def _ignored_work(self, checkout: Git) -> ignored.Written:
        if not self.ready:
            return {}
        git, admin = self._enter(checkout)
        record = Record.read(admin)
        copies = {name: checkout.folder / name for name in sorted(names(record.copied))}
        since = record.work_began_ns(admin)
        return ignored.written_since(git, since, copies, sorted(names(record.left_out)))

    def _make(
        self,
        checkout: Git,
        commit: str,
        branch: str | None,
        copy: copying.Wanted,
        keep: Sequence[str],
        disposable: bool = False,
    ) -> bool:
        """Says whether anything of an earlier worktree was kept."""
        tip = _start_branch(checkout, branch, commit) if branch else commit
        where = ("-B", branch) if branch else ("--detach",)
        if self._makes_linked:
            checkout("worktree", "add", *where, "--", str(self.path), tip)
            git, admin = self._enter(checkout)
        else:
            own = OwnRepository.of(self.path)
            conditions = reuse.conditions(checkout, self._common, tip, own.folder) if keep else ""
            if kept.is_idle(own.folder) and not reuse.fits(own.folder, conditions):
                reuse.forget(own.folder)
                kept.strip_files(self.path, own.folder)
            own.make(checkout, self._common)
            own.catch_up(checkout, self._common, branch)
            git, admin = self._enter(checkout)
            reuse.restore(git, admin)
            git.configured(reuse.CAREFUL)("checkout", "--quiet", "--force", *where, tip, "--")
            if keep:
                reuse.note(git, admin, tip, conditions)
        if inherits := kept.is_idle(admin):
            git("clean", "--quiet", "-ffdx", *excludes(keep))
        copied = list(map(os.fsencode, self._fill(checkout, git, copy)))
        if not self._makes_linked:
            large_files.hand_over(own.folder, own.git_folder)
            large_files.stop_sharing(own.git_folder)
        kept.mark_in_use(admin)
        Record(start=commit, branch=branch, copied=copied, disposable=disposable).write(admin)
        return inherits

    def _fill(self, checkout: Git, git: Git, copy: copying.Wanted) -> list[str]:
        """Add what a checkout leaves out. Gives the files that were copied."""
        submodules.populate(git, checkout.folder, checkout)
        self.folder.mkdir(parents=True, exist_ok=True)
        return copying.copy_files(copying.wanted_files(checkout, copy), checkout.folder, self.path)

    def _copy_more(self, checkout: Git, copy: copying.Wanted) -> None:
        """The settings may name more files than when it was made."""
        record = Record.read(admin := self._enter(checkout)[1])
        more = [
            path
            for path in copying.wanted_files(checkout, copy)
            if os.fsencode(path) not in record.copied and not os.path.lexists(self.path / path)
        ]
        if more:
            # Recorded first, so that no crash lets a secret into a commit. The record's time stays,
            # since it says which ignored files are the agent's.
            before = (admin / RECORD).stat()
            record.copied += map(os.fsencode, more)
            record.write(admin)
            os.utime(admin / RECORD, ns=(before.st_atime_ns, before.st_mtime_ns))
            copying.copy_files(more, checkout.folder, self.path)

    def _remove(
        self,
        checkout: Git,
        keep_ref: str | None,
        aside: Path | None = None,
        keep: Sequence[str] = (),
    ) -> None:
        admin = self._admin()
        if admin is None:
            if self.path.exists() and any(self.path.iterdir()):
                raise GitError(
                    f"{self.path} is not a worktree of {checkout.folder}, so Tutti cannot save "
                    "the files in it. Move or delete that folder."
                )
        elif (admin / RECORD).exists():
            if not (record := Record.read(admin)).disposable:
                self._hold_work(checkout, record, keep_ref)
                if aside:
                    ignored.set_aside(self._ignored_work(checkout), self.path, aside, link=not keep)
            if keep and self._own() and self.ready:
                kept.mark_idle(*self._enter(checkout), keep, names(record.copied))
            (admin / RECORD).unlink()
        policy_record(self.path).unlink(missing_ok=True)
        if admin and keep and kept.is_idle(admin):
            kept.strip(self.path, admin)
            return
        if admin:
            kept.mark_in_use(admin)
            empty(self.path)
            # `git worktree prune` would also forget the user's worktrees on absent disks.
            _forget(admin)
        # The folder goes last, since it is how a cleanup that was cut off finds what is left.
        delete(self.path)

    def _hold_work(self, checkout: Git, record: Record, keep_ref: str | None) -> None:
        if keep_ref and self.ready:
            head: str | None = self._commit_everything(checkout, _RESCUE_MESSAGE, keep_ref)
        else:
            head = self._hand_over(checkout, keep_ref or _RESCUED + record.start)
        # The worktree's own branch does not count, since it tends to be deleted next.
        own = f"{refs.HEADS}{record.branch}"
        if not head or (record.saved_as and refs.resolve(checkout, record.saved_as) == head):
            return
        if not refs.listing(checkout, "--count=2", "--contains", head).keys() - {own}:
            refs.update(checkout, keep_ref or _RESCUED + head, head)

    def _commit_everything(
        self, checkout: Git, message: str, ref: str, bases: Sequence[str] = (), holder: str = ""
    ) -> str:
        self._revive(checkout)
        git, admin = self._enter(checkout)
        self._catch_up(checkout)
        saving = Saving(git, checkout, admin, self._own())
        return saving.commit_everything(message, ref, bases, holder)

    def _hand_over(self, checkout: Git, ref: str) -> str | None:
        """For a worktree whose folder was deleted. Gives its HEAD."""
        admin, own = self._admin(), self._own()
        if admin is None or not (admin / RECORD).exists():
            return None
        self._catch_up(checkout)
        git = own.git(checkout) if own else checkout.using(GIT_DIR=str(admin))
        return Saving(git, checkout, admin, own).hand_over(ref)

    def _revive(self, checkout: Git) -> None:
        """For when a job has emptied its Git folder. The files are then all that there is."""
        if (own := self._own()) and not own.is_whole:
            record = Record.read(own.folder)
            saved = record.branch and refs.resolve(checkout, refs.HEADS + record.branch)
            empty(own.git_folder)
            _sandbox.cache_clear()
            own.make(checkout, self._common)
            git, _ = self._enter(checkout)
            git("update-ref", "--no-deref", "HEAD", saved or record.start)
            git("read-tree", "HEAD")

    def _catch_up(self, checkout: Git) -> None:
        if own := self._own():
            own.catch_up(checkout, self._common, Record.read(own.folder).branch)

    def _own(self) -> OwnRepository | None:
        own = OwnRepository.of(self.path)
        return own if own.lender else None

    def _gone(self) -> GitError:
        return GitError(f"The worktree {self.path} is gone.")

    def _locked(self) -> AbstractContextManager[Git]:
        return locked(self._checkout, self._common)

    def _enter(self, checkout: Git) -> tuple[Git, Path]:
        """Git for this worktree, even if an agent deleted or replaced its `.git` file."""
        admin = self._admin()
        if admin is None or not self.path.is_dir():
            raise self._gone()
        own = self._own()
        git = own.git(checkout) if own else checkout.at(admin).using(GIT_DIR=str(admin))
        git = replace(git, folder=self.path).using(GIT_WORK_TREE=str(self.path))
        for lock_file in git.git_folder.glob("*.lock"):
            clear_stale(lock_file)
        if (record := policy_record(self.path)).exists():
            needed = self.path, own.git_folder if own else self._common
            occasion = record.stat().st_ctime_ns, int(time.monotonic())
            sandbox = _sandbox(record.read_text(), needed, occasion)
            git = replace(git, sandbox=sandbox).using(TMPDIR=str(git.git_folder))
        return git, admin

    def _admin(self) -> Path | None:
        """The folder of Tutti's records, which no job can write."""
        if own := self._own():
            return own.folder
        ours = self.path.resolve()
        for admin in self._common.glob("worktrees/*"):
            try:
                link = os.fsdecode((admin / "gitdir").read_bytes()).removesuffix("\n")
            except OSError:
                continue  # another worktree, being made or removed
            if link and (admin / link).parent.resolve() == ours:
                return admin
        return None


@lru_cache(maxsize=4)
def _sandbox(policy: str, needed: tuple[Path, ...], occasion: object) -> Starter:
    """One is slow to make, but knows only the files of its time. So it serves for a second."""
    return Starter(Policy.decode(policy).writing_only(needed))


def _start_branch(checkout: Git, branch: str, commit: str) -> str:
    """Make the branch, or take it up again with any work that it already has."""
    tip = refs.resolve(checkout, refs.HEADS + branch)
    if tip is None:
        refs.update(checkout, refs.HEADS + branch, commit, expected="")
    elif not refs.is_ancestor(checkout, commit, tip):
        raise GitError(f"A branch {branch} with other commits exists already. Rename it.")
    return tip or commit


def _forget(admin: Path) -> None:
    """Delete the file by which the folder is found last, so that a repeat can finish the job."""
    for entry in sorted(admin.iterdir(), key=lambda entry: entry.name in ("gitdir", LENDER)):
        delete(entry)
    admin.rmdir()
