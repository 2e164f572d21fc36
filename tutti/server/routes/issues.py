"""The Issue Manager: Issues and their tasks."""

import uuid

from pydantic import Field

from tutti.evidence.model import Ref
from tutti.evidence.records import Records
from tutti.executions import commands, store, views
from tutti.executions.issues import NewIssue
from tutti.executions.model import Issue
from tutti.executions.rules.generic import require_unmanaged
from tutti.landing.store import unless_in_use
from tutti.lib.errors import Refusal
from tutti.lib.model import Model, WithoutNul
from tutti.plans.written import issue_from_document
from tutti.progress.status import StatusVerdict
from tutti.server.routing import WORKSPACE, Paged, PageReply, Routes, more, sliced
from tutti.server.services import Services
from tutti.sessions.model import BaseChoice
from tutti.sessions.workspaces import Environment, Workspace
from tutti.storage.database import Reader
from tutti.storage.table import Page

route = Routes(f"{WORKSPACE}/issues")


@route("POST", "", status=201)
def create_issue(app: Services, workspace: Workspace, body: NewIssue) -> views.IssueDetail:
    app.config.require_valid()
    with app.starting(workspace, body.environment) as workspace:
        return get_issue(app, workspace, app.issues.create(workspace, body))


class WrittenPlan(Model):
    """A plan document to make an Issue from, with no planner."""

    content: str
    issue_id: WithoutNul = Field(default="", max_length=256)
    agent_target_id: str = ""
    """For the tasks that name none. Empty for the default agent."""
    base: BaseChoice = BaseChoice()
    environment: Environment = None


@route("POST", "-from-document", status=201)
def create_issue_from_document(
    app: Services, workspace: Workspace, body: WrittenPlan
) -> views.IssueDetail:
    """Runs a plan that a person wrote, with no planner."""
    app.config.require_valid()
    agent = body.agent_target_id or app.catalog.default_id(workspace.place)
    with app.starting(workspace, body.environment) as workspace:
        new = issue_from_document(app.plans, workspace, body.content.encode(), agent, body.base)
        return create_issue(app, workspace, new.model_copy(update={"issue_id": body.issue_id}))


class IssueQuery(Paged):
    """Which Issues to list."""

    topic_id: str = ""
    source_session_id: str = ""


class ListedIssue(views.IssueView):
    """An Issue in a list, with its status."""

    verdict: StatusVerdict


class IssuePage(PageReply):
    """A page of Issues."""

    issues: list[ListedIssue]


@route("GET", "")
def list_issues(app: Services, workspace: Workspace, query: IssueQuery) -> IssuePage:
    """Newest first."""
    where = (
        "workspace_id = ? and ? in ('', json_extract(body, '$.topicId')) and ? in ('', session_id)"
    )
    filters = workspace.id, query.topic_id, query.source_session_id
    with app.db.read() as reader:
        page = store.ISSUES.page(reader, query.cursor, query.limit, where, *filters)
        return issue_page(app, reader, page)


def issue_page(app: Services, reader: Reader, page: Page[Issue]) -> IssuePage:
    issues = [
        ListedIssue(
            **dict(views.issue_view(store.load(reader, each, app.config.current))),
            verdict=Records(reader, app.jobs).verdict(Ref(kind="execution", id=each.issue_id)),
        )
        for each in page.items
    ]
    return IssuePage(issues=issues, **more(page.next_cursor))


@route("GET", "/{issueID}")
def get_issue(app: Services, workspace: Workspace, issue_id: str) -> views.IssueDetail:
    return views.issue_detail(app.execution(workspace, issue_id))


class IssueChanges(Model):
    """Changes to an Issue's title, text or topic."""

    model_config = {"str_strip_whitespace": True}

    title: str | None = Field(default=None, min_length=1)
    content: str | None = None
    topic_id: WithoutNul | None = Field(default=None, min_length=1)


@route("PATCH", "/{issueID}")
def update_issue(
    app: Services, workspace: Workspace, issue_id: str, body: IssueChanges
) -> views.IssueDetail:
    app.tell_execution(workspace, issue_id, commands.EditIssue(**dict(body)))
    return get_issue(app, workspace, issue_id)


class Deleted(Model):
    """The reply to a deletion."""

    removed: bool = True


@route("DELETE", "/{issueID}")
def delete_issue(app: Services, workspace: Workspace, issue_id: str) -> Deleted:
    """Its branches and commits stay in the repository."""
    app.await_publication(issue_id)
    key = app.execution(workspace, issue_id).issue.key
    app.tell_execution(workspace, issue_id, unless_in_use(key, commands.DeleteIssue()))
    return Deleted()


class TaskPage(PageReply):
    """A page of an Issue's tasks."""

    tasks: list[views.TaskView]


