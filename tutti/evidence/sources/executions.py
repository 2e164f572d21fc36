"""Executions, whose operations are their tasks."""

from collections.abc import Iterator

from tutti.evidence.model import EvidenceBranch, GraphOperation, Lane, Ref
from tutti.evidence.source import Contents, Observation, Outline, Produced, Source, State
from tutti.evidence.sources.common import (
    check_artifacts,
    failing_logs,
    numbered,
    short,
    usage_text,
)
from tutti.executions import store
from tutti.executions.model import Checkpoint, Issue, Run, Task, TaskStatus
from tutti.executions.progress import progress
from tutti.executions.state import Execution
from tutti.lib.model import Model
from tutti.storage.database import Reader

_LANES: dict[TaskStatus, Lane] = {
    "not_started": "queued",
    "running": "running",
    "pending_acceptance": "awaiting_approval",
    "completed": "succeeded",
    "failed": "failed",
    "canceled": "failed",
}


class ExecutionSource(Source[Issue]):
    """The source of executions' records."""

    kind = "execution"
    table = store.ISSUES

    def outline(self, reader: Reader, document: Issue) -> Outline:
        issue, source = document, document.source_session_id
        return Outline.of(
            self.progress(reader, "execution", issue.issue_id),
            source="plan" if issue.managed else "issue",
            started_at=issue.created_at_unix_ms,
            parent=Ref(kind="session", id=source) if source else None,
            own_sessions=[review.session_id for review in issue.reviews],
            grounds=failing_logs(
                "execution", issue.issue_id, issue.final.checks if issue.final else []
            ),
        )

    def contents(self, reader: Reader, document: Issue) -> Contents:
        issue, execution = document, store.load(reader, document, self.config.current)
        stuck = {wait.task_id for wait in progress(execution).waits if wait.on == "user"}
        done = sum(task.status == "completed" for task in execution.active_tasks)
        return Contents(
            branches=list(_branches(execution)),
            operations=[_operation(task, id in stuck) for id, task in execution.tasks.items()],
            summary=issue.content,
            facts={
                "Tasks": f"{done} of {len(execution.active_tasks)} accepted",
                "Result branch": issue.footing.result_branch,
                "Base": short(issue.footing.base_commit),
                "Head": short(issue.head_commit),
                "Usage of its Runs": usage_text(execution.usage),
            },
        )

    def observe(self, written: Model) -> Iterator[Observation]:
        match written:
            case Task(task_id=id):
                state = State("task", id, written.title, _raw(written), operation_id=id)
                yield written.issue_id, state
            case Run(run_id=id, title=title, status=status, error_message=error):
                yield written.issue_id, State("run", id, title, status, error, written.task_id)
            case Checkpoint(checkpoint_id=id, status=status, subject_task_id=task):
                about = f": {task}" if task else ""
                title = written.kind.replace("_", " ").capitalize() + about
                yield written.issue_id, State("checkpoint", id, title, status, operation_id=task)
            case Issue():
                yield from ((written.issue_id, note) for note in _notes(written))


def _notes(issue: Issue) -> Iterator[State | Produced]:
    for review in issue.reviews:
        state = review.verdict or review.status
        yield State("review", review.review_id, "Goal Review", state, review.summary)
    for index, audit in enumerate(issue.audit):
        yield State("audit", str(index), "Decision", audit.action, audit.reason)
    if head := short(issue.head_commit):
        yield State("head", "", "The result is at", head)
    for artifact in check_artifacts(issue.final.checks if issue.final else [], issue.key):
        yield Produced(artifact)


def _branches(execution: Execution) -> Iterator[EvidenceBranch]:
    issue = execution.issue
    if issue.managed and issue.source_session_id:
        yield EvidenceBranch(id=issue.source_session_id, title="Conversation")
    for run in execution.runs.values():
        if run.stage == "working" or run.turn_id:
            yield EvidenceBranch(id=run.agent_session_id, title=run.title, operation_id=run.task_id)
    for review in issue.reviews:
        yield EvidenceBranch(id=review.session_id, title="Goal Review")


def _operation(task: Task, needs_user: bool) -> GraphOperation:
    return GraphOperation(
        id=task.task_id,
        title=numbered(task.title, task.reworks + 1),
        status="escalated" if needs_user and task.status == "running" else _LANES[task.status],
        raw_status=_raw(task),
        depends_on=task.dependency_task_ids,
        agent=task.agent_target_id,
        ref=Ref(kind="run", id=task.latest_run_id) if task.latest_run_id else None,
    )


def _raw(task: Task) -> str:
    return task.status if task.active else "superseded"
