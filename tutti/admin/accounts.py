"""The progress of any piece of work, and the inbox that follows from it."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from tutti.autopilot import store as autopilot
from tutti.autopilot.model import Attempt, AutopilotProject
from tutti.autopilot.progress import attempt_progress, project_progress
from tutti.config.live import LiveConfig
from tutti.executions import progress as executions
from tutti.executions import store as issues
from tutti.executions.model import Checkpoint, Issue, Run, Task
from tutti.landing import progress as landing
from tutti.landing import store as results
from tutti.landing.model import HOLDER_PREFIX, Result
from tutti.lib.model import Json, Model
from tutti.lib.secrets import redact
from tutti.plans import planning
from tutti.plans.actor import PLANS
from tutti.plans.model import Plan
from tutti.plans.progress import plan_progress, session_progress
from tutti.progress import inbox
from tutti.progress.actions import WorkKind, WorkRef
from tutti.progress.inbox import InboxItem
from tutti.progress.model import Progress
from tutti.progress.waits import Wait, setbacks
from tutti.runtime import outbox
from tutti.sessions.model import Session, Turn
from tutti.sessions.store import OPEN, SESSIONS, current_turn
from tutti.solo import progress as solo_tasks
from tutti.solo import store as solo
from tutti.solo.model import SoloTask
from tutti.storage.database import Database, Reader, Transaction
from tutti.storage.table import Table

log = logging.getLogger(__name__)

TABLES: dict[WorkKind, Table[Any]] = {
    "session": SESSIONS,
    "plan": PLANS,
    "execution": issues.ISSUES,
    "task": solo.SOLO_TASKS,
    "attempt": autopilot.ATTEMPTS,
    "project": autopilot.PROJECTS,
    "result": results.RESULTS,
}
_REVISING = "json_extract(body, '$.workflow.status') = 'in_progress'"
_UNFINISHED: dict[WorkKind, str] = {
    "session": f"select session_id from turns where {OPEN}",
    "plan": f"select id from workflows where open union select id from workflows where {_REVISING}",
    "execution": f"select id from issues where {issues.UNFINISHED}",
    "task": f"select id from solo_tasks where {solo.UNFINISHED}",
    "project": "select id from autopilot_projects",
    "result": "select id from results where busy union select id from results where watched",
}


class Accounts:
    """The reader of every kind of work's `progress`, which keeps the inbox in step with it."""

    def __init__(self, db: Database, config: LiveConfig) -> None:
        self._db, self._config = db, config

    def progress(self, reader: Reader, ref: WorkRef) -> Progress | None:
        if ref in reader.memo:
            known: Progress | None = reader.memo[ref]
            return known
        if not (document := TABLES[ref.kind].get(reader, ref.id)):
            return None
        if isinstance(document, Issue):
            return executions.progress(issues.as_saved(reader, document, self._config.current))
        if isinstance(document, Result):
            return _of_result(reader, document)
        effects = outbox.open_effects(reader, ref.id)
        return _progress(reader, document).also_waiting(setbacks(ref, effects))

    def before_commit(self, tx: Transaction) -> None:
        self._store(tx, _touched(tx), announce=True)

    def catch_up(self) -> None:
        """At the start: for work from an older version, or from a backup."""
        with self._db.write() as tx:
            keys = tx.column("select distinct owner from inbox")
            keys += [f"{kind}:{id}" for kind, sql in _UNFINISHED.items() for id in tx.column(sql)]
            self._store(tx, map(WorkRef.from_key, keys), announce=False)

    def _store(self, tx: Transaction, refs: Iterable[WorkRef], announce: bool) -> None:
        for ref in dict.fromkeys(refs):
            try:
                progress = tx.memo[ref] = self.progress(tx, ref)
                items = (
                    [_item(tx, ref, progress, wait) for wait in _own(progress)] if progress else []
                )
                inbox.store(tx, ref, items, announce)
            except sqlite3.OperationalError:
                raise
            except Exception:
                # A fault in a view of the work must not stop the work.
                log.exception("Internal error in the progress of %s", ref.key)


def _progress(reader: Reader, document: Model) -> Progress:
    match document:
        case Session():
            return session_progress(planning.load(reader, document))
        case Plan():
            source = SESSIONS.get(reader, document.workflow.source_session_id)
            return plan_progress(document, planning.load(reader, source) if source else None)
        case SoloTask():
            return solo_tasks.progress(document, current_turn(reader, document.session_id))
        case Attempt():
            return attempt_progress(autopilot.situation(reader, document))
        case AutopilotProject():
            return project_progress(document, autopilot.unsettled(reader, document))
    raise TypeError(type(document))


