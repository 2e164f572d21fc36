"""A plan that a person wrote, as an Issue that needs neither planner nor review."""

from pathlib import Path

from tutti.executions.commands import TaskFields
from tutti.executions.issues import NewIssue
from tutti.plans import tasks
from tutti.plans.document import parse_plan
from tutti.plans.service import PlanService
from tutti.sessions.model import BaseChoice
from tutti.sessions.workspaces import Workspace
from tutti.worktrees.survey import Survey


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
