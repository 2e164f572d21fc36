"""What must be true of sessions, and between them and those who hold them."""

from collections.abc import Iterator

from tutti.autopilot.upkeep import wanted_holds
from tutti.executions.state import Execution
from tutti.landing import store as results
from tutti.plans.model import Plan
from tutti.runtime import outbox
from tutti.sessions.messages import RetryProvider, RunJob
from tutti.sessions.store import OPEN, SESSIONS, open_turns
from tutti.solo.store import SOLO_TASKS
from tutti.storage.database import Reader


def turn_violations(reader: Reader) -> Iterator[str]:
    for id in reader.column(f"select distinct session_id from turns where {OPEN}"):
        active = [turn for turn in open_turns(reader, id) if turn.phase != "submitted"]
        if not SESSIONS.get(reader, id):
            yield f"Session {id} is gone, but has an open turn."
        if len(active) != 1:
            yield f"Session {id} has open turns, and {len(active)} of them are active."
        effects = {effect.id for effect in outbox.open_effects(reader, id)}
        for turn in active:
            job = RunJob(id, turn.turn_id, turn.job_id)
            if (RetryProvider(id, turn.job_id) if turn.provider_wait else job).id not in effects:
                yield f"A turn of session {id} is {turn.phase}, but no effect carries it on."


def hold_violations(
    reader: Reader, executions: list[Execution], plans: list[Plan]
) -> Iterator[str]:
    wanted = {(id, each.issue.issue_id) for each in executions for id in each.held_sessions}
    wanted |= wanted_holds(reader)
    for task in SOLO_TASKS.select(reader):
        wanted |= {(id, task.task_id) for id in task.held_sessions}
    for state in results.select(reader, "busy"):
        wanted |= {(id, state.result.holder) for id in state.held_sessions}
    made = {each.issue.issue_id for each in executions}
    for plan in plans:
        under_way = plan.materialization and plan.materialization.status in ("pending", "running")
        if under_way and plan.workflow.issue_id not in made:
            wanted.add((plan.workflow.source_session_id, plan.workflow.issue_id))
    held = {(row[0], row[1]) for row in reader.rows("select session_id, holder from holds")}
    for id, holder in sorted(wanted - held):
        yield f"Session {id} is needed by {holder}, which does not hold it."
    for id, holder in sorted(held - wanted):
        yield f"Session {id} is held by {holder}, which does not need it."
