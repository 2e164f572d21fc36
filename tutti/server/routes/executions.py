"""Watching and steering an execution."""

from pathlib import Path

from pydantic import Field

from tutti.admin.trial import Trial, open_trial
from tutti.executions import commands, result, store, views
from tutti.executions.model import ArchiveOperation, Publication
from tutti.executions.progress import progress
from tutti.landing.views import ResultView
from tutti.landing.views import view as result_view
from tutti.lib.errors import Refusal
from tutti.lib.model import Model, RepositoryPath, WithoutNul
from tutti.server.routes import results
from tutti.server.routes.progress import machine_waits
from tutti.server.routing import WORKSPACE, Routes
from tutti.server.services import Services
from tutti.sessions.workspaces import Workspace
from tutti.storage.database import Reader
from tutti.worktrees.survey import settings_to_reload

route = Routes(f"{WORKSPACE}/tutti-executions/{{issueID}}")

WIND_DOWN_SECONDS = 5


@route("GET", "")
def get_execution(app: Services, workspace: Workspace, issue_id: str) -> views.Snapshot:
    snapshot = views.snapshot(execution := app.execution(workspace, issue_id))
    if app.machines.why(key := execution.issue.key):
        snapshot.waiting_for[:0] = machine_waits(app, progress(execution), key)
    snapshot.execution.publication = results.find(app, execution.issue.key).result.publication
    return snapshot


class Result(result.Result):
    """What an execution has produced, and how far it is on its way to being merged."""

    delivery: ResultView
    """Its branch and draft as they are now, with whatever they have gained since."""


@route("GET", "/result")
def get_result(app: Services, workspace: Workspace, issue_id: str) -> Result:
    """The result branch, its diffstat and checks, and whether it still merges cleanly."""
    execution = app.execution(workspace, issue_id)
    with app.db.read() as reader:
        usage = result.total_usage(reader, execution)
    delivery = result_view(results.find(app, execution.issue.key))
    return Result(**dict(result.result(execution, usage)), delivery=delivery)


class DiffQuery(Model):
    """Whose diff to give: one task's or the whole result's, perhaps of one file."""

    task_id: str | None = None
    path: RepositoryPath | None = None


@route("GET", "/diff")
def get_diff(app: Services, workspace: Workspace, issue_id: str, query: DiffQuery) -> result.Diff:
    """Of the whole result, or of a task's latest Run. The patch is cut at 1 MiB."""
    return result.diff(
        app.execution(workspace, issue_id), query.task_id, [query.path] if query.path else []
    )


class TrialRequest(Model):
    """A request for a worktree in which to try the result, or one task's."""

    task_id: str | None = None


@route("POST", "/try")
def try_result(app: Services, workspace: Workspace, issue_id: str, body: TrialRequest) -> Trial:
    """A worktree of the result, or of a task's latest Run, that Tutti then leaves alone."""
    execution, name = app.execution(workspace, issue_id), body.task_id or "result"
    commit = result.commits(execution, body.task_id)[1]
    return open_trial(app.state, execution.issue, name, commit, app.forges.secret_variables())


class PublishRequest(Model):
    """A request to publish an execution's result as a draft."""

    remote: WithoutNul = Field(default="origin", min_length=1)
    base: WithoutNul = ""
    include_unpushed: bool = False


@route("POST", "/publish")
def publish_result(
    app: Services, workspace: Workspace, issue_id: str, body: PublishRequest
) -> Publication:
    """Starts to push the result and open a draft. The snapshot's `publication` says how it goes."""
    key = app.execution(workspace, issue_id).issue.key
    try:
        published = results.publish_any_result(app, key, results.DraftRequest(**dict(body)))
    except Refusal as refusal:
        refusal.reason = "nothing_to_publish" if refusal.reason == "no_result" else refusal.reason
        raise
    assert published.publication
    return published.publication


@route("POST", "/pause")
def pause_execution(app: Services, workspace: Workspace, issue_id: str) -> views.Snapshot:
    """Holds wakes and launches, while running Runs finish."""
    app.tell_execution(workspace, issue_id, commands.PauseDispatch())
    return get_execution(app, workspace, issue_id)


class Resumption(Model):
    """A request to go on after a pause."""

    reload: bool = False
    """Take the workspace's `.tutti.yaml` as it is now, in place of the frozen one."""


@route("POST", "/resume")
def resume_execution(
    app: Services, workspace: Workspace, issue_id: str, body: Resumption
) -> views.Snapshot:
    """Also wakes the source agent again if a checkpoint waits for it."""
    project = settings_to_reload(Path(workspace.path)) if body.reload else None
    app.tell_execution(workspace, issue_id, commands.ResumeDispatch(project=project))
    return get_execution(app, workspace, issue_id)


class Canceled(Model):
    """How many Runs were canceled."""

    canceled_run_count: int


@route("POST", "/cancel-execution")
def cancel_execution(app: Services, workspace: Workspace, issue_id: str) -> Canceled:
    """Pauses, and cancels the running Runs."""
    return Canceled(
        canceled_run_count=app.tell_execution(workspace, issue_id, commands.CancelRuns())
    )


class ArchiveRequest(Model):
    """A request to end an execution for good."""

    model_config = {"str_strip_whitespace": True}

    request_id: str = Field(min_length=1, max_length=256)
    reason: str = Field(min_length=1)


@route("POST", "/archive")
def archive_execution(
    app: Services, workspace: Workspace, issue_id: str, body: ArchiveRequest
) -> ArchiveOperation:
    """Starts the archive, or repeats it. It is `completed` once nothing works any more."""
    app.tell_execution(workspace, issue_id, commands.Archive(body.request_id, body.reason))

    def under_way(reader: Reader) -> bool:
        archive = store.require(reader, workspace.id, issue_id).archive
        return archive is not None and archive.status != "requested"

    app.db.wait_for(under_way, WIND_DOWN_SECONDS)
    return get_archive(app, workspace, issue_id, ArchiveQuery())


class ArchiveQuery(Model):
    """Which archive operation to give."""

    operation_id: str | None = None


@route("GET", "/archive")
def get_archive(
    app: Services, workspace: Workspace, issue_id: str, query: ArchiveQuery
) -> ArchiveOperation:
    with app.db.read() as reader:
        archive = store.require(reader, workspace.id, issue_id).archive
    if not archive or query.operation_id not in (None, archive.operation_id):
        raise Refusal("workspace_issue_not_found", "This execution has no such archive operation.")
    return archive
