"""Projects, attempts and their events in SQLite."""

import json
import re

from tutti.autopilot.model import Attempt, AutopilotEvent, AutopilotProject
from tutti.autopilot.progress import Situation
from tutti.autopilot.settings import DAY_MS
from tutti.autopilot.state import Autopilot, Latest, no_attempt
from tutti.config.settings import Config
from tutti.lib.errors import Refusal
from tutti.sessions.holds import set_holds
from tutti.sessions.store import current_turn
from tutti.storage.database import Reader, Transaction
from tutti.storage.events import Event
from tutti.storage.table import Table
from tutti.worktrees import slots

PROJECTS = Table("autopilot_projects", AutopilotProject, lambda project: project.id)
ATTEMPTS = Table("attempts", Attempt, lambda attempt: attempt.id)

OPEN = "status in ('awaiting_approval', 'queued', 'running')"
HOLDER_PREFIX = "autopilot:"
TOPIC = "workspace.autopilot.updated"

# Shorter than the eight characters of an id that are shown, which may all be digits.
_TICKET = re.compile(r"((?P<project>[\w-]*)#)?(?P<number>[0-9]{1,7})")


def no_project(id: str) -> Refusal:
    return Refusal(
        "not_found",
        f"No project {id!r} has been run. `tutti autopilot status` lists those that have.",
    )


def require_project(reader: Reader, id: str) -> AutopilotProject:
    if project := PROJECTS.get(reader, id):
        return project
    raise no_project(id)


def find_attempt(reader: Reader, name: str) -> Attempt:
    """By any unique start of its id. A ticket, as `42` or `project#42`, means its last attempt."""
    if ticket := _TICKET.fullmatch(name):
        ids = reader.column(
            "select id, max(rowid) from attempts where ticket = ? "
            "and project_id = coalesce(?, project_id) group by project_id",
            int(ticket["number"]),
            ticket["project"] or None,
        )
    else:
        sql = "select id from attempts where id between ?1 and ?1 || char(0x10ffff) limit 2"
        ids = reader.column(sql, name)
    if len(ids) > 1:
        fix = "Write PROJECT#NUMBER." if ticket else "Type more of one."
        raise Refusal("malformed_request", f"{name!r} fits several attempts. {fix}")
    if not (ids and name):
        raise no_attempt(name)
    return ATTEMPTS.require(reader, ids[0])


def open_attempts(reader: Reader, project_id: str) -> list[Attempt]:
    return ATTEMPTS.select(reader, f"project_id = ? and {OPEN}", project_id)


def running(reader: Reader, project_id: str) -> list[Attempt]:
    return ATTEMPTS.select(reader, f"project_id = ? and {OPEN} and status = 'running'", project_id)


def situation(reader: Reader, attempt: Attempt) -> Situation:
    working = attempt.working_invocation
    sql = "select id from attempts where ticket = ? and forge = ? and number = ?"
    return Situation(
        attempt,
        PROJECTS.require(reader, attempt.project_id),
        current_turn(reader, working.session_id) if working else None,
        reader.value(sql, attempt.ticket.number, attempt.forge, attempt.number + 1),
    )


def unsettled(reader: Reader, project: AutopilotProject) -> list[Situation]:
    """The project's open attempts, and those whose failure the user has not answered."""
    failed = [ATTEMPTS.require(reader, id) for id in project.failures.values()]
    return [situation(reader, each) for each in (*open_attempts(reader, project.id), *failed)]


def stranded(reader: Reader, forge: str, tickets: list[int]) -> list[Attempt]:
    """Those attempts at these tickets that wait in a stopped project."""
    where = (
        f"project_id in (select id from autopilot_projects where not registered) and {OPEN} and "
        "status != 'running' and forge = ? and +ticket in (select value from json_each(?))"
    )
    return ATTEMPTS.select(reader, where, forge, json.dumps(tickets))


def latest(reader: Reader, forge: str, tickets: list[int]) -> dict[int, Latest]:
    rows = reader.rows(
        "select ticket, max(number), status, ticket_left from attempts "
        "where forge = ? and ticket in (select value from json_each(?)) group by ticket",
        forge,
        json.dumps(tickets),
    )
    return {row[0]: Latest(*row[1:]) for row in rows}


def pushed_earlier(reader: Reader, attempt: Attempt) -> list[str]:
    """The branches to which the ticket's earlier attempts have pushed, newest first."""
    others = ATTEMPTS.select(
        reader, "forge = ? and ticket = ?", attempt.forge, attempt.ticket.number
    )
    others = sorted((a for a in others if a.number < attempt.number), key=lambda a: -a.number)
    return list(dict.fromkeys(each.remote_branch for each in others if each.pushed))


def holder_of(project_id: str) -> str:
    """Issues hold sessions under ids that users choose too."""
    return HOLDER_PREFIX + project_id


def project_of(holder: str) -> str:
    return holder.removeprefix(HOLDER_PREFIX)


def load(reader: Reader, project: AutopilotProject, config: Config) -> Autopilot:
    attempts = open_attempts(reader, project.id)
    sql = "select count(*) from attempts where project_id = ? and started_at > ?"
    limit = config.limits.runs_per_workspace
    return Autopilot(
        project=project,
        attempts={each.id: each for each in attempts},
        started_today=reader.value(sql, project.id, reader.now - DAY_MS),
        line=slots.line(reader, project.workspace_id, holder_of(project.id), limit),
    )


def rivals(reader: Reader, project_id: str, workspace_id: str) -> list[AutopilotProject]:
    busy = f"select project_id from attempts where {OPEN} and status = 'running'"
    where = f"workspace_id = ? and id != ? and (registered or id in ({busy}))"
    return PROJECTS.select(reader, where, workspace_id, project_id)


def save(tx: Transaction, state: Autopilot) -> None:
    project, holder, running = state.project, holder_of(state.project.id), state.having("running")
    PROJECTS.put(tx, project)
    changed = [each.id for each in state.attempts.values() if ATTEMPTS.put(tx, each)]
    set_holds(tx, holder, held_sessions(running))
    slots.store(tx, project.workspace_id, holder, state.claims)
    for event in state.events:
        body = event.model_dump_json(exclude={"sequence"})
        tx.execute("insert into autopilot_events (body) values (?)", body)
    # A poll that found nothing new is no reason for every client to read again.
    if changed or state.events:
        payload = {"projectId": project.id, "attemptIds": changed[:100]}
        tx.events.append(Event(TOPIC, project.workspace_id, payload))


def held_sessions(attempts: list[Attempt]) -> list[str]:
    return [found.session_id for each in attempts if (found := each.working_invocation)]


def events(reader: Reader, after: int, limit: int) -> list[AutopilotEvent]:
    sql = "select sequence, body from autopilot_events where sequence > ? order by 1 limit ?"
    return [
        AutopilotEvent.model_validate(json.loads(body) | {"sequence": sequence})
        for sequence, body in reader.rows(sql, after, limit)
    ]


def last_sequence(reader: Reader) -> int:
    return reader.value("select max(sequence) from autopilot_events") or 0
