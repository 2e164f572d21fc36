"""The project actors."""

from typing import Any

from actors import Message
from tutti.autopilot import messages, store
from tutti.autopilot.model import AutopilotProject
from tutti.autopilot.rules import controls, flow, intake, reports
from tutti.autopilot.state import Autopilot
from tutti.config.live import LiveConfig
from tutti.lib.errors import Refusal
from tutti.runtime.aggregate import Aggregates
from tutti.runtime.change import Change
from tutti.sessions.messages import TurnSettled
from tutti.storage.database import Database, Reader, Transaction


class Projects(Aggregates[Autopilot]):
    """The actors of autopilot's projects."""

    rules = {
        messages.Register: controls.register,
        messages.Withdraw: controls.withdraw,
        messages.Pause: controls.pause,
        messages.Resume: controls.resume,
        messages.TryNow: controls.try_now,
        messages.Stop: controls.stop,
        messages.Polled: intake.polled,
        messages.HandOver: intake.hand_over,
        messages.PollFailed: intake.poll_failed,
        messages.Approve: intake.approve,
        messages.Retry: intake.retry,
        messages.RoomFreed: flow.room_freed,
        messages.StepStarted: reports.step_started,
        messages.StepEnded: reports.step_ended,
        messages.StartInvocation: reports.start_invocation,
        messages.PassEnded: reports.pass_ended,
        messages.WaitOver: reports.wait_over,
        messages.WoundUp: reports.wound_up,
        messages.Commented: reports.commented,
        TurnSettled: reports.turn_settled,
    }

    def __init__(self, db: Database, config: LiveConfig) -> None:
        super().__init__(db)
        self._config = config

    def load(self, tx: Reader, id: str, message: Message[Any]) -> Autopilot | None:
        project = store.PROJECTS.get(tx, id)
        if not project and isinstance(message, messages.Register):
            project = AutopilotProject(
                id=id, workspace_id=message.workspace_id, setup=message.setup
            )
        if not project:
            return None
        state = store.load(tx, project, self._config.current)
        match message:
            case messages.Register():
                state.rivals = store.rivals(tx, id, message.workspace_id)
            case messages.Polled(forge=forge, tickets=tickets):
                state.latest = store.latest(tx, forge, [each.number for each in tickets])
            case messages.AboutAttempt(attempt_id=named) if named not in state.attempts:
                state.attempts[named] = store.ATTEMPTS.require(tx, named)
        if isinstance(message, messages.Retry):
            old = state.attempt(message.attempt_id)
            state.latest = store.latest(tx, old.forge, [old.ticket.number])
        return state

    def conclude(self, state: Autopilot, change: Change) -> None:
        flow.advance(state, change)

    def save(self, tx: Transaction, state: Autopilot) -> None:
        store.save(tx, state)

    def missing(self, id: str) -> Refusal:
        return store.no_project(id)
