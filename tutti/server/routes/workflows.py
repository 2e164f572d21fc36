"""Plans under review, and the one route that decides them."""

from typing import Literal

from pydantic import Field

from tutti.lib.errors import Refusal
from tutti.lib.model import Model
from tutti.plans import actor, files, views
from tutti.plans.model import Plan
from tutti.plans.service import DecisionRequest, Preview
from tutti.server.routing import WORKSPACE, Paged, PageReply, Routes, more
from tutti.server.services import Services
from tutti.sessions.store import SESSIONS
from tutti.sessions.workspaces import Workspace

route = Routes(f"{WORKSPACE}/workflows")


class WorkflowQuery(Paged):
    """Which plans to list."""

    source_session_id: str = Field(min_length=1)
    checkpoint_status: Literal["pending"] | None = None


class WorkflowPage(PageReply):
    """A page of plans."""

    workflows: list[views.WorkflowSnapshot]


@route("GET", "")
def list_workflows(app: Services, workspace: Workspace, query: WorkflowQuery) -> WorkflowPage:
    """Newest first."""
    where = (
        "session_id = ? and workspace_id = ? "
        "and (? or json_extract(body, '$.workflow.status') = 'pending_review')"
    )
    filters = query.source_session_id, workspace.id, not query.checkpoint_status
    with app.db.read() as reader:
        page = actor.PLANS.page(reader, query.cursor, query.limit, where, *filters)
        snapshots = [views.snapshot(reader, app.state, plan) for plan in page.items]
    return WorkflowPage(workflows=snapshots, **more(page.next_cursor))


@route("GET", "/{workflowID}")
def get_workflow(app: Services, workspace: Workspace, workflow_id: str) -> views.WorkflowSnapshot:
    with app.db.read() as reader:
        return views.snapshot(reader, app.state, actor.require(reader, workspace.id, workflow_id))


class DocumentQuery(Model):
    """Which revision of a plan to give."""

    revision: int | None = Field(default=None, ge=1)
    """By default the latest."""


class PlanText(Model):
    """One revision of a plan, as its document."""

    revision: int
    content: str


@route("GET", "/{workflowID}/document")
def get_workflow_document(
    app: Services, workspace: Workspace, workflow_id: str, query: DocumentQuery
) -> PlanText:
    """A revision as it was written, with a mark in place of each secret."""
    with app.db.read() as reader:
        revisions = actor.require(reader, workspace.id, workflow_id).revisions
    if (number := query.revision or len(revisions)) > len(revisions):
        raise Refusal("not_found", f"This plan's last revision is number {len(revisions)}.")
    return PlanText(revision=number, content=files.text(app.state, revisions[number - 1]))


@route("GET", "/{workflowID}/preview")
def preview_workflow(app: Services, workspace: Workspace, workflow_id: str) -> Preview:
    """The base, the checks and each task's assignment, as accepting now would fix them."""
    app.config.require_valid()
    return app.plans.preview(*_plan(app, workspace, workflow_id))


@route(
    "POST",
    "/{workflowID}/checkpoints/{checkpointID}/decision",
    invalid="invalid_workspace_workflow_request",
)
def decide_workflow(
    app: Services, workspace: Workspace, workflow_id: str, checkpoint_id: str, body: DecisionRequest
) -> views.WorkflowSnapshot:
    """Repeating a decision is safe, and retries an Issue that could not be created."""
    app.config.refresh()
    app.plans.decide(*_plan(app, workspace, workflow_id), checkpoint_id, body)
    return get_workflow(app, workspace, workflow_id)


def _plan(app: Services, workspace: Workspace, workflow_id: str) -> tuple[Workspace, Plan]:
    """The workspace has the variables of the plan's conversation."""
    with app.db.read() as reader:
        plan = actor.require(reader, workspace.id, workflow_id)
        source = SESSIONS.get(reader, plan.workflow.source_session_id)
    return app.environment.seen_by(workspace, (source or workspace).variables), plan
