"""The files that an Issue was given, and those that it made."""

from collections.abc import Iterator
from posixpath import basename
from typing import Literal

from tutti.executions.state import Execution
from tutti.lib.ids import derived_id
from tutti.lib.model import Model
from tutti.sessions import attachments


class ContextRef(Model):
    """A file that the user attached, which the agents of an Issue or of one task may read."""

    context_ref_id: str
    issue_id: str
    task_id: str | None
    parent_kind: Literal["issue", "task"]
    ref_type: Literal["file"] = "file"
    path: str
    """`tutti-attachment:` and the file's id."""
    display_name: str


class RunOutput(Model):
    """A file that a Run added, changed or deleted."""

    output_id: str
    run_id: str
    task_id: str
    issue_id: str
    path: str
    """Relative to the repository's top."""
    display_name: str
    commit: str | None
    insertions: int
    deletions: int


def context_refs(execution: Execution) -> Iterator[ContextRef]:
    issue = execution.issue
    of_tasks = [(task.task_id, task.content) for task in execution.active_tasks]
    for task_id, text in [(None, f"{issue.goal}\n{issue.content}"), *of_tasks]:
        for id, name in attachments.names_in(text).items():
            yield ContextRef(
                context_ref_id=derived_id(issue.issue_id, task_id, id),
                issue_id=issue.issue_id,
                task_id=task_id,
                parent_kind="task" if task_id else "issue",
                path=attachments.SCHEME + id,
                display_name=name,
            )


def latest_outputs(execution: Execution) -> list[RunOutput]:
    """Of the newest Run whose work is saved."""
    run = next((each for each in reversed(execution.runs.values()) if each.diffstat), None)
    if not (run and run.diffstat):
        return []
    return [
        RunOutput(
            output_id=derived_id(run.run_id, file.path),
            run_id=run.run_id,
            task_id=run.task_id,
            issue_id=run.issue_id,
            path=file.path,
            display_name=basename(file.path),
            commit=run.result_commit,
            insertions=file.insertions,
            deletions=file.deletions,
        )
        for file in run.diffstat.files
    ]
