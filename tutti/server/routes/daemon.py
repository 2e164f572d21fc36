"""The daemon itself: health, workspaces, status and upkeep."""

import os
from importlib.metadata import version
from typing import Literal

from pydantic import Field

from actors import ChildStatus
from tutti.admin import gc
from tutti.autopilot import store as attempts
from tutti.autopilot.messages import RunWorkflow, Withdraw
from tutti.autopilot.model import ProjectStatus
from tutti.config.checkout_mark import Mark
from tutti.executions import commands
from tutti.executions import store as issues
from tutti.executions.promises import Verify
from tutti.landing.messages import Cancel as CancelErrand
from tutti.landing.messages import Examine, Land
from tutti.landing.store import RESULTS
from tutti.lib.model import Model
from tutti.progress import inbox
from tutti.progress.inbox import InboxItem
from tutti.rounds.messages import Check, Prepare
from tutti.runtime import outbox
from tutti.sandbox import probe
from tutti.server.routing import Paged, PageReply, Routes, Variable, more
from tutti.server.services import Services
from tutti.sessions import store as sessions
from tutti.sessions import workspaces
from tutti.sessions.messages import CancelTurn, RunJob
from tutti.sessions.views import RunningTurn, running_turns
from tutti.solo import store as solo
from tutti.solo.messages import Cancel
from tutti.storage.database import Reader

route = Routes("/v1")

LISTED = 200
CANCEL_SECONDS = 30
_RUN_COMMANDS = (Prepare.kind, Check.kind, Verify.kind, RunWorkflow.kind, Examine.kind, Land.kind)


class Health(Model):
    """The daemon's sign of life."""

    service: Literal["tuttid"] = "tuttid"
    status: Literal["ok"] = "ok"


@route("GET", "/health", access="anyone")
def get_health() -> Health:
    return Health()


class NewWorkspace(Model):
    """A folder to register as a workspace."""

    path: str
    name: str = ""
    search_path: Variable = ""
    """The `PATH` on which this workspace's agents and commands are found from now on."""
    environment: workspaces.Environment = None


class Workspace(workspaces.Workspace):
    """A workspace as clients see it."""

    variables: str = Field(default="", exclude=True)
    checkout: Mark | None = Field(default=None, exclude=True)


class WorkspaceReply(Model):
    """A reply that holds one workspace."""

    workspace: Workspace


@route("POST", "/workspaces")
def register_workspace(app: Services, body: NewWorkspace) -> WorkspaceReply:
    """The same path gives the same workspace, and so does the new path of a moved repository.

    `environment` is for later work that brings none.
    """
    workspace = app.registrar.register(body.path, body.name, body.search_path)
    with app.environment.starting(app.db, workspace, body.environment):
        return WorkspaceReply(workspace=Workspace(**dict(workspace)))


class WorkspacePage(PageReply):
    """A page of workspaces."""

    workspaces: list[Workspace]


@route("GET", "/workspaces")
def list_workspaces(app: Services, query: Paged) -> WorkspacePage:
    with app.db.read() as reader:
        page = workspaces.WORKSPACES.page(reader, query.cursor, query.limit, "1")
    listed = [Workspace(**dict(each)) for each in page.items]
    return WorkspacePage(workspaces=listed, **more(page.next_cursor))


_LOOKUPS = {
    "issue": ("issues", ["id", "key"]),
    "session": ("sessions", ["id"]),
    "task": ("solo_tasks", ["id"]),
}


class LookupQuery(Model):
    """The start of an id to look up."""

    kind: Literal["issue", "session", "task"]
    prefix: str = Field(min_length=1)


class Match(Model):
    """Something whose id has that start."""

    workspace_id: str
    id: str
    title: str


class Matches(Model):
    """All that a lookup found."""

    matches: list[Match]


@route("GET", "/lookup")
def look_up(app: Services, query: LookupQuery) -> Matches:
    """What an id's prefix may stand for, in any workspace. A whole id matches only itself."""
    table, columns = _LOOKUPS[query.kind]
    prefix = (
        query.prefix.removeprefix("tutti-execution:") if query.kind == "issue" else query.prefix
    )
    starts = " or ".join(f"{column} between ?1 and ?1 || char(0x10ffff)" for column in columns)
    sql = (
        f"select workspace_id, id, json_extract(body, '$.title') as title from {table} "
        f"where {starts} order by id != ?1 limit 10"
    )
    with app.db.read() as reader:
        matches = [Match(**row) for row in reader.rows(sql, prefix)]
    return Matches(matches=[each for each in matches if each.id == prefix] or matches)


@route("GET", "/sandbox")
def get_sandbox(app: Services) -> probe.SandboxState:
    """Whether jobs on this machine are confined."""
    app.config.refresh()
    return probe.state_of(app.config.current.sandbox)


class Backlog(Model):
    """The counts of the daemon's open effects."""

    due: int
    running: int
    waiting: int
    """Timers, and effects that are held until something happens."""
    troubled: list[outbox.OpenEffect]


