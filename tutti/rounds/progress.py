"""The stage of a round, as people are told it."""

from tutti.progress.actions import WorkRef
from tutti.progress.waits import Party, Wait, WaitReason, wait
from tutti.rounds.model import Round, Stage
from tutti.sessions.model import Turn
from tutti.sessions.progress import turn_waits

_STAGES: dict[Stage, tuple[WaitReason, str]] = {
    "new": ("slot", "Other work must end before {what} can start."),
    "queued": ("slot", "Other work must end before {what} can start."),
    "preparing": ("setup", "Making the worktree of {what}, and running its setup."),
    "saving": ("saving", "Committing the work on {what}."),
    "checking": ("checks", "Running the checks on {what}."),
}
"""At the other stages its owner decides, and says what that waits for."""


def round_waits(
    subject: WorkRef, round: Round, turn: Turn | None, agent: str, what: str
) -> list[Wait]:
    """`turn` is the open one of its session, and `what` names its work in a sentence."""
    reason: WaitReason
    if round.stage == "working":
        reason, verb = ("repair", "repairs") if round.repair else ("agent", "works on")
        text = f"{agent} {verb} {what}."
        # The stage begins a moment before its turn, and ends a moment after it.
        if turn:
            return turn_waits(turn, agent, reason, text)
    elif round.stage in _STAGES:
        reason, text = _STAGES[round.stage]
        text = text.format(what=f"the repair of {what}" if round.repair else what)
    else:
        return []
    since = round.moved_at_unix_ms or round.asked_at_unix_ms
    on: Party = "agent" if reason == "slot" else "tutti"
    return [wait(subject, on, reason, text, since, key=round.turn_id)]
