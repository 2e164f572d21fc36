"""What follows from any change: polling, starting attempts, and carrying each one on."""

from tutti.autopilot import messages
from tutti.autopilot.model import EDITION, Attempt, Ending, Hindrance, ProjectStatus
from tutti.autopilot.state import Autopilot, effect
from tutti.runtime.change import Change
from tutti.sessions.messages import CancelAll
from tutti.worktrees import slots


def advance(state: Autopilot, change: Change) -> None:
    project = state.project
    if project.registered and not (project.paused or project.blocked):
        if project.watch is None:
            project.watch = project.next_number()
            change.emit(messages.WatchTickets(project.id, project.watch))
        _start_attempts(state, change)
    else:
        stop_watching(state, change)
    for attempt in state.having("running"):
        if not (attempt.in_pass or attempt.waiting or attempt.working_invocation):
            attempt.passes, attempt.in_pass = attempt.passes + 1, True
            change.emit(current_pass(attempt))
    project.held_up = _held_up(state)
    _show_status(state, change)


def current_pass(attempt: Attempt) -> messages.AttemptEffect:
    kind = messages.WindUp if attempt.ending else messages.RunWorkflow
    return effect(kind, attempt, attempt.passes)


def halt(attempt: Attempt, ending: Ending, change: Change) -> None:
    """Have a running attempt end early, unless its end is decided already."""
    if attempt.ending:
        return
    if attempt.in_pass:
        change.interrupt(current_pass(attempt))
    if invocation := attempt.working_invocation:
        change.emit(CancelAll(invocation.session_id))
    attempt.ending = ending
    stop_waiting(attempt, change)


def outdated(begun_with: str, now: str) -> Ending | None:
    if begun_with == now:
        return None
    return Ending(
        outcome="blocked",
        reason=f"It began with workflowVersion {begun_with!r}, which is now {now!r}, so its "
        "steps cannot be carried on. Retry it.",
    )


def stop_waiting(attempt: Attempt, change: Change) -> None:
    if attempt.waiting:
        change.cancel(effect(messages.WaitOver, attempt, attempt.passes))
        attempt.waiting = None


def stop_watching(state: Autopilot, change: Change) -> None:
    if (number := state.project.watch) is not None:
        change.cancel(messages.WatchTickets(state.project.id, number))
        state.project.watch = None


def post_status(state: Autopilot, attempt: Attempt, change: Change) -> None:
    if attempt.setup and attempt.setup.settings.status_comments:
        change.emit(effect(messages.PostStatus, attempt, state.project.next_number()))


def room_freed(state: Autopilot, _: messages.RoomFreed, change: Change) -> None:
    state.project.awaits_room = False


def _start_attempts(state: Autopilot, change: Change) -> None:
    project, settings = state.project, state.project.settings
    while attempt := state.next_to_start:
        if not state.line.room(state.claims, attempt.id):
            if not project.awaits_room:
                project.awaits_room = True
                freed = messages.RoomFreed(project.id, project.next_number())
                change.emit(freed, when=slots.FREED)
            return
        state.started_today += 1
        attempt.setup, attempt.started_at_unix_ms = project.setup, change.now
        attempt.edition = EDITION
        attempt.branch = settings.branch_for(attempt.ticket.number, attempt.number, attempt.id)
        state.set_status(attempt, "running", change)
        post_status(state, attempt, change)


def _held_up(state: Autopilot) -> Hindrance | None:
    for attempt in state.having("running"):
        if attempt.hindered and (step := attempt.running_step):
            reason = (
                f"Ticket #{attempt.ticket.number} must get past “{step.name}” first. {step.error}"
            )
            return Hindrance(reason=reason, since_unix_ms=step.started_at_unix_ms, needs_user=False)
    return None


def _over_the_limit(state: Autopilot) -> bool:
    return state.started_today >= state.project.settings.max_attempts_per_day


def _show_status(state: Autopilot, change: Change) -> None:
    project, (status, reason) = state.project, _status(state)
    if (project.status, project.reason) != (status, reason):
        project.status, project.reason = status, reason
        project.limited_at_unix_ms = change.now if status == "limited" else None
        state.note_project(change, f"{status}. {reason}".strip())


def _status(state: Autopilot) -> tuple[ProjectStatus, str]:
    project = state.project
    if not project.registered:
        return "stopped", ""
    if project.blocked:
        return "blocked", project.blocked.reason
    if project.paused:
        return "paused", project.paused.reason
    if project.trouble:
        return "failing", project.trouble.reason
    if state.having("queued") and _over_the_limit(state):
        return "limited", (
            f"It has started {state.started_today} attempts in 24 hours, so other tickets wait. "
            "To go on sooner, raise maxAttemptsPerDay."
        )
    return "watching", ""
