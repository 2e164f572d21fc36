"""Rules that record how far an attempt's workflow has come."""

from tutti.autopilot import messages
from tutti.autopilot.model import Attempt, Ending, Hindrance, Step
from tutti.autopilot.rules import flow
from tutti.autopilot.state import Autopilot, effect
from tutti.runtime.change import Change
from tutti.sessions.messages import TurnSettled


def step_started(state: Autopilot, report: messages.StepStarted, change: Change) -> None:
    attempt = state.attempt(report.attempt_id)
    if not attempt.ending:
        step = Step(number=len(attempt.steps) + 1, name=report.name, started_at_unix_ms=change.now)
        attempt.steps.append(step)
        _note_step(state, attempt, step, change)


def step_ended(state: Autopilot, report: messages.StepEnded, change: Change) -> None:
    attempt = state.attempt(report.attempt_id)
    step = attempt.running_step
    assert step, "only the pass that holds the lease reports"
    step.status, step.result, step.error = report.status, report.result, report.error
    step.ended_at_unix_ms = change.now
    for name, value in report.facts.items():
        setattr(attempt, name, value)
    if (paused := state.project.paused) and paused.attempt_id == attempt.id:
        state.project.paused = None if step.status == "completed" else paused
    for validation in (each for each in attempt.validations if each.step == step.number):
        for check in validation.checks:
            text = f"{check.name} on the {validation.subject}: {check.status}."
            state.note(change, attempt, "check", check.name, check.status, text)
    _note_step(state, attempt, step, change)


def start_invocation(state: Autopilot, command: messages.StartInvocation, change: Change) -> None:
    attempt, invocation = state.attempt(command.attempt_id), command.invocation
    if not attempt.ending:
        invocation.started_at_unix_ms = change.now
        attempt.invocations.append(invocation)
        change.emit(
            messages.LaunchInvocation(
                attempt.project_id, invocation.step, attempt.id, invocation.session_id, command.text
            )
        )
        text = (
            f"{invocation.effective.agent_target_id} works, in session {invocation.session_id[:8]}."
        )
        state.note(change, attempt, "invocation", invocation.name, "running", text)


def turn_settled(state: Autopilot, fact: TurnSettled, change: Change) -> None:
    """Only the turn that Tutti asked for decides a stage."""
    for attempt in state.having("running"):
        invocation = attempt.working_invocation
        if invocation and (invocation.session_id, invocation.id) == (
            fact.session_id,
            fact.submit_id,
        ):
            invocation.outcome = "failed" if fact.timed_out else fact.outcome
            invocation.error, invocation.summary = fact.error or "", fact.summary
            invocation.report, invocation.usage = fact.report, fact.usage
            invocation.conversation_id = fact.conversation_id
            invocation.ended_at_unix_ms = change.now
            text = f"the agent's turn is {invocation.outcome}."
            state.note(change, attempt, "invocation", invocation.name, invocation.outcome, text)
            if invocation.outcome == "canceled":
                flow.halt(
                    attempt, Ending(outcome="canceled", reason="You stopped its agent."), change
                )


def pass_ended(state: Autopilot, report: messages.PassEnded, change: Change) -> None:
    attempt = state.attempt(report.attempt_id)
    attempt.in_pass = False
    if report.ending:
        flow.halt(attempt, report.ending, change)
    if (waiting := report.waiting) and (step := attempt.running_step) and not attempt.ending:
        attempt.waiting = waiting
        step.retries += report.counts_as_retry
        if report.refused and not state.project.paused:
            state.project.paused = Hindrance(
                reason=waiting.what, since_unix_ms=change.now, attempt_id=attempt.id
            )
        timer = effect(messages.WaitOver, attempt, attempt.passes)
        change.emit(timer, after=(waiting.until_unix_ms - change.now) / 1000)
        if step.error != waiting.what:
            step.error = waiting.what
            text = f"{step.name} waits. {waiting.what}"
            state.note(change, attempt, "step", step.name, "waiting", text)


def wait_over(state: Autopilot, timer: messages.WaitOver, change: Change) -> None:
    state.attempt(timer.attempt_id).waiting = None


def wound_up(state: Autopilot, report: messages.WoundUp, change: Change) -> None:
    attempt, project = state.attempt(report.attempt_id), state.project
    ending = attempt.ending
    assert ending
    attempt.in_pass, attempt.reason = False, ending.reason
    if ending.pauses_project:
        project.paused = project.paused or Hindrance(reason=ending.reason, since_unix_ms=change.now)
    if report.blocks_project:
        project.blocked = Hindrance(reason=report.error, since_unix_ms=change.now)
    elif report.error:
        attempt.reason = f"{attempt.reason} {report.error}".strip()
    if step := attempt.running_step:
        step.status, step.ended_at_unix_ms = "canceled", change.now
    state.set_status(attempt, ending.outcome, change)
    flow.post_status(state, attempt, change)
    change.emit(effect(messages.AttemptEnded, attempt))
    if attempt.request:
        change.emit(effect(messages.DraftLeft, attempt))


def commented(state: Autopilot, report: messages.Commented, change: Change) -> None:
    attempt = state.attempt(report.attempt_id)
    attempt.comment_error = report.error
    if report.error:
        text = f"the status comment was not posted. {report.error}"
        state.note(change, attempt, "attempt", "", attempt.status, text)


def _note_step(state: Autopilot, attempt: Attempt, step: Step, change: Change) -> None:
    state.note(change, attempt, "step", step.name, step.status, f"{step.name} {step.status}.")
