"""The stage of a round, as people are told it."""

from tutti.progress.actions import WorkRef
from tutti.progress.waits import Wait, WaitReason, wait
from tutti.rounds.model import Round, Stage
from tutti.sessions.model import Turn
from tutti.sessions.progress import turn_waits

_STAGES: dict[Stage, tuple[WaitReason, str]] = {
    "new": ("slot", "Other work must end before {what} can start."),
    "queued": ("slot", "Other work must end before {what} can start."),
    "preparing": ("setup", "Making the worktree of {what}, and running its setup."),
    "working": ("starting", "Starting {agent} on {what}."),
    "saving": ("saving", "Committing the work on {what}."),
    "checking": ("checks", "Running the checks on {what}."),
}
"""At the other stages its owner decides, and says what that waits for."""


def round_waits(
    subject: WorkRef, round: Round, turn: Turn | None, agent: str, what: str
) -> list[Wait]:
    """`turn` is the open one of its session, and `what` names its work in a sentence."""
    if turn and round.stage == "working" and round.repair:
        return turn_waits(turn, agent, "repair", f"{agent} repairs {what}.")
    if turn and round.stage == "working":
        return turn_waits(turn, agent, "agent", f"{agent} works on {what}.")
    if round.stage not in _STAGES:
        return []
    reason, text = _STAGES[round.stage]
    text = text.format(what=f"the repair of {what}" if round.repair else what, agent=agent)
    since = round.moved_at_unix_ms or round.asked_at_unix_ms
    return [
        wait(
            subject,
            "agent" if reason == "slot" else "tutti",
            reason,
            text,
            since,
            key=round.turn_id,
        )
    ]
