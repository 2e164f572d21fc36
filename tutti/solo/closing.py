"""Carries out the closing of a solo task: its last edits, its branch and its worktrees."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from actors import Message
from tutti.git import GitError, Repository
from tutti.rounds.effects import put_on_branch
from tutti.runtime.work import Performer, Report, Work
from tutti.solo import messages
from tutti.solo.actor import SoloTasks
from tutti.solo.messages import Head, TaskEffect
from tutti.solo.model import AGENTS_WORKTREE, SoloTask
from tutti.solo.store import SOLO_TASKS
from tutti.storage.database import Database
from tutti.worktrees.bench import Bench, Benches, worktrees_of
from tutti.worktrees.cleanup import remove_worktree, remove_worktrees
from tutti.worktrees.machines import Lost
from tutti.worktrees.model import repository_of

HEAD_REF = "head"
LATE_EDITS = "Keep the edits made after the agent's last turn"


@dataclass(frozen=True)
class ClosingEffects:
    """The performer that closes a solo task."""

    db: Database
    tasks: SoloTasks
    benches: Benches

    def performers(self) -> list[Performer[Any]]:
        return [Performer(messages.CloseTask, self._close, "job", self._not_closed)]

    def _close(self, effect: messages.CloseTask, work: Work) -> Report:
        task = self._task(effect)
        assert task.close_intent
        repository, notes = repository_of(task), []
        head = _last_head(self.benches.at(task, work, AGENTS_WORKTREE), task)
        if head and not task.close_intent.discard:
            if obstacle := put_on_branch(repository, task.branch, head.commit):
                return self._tell(effect, messages.CloseFailed(obstacle))
            if task.head_commit not in (None, head.commit):
                notes.append("Edits made after the last turn are on the branch too, unchecked.")
        folder = worktrees_of(self.benches.environment.state, task.key)
        try:
            self.benches.machines.vacate(task.key, work)
        except GitError as error:
            notes.append(f"Its worker could not clear it away: {error} `tutti gc` tries again.")
        try:
            # By name, since a linked worktree keeps its branch even if the user deleted the folder.
            remove_worktree(repository, task.key, folder / AGENTS_WORKTREE)
            remove_worktrees(Path(task.workspace_path), task.key, folder)
        except (GitError, OSError) as error:
            notes.append(f"{folder} could not be removed: {error} `tutti gc` tries again.")
        if task.close_intent.discard:
            notes.append(_drop_branch(repository, task, head.commit if head else task.base))
        return self._tell(effect, messages.TaskClosed(head, " ".join(filter(None, notes))))

    def _not_closed(self, effect: messages.CloseTask, error: str) -> Report:
        task = self._task(effect)
        if task.close_intent and task.close_intent.discard:
            note = f"Its branch and worktree were left as they are. {error}"
            return self._tell(effect, messages.TaskClosed(note=note))
        return self._tell(effect, messages.CloseFailed(error))

    def _task(self, effect: TaskEffect) -> SoloTask:
        with self.db.read() as reader:
            return SOLO_TASKS.require(reader, effect.task_id)

    def _tell(self, effect: TaskEffect, message: Message[None]) -> Report:
        return Report(self.tasks, effect.task_id, message)


def _last_head(bench: Bench, task: SoloTask) -> Head | None:
    """With anything that is still uncommitted. The same again after the worktree is gone."""
    if not any(each.reached_agent for each in task.rounds):
        return None
    repository, worktree = repository_of(task), bench.worktree(AGENTS_WORKTREE)
    ignored = task.ignored_work
    ref = task.ref(f"{HEAD_REF}-{task.close_tries}" if task.close_tries else HEAD_REF)
    with suppress(Lost):
        if worktree.ready:
            worktree.save(
                LATE_EDITS if task.head_commit else task.title,
                ref,
                task.footing.bases,
            )
            ignored = bench.ignored_work(AGENTS_WORKTREE)
    commit = repository.resolve(ref) or task.head_commit
    return Head(commit, repository.diffstat(task.since, commit), ignored) if commit else None


def _drop_branch(repository: Repository, task: SoloTask, head: str) -> str:
    tip = repository.resolve(f"refs/heads/{task.branch}")
    if tip and not (repository.is_ancestor(tip, head) and repository.delete_branch(task.branch)):
        return f"The branch {task.branch} was kept: it is checked out, or has other commits."
    return ""
