"""Rules by which tickets become attempts."""

from tutti.autopilot.messages import Approve, HandOver, Polled, PollFailed, Retried, Retry
from tutti.autopilot.model import RETRYABLE, WAITING, Attempt, Hindrance
from tutti.autopilot.state import Autopilot
from tutti.forges import Ticket
from tutti.lib.errors import Refusal
from tutti.lib.ids import derived_id
from tutti.runtime.change import Change

NOT_ELIGIBLE = "The ticket was closed, or lost a label."
MOVED = "The project has moved to another repository."


def polled(state: Autopilot, report: Polled, change: Change) -> None:
    """A ticket is taken once. Only one that left before it was published can come again."""
    project = state.project
    project.trouble, project.polled_at_unix_ms, project.polled_by = None, change.now, project.watch
    tickets = {ticket.number: ticket for ticket in report.tickets}
    for attempt in state.having(*WAITING):
        if attempt.forge != report.forge or attempt.ticket.number in report.gone:
            _make_way(
                state, attempt, NOT_ELIGIBLE if attempt.forge == report.forge else MOVED, change
            )
        elif fresh := tickets.get(attempt.ticket.number):
            attempt.ticket.blocked_by = fresh.blocked_by
            attempt.ticket = attempt.ticket if attempt.approved_at_unix_ms else fresh
            admit(state, attempt, change)
    for number in report.gone:
        if project.failures.pop(number, None):
            state.note_project(change, f"#{number} needs no retry. {NOT_ELIGIBLE}")
    for number, ticket in sorted(tickets.items()):
        if not (last := state.latest.get(number)) or last.makes_way:
            count = last.number if last else 0
            admit(state, _new(state, report.forge, ticket, count + 1, change), change)


def hand_over(state: Autopilot, command: HandOver, change: Change) -> None:
    attempt = state.attempt(command.attempt_id)
    if attempt.status in WAITING and not state.project.registered:
        reason = f"Its project was stopped, so project {command.to} took the ticket over."
        _make_way(state, attempt, reason, change)


def poll_failed(state: Autopilot, report: PollFailed, change: Change) -> None:
    project, earlier = state.project, state.project.trouble
    lasting = earlier if earlier and earlier.needs_user == report.needs_user else None
    project.polled_by = project.watch
    project.trouble = Hindrance(
        reason=report.error,
        since_unix_ms=lasting.since_unix_ms if lasting else change.now,
        needs_user=report.needs_user,
    )


def approve(state: Autopilot, command: Approve, change: Change) -> None:
    attempt = state.attempt(command.attempt_id)
    if attempt.approved_at_unix_ms:
        return
    if attempt.status != "awaiting_approval":
        raise conflict(f"Attempt {attempt.short_id} is {attempt.status}, and needs no approval.")
    if command.seen and _text(command.seen) != _text(attempt.ticket):
        raise conflict("The ticket was edited after you read it. Read it again, then approve it.")
    attempt.approved_at_unix_ms = change.now
    admit(state, attempt, change)


def retry(state: Autopilot, command: Retry, change: Change) -> Retried:
    """A new numbered attempt, which also lifts what the old one's failure put on the project."""
    old, project = state.attempt(command.attempt_id), state.project
    count, status, _ = state.latest[old.ticket.number]
    if count != old.number:
        raise conflict(
            f"Ticket #{old.ticket.number} has a later attempt, number {count}, which is {status}. "
            "Run `tutti autopilot status`."
        )
    if old.status not in RETRYABLE:
        raise conflict(
            f"Attempt {old.short_id} is {old.status}. Only one that failed, was blocked, was "
            "canceled or changed nothing can be retried."
        )
    new = _new(state, old.forge, old.ticket, count + 1, change)
    new.retry_of, new.approved_at_unix_ms = old.id, old.approved_at_unix_ms
    new.earlier_failure = f"It ended as {old.status}. {old.reason}".strip()
    project.blocked = None
    if project.paused and project.paused.needs_user:
        project.paused = None
    admit(state, new, change)
    return Retried(attempt_id=new.id)


def conflict(message: str) -> Refusal:
    return Refusal("autopilot_conflict", message)


def _make_way(state: Autopilot, attempt: Attempt, reason: str, change: Change) -> None:
    attempt.reason, attempt.ticket_left = reason, True
    state.set_status(attempt, "ineligible", change)


def _new(state: Autopilot, forge: str, ticket: Ticket, number: int, change: Change) -> Attempt:
    return Attempt(
        id=derived_id("attempt", forge, ticket.number, number, change.now),
        project_id=state.project.id,
        workspace_id=state.project.workspace_id,
        forge=forge,
        ticket=ticket,
        number=number,
        status="queued",
    )


def admit(state: Autopilot, attempt: Attempt, change: Change) -> None:
    trusted = attempt.ticket.author_is_member or state.project.settings.trust_authors == "all"
    ready = bool(trusted or attempt.approved_at_unix_ms)
    if attempt.id not in state.attempts or ready != (attempt.status == "queued"):
        state.attempts[attempt.id] = attempt
        state.set_status(attempt, "queued" if ready else "awaiting_approval", change)
    if not (blockers := attempt.ticket.blocked_by):
        attempt.blocked_since_unix_ms = None
    elif not attempt.blocked_since_unix_ms:
        attempt.blocked_since_unix_ms = change.now
        text = f"waits until {', '.join(blockers)} is closed."
        state.note(change, attempt, "attempt", "", attempt.status, text)


def _text(ticket: Ticket) -> tuple[str, str]:
    return ticket.title, ticket.body
