"""Solo tasks."""

import uuid
from pathlib import Path

from pydantic import Field

from actors import Message
from actors.messages import Reply
from tutti.agents.menu import Assignment
from tutti.executions.result import Diff
from tutti.jobs.model import worker_of
from tutti.landing.branch import Branch
from tutti.landing.store import unless_in_use
from tutti.landing.views import ResultView
from tutti.landing.views import view as result_view
from tutti.lib.model import RepositoryPath
from tutti.progress.waits import setbacks
from tutti.runtime import outbox
from tutti.server.routes import results
from tutti.server.routes.progress import machine_waits
from tutti.server.routing import Paged, Routes
from tutti.server.services import Services
from tutti.sessions import workspaces
from tutti.sessions.composing import AttachmentIds
from tutti.solo import messages, store, views
from tutti.solo.model import State
from tutti.solo.submitting import NewTask, RequestId, Submitter, Text, stays_here
from tutti.solo.views import Snake, SnakeInput, SoloTaskRow
from tutti.storage.database import Reader
from tutti.worktrees.model import repository_of
from tutti.worktrees.survey import settings_to_reload

route = Routes("/api/v1/tasks")

MARKER = "X-Tutti-Task"
DECISION_BYTES = 8192
CLOSE_SECONDS = 10


class TaskQuery(Paged):
    """Which solo tasks to list."""

    workspace_id: str = Field(default="", alias="workspace_id")
    nested: bool = False
    """Also the tasks of workspaces in its subfolders."""


class SoloTaskPage(Snake):
    """A page of solo tasks."""

    tasks: list[SoloTaskRow]
    has_more: bool
    next_cursor: str | None


class SoloTaskDetail(views.SoloTaskDetail):
    """A solo task in full, with its result's branch and draft."""

    delivery: ResultView | None
    """Its branch and draft as they are now. Absent while it is at work."""


@route("GET", "")
def list_solo_tasks(app: Services, query: TaskQuery) -> SoloTaskPage:
    """Newest first, of one workspace or of all."""
    wanted = store.IN_OR_BELOW if query.nested else "workspace_id = ?"
    where = (wanted, query.workspace_id) if query.workspace_id else ("1",)
    with app.db.read() as reader:
        page = store.SOLO_TASKS.page(reader, query.cursor, query.limit, *where)
        rows = [views.row(reader, each) for each in page.items]
    return SoloTaskPage(
        tasks=rows,
        has_more=page.next_cursor is not None,
        next_cursor=page.next_cursor,
    )


@route("POST", "", status=201)
def submit_solo_task(app: Services, body: NewTask) -> SoloTaskDetail:
    app.config.require_valid()
    submitter = Submitter(app.db, app.solo, app.catalog, app.machines, app.composer)
    with app.db.read() as reader:
        workspace = workspaces.require(reader, body.workspace_id)
    with app.starting(workspace, body.environment) as workspace:
        return get_solo_task(app, submitter.submit(workspace, body))


@route("GET", "/{taskID}")
def get_solo_task(app: Services, task_id: str) -> SoloTaskDetail:
    with app.db.read() as reader:
        detail = views.detail(reader, store.require(reader, task_id), app.config.current.limits)
        troubles = [*setbacks(detail.progress.subject, outbox.open_effects(reader, task_id))]
    hindrances = [*machine_waits(app, detail.progress, task_id), *troubles]
    detail.progress = detail.progress.also_waiting(hindrances)
    detail.waiting = hindrances[0].text if hindrances else ""
    at_rest = detail.head_oid and detail.stage == "ended"
    delivery = result_view(results.find(app, detail.task_id)) if at_rest else None
    return SoloTaskDetail(**dict(detail), delivery=delivery)


class TaskDiffQuery(Snake):
    """Which file of a solo task's diff to give."""

    path: RepositoryPath | None = None


@route("GET", "/{taskID}/diff")
def get_solo_task_diff(app: Services, task_id: str, query: TaskDiffQuery) -> Diff:
    """From the base to the last commit of the task. The patch is cut at 1 MiB."""
    with app.db.read() as reader:
        task = store.require(reader, task_id)
    paths = [query.path] if query.path else []
    return Diff.between(repository_of(task), task.since, task.head_commit or task.base, paths)