@route("GET", "/{issueID}/tasks")
def list_tasks(app: Services, workspace: Workspace, issue_id: str, query: Paged) -> TaskPage:
    tasks, rest = sliced(views.task_views(app.execution(workspace, issue_id)), query)
    return TaskPage(tasks=tasks, **rest)


class TaskDetail(Model):
    """A task with its Runs."""

    task: views.TaskView
    runs: list[views.RunView]


@route("POST", "/{issueID}/tasks", status=201)
def create_task(
    app: Services, workspace: Workspace, issue_id: str, body: commands.TaskFields
) -> TaskDetail:
    body.task_id = body.task_id or f"task-{uuid.uuid4().hex[:8]}"
    _edit(app, workspace, issue_id, commands.Mutation(kind="add", task=body))
    return get_task(app, workspace, issue_id, body.task_id)


@route("GET", "/{issueID}/tasks/{taskID}")
def get_task(app: Services, workspace: Workspace, issue_id: str, task_id: str) -> TaskDetail:
    execution = app.execution(workspace, issue_id)
    task = next((each for each in views.task_views(execution) if each.task_id == task_id), None)
    if not task:
        raise Refusal(
            "workspace_issue_not_found", f"There is no task {task_id!r}. {execution.look_again}"
        )
    runs = [
        views.run_view(execution, run) for run in execution.runs.values() if run.task_id == task_id
    ]
    return TaskDetail(task=task, runs=runs[-views.RECENT_RUNS :])


@route("PATCH", "/{issueID}/tasks/{taskID}")
def update_task(
    app: Services, workspace: Workspace, issue_id: str, task_id: str, body: commands.TaskFields
) -> TaskDetail:
    _edit(app, workspace, issue_id, commands.Mutation(kind="update", task_id=task_id, task=body))
    return get_task(app, workspace, issue_id, task_id)


@route("DELETE", "/{issueID}/tasks/{taskID}")
def delete_task(app: Services, workspace: Workspace, issue_id: str, task_id: str) -> Deleted:
    app.tell_execution(workspace, issue_id, commands.DeleteTask(task_id))
    return Deleted()


class Judgement(Model):
    """The Run that the user's decision on a task is about."""

    run_id: str | None = None
    """The Run that was judged. If the task has a newer one, nothing is done."""


@route("POST", "/{issueID}/tasks/{taskID}/accept")
def accept_task(
    app: Services, workspace: Workspace, issue_id: str, task_id: str, body: Judgement
) -> TaskDetail:
    """If other work was accepted since its checks ran, it is merged and checked again first."""
    app.tell_execution(workspace, issue_id, commands.AcceptTask(task_id, body.run_id))
    return get_task(app, workspace, issue_id, task_id)


class Rework(Judgement):
    """A request to try a task again, with feedback and changes."""

    feedback: str = ""
    task: commands.TaskFields | None = None
    """Changes for the new Run, such as another agent or model."""


@route("POST", "/{issueID}/tasks/{taskID}/rework")
def rework_task(
    app: Services, workspace: Workspace, issue_id: str, task_id: str, body: Rework
) -> TaskDetail:
    update = commands.Mutation(kind="update", task_id=task_id, task=body.task)
    edits = _edits(app, workspace, issue_id, update) if body.task else None
    rework = commands.ReworkTask(task_id, body.feedback, body.run_id, edits)
    app.tell_execution(workspace, issue_id, rework)
    return get_task(app, workspace, issue_id, task_id)


class SelfReview(Model):
    """A request to have the source judge the goal, after a failed review."""

    model_config = {"str_strip_whitespace": True}

    checkpoint_id: str
    expected_graph_revision: int
    request_id: str = Field(min_length=1, max_length=256)
    reason: str = Field(min_length=1)


@route("POST", "/{issueID}/tutti-mode-review/self")
def switch_to_self_review(
    app: Services, workspace: Workspace, issue_id: str, body: SelfReview
) -> commands.SwitchedReview:
    """Lets the source agent judge the goal, after an independent review has failed."""
    fence = commands.Fence(
        **dict(body), session_id="", issue_id=issue_id, graph_revision=body.expected_graph_revision
    )
    return app.tell_execution(workspace, issue_id, commands.SwitchToSelfReview(fence, body.reason))


def _edit(app: Services, workspace: Workspace, issue_id: str, operation: commands.Mutation) -> None:
    app.executions.ask(issue_id, _edits(app, workspace, issue_id, operation))


def _edits(
    app: Services, workspace: Workspace, issue_id: str, operation: commands.Mutation
) -> commands.EditTasks:
    require_unmanaged(execution := app.execution(workspace, issue_id))
    app.config.require_valid()
    its_own = app.environment.seen_by(workspace, execution.issue.variables)
    menu = app.issues.menu_for(its_own, issue_id, [operation])
    return commands.EditTasks([operation], menu)