class ProjectLine(Model):
    """An autopilot project, as the daemon's status shows it."""

    id: str
    status: ProjectStatus
    running_attempts: int


class Status(Model):
    """How the daemon is."""

    pid: int
    version: str
    address: str
    state_dir: str
    problems: list[str]
    supervisors: list[ChildStatus]
    actors: int
    outbox: Backlog
    turns: list[RunningTurn]
    command_jobs: int
    """Runs being set up, and commits being checked."""
    autopilot: list[ProjectLine]
    needs_user: list[InboxItem]
    """The oldest 200. `/v1/inbox` has all."""
    needs_user_count: int


@route("GET", "/status")
def get_status(app: Services) -> Status:
    app.config.refresh()
    stalled = dict.fromkeys(why for _, why in app.machines.fleet.stalled())
    storage = (
        app.db.write_error
        and f"The database cannot be written: {app.db.write_error}. Free some disk space."
    )
    with app.db.read() as reader:
        effects, needs = outbox.open_effects(reader), inbox.items(reader)
        due = sum(each.status == "pending" and each.due_at <= reader.now for each in effects)
        running = [each for each in effects if each.status == "leased"]
        return Status(
            pid=os.getpid(),
            version=version("tutti-daemon"),
            address=app.environment.address,
            state_dir=str(app.state.root),
            problems=[each for each in (app.config.problem, storage, *stalled) if each],
            supervisors=app.supervisor.statuses(),
            actors=sum(map(len, app.actors)),
            outbox=Backlog(
                due=due,
                running=len(running),
                waiting=sum(each.status in ("pending", "held") for each in effects) - due,
                troubled=[each for each in effects if each.last_error and each.status != "leased"][
                    :LISTED
                ],
            ),
            turns=running_turns(reader)[:LISTED],
            command_jobs=sum(each.kind in _RUN_COMMANDS for each in running),
            autopilot=[
                ProjectLine(**dict(each), running_attempts=len(attempts.running(reader, each.id)))
                for each in attempts.PROJECTS.select(reader, "registered")
            ],
            needs_user=needs[:LISTED],
            needs_user_count=len(needs),
        )


class Upkeep(Model):
    """A request for upkeep, which may be a dry run."""

    dry_run: bool = False


class Actions(Model):
    """What upkeep did, or would do."""

    dry_run: bool
    actions: list[str]


@route("POST", "/recover")
def recover(app: Services, body: Upkeep) -> Actions:
    """Runs the recovery scans now, and retries what has failed."""
    return Actions(dry_run=body.dry_run, actions=app.recovery.retry_failures(body.dry_run))


class Collected(Actions):
    """What `gc` freed, and what it kept."""

    kept: list[str]


@route("POST", "/gc")
def collect_garbage(app: Services, body: Upkeep) -> Collected:
    """Removes finished worktrees, merged Run branches, old job output and other leftovers."""
    collector = gc.Collector(
        app.db, app.state, app.jobs, app.machines, app.environment.frozen, body.dry_run
    )
    collector.collect()
    return Collected(dry_run=body.dry_run, actions=collector.actions, kept=collector.kept)


class Shutdown(Model):
    """A request to stop the daemon."""

    cancel: bool = False


class Stopping(Model):
    """The reply of a daemon that is stopping."""

    running_jobs: int
    """Those that go on without the daemon."""


@route("POST", "/shutdown")
def shut_down(app: Services, body: Shutdown) -> Stopping:
    """With `cancel`, autopilot is stopped, every execution paused and every job ended first."""
    if body.cancel:
        with app.db.read() as reader:
            unfinished = [
                each for each in issues.ISSUES.select(reader, issues.UNFINISHED) if each.open
            ]
            projects = attempts.PROJECTS.select(reader, "registered")
        for project in projects:
            app.projects.ask(project.id, Withdraw())
        for issue in unfinished:
            app.executions.ask(issue.issue_id, commands.Halt())
        with app.db.read() as reader:
            tasks = solo.SOLO_TASKS.select(reader, solo.UNFINISHED)
        for task in reversed(tasks):
            app.solo.ask(task.task_id, Cancel())
        with app.db.read() as reader:
            results = RESULTS.select(reader, "busy")
        for result in reversed(results):
            app.results.ask(result.holder, CancelErrand())
        with app.db.read() as reader:
            turns = sessions.TURNS.select(reader, sessions.OPEN)
        for turn in reversed(turns):
            app.sessions.ask(turn.agent_session_id, CancelTurn(turn.turn_id))
        app.db.wait_for(lambda reader: not _jobs(reader), CANCEL_SECONDS)
    with app.db.read() as reader:
        reply = Stopping(running_jobs=_jobs(reader))
    app.shut_down()
    return reply


def _jobs(reader: Reader) -> int:
    return sum(each.kind in (*_RUN_COMMANDS, RunJob.kind) for each in outbox.open_effects(reader))
