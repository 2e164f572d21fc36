"""Carries out what a decision promises: the Issue, or the turn that brings feedback."""

from dataclasses import dataclass
from typing import Any

from tutti.agents.menu import Menu
from tutti.config.paths import StateDir
from tutti.executions.actor import Executions
from tutti.executions.commands import Create
from tutti.executions.model import Bounds, Issue, TaskSpec
from tutti.lib.templates import render
from tutti.plans import files, messages, tasks
from tutti.plans.actor import PLANS, Workflows
from tutti.plans.document import PlanDocument
from tutti.plans.model import Plan
from tutti.runtime.work import Performer, Report, Work
from tutti.sessions import workspaces
from tutti.sessions.actor import Sessions
from tutti.sessions.messages import ModeChanged, Submit
from tutti.sessions.store import SESSIONS
from tutti.storage.database import Database


def accepted_tasks(plan: Plan, document: PlanDocument) -> list[TaskSpec]:
    if not plan.terms:
        return []
    menu = Menu({}, plan.terms.model_plans)
    written = tasks.as_written(document, plan.checkpoints[-1].task_assignments)
    return [menu.complete(spec, plan.terms.default_agent) for spec in written]


@dataclass(frozen=True)
class PlanEffects:
    """The performers of what a decision on a plan promises."""

    db: Database
    state: StateDir
    workflows: Workflows
    executions: Executions
    sessions: Sessions

    def performers(self) -> list[Performer[Any]]:
        return [
            Performer(messages.CreateIssue, self._create_issue, give_up=self._not_created),
            Performer(messages.SendFeedback, self._send_feedback),
        ]

    def cancel_reviews(self, fact: ModeChanged, work: Work) -> None:
        with self.db.read() as reader:
            ids = reader.column("select id from workflows where session_id = ?", fact.session_id)
        for id in ids:
            work.report(Report(self.workflows, id, messages.ModeSwitchedOff(fact.revision)))

    def _create_issue(self, effect: messages.CreateIssue, work: Work) -> Report:
        with self.db.read() as reader:
            plan = PLANS.require(reader, effect.workflow_id)
            workspace = workspaces.require(reader, plan.workflow.workspace_id)
            source = SESSIONS.get(reader, plan.workflow.source_session_id)
        workflow, document = plan.workflow, files.read(self.state, plan.revisions[-1])
        assert plan.terms
        issue = Issue(
            issue_id=workflow.issue_id,
            key=workflow.id,
            workspace_id=workspace.id,
            workspace_path=workspace.path,
            topic_id=document.topic_id,
            title=document.title,
            content=document.markdown_body,
            goal=plan.goal,
            planning_source="tutti_mode_plan",
            source_session_id=workflow.source_session_id,
            workflow_id=workflow.id,
            profile=document.execution,
            budget=document.budget,
            review=document.review,
            variables=(source or workspace).variables,
            footing=plan.terms.footing,
            bounds=Bounds(permission_width=plan.terms.permission_width),
        )
        return Report(
            self.executions, issue.issue_id, Create(issue, accepted_tasks(plan, document))
        )

    def _not_created(self, effect: messages.CreateIssue, error: str) -> Report:
        return Report(self.workflows, effect.workflow_id, messages.MaterializationFailed(error))

    def _send_feedback(self, effect: messages.SendFeedback, work: Work) -> Report:
        submit = Submit(
            session_id=effect.session_id,
            submit_id=messages.feedback_submit_id(effect.checkpoint_id),
            text=render(__package__, "feedback.md", effect=effect),
            origin="tutti",
        )
        return Report(self.sessions, effect.session_id, submit)