def _of_result(reader: Reader, result: Result) -> Progress | None:
    if not (state := results.load(reader, result.holder)):
        return None
    turn = current_turn(reader, state.origin.session.id) if result.live_round else None
    progress = landing.progress(state, turn)
    effects = outbox.open_effects(reader, result.holder)
    return progress.also_waiting(setbacks(progress.subject, effects))


def _touched(tx: Transaction) -> Iterator[WorkRef]:
    """The work whose waits on the user may have changed."""
    kinds = {table.name: kind for kind, table in TABLES.items()}
    yield from (WorkRef(kind=kinds[name], id=id) for name, id in tx.removed if name in kinds)
    for name, id in tx.removed:
        theirs = "select id from results where json_extract(body, '$.workId') = ?"
        for result in tx.column(theirs, id) if name == issues.ISSUES.name else ():
            yield WorkRef(kind="result", id=result)
    for id in tx.troubled:
        if id.startswith(HOLDER_PREFIX):
            yield WorkRef(kind="result", id=id.removeprefix(HOLDER_PREFIX))
        yield from (WorkRef(kind=k, id=id) for k, table in TABLES.items() if table.get(tx, id))
    for document in list(tx.written):
        match document:
            case Session(id=id) | Turn(agent_session_id=id):
                yield from _around_session(tx, id)
            case Plan(workflow=workflow):
                yield WorkRef(kind="plan", id=workflow.id)
                yield WorkRef(kind="session", id=workflow.source_session_id)
            case Issue(issue_id=id, source_session_id=source):
                yield WorkRef(kind="execution", id=id)
                yield from [WorkRef(kind="session", id=source)] if source else []
            case Task(issue_id=id) | Run(issue_id=id) | Checkpoint(issue_id=id):
                yield WorkRef(kind="execution", id=id)
            case SoloTask(task_id=id):
                yield WorkRef(kind="task", id=id)
            case Attempt(project_id=id) | AutopilotProject(id=id):
                yield WorkRef(kind="project", id=id)
            case Result(id=id):
                yield WorkRef(kind="result", id=id)


def _around_session(reader: Reader, id: str) -> Iterator[WorkRef]:
    yield WorkRef(kind="session", id=id)
    sql = f"select id from workflows where session_id = ? and {_REVISING}"
    yield from (WorkRef(kind="plan", id=plan) for plan in reader.column(sql, id))
    sql = f"select id from issues where session_id = ? and +{issues.UNFINISHED}"
    yield from (WorkRef(kind="execution", id=issue) for issue in reader.column(sql, id))


def _own(progress: Progress) -> list[Wait]:
    """A wait shows with all the work that it holds up, but only one piece of work stores it."""
    owners = ("project", "attempt") if progress.subject.kind == "project" else ()
    return [
        wait
        for wait in progress.waits
        if wait.on == "user" and (wait.subject == progress.subject or wait.subject.kind in owners)
    ]


def _item(reader: Reader, owner: WorkRef, progress: Progress, wait: Wait) -> InboxItem:
    about = {"workspace_id": progress.workspace_id, "title": progress.title, "owner": owner.key}
    place = _place(reader, wait, TABLES[wait.subject.kind].require(reader, wait.subject.id))
    return InboxItem.model_validate(dict(wait) | {"text": redact(wait.text)} | about | place)


def _place(reader: Reader, wait: Wait, document: Model) -> Json:
    """What leads to the work that waits."""
    match document:
        case Session():
            task = solo.of_session(reader, document.id)
            return {
                "kind": "login" if wait.reason == "login" else "question",
                "session_id": document.id,
                "issue_id": document.issue_id,
                "task_id": document.task_id,
                "solo_task_id": task.task_id if task else None,
            }
        case Plan(workflow=workflow):
            source = workflow.source_session_id
            return {"kind": "plan", "session_id": source, "workflow_id": workflow.id}
        case Issue():
            source_id = document.source_session_id
            return {"kind": "execution", "session_id": source_id, "issue_id": document.issue_id}
        case SoloTask():
            return {"kind": "task", "solo_task_id": document.task_id}
        case Attempt():
            return {"kind": "autopilot", "attempt_id": document.id, "title": document.title}
        case Result():
            names = {"issue": "issue_id", "task": "solo_task_id", "attempt": "attempt_id"}
            return {"kind": "result", names[document.kind]: document.work_id}
    return {"kind": "autopilot"}
