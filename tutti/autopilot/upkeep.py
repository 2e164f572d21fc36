"""Autopilot's part in recovery, in `tutti doctor` and in a restore."""

from collections.abc import Iterator

from tutti.autopilot import messages, store
from tutti.autopilot.model import Attempt, Ending
from tutti.autopilot.progress import attempt_progress
from tutti.autopilot.rules import flow
from tutti.autopilot.state import Autopilot, effect
from tutti.config.settings import Config
from tutti.progress.model import unaccounted
from tutti.runtime import outbox
from tutti.runtime.change import Change, Effect
from tutti.sessions import store as sessions
from tutti.sessions.messages import TurnSettled
from tutti.storage.database import Reader, Transaction

RESTORED = (
    "It was under way when the backup was made, and may have gone further since. Look for its "
    "branch and its request before you retry it."
)


def hindered(reader: Reader) -> Iterator[str]:
    """The projects in which a poll or a step has failed, and waits for its next try."""
    for project in store.PROJECTS.select(reader, "registered"):
        if project.trouble or any(each.waiting for each in store.running(reader, project.id)):
            yield project.id


def wanted_holds(reader: Reader) -> set[tuple[str, str]]:
    return {
        (session_id, store.holder_of(project.id))
        for project in store.PROJECTS.select(reader)
        for session_id in store.held_sessions(store.running(reader, project.id))
    }


def violations(reader: Reader) -> Iterator[str]:
    """What must hold after every commit. Above all, something carries each attempt on."""
    for project in store.PROJECTS.select(reader):
        effects = {each.id for each in outbox.open_effects(reader, project.id)}
        if project.watch and messages.WatchTickets(project.id, project.watch).id not in effects:
            yield f"Project {project.id} is meant to be polled, but no effect polls it."
        for attempt in store.running(reader, project.id):
            if not _carried_on(reader, attempt, effects):
                yield f"Attempt {attempt.short_id} is running, but nothing carries it on."
        for attempt in store.open_attempts(reader, project.id):
            yield from unaccounted(attempt_progress(store.situation(reader, attempt)))
    sql = (
        f"select ticket from attempts where {store.OPEN} group by forge, ticket having count(*) > 1"
    )
    for ticket in reader.column(sql):
        yield f"Ticket #{ticket} has more than one open attempt."


def stop_restored_work(tx: Transaction, config: Config, change: Change) -> list[str]:
    """For a restored database, whose original may still be at work. Returns the projects."""
    stopped = []
    for project in store.PROJECTS.select(tx):
        change.canceled += [each.id for each in outbox.open_effects(tx, project.id)]
        state = store.load(tx, project, config)
        stopped += [project.id] * project.registered
        project.registered = project.awaits_room = False
        for attempt in state.having("running"):
            _abandon(state, attempt, change)
        flow.advance(state, change)
        store.save(tx, state)
    return stopped


def _abandon(state: Autopilot, attempt: Attempt, change: Change) -> None:
    if invocation := attempt.working_invocation:
        invocation.outcome = "interrupted"
    if step := attempt.running_step:
        step.status = "canceled"
    attempt.ending, attempt.reason = Ending(outcome="blocked", reason=RESTORED), RESTORED
    attempt.in_pass, attempt.waiting = False, None
    state.set_status(attempt, "blocked", change)


def _carried_on(reader: Reader, attempt: Attempt, effects: set[str]) -> bool:
    def promised(kind: type[messages.AttemptEffect], number: int) -> bool:
        found: Effect = effect(kind, attempt, number)
        return found.id in effects

    kinds = (messages.RunWorkflow, messages.WindUp, messages.WaitOver)
    if any(promised(kind, attempt.passes) for kind in kinds):
        return True
    if not (invocation := attempt.working_invocation):
        return False
    launch = messages.LaunchInvocation(attempt.project_id, invocation.step, attempt.id, "", "")
    settling = outbox.open_effects(reader, store.holder_of(attempt.project_id))
    return (
        launch.id in effects
        or bool(sessions.open_turns(reader, invocation.session_id))
        or any(each.kind == TurnSettled.kind for each in settling)
    )
