"""What clients are told of attempts, besides the whole record."""

import os
from collections.abc import Iterator
from typing import Literal

from tutti.autopilot.model import Attempt, AttemptStatus, Invocation, Waiting
from tutti.autopilot.progress import attempt_progress
from tutti.autopilot.store import situation
from tutti.checks.model import CheckResult
from tutti.jobs.command import OUTPUT
from tutti.jobs.host import Jobs
from tutti.lib.model import Model, Stamped
from tutti.progress.model import Progress
from tutti.sessions import store as sessions
from tutti.sessions.model import ChatMessage
from tutti.storage.database import Reader

TAIL_BYTES = 64 * 1024
TAIL_MESSAGES = 200


class AttemptSummary(Stamped):
    """An attempt as lists show it."""

    id: str
    project_id: str
    workspace_id: str
    ticket_number: int
    title: str
    number: int
    status: AttemptStatus
    reason: str
    step: str
    """The name of its latest step."""
    waiting: Waiting | None
    branch: str
    request_url: str | None
    retry_of: str | None
    started_at_unix_ms: int | None
    ended_at_unix_ms: int | None
    progress: Progress


class AttemptLog(Model):
    """What one agent or command of an attempt has said."""

    id: str
    """The invocation's, or the job's."""
    kind: Literal["invocation", "validation"]
    step: int
    name: str
    text: str
    truncated: bool
    """Whether the text is only the end."""
    path: str | None = None
    """The file with all of a command's output."""


def summary(reader: Reader, attempt: Attempt) -> AttemptSummary:
    own = {
        "progress": attempt_progress(situation(reader, attempt)),
        "ticket_number": attempt.ticket.number,
        "title": attempt.ticket.title,
        "step": attempt.steps[-1].name if attempt.steps else "",
        "request_url": attempt.request.url if attempt.request else None,
    }
    return AttemptSummary.model_validate(dict(attempt) | own)


def logs(reader: Reader, jobs: Jobs, attempt: Attempt) -> list[AttemptLog]:
    """In the order of the steps."""
    found = [*(_transcript(reader, each) for each in attempt.invocations), *_outputs(jobs, attempt)]
    return sorted(found, key=lambda log: log.step)


def _transcript(reader: Reader, invocation: Invocation) -> AttemptLog:
    sql = (
        "select sequence, text, detail from messages where session_id = ?1 "
        "and json_extract(detail, '$.turnId') in (select id from turns where session_id = ?1 "
        "and json_extract(body, '$.clientSubmitId') = ?2) order by sequence desc limit ?3"
    )
    rows = reader.rows(sql, invocation.session_id, invocation.id, TAIL_MESSAGES + 1)
    text = "\n".join(_line(sessions.parse_message(row)) for row in reversed(rows[:TAIL_MESSAGES]))
    return AttemptLog(
        id=invocation.id,
        kind="invocation",
        step=invocation.step,
        name=invocation.name,
        text=text[-TAIL_BYTES:],
        truncated=len(rows) > TAIL_MESSAGES or len(text) > TAIL_BYTES,
    )


def _line(message: ChatMessage) -> str:
    speaker = {"tool_call": message.name, "tool_result": "result"}.get(message.kind, message.role)
    return f"[{speaker}] {message.text.strip()}"


def _outputs(jobs: Jobs, attempt: Attempt) -> Iterator[AttemptLog]:
    for validation in attempt.validations:
        for check in validation.checks:
            yield _output(jobs, validation.step, check)


def _output(jobs: Jobs, step: int, check: CheckResult) -> AttemptLog:
    id = check.job_id or ""
    log = AttemptLog(
        id=id, kind="validation", step=step, name=check.name, text=check.detail, truncated=False
    )
    if (path := jobs.folder(id).artifacts / OUTPUT).is_file():
        with path.open("rb") as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES))
            log.text = file.read().decode(errors="replace") or check.detail
        log.truncated, log.path = start > 0, str(path)
    return log
