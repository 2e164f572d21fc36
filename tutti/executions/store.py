"""Executions in SQLite."""

from itertools import filterfalse

from tutti.config.settings import Config
from tutti.executions import shared
from tutti.executions.model import Checkpoint, Issue, Run, Task
from tutti.executions.state import Execution, Surroundings
from tutti.lib.errors import Refusal
from tutti.lib.ids import derived_id
from tutti.rounds.model import Round
from tutti.runtime import ledger, outbox
from tutti.sessions import store as sessions
from tutti.sessions.holds import set_holds
from tutti.storage.database import Reader, Transaction
from tutti.storage.events import Event
from tutti.storage.table import Table
from tutti.worktrees import slots

ISSUES = Table("issues", Issue, lambda issue: issue.issue_id)
TASKS = Table("tasks", Task, lambda task: task_key(task.issue_id, task.task_id))
RUNS = Table("runs", Run, lambda run: run.run_id)
CHECKPOINTS = Table("checkpoints", Checkpoint, lambda checkpoint: checkpoint.checkpoint_id)

UNFINISHED = "status not in ('completed', 'archived')"


def task_key(issue_id: str, task_id: str) -> str:
    return f"{len(issue_id)}:{issue_id}:{task_id}"


def not_found(id: str) -> Refusal:
    return Refusal(
        "workspace_issue_not_found", f"There is no Issue {id!r}. Run `tutti execution list`."
    )


def require(reader: Reader, workspace_id: str, id: str) -> Issue:
    issue = ISSUES.get(reader, id)
    if not issue or issue.workspace_id != workspace_id:
        raise not_found(id)
    return issue


def round_of(reader: Reader, issue: Issue, number: int) -> tuple[Run, Round]:
    if run := RUNS.get(reader, derived_id(issue.key, "run", number)):
        return run, run.rounds[0]
    numbers = "select json_extract(value, '$.number') from json_each(body, '$.rounds')"
    (run,) = RUNS.select(reader, f"issue_id = ? and ? in ({numbers})", issue.issue_id, number)
    return run, next(each for each in run.rounds if each.number == number)


def is_at_rest(reader: Reader, issue_id: str) -> bool:
    """Finished or deleted, with no turn in any of its sessions. A new task may reopen it."""
    turns = sessions.TURNS.select(reader, sessions.OPEN)
    busy = {sessions.SESSIONS.require(reader, turn.agent_session_id).issue_id for turn in turns}
    return issue_id not in busy and not ISSUES.select(reader, f"id = ? and {UNFINISHED}", issue_id)


def load(reader: Reader, issue: Issue, config: Config) -> Execution:
    execution = _with_its_parts(reader, issue)
    source = sessions.SESSIONS.get(reader, issue.source_session_id or "")
    quotas = sessions.QUOTAS.select(reader)
    execution.around = Surroundings(
        config=config,
        source_agent=source.agent_target_id if source else "",
        mode_is_on=bool(source and source.mode_is_on),
        turns={
            id: turns[0]
            for id in execution.held_sessions
            if (turns := sessions.open_turns(reader, id))
        },
        source_ended=sessions.unheeded_turn(reader, source),
        other_runs=RUNS.select(reader, "status = 'running' and issue_id != ?", issue.issue_id),
        line=slots.line(reader, issue.workspace_id, issue.key, config.limits.runs_per_workspace),
        quotas={each.agent_target_id: each for each in quotas if each.known_until > reader.now},
        effects=_effects(reader, issue),
    )
    return execution


def _with_its_parts(reader: Reader, issue: Issue) -> Execution:
    """Whatever is under way, or waits for a decision, is its own copy."""
    tasks, busy_tasks = shared.read(reader, TASKS, issue.issue_id)
    checkpoints, busy_checkpoints = shared.read(reader, CHECKPOINTS, issue.issue_id)
    runs, live_runs = shared.read(reader, RUNS, issue.issue_id)
    busy_runs = {
        *live_runs,
        *(tasks[id].latest_run_id for id in busy_tasks),
        *(checkpoints[id].subject_run_id for id in busy_checkpoints),
    }
    if issue.footing.project.keep:
        busy_runs.update(id for id, run in runs.items() if run.worktree)
    tasks |= {id: shared.own(tasks[id]) for id in busy_tasks}
    checkpoints |= {id: shared.own(checkpoints[id]) for id in busy_checkpoints}
    runs |= {id: shared.own(runs[id]) for id in busy_runs if id and id in runs}
    return Execution(issue, tasks, runs, checkpoints)


def as_saved(reader: Reader, issue: Issue, config: Config) -> Execution:
    """Like `load`, but costs next to nothing in the transaction that saved it."""
    execution: Execution | None = reader.memo.get((ISSUES.name, issue.issue_id))
    if not execution:
        return load(reader, issue, config)
    execution.around.effects = _effects(reader, issue)
    return execution


def _effects(reader: Reader, issue: Issue) -> dict[str, outbox.OpenEffect]:
    return {each.id: each for each in outbox.open_effects(reader, issue.issue_id)}


def save(tx: Transaction, execution: Execution) -> None:
    issue = execution.issue
    if execution.deleted:
        _delete(tx, issue)
        return
    changes: list[dict[str, str]] = []
    for task in filterfalse(shared.is_shared, execution.tasks.values()):
        if written := TASKS.put(tx, task):
            changes.append({"changeKind": f"task_{written}", "taskId": task.task_id})
    for task in execution.deleted_tasks:
        TASKS.delete(tx, "id = ?", TASKS.id_of(task))
        changes.append({"changeKind": "task_deleted", "taskId": task.task_id})
    for run in execution.unsettled_runs:
        if written := RUNS.put(tx, run):
            kind = "run_completed" if run.completed_at_unix_ms == tx.now else "task_updated"
            kind = "run_created" if written == "created" else kind
            changes.append({"changeKind": kind, "taskId": run.task_id, "runId": run.run_id})
    own = filterfalse(shared.is_shared, execution.checkpoints.values())
    touched = [CHECKPOINTS.put(tx, checkpoint) for checkpoint in own]
    written = ISSUES.put(tx, issue)
    tx.memo[ISSUES.name, issue.issue_id] = execution
    set_holds(tx, issue.issue_id, execution.held_sessions)
    slots.store(tx, issue.workspace_id, issue.key, execution.claims)
    # One event stands for a change to very many tasks, which would overflow a client's queue.
    crowded = written == "created" or len(changes) > 100
    if crowded or written or any(touched):
        changes = [*([] if crowded else changes), {"changeKind": f"issue_{written or 'updated'}"}]
    tx.events += [_event(issue, change) for change in changes]


def _delete(tx: Transaction, issue: Issue) -> None:
    for table in (TASKS, RUNS, CHECKPOINTS):
        table.delete(tx, "issue_id = ?", issue.issue_id)
    ISSUES.delete(tx, "id = ?", issue.issue_id)
    slots.store(tx, issue.workspace_id, issue.key, {})
    ledger.forget(tx, issue.issue_id)
    tx.events.append(_event(issue, {"changeKind": "issue_deleted"}))


def _event(issue: Issue, change: dict[str, str]) -> Event:
    payload = {"workspaceId": issue.workspace_id, "issueId": issue.issue_id, **change}
    return Event("workspace.issue.updated", issue.workspace_id, payload)