class TaskDecision(SnakeInput):
    """A decision on a solo task, with the state in which the user saw it."""

    message: str | None = None
    expected_task_id: str
    expected_turn_id: str | None
    expected_turn_count: int
    expected_head_oid: str | None
    expected_updated_at_millis: int
    expected_state: State

    @property
    def expected(self) -> messages.Snapshot:
        names = messages.Snapshot._fields
        return messages.Snapshot(*(getattr(self, f"expected_{name}") for name in names))


class TaskReply(TaskDecision):
    """A follow-up that holds only if the task is as the user saw it."""

    message: Text


@route("POST", "/{taskID}/reply", marker=MARKER, body_limit=DECISION_BYTES)
def reply_to_solo_task(app: Services, task_id: str, body: TaskReply) -> SoloTaskDetail:
    """A follow-up, if the task is still as expected. So a repeat is refused, and adds no turn."""
    say = messages.Say(task_id, str(uuid.uuid4()), body.message, expected=body.expected)
    return _tell(app, task_id, say)


@route("POST", "/{taskID}/accept", marker=MARKER, body_limit=DECISION_BYTES)
def accept_solo_task(app: Services, task_id: str, body: TaskDecision) -> SoloTaskDetail:
    """Closes the task, if it is still as expected. Nothing is merged."""
    return _close(app, task_id, messages.Close(expected=body.expected))


class FollowUp(SnakeInput):
    """A follow-up to a solo task as it is now."""

    request_id: RequestId
    message: Text
    attachment_ids: AttachmentIds = []
    interrupt: bool = False
    reload: bool = False
    """Take the workspace's `.tutti.yaml` as it is now, in place of the frozen one."""
    reopen: bool = False
    """Go on with a task that is closed."""
    expected_turn_id: str | None = None
    """The turn that it answers. It is refused once a later one has been asked for."""


@route("POST", "/{taskID}/say")
def say_to_solo_task(app: Services, task_id: str, body: FollowUp) -> SoloTaskDetail:
    """A follow-up to the task as it is now. Sending the same request again adds no turn."""
    with app.db.read() as reader:
        task = store.require(reader, task_id)
        workspace = workspaces.require(reader, task.workspace_id)
    project = settings_to_reload(Path(task.workspace_path)) if body.reload else None
    if body.attachment_ids and worker_of(task.directory or ""):
        raise stays_here()
    agent = Assignment(agent_target_id=task.agent_target_id, model=task.settings.model)
    workspace = app.environment.seen_by(workspace, task.variables)
    if body.reopen and task.state == "closed":
        Branch(results.find(app, task_id)).restore()
    say = messages.Say(
        task_id,
        body.request_id,
        app.composer.compose(workspace, agent, body.message, body.attachment_ids).text,
        body.interrupt,
        project=project,
        expected_turn_id=body.expected_turn_id,
        reopen=body.reopen,
    )
    return _tell(app, task_id, say)


@route("POST", "/{taskID}/cancel")
def cancel_solo_task(app: Services, task_id: str) -> SoloTaskDetail:
    """Stops its turn, setup or checks. The agent's edits are committed, and the task is open."""
    return _tell(app, task_id, messages.Cancel())


class Closing(SnakeInput):
    """A request to close a solo task."""

    discard: bool = False


@route("POST", "/{taskID}/close")
def close_solo_task(app: Services, task_id: str, body: Closing) -> SoloTaskDetail:
    """Closes the task as it is now, and stops any job first. A repeat retries a failed close."""
    return _close(app, task_id, messages.Close(discard=body.discard))


def _close(app: Services, task_id: str, command: messages.Close) -> SoloTaskDetail:
    def settled(reader: Reader) -> bool:
        intent = store.require(reader, task_id).close_intent
        return not intent or bool(intent.error)

    app.solo.ask(task_id, unless_in_use(task_id, command))
    app.db.wait_for(settled, CLOSE_SECONDS)
    return get_solo_task(app, task_id)


def _tell(app: Services, task_id: str, message: Message[Reply]) -> SoloTaskDetail:
    app.config.refresh()
    is_cancel = isinstance(message, messages.Cancel)
    app.solo.ask(task_id, message if is_cancel else unless_in_use(task_id, message))
    return get_solo_task(app, task_id)
