"""How a plan stands until it runs, and how the conversation stands that plans come from."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from tutti.executions.model import Issue
from tutti.plans.model import Plan
from tutti.progress.actions import WorkRef
from tutti.progress.model import Heading, Progress
from tutti.progress.status import StatusInput
from tutti.progress.waits import Wait, WaitReason, wait
from tutti.sessions import progress as turns
from tutti.sessions.model import Session, TurnRecord


@dataclass
class Planning:
    """A session, with what its progress and that of its plans depend on."""

    session: Session
    open_turn: TurnRecord | None = None
    last_turn: TurnRecord | None = None
    agent_acted: bool = False
    """The last turn called a tool."""
    plans: list[Plan] = field(default_factory=list)
    issues: list[Issue] = field(default_factory=list)
    """The unfinished executions that it coordinates."""

    @property
    def unheeded(self) -> TurnRecord | None:
        turn = self.last_turn
        return turn if turn and turn.turn_id == self.session.unheeded_turn_id else None


def plan_progress(plan: Plan, planning: Planning | None) -> Progress:
    """Without `planning`, its conversation was deleted."""
    workflow = plan.workflow
    heading = Heading(
        subject=WorkRef(kind="plan", id=workflow.id),
        workspace_id=workflow.workspace_id,
        title=plan.revisions[-1].title,
        updated_at_unix_ms=workflow.updated_at_unix_ms,
    )
    if waits := list(_plan_waits(plan, planning)) if planning else []:
        return heading.standing(StatusInput(raw_status="running"), waits)
    if workflow.status == "accepted" and not plan.open:
        return heading.standing(StatusInput(raw_status="completed", label="Accepted"))
    return heading.standing(StatusInput(raw_status="canceled"))


def session_progress(planning: Planning) -> Progress:
    session, turn = planning.session, planning.open_turn
    parts = [session, *(plan.workflow for plan in planning.plans), *filter(None, [turn])]
    heading = Heading(
        subject=WorkRef(kind="session", id=session.id),
        workspace_id=session.workspace_id,
        title=session.title,
        updated_at_unix_ms=max(each.updated_at_unix_ms for each in parts),
    )
    waits = {each.id: each for plan in planning.plans for each in _plan_waits(plan, planning)}
    if turn:
        agent = session.agent_target_id
        own = turns.turn_waits(turn, agent, "planner" if session.mode_is_on else "agent")
        waits = {each.id: each for each in own} | waits
        known = StatusInput(raw_status=turn.phase)
        return heading.standing(known, waits.values(), turns.turn_actions(turn, agent))
    if waits:
        reviewed = any(each.reason == "plan_review" for each in waits.values())
        known = StatusInput(raw_status="pending_review" if reviewed else "running")
        return heading.standing(known, waits.values())
    need = _after_the_turn(heading.subject, planning)
    if need and need.reason == "reply":
        return heading.standing(StatusInput(raw_status="waiting"), [need])
    return heading.standing(_idle(planning), [need] if need else [])


def _plan_waits(plan: Plan, planning: Planning) -> Iterator[Wait]:
    workflow, operation, review = plan.workflow, plan.materialization, plan.checkpoints[-1]
    subject, since = WorkRef(kind="plan", id=workflow.id), workflow.updated_at_unix_ms
    id = workflow.source_session_id
    if workflow.status == "pending_review":
        look = subject.action("review_plan", f"tutti attach {shlex.quote(id)}", session_id=id)
        text = "A plan waits for your review."
        yield wait(subject, "user", "plan_review", text, since, look, key=review.id)
    elif operation and operation.status == "failed":
        text = f"The accepted plan could not start. {operation.error_message}"
        yield wait(
            subject, "user", "failure", text, since, subject.action("recover", "tutti recover")
        )
    elif plan.open:
        yield wait(subject, "tutti", "starting", "Starting the accepted plan.", since)
    elif workflow.status == "in_progress":
        yield from _revision_waits(subject, plan, planning)


def _revision_waits(subject: WorkRef, plan: Plan, planning: Planning) -> Iterator[Wait]:
    asked_at, ended = plan.checkpoints[-1].decided_at_unix_ms or 0, planning.last_turn
    if turn := planning.open_turn:
        doing = "The planner has your feedback, and works on a new revision."
        yield from turns.turn_waits(turn, planning.session.agent_target_id, "planner", doing)
    elif not ended or ended.created_at_unix_ms < asked_at:
        yield wait(subject, "tutti", "starting", "Giving your feedback to the planner.", asked_at)
    else:
        text = f"The planner sent no new revision. {turns.how_it_ended(ended)}"
        actions = [
            *([turns.retry(ended)] if ended.prompt else []),
            turns.reply(planning.session.id),
            subject.action("cancel_plan", turns.dismiss(ended).command),
        ]
        since = ended.settled_at_unix_ms or asked_at
        need = wait(subject, "user", _reason(ended), text, since, *actions, key=ended.turn_id)
        yield need.but(expected=_was_stopped(ended))


def _after_the_turn(subject: WorkRef, planning: Planning) -> Wait | None:
    """While an execution waits for the planner's decision, it is the one to tell the user."""
    turn, session = planning.unheeded, planning.session
    if not turn or any(issue.execution_status != "running" for issue in planning.issues):
        return None
    first_plan_is_owed = session.mode_is_on and not planning.plans
    if turn.outcome == "completed":
        proposed = any(p.revisions[-1].produced_by_turn_id == turn.turn_id for p in planning.plans)
        asks = session.mode_is_on and turns.ends_with_a_question(turn) and not proposed
        if not (first_plan_is_owed or asks):
            return None
    elif turn.origin != "user" or (_was_stopped(turn) and not first_plan_is_owed):
        return None
    who = "The planner" if session.mode_is_on else "The agent"
    text = f"{who} waits for you. {turns.how_it_ended(turn)}"
    actions = [*([turns.retry(turn)] if turn.prompt else []), turns.reply(session.id)]
    since = turn.settled_at_unix_ms or 0
    need = wait(subject, "user", _reason(turn), text, since, *actions, turns.dismiss(turn))
    return need.but(expected=_was_stopped(turn))


def _reason(turn: TurnRecord) -> WaitReason:
    return "reply" if turn.outcome == "completed" else "failure"


def _was_stopped(turn: TurnRecord) -> bool:
    return turn.outcome == "canceled" and not turn.timed_out


def _idle(planning: Planning) -> StatusInput:
    if not (turn := planning.last_turn):
        return StatusInput(raw_status=None)
    known = StatusInput(
        raw_status=turn.outcome, ended_at=turn.settled_at_unix_ms, reason=turn.error
    )
    if turn.timed_out:
        known.effective_health = "timed_out"
    elif turn.outcome == "completed" and not (turn.summary or planning.agent_acted):
        known.effective_health, known.reason = (
            "no_result",
            "The agent neither said nor did anything.",
        )
    return known
