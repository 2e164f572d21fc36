"""Gathers what the rules of review need from agents, Git and files. Every call blocks."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from tutti.agents.catalog import Catalog
from tutti.agents.menu import Menu
from tutti.config.paths import StateDir
from tutti.config.problems import KeyPath
from tutti.executions.earlier import earlier_result
from tutti.executions.model import TaskSpec
from tutti.lib.errors import Refusal
from tutti.lib.ids import derived_id
from tutti.lib.model import Model
from tutti.plans import actor, files, messages, rules, tasks
from tutti.plans.document import PlanDocument, parse_plan
from tutti.plans.model import Decision, Plan, TaskAssignment, Terms, Workflow
from tutti.runtime import ledger
from tutti.sessions import store as sessions
from tutti.sessions.activation import mode_is_off
from tutti.sessions.attachments import start_of
from tutti.sessions.model import ActivationRevision, Session, TurnRecord
from tutti.sessions.workspaces import Workspace
from tutti.storage.database import Database
from tutti.worktrees.survey import FootingPreview, Survey

MATERIALIZATION_SECONDS = 20
GOAL_LENGTH = 20_000


class DecisionRequest(Model):
    """The user's decision on a plan, with any reassignments."""

    model_config = {"str_strip_whitespace": True}

    decision: Decision
    decided_by: str = Field(min_length=1, max_length=256)
    reason: str = ""
    task_assignments: list[TaskAssignment] = Field(default=[], max_length=1000)


class PreviewTask(TaskSpec):
    """A task as it would run if the plan were accepted."""

    runs_in_place: bool
    default_model: str = ""
    default_permission_mode_id: str = ""


class Preview(Model):
    """Everything that accepting the current revision would set in motion."""

    footing: FootingPreview
    tasks: list[PreviewTask]


