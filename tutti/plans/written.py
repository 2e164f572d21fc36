"""A plan that a person wrote, for review, or as an Issue that needs neither that nor a planner."""

from dataclasses import replace
from pathlib import Path

from tutti.executions.commands import TaskFields
from tutti.executions.issues import NewIssue
from tutti.lib.templates import render
from tutti.plans import tasks
from tutti.plans.document import PlanDocument, parse_plan
from tutti.plans.service import PlanService
from tutti.sessions.actor import Sessions
from tutti.sessions.messages import ModeRequest, Open
from tutti.sessions.model import BaseChoice
from tutti.sessions.store import SESSIONS, TURNS
from tutti.sessions.workspaces import Workspace
from tutti.worktrees.survey import Survey


def put_to_review(
    plans: PlanService,
    sessions: Sessions,
    workspace: Workspace,
    opening: Open,
    text: str,
    document: PlanDocument,
) -> None:
    """Open a conversation with a valid plan. Its agent first works when it is given a decision."""
    asked = dict(opening.mode or {})
    preferences = {
        name: getattr(document.execution, name) if asked.get(name) is None else asked[name]
        for name in ("effect", "speed")
    }
    mode = ModeRequest(status="active", source="slash_command", **preferences)
    opening.session.instructions = render(__package__, "written.md", goal=opening.text, plan=text)
    opened = sessions.ask(opening.session_id, replace(opening, mode=mode, without_agent=True))
    with plans.db.read() as reader:
        session = SESSIONS.require(reader, opening.session_id)
        turn = TURNS.require(reader, opened.turn_id)
    plans.propose(workspace, session, turn, "written", text.encode(), by_user=True)


def issue_from_document(
    plans: PlanService, workspace: Workspace, raw: bytes, default_agent: str, base: BaseChoice
) -> NewIssue:
    parsed = parse_plan(raw)
    document = parsed.document
    if not all(task.agent_target_id or task.model_plan_id for task in document.tasks):
        plans.catalog.require(workspace.place, default_agent)
    menu, specs = plans.assign(workspace, default_agent, document, [])
    in_git = bool(Survey(Path(workspace.path), base).preview().base_commit)
    problems = list(tasks.problems(document, specs, menu, workspace.path, in_git))
    if document.review.mode == "independent":
        message = (
            "Without a planner there is no Goal Review: you accept each task. Remove `review`."
        )
        problems.append((("review", "mode"), message))
    if problems:
        parsed.refuse(problems)
    return NewIssue(
        topic_id=document.topic_id,
        title=document.title,
        content=document.markdown_body,
        planning_source="traditional_plan",
        execution_profile=document.execution,
        budget=document.budget,
        base=base,
        tasks=[TaskFields(**dict(spec)) for spec in specs],
    )
