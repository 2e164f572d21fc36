"""Deleting one session, several, or all of a workspace."""

from pydantic import Field

from tutti.autopilot.store import HOLDER_PREFIX
from tutti.executions.model import execution_id
from tutti.executions.store import ISSUES
from tutti.landing.model import HOLDER_PREFIX as RESULT_PREFIX
from tutti.lib.errors import Refusal
from tutti.lib.model import Model
from tutti.server.routing import WORKSPACE, Routes
from tutti.server.services import Services
from tutti.sessions import deletion, store
from tutti.sessions.workspaces import Workspace
from tutti.solo.store import SOLO_TASKS

route = Routes(f"{WORKSPACE}/agent-sessions")

PURGE_SECONDS = 30


class Removed(Model):
    """The reply to deleting one session."""

    removed: bool
    cleanup_failed: bool


class RemovedMany(Model):
    """The reply to deleting several sessions."""

    removed_sessions: int
    removed_messages: int
    removed_session_ids: list[str]
    cleanup_failed_session_ids: list[str]


class Batch(Model):
    """The sessions to delete."""

    session_ids: list[str] = Field(min_length=1)


@route("DELETE", "/{sessionID}")
def delete_session(app: Services, workspace: Workspace, session_id: str) -> Removed:
    """With the sessions of its Runs and reviewers."""
    with app.db.read() as reader:
        store.require(reader, workspace.id, session_id)
    result = _delete(app, workspace, [session_id])
    return Removed(
        removed=session_id in result.removed_session_ids,
        cleanup_failed=bool(result.cleanup_failed_session_ids),
    )


@route("DELETE", "/batch")
def delete_sessions(app: Services, workspace: Workspace, body: Batch) -> RemovedMany:
    return _delete(app, workspace, body.session_ids)


@route("DELETE", "")
def clear_sessions(app: Services, workspace: Workspace) -> RemovedMany:
    return _delete(app, workspace, None)


def _delete(app: Services, workspace: Workspace, session_ids: list[str] | None) -> RemovedMany:
    try:
        with app.db.write() as tx:
            admission = deletion.admit(tx, workspace.id, session_ids)
    except deletion.Held as held:
        raise _protected(app, workspace, held) from None
    app.db.wait_for(
        lambda reader: "admitted" not in deletion.statuses(reader, admission).values(),
        PURGE_SECONDS,
    )
    with app.db.read() as reader:
        statuses = deletion.statuses(reader, admission)
    removed = [id for id in admission.messages if statuses[id] == "finalized"]
    return RemovedMany(
        removed_sessions=len(removed),
        removed_messages=sum(admission.messages[id] for id in removed),
        removed_session_ids=removed,
        cleanup_failed_session_ids=[id for id in admission.messages if statuses[id] != "finalized"],
    )


def _protected(app: Services, workspace: Workspace, held: deletion.Held) -> Refusal:
    with app.db.read() as reader:
        tasks = [id for id in held.sessions_by_holder if SOLO_TASKS.get(reader, id)]
        projects = [id for id in held.sessions_by_holder if id.startswith(HOLDER_PREFIX)]
        results = [id for id in held.sessions_by_holder if id.startswith(RESULT_PREFIX)]
        others = (id for id in held.sessions_by_holder if id not in (*tasks, *projects, *results))
        issues = {id: ISSUES.get(reader, id) for id in others}
    ways = ["`tutti execution archive ID`"] * bool(issues) + ["`tutti task close ID`"] * bool(tasks)
    ways += ["`tutti autopilot stop ATTEMPT`"] * bool(projects)
    ways += ["`tutti result ID --cancel`"] * bool(results)
    protected = [
        {
            "issueId": id,
            "executionId": execution_id(id),
            # Between acceptance and materialization there is a hold, but no Issue yet.
            "sourceSessionId": issue.source_session_id if issue else held.sessions_by_holder[id],
            "status": issue.execution_status if issue else "awaiting_schedule",
        }
        for id, issue in issues.items()
    ]
    return Refusal(
        "tutti_execution_active",
        "Nothing was deleted, because unfinished work needs these sessions: "
        f"{', '.join(held.sessions_by_holder)}. Let it finish, or end it with {' or '.join(ways)}.",
        workspaceId=workspace.id,
        protectedIssues=protected,
        **({"protectedTaskIds": tasks} if tasks else {}),
    )
