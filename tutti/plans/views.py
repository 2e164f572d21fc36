"""Workflows as clients see them."""

from typing import Literal

from tutti.config.paths import StateDir
from tutti.config.profile import Budget, ExecutionProfile
from tutti.lib.errors import Refusal
from tutti.lib.model import Model
from tutti.plans import files, messages
from tutti.plans.document import PlanDocument, PlanTask
from tutti.plans.effects import accepted_tasks
from tutti.plans.model import Operation, Plan, ReviewCheckpoint, Revision, Workflow
from tutti.runtime import outbox
from tutti.sessions.store import TURNS
from tutti.storage.database import Reader


class RevisionView(Revision):
    """A revision with its parsed document."""

    document: PlanDocument | None = None
    document_error: str | None = None


class ActionableItem(Model):
    """A task of the accepted revision."""

    id: str
    source_workflow_id: str
    source_revision_id: str
    ordinal: int
    topic_id: str
    execution: ExecutionProfile
    budget: Budget
    task: PlanTask


class TurnLink(Model):
    """A turn that had a part in a workflow."""

    workflow_id: str
    turn_id: str
    relation: Literal["source", "revision", "feedback"]
    created_at_unix_ms: int


class WorkflowSnapshot(Model):
    """A whole workflow, as clients see it."""

    workflow: Workflow
    revisions: list[RevisionView]
    checkpoints: list[ReviewCheckpoint]
    operations: list[Operation]
    actionable_items: list[ActionableItem]
    turn_links: list[TurnLink]


def snapshot(reader: Reader, state: StateDir, plan: Plan) -> WorkflowSnapshot:
    revisions = [_revision(state, each) for each in plan.revisions]
    document = revisions[-1].document
    return WorkflowSnapshot(
        workflow=plan.workflow,
        revisions=revisions,
        checkpoints=plan.checkpoints,
        operations=operations(reader, plan),
        actionable_items=_actionable_items(plan, document) if document else [],
        turn_links=_turn_links(reader, plan),
    )


def operations(reader: Reader, plan: Plan) -> list[Operation]:
    def running(operation: Operation) -> bool:
        effect = messages.CreateIssue(plan.workflow.id, operation.attempts)
        return operation.kind == "create_issue" and outbox.status_of(reader, effect) == "leased"

    return [
        each.model_copy(update={"status": "running"}) if running(each) else each
        for each in plan.operations
    ]


def _revision(state: StateDir, revision: Revision) -> RevisionView:
    # One damaged file must not hide the workflow that it belongs to, or the others in a list.
    try:
        return RevisionView(**dict(revision), document=files.read(state, revision))
    except Refusal as refusal:
        return RevisionView(**dict(revision), document_error=refusal.message)


def _actionable_items(plan: Plan, document: PlanDocument) -> list[ActionableItem]:
    workflow = plan.workflow
    return [
        ActionableItem(
            id=f"{workflow.id}/{workflow.current_revision_id}/{spec.task_id}",
            source_workflow_id=workflow.id,
            source_revision_id=workflow.current_revision_id,
            ordinal=ordinal,
            topic_id=document.topic_id,
            execution=document.execution,
            budget=document.budget,
            task=task.model_copy(
                update={name: value for name, value in spec if name in PlanTask.model_fields}
            ),
        )
        for ordinal, (task, spec) in enumerate(
            zip(document.tasks, accepted_tasks(plan, document), strict=False), 1
        )
    ]


def _turn_links(reader: Reader, plan: Plan) -> list[TurnLink]:
    links = [
        TurnLink(
            workflow_id=plan.workflow.id,
            turn_id=revision.produced_by_turn_id,
            relation="revision" if revision.sequence > 1 else "source",
            created_at_unix_ms=revision.created_at_unix_ms,
        )
        for revision in plan.revisions
    ]
    for checkpoint in plan.checkpoints:
        where = "session_id = ? and json_extract(body, '$.clientSubmitId') = ?"
        submit_id = messages.feedback_submit_id(checkpoint.id)
        if checkpoint.status == "rejected":
            links += [
                TurnLink(**dict(turn), workflow_id=plan.workflow.id, relation="feedback")
                for turn in TURNS.select(reader, where, plan.workflow.source_session_id, submit_id)
            ]
    return sorted(links, key=lambda link: link.created_at_unix_ms)
