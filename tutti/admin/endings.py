"""Words the notice of work that has ended by itself."""

from dataclasses import dataclass
from typing import Any

from tutti.autopilot.messages import AttemptEnded
from tutti.autopilot.store import ATTEMPTS
from tutti.checks.model import warning
from tutti.executions.promises import WorkEnded
from tutti.executions.store import ISSUES
from tutti.lib.ids import derived_id
from tutti.progress.notifications import Notice, Notifier
from tutti.runtime.work import Performer, Work
from tutti.solo.messages import ClosedItself
from tutti.solo.store import SOLO_TASKS
from tutti.storage.database import Database


@dataclass(frozen=True)
class Endings:
    """The receiver of the facts that work has ended."""

    db: Database
    notifier: Notifier

    def performers(self) -> list[Performer[Any]]:
        return [
            Performer(WorkEnded, self._work_ended),
            Performer(AttemptEnded, self._attempt_ended),
            Performer(ClosedItself, self._task_closed),
        ]

    def _work_ended(self, fact: WorkEnded, work: Work) -> None:
        with self.db.read() as reader:
            issue = ISSUES.get(reader, fact.issue_id)
        if not issue:
            return
        sentences = [
            f"The planner gave up: {issue.archive.reason}" if issue.archive else "Done.",
            f"The result is on {issue.footing.result_branch}." if issue.head_commit else "",
            warning(issue.head_checks),
        ]
        notice = Notice(
            id=derived_id(fact.id),
            event="work_ended",
            title=issue.title,
            text=" ".join(filter(None, sentences)),
            command=f"tutti execution show {issue.short_id}",
            workspace_id=issue.workspace_id,
            session_id=issue.source_session_id,
            issue_id=issue.issue_id,
        )
        self.notifier.promise(notice)

    def _attempt_ended(self, fact: AttemptEnded, work: Work) -> None:
        with self.db.read() as reader:
            attempt = ATTEMPTS.require(reader, fact.attempt_id)
        # The user, or whoever closed the ticket, knows of these.
        if attempt.status in ("canceled", "ineligible"):
            return
        notice = Notice(
            id=derived_id(fact.id),
            event="work_ended",
            title=attempt.title,
            text=f"{attempt.status.replace('_', ' ').capitalize()}. {attempt.reason}",
            command=f"tutti autopilot inspect {attempt.short_id}",
            workspace_id=attempt.workspace_id,
            session_id=None,
            issue_id=None,
            attempt_id=attempt.id,
        )
        self.notifier.promise(notice)

    def _task_closed(self, fact: ClosedItself, work: Work) -> None:
        with self.db.read() as reader:
            task = SOLO_TASKS.require(reader, fact.task_id)
        notice = Notice(
            id=derived_id(fact.id),
            event="work_ended",
            title=task.title,
            text=f"Done. The result is on {task.branch}.",
            command=f"tutti task result {task.short_id}",
            workspace_id=task.workspace_id,
            session_id=None,
            issue_id=None,
            solo_task_id=task.task_id,
        )
        self.notifier.promise(notice)
