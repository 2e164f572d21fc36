"""Waking the source agent, and waking it again when it has not answered."""

from tutti.executions.commands import AwaitRoom
from tutti.executions.model import Checkpoint, RoomWait, Run, Task, Wake
from tutti.executions.promises import DeliverWake, RoomFreed, WatchdogDue
from tutti.executions.rules import admission
from tutti.executions.state import Execution
from tutti.runtime.change import Change
from tutti.sessions.messages import TurnSettled
from tutti.worktrees import slots

UNANSWERED_LIMIT = 3


def delivery(execution: Execution, wake: Wake) -> DeliverWake:
    issue = execution.issue
    return DeliverWake(issue.issue_id, issue.source_session_id or "", wake.submit_id)


def undelivered(execution: Execution, checkpoint: Checkpoint) -> list[Wake]:
    effects = execution.around.effects
    prepared = (wake for wake in checkpoint.wakes if wake.status == "prepared")
    return [wake for wake in prepared if delivery(execution, wake).id in effects]


def is_due(execution: Execution) -> bool:
    """Whether the source could resolve a checkpoint now."""
    held = execution.issue.pause or execution.working_reviews or not execution.around.mode_is_on
    return bool(execution.active_checkpoint and not held)


def send_if_owed(execution: Execution, change: Change) -> None:
    checkpoint = execution.active_checkpoint
    if not (checkpoint and checkpoint.wake_owed):
        return
    if execution.issue.pause or execution.working_reviews:
        return
    checkpoint.wake_owed = False
    if not undelivered(execution, checkpoint):
        wake = Wake(wake_id=f"{checkpoint.checkpoint_id}:wake:main:{len(checkpoint.wakes) + 1}")
        checkpoint.wakes.append(wake)
        change.emit(delivery(execution, wake))


def withdraw(execution: Execution, checkpoint: Checkpoint, change: Change) -> None:
    for wake in undelivered(execution, checkpoint):
        wake.status = "canceled"
        change.cancel(delivery(execution, wake))


def wake_again(execution: Execution) -> None:
    if checkpoint := execution.active_checkpoint:
        checkpoint.wake_owed = True


def source_turn_settled(execution: Execution, fact: TurnSettled, change: Change) -> None:
    issue = execution.issue
    if fact.origin == "user":
        issue.watchdog.unanswered = 0
    for checkpoint in (execution.active_checkpoint, *execution.queued_checkpoints):
        for wake in checkpoint.wakes if checkpoint else ():
            if wake.submit_id == fact.submit_id and wake.status == "prepared":
                wake.status = "turn_settled" if fact.outcome == "completed" else "failed"
                excused = issue.room_wait or issue.pause or not execution.around.mode_is_on
                issue.watchdog.unanswered += (
                    checkpoint is execution.active_checkpoint and not excused
                )
    arm_watchdog(execution, change)


def needs_user(execution: Execution) -> bool:
    return execution.issue.watchdog.unanswered >= UNANSWERED_LIMIT


def reset_watchdog(execution: Execution, change: Change) -> None:
    execution.issue.watchdog.unanswered = 0
    arm_watchdog(execution, change)


def watchdog_timer(execution: Execution) -> WatchdogDue:
    issue = execution.issue
    return WatchdogDue(issue.issue_id, issue.key, issue.watchdog.timer)


def arm_watchdog(execution: Execution, change: Change) -> None:
    """Start the delay afresh, or stop the timer if only the user can help now."""
    issue = execution.issue
    change.cancel(watchdog_timer(execution))
    if issue.managed and issue.open and not issue.pause and not needs_user(execution):
        issue.watchdog.timer += 1
        delay = execution.around.config.timers.watchdog_seconds
        change.emit(
            watchdog_timer(execution), after=delay * 2 ** max(0, issue.watchdog.unanswered - 1)
        )


def something_is_coming(execution: Execution, now: int) -> bool:
    """Whether a wake would be pointless, because the source has its turn or has nothing to do."""
    if execution.issue.source_session_id in execution.around.turns or execution.working_reviews:
        return True
    if checkpoint := execution.active_checkpoint:
        on_its_way = any(wake.status == "prepared" for wake in checkpoint.wakes)
        return on_its_way or execution.issue.room_wait is not None
    live = execution.live_runs
    # A repair that waits for other Runs gets no further than they do.
    telling = [run for run in live if run.rounds[-1].has_slot] or live
    return bool(execution.being_checked) or any(_progresses(execution, run, now) for run in telling)


def _progresses(execution: Execution, run: Run, now: int) -> bool:
    turn = execution.around.turns.get(run.agent_session_id)
    quiet_limit = execution.around.config.timers.watchdog_seconds * 1000
    if not turn or turn.phase != "running":
        return True
    return now - (turn.active_at_unix_ms or turn.updated_at_unix_ms) < quiet_limit


def await_room(execution: Execution, command: AwaitRoom, change: Change) -> None:
    checkpoint = execution.active_checkpoint
    if checkpoint and checkpoint.checkpoint_id == command.checkpoint_id:
        tasks = [execution.tasks[id] for id in command.task_ids if id in execution.tasks]
        wait_for_room(execution, tasks, change)


def wait_for_room(execution: Execution, tasks: list[Task], change: Change) -> None:
    """If time or the end of a Run will let these tasks start, be told when."""
    issue, around = execution.issue, execution.around
    if any(admission.lacks_only_a_slot(execution, task) for task in tasks):
        issue.place_in_line = issue.place_in_line or f"{issue.key}:{issue.next_number()}"
    if issue.room_wait:
        return
    quota = admission.low_quota(execution, tasks)
    some_slot_is_taken = admission.free_slots(execution) < around.config.limits.runs_per_workspace
    full = len(tasks) > admission.free_slots(execution) and some_slot_is_taken
    if not (quota or full or admission.busy_elsewhere(execution, tasks)):
        return
    issue.room_wait = RoomWait(
        reason="quota" if quota else "capacity",
        number=issue.next_number(),
        since_unix_ms=change.now,
    )
    freed = RoomFreed(issue.issue_id, issue.key, issue.room_wait.number)
    if quota:
        change.emit(freed, after=(quota.known_until - change.now) / 1000)
    else:
        change.emit(freed, when=slots.FREED)


def stop_waiting_for_room(execution: Execution, change: Change) -> None:
    issue = execution.issue
    if issue.room_wait:
        change.cancel(RoomFreed(issue.issue_id, issue.key, issue.room_wait.number))
        issue.room_wait = None


def keep_place_current(execution: Execution) -> None:
    """A place whose slot is free is kept only while the source is woken to use it."""
    issue, active = execution.issue, execution.active_checkpoint
    if not issue.place_in_line:
        return
    ready = admission.ready_tasks(execution)
    waits = issue.room_wait and any(admission.lacks_only_a_slot(execution, each) for each in ready)
    woken = active and any(wake.status == "prepared" for wake in active.wakes)
    about_to = (woken or issue.room_wait) and admission.startable(execution)
    mode_is_off = issue.managed and not execution.around.mode_is_on
    if mode_is_off or not (issue.open and (waits or about_to)):
        issue.place_in_line = None


def room_freed(execution: Execution, _: RoomFreed, change: Change) -> None:
    wait, execution.issue.room_wait = execution.issue.room_wait, None
    ready = admission.ready_tasks(execution)
    # The Run that ended may have been in another workspace.
    if wait and wait.reason == "capacity" and not admission.startable(execution):
        wait_for_room(execution, ready[:1], change)
    if not execution.issue.room_wait:
        wake_again(execution)