@dataclass(frozen=True)
class PlanService:
    """The commands on plans that need agents, Git or files."""

    db: Database
    state: StateDir
    workflows: actor.Workflows
    catalog: Catalog

    def propose(
        self,
        workspace: Workspace,
        session: Session,
        turn: TurnRecord,
        request_id: str,
        raw: bytes,
        revises: str = "",
        *,
        by_user: bool = False,
    ) -> messages.Proposed:
        sha256 = files.digest(sealed := files.seal(raw))
        with self.db.read() as reader:
            identity = messages.proposal_identity(session.id, revises, request_id, sha256)
            if first := ledger.replay(reader, identity, messages.Proposed):
                return first
            earlier = actor.PLANS.get(reader, revises)
            goal = start_of(sessions.request_in_force(reader, session.id), GOAL_LENGTH)
        if earlier:
            rules.require_revisable(earlier, session.id)
        elif revises:
            raise rules.no_workflow(revises)
        if not session.mode_is_on:
            raise mode_is_off()
        wanted = None if by_user else turn.snapshot or session.mode
        document = self.validate(workspace, session, raw, wanted)
        id = revises or derived_id("workflow", session.id, session.created_at_unix_ms, request_id)
        files.publish(self.state, id, sealed)
        workflow = Workflow(
            id=id,
            workspace_id=workspace.id,
            source_session_id=session.id,
            source_turn_id=turn.turn_id,
        )
        new = None if revises else Plan(workflow=workflow, goal=goal)
        command = messages.AddRevision(
            session.id, turn.turn_id, request_id, document.title, sha256, revises, new
        )
        return self.workflows.ask(id, command)

    def preview(self, workspace: Workspace, plan: Plan) -> Preview:
        session, document = self._source(plan), files.read(self.state, plan.revisions[-1])
        footing = self._survey(workspace, session).preview()
        menu, specs = self.assign(workspace, session.agent_target_id, document, [])
        shown = []
        for spec in specs:
            in_place = bool(spec.execution_directory or not footing.base_commit)
            shown.append(PreviewTask(**dict(spec), runs_in_place=in_place))
            if (offer := menu.offers.get(spec.agent_target_id)) and offer.options:
                shown[-1].default_model = offer.options.defaults.model
                shown[-1].default_permission_mode_id = offer.options.defaults.permission_mode_id
        return Preview(footing=footing, tasks=shown)

    def decide(
        self, workspace: Workspace, plan: Plan, checkpoint_id: str, request: DecisionRequest
    ) -> None:
        accepts, id = request.decision == "accepted", plan.workflow.id
        if request.decision == "rejected" and not request.reason:
            raise Refusal("invalid_workspace_workflow_request", "Say in reason what should change.")
        if request.task_assignments and not accepts:
            raise Refusal(
                "invalid_workspace_workflow_request", "taskAssignments go only with accepted."
            )
        undecided = rules.checkpoint_to_decide(plan, checkpoint_id).status == "pending"
        terms = (
            self._terms(workspace, plan, request.task_assignments)
            if accepts and undecided
            else None
        )
        decision = request.decision, request.decided_by, request.reason, request.task_assignments
        self.workflows.ask(id, messages.Decide(checkpoint_id, *decision, terms))
        if accepts:
            self.db.wait_for(
                lambda reader: actor.PLANS.require(reader, id).operations[-1].status != "pending",
                MATERIALIZATION_SECONDS,
            )

    def assign(
        self,
        workspace: Workspace,
        default_agent: str,
        document: PlanDocument,
        overrides: list[TaskAssignment],
    ) -> tuple[Menu, list[TaskSpec]]:
        written = tasks.as_written(document, overrides)
        menu = self.catalog.menu(
            workspace.place, [*written, *tasks.reviewer(document)], default_agent
        )
        return menu, [menu.complete(spec, default_agent) for spec in written]

    def validate(
        self,
        workspace: Workspace,
        session: Session,
        raw: bytes,
        wanted: ActivationRevision | None = None,
    ) -> PlanDocument:
        """`wanted` has the preferences that an agent's plan must repeat."""
        parsed = parse_plan(raw)
        document = parsed.document
        in_git = bool(self._survey(workspace, session).preview().base_commit)
        menu, specs = self.assign(workspace, session.agent_target_id, document, [])
        problems = list(tasks.problems(document, specs, menu, workspace.path, in_git))
        mismatches: list[tuple[KeyPath, str]] = [
            (
                ("execution", name),
                f"The user set {name} to {value}. Write `{name}: {value}` under `execution`.",
            )
            for name in ("effect", "speed")
            if wanted and getattr(document.execution, name) != (value := getattr(wanted, name))
        ]
        if problems or mismatches:
            try:
                parsed.refuse(mismatches + problems)
            except Refusal as refusal:
                refusal.reason = refusal.reason if problems else "preference_mismatch"
                raise
        return document

    def _terms(self, workspace: Workspace, plan: Plan, overrides: list[TaskAssignment]) -> Terms:
        session, document = self._source(plan), files.read(self.state, plan.revisions[-1])
        menu, specs = self.assign(workspace, session.agent_target_id, document, overrides)
        if problems := [
            f"Task {s.task_id!r}: {text}" for s in specs for _, text in menu.problems(s)
        ]:
            raise Refusal("invalid_workspace_workflow_request", "\n".join(problems[:20]))
        return Terms(
            footing=self._survey(workspace, session).freeze(plan.workflow.id, document.title),
            default_agent=session.agent_target_id,
            model_plans=menu.model_plans,
            permission_width=max(map(menu.permission_width, specs)),
        )

    def _source(self, plan: Plan) -> Session:
        with self.db.read() as reader:
            return sessions.require(
                reader, plan.workflow.workspace_id, plan.workflow.source_session_id
            )

    def _survey(self, workspace: Workspace, session: Session) -> Survey:
        with self.db.read() as reader:
            earlier = earlier_result(reader, session.id)
        return Survey(Path(workspace.path), session.base, earlier)
