"""How an attempt stands, and what its project needs of the user."""

from collections.abc import Iterator
from dataclasses import dataclass

from tutti.autopilot.model import RETRYABLE, Attempt, AutopilotProject
from tutti.progress.actions import Action, WorkRef
from tutti.progress.model import Heading, Progress
from tutti.progress.status import StatusInput
from tutti.progress.waits import Wait, WaitReason, wait
from tutti.sessions.model import Turn
from tutti.sessions.progress import turn_waits

_STAGES: dict[str, WaitReason] = {
    "prepare": "setup",
    "set": "setup",
    "validate": "checks",
    "commit": "saving",
    "push": "publishing",
    "publish": "publishing",
    "repair": "repair",
    "review": "reviewer",
}
"""By the first word of a step's name. A workflow of the user's has steps of its own."""


@dataclass(frozen=True)
class Situation:
    """An attempt, with what its progress depends on."""

    attempt: Attempt
    project: AutopilotProject
    turn: Turn | None = None
    next_attempt_id: str | None = None
    """The next one at the same ticket."""


def attempt_progress(situation: Situation) -> Progress:
    attempt, turn = situation.attempt, situation.turn
    heading = Heading(
        subject=WorkRef(kind="attempt", id=attempt.id),
        workspace_id=attempt.workspace_id,
        title=attempt.title + f" (attempt {attempt.number})" * (attempt.number > 1),
        updated_at_unix_ms=max(attempt.updated_at_unix_ms, turn.updated_at_unix_ms if turn else 0),
    )
    known = StatusInput(
        raw_status=attempt.status,
        effective_health="no_result" if attempt.status == "no_change" else None,
        ended_at=attempt.ended_at_unix_ms,
        reason=attempt.reason or None,
        label=attempt.status.capitalize() if attempt.status in ("blocked", "ineligible") else None,
    )
    subject = heading.subject
    return heading.standing(known, _waits(subject, situation), _actions(subject, situation))


def project_progress(project: AutopilotProject, situations: list[Situation]) -> Progress:
    """With the waits of its open attempts, and of those whose failure is unanswered."""
    heading = Heading(
        subject=WorkRef(kind="project", id=project.id),
        workspace_id=project.workspace_id,
        title=f"Autopilot project {project.id}",
        updated_at_unix_ms=max(
            each.updated_at_unix_ms for each in (project, *(each.attempt for each in situations))
        ),
    )
    queued = any(each.attempt.status == "queued" for each in situations)
    hindrance = _hindrance(project)
    needed = hindrance and (queued or (project.registered and not hindrance.expected))
    waits = [hindrance] if hindrance and needed else []
    waits += [each for situation in situations for each in attempt_progress(situation).waits]
    known = StatusInput(raw_status="running" if project.registered else "canceled")
    known.label = project.status.capitalize()
    return heading.standing(known, {each.id: each for each in waits}.values())


def _hindrance(project: AutopilotProject) -> Wait | None:
    """What keeps it from starting attempts."""
    subject, since = WorkRef(kind="project", id=project.id), project.updated_at_unix_ms
    run = subject.action("run_autopilot", "tutti autopilot run")
    if not project.registered:
        text = "The project is stopped, so its tickets wait."
        return wait(subject, "user", "paused", text, since, run, key="stopped").but(expected=True)
    if stop := project.blocked or project.paused:
        resume = subject.action("resume_project", f"tutti autopilot resume {project.id}")
        text = stop.reason if stop.needs_user else "You paused the project, so its tickets wait."
        paused = wait(subject, "user", "paused", text, stop.since_unix_ms, resume)
        return paused.but(expected=not stop.needs_user)
    if (trouble := project.trouble) and trouble.needs_user:
        return wait(subject, "user", "failure", trouble.reason, trouble.since_unix_ms, run)
    if project.status == "limited":
        since = project.limited_at_unix_ms or project.created_at_unix_ms
        return wait(subject, "user", "paused", project.reason, since, run)
    return None


def _waits(subject: WorkRef, situation: Situation) -> Iterator[Wait]:
    attempt, project = situation.attempt, situation.project
    id, since = attempt.short_id, attempt.created_at_unix_ms
    if attempt.status == "awaiting_approval":
        text = (
            f"Its author, {attempt.ticket.author or 'unknown'}, is no member. Read it with "
            f"`tutti autopilot inspect {id}` before you approve it."
        )
        read = subject.action("review_ticket", f"tutti autopilot approve {id}")
        yield wait(subject, "user", "ticket_review", text, since, read)
    elif attempt.status == "queued":
        yield _hindrance(project) or _in_line(subject, attempt, project)
    elif attempt.hindered and project.paused and project.paused.attempt_id == attempt.id:
        yield from filter(None, [_hindrance(project)])
    elif attempt.status == "running":
        yield from _running(subject, attempt, situation.turn)
    elif project.registered and attempt.id in project.failures.values():
        cause = attempt.reason.partition("\n")[0].rstrip(".")
        text = (
            f"{attempt.status.capitalize()}. {cause}. Retry it, or take the label off its ticket."
        )
        since = attempt.ended_at_unix_ms or since
        # The notice that it has ended says the same.
        yield wait(subject, "user", "failure", text, since, _retry(attempt)).but(expected=True)


def _in_line(subject: WorkRef, attempt: Attempt, project: AutopilotProject) -> Wait:
    since = attempt.created_at_unix_ms
    if blockers := attempt.ticket.blocked_by:
        text = f"Its ticket is blocked by {', '.join(blockers)}, which must be closed first."
        return wait(subject, "provider", "forge", text, attempt.blocked_since_unix_ms or since)
    if trouble := project.trouble or project.held_up:
        return wait(subject, "provider", "forge", trouble.reason, trouble.since_unix_ms)
    return wait(subject, "agent", "slot", "Other work must end before it can start.", since)


def _running(subject: WorkRef, attempt: Attempt, turn: Turn | None) -> Iterator[Wait]:
    step = attempt.steps[-1] if attempt.steps else None
    since = step.started_at_unix_ms if step else attempt.started_at_unix_ms or 0
    name = step.name if step else "start"
    stage = _STAGES.get(name.partition("-")[0], "agent")
    if attempt.ending:
        yield wait(subject, "tutti", "ending", "Winding the attempt up.", since)
    elif (waiting := attempt.waiting) and waiting.on == "user":
        run = subject.action("run_autopilot", "tutti autopilot run")
        yield wait(subject, "user", "failure", waiting.what, since, run)
    elif waiting:
        forge = wait(subject, "provider", "forge", waiting.what, since)
        yield forge.but(until=waiting.until_unix_ms)
    elif turn:
        agent = attempt.invocations[-1].effective.agent_target_id
        yield from turn_waits(turn, agent, stage, f"{agent} works on the step “{name}”.")
    else:
        yield wait(subject, "tutti", stage, f"At the step “{name}”.", since)


def _actions(subject: WorkRef, situation: Situation) -> Iterator[Action]:
    attempt = situation.attempt
    if attempt.open and not attempt.ending:
        yield subject.action("cancel_attempt", f"tutti autopilot stop {attempt.short_id}")
    if later := situation.next_attempt_id:
        command = f"tutti autopilot inspect {later[:8]}"
        yield WorkRef(kind="attempt", id=later).action("open_attempt", command)
    elif attempt.status in RETRYABLE:
        yield _retry(attempt)


def _retry(attempt: Attempt) -> Action:
    command = f"tutti autopilot retry {attempt.short_id}"
    return WorkRef(kind="attempt", id=attempt.id).action("retry_attempt", command)
