"""The status oracle. Every list, header, filter and count shows what it says."""

from typing import Literal, get_args

from tutti.lib.model import Model
from tutti.progress.tones import Tone, tone_of

Status = Literal[
    "queued",
    "waiting",
    "running",
    "completed",
    "completed_empty",
    "failed",
    "timed_out",
    "cancelled",
    "aborted",
    "stale",
    "unknown",
]
Health = Literal["needs_user", "blocked", "timed_out", "no_result", "flawed"]
"""What is known besides the stored status. `blocked` work waits for something but the user, and a
`flawed` result conflicts or fails its checks."""

_LABELS: dict[Status, str] = {"cancelled": "Canceled", "completed_empty": "No result"}
LIVE: tuple[Status, ...] = ("queued", "waiting", "running", "stale")
TERMINAL = frozenset(get_args(Status)).difference(LIVE, ["unknown"])

_RAW: dict[Status, tuple[str, ...]] = {
    "queued": ("submitted", "queued"),
    "waiting": ("waiting", "pending_review", "open", "awaiting_approval"),
    "running": (
        *("running", "settling", "active", "close_pending"),
        *("awaiting_schedule", "awaiting_main", "pending_goal_review", "archiving"),
    ),
    "completed": ("completed", "closed", "no_change"),
    "failed": ("failed", "blocked"),
    "timed_out": ("timed_out",),
    "cancelled": ("canceled", "cancelled", "archived", "abandoned", "ineligible"),
    "aborted": ("interrupted", "lost"),
}
_MEANINGS = {raw: status for status, words in _RAW.items() for raw in words}


class StatusInput(Model):
    """The facts from which the oracle derives a status."""

    raw_status: str | None
    effective_health: Health | None = None
    process_alive: bool | None = None
    """None where nobody could tell, which is not the same as dead."""
    ended_at: int | None = None
    reason: str | None = None
    label: str | None = None
    """Words that say more than the status does."""


class StatusVerdict(Model):
    """The oracle's answer: a status with its tone, label and reason."""

    status: Status
    tone: Tone
    label: str
    terminal: bool
    reason: str | None


def derive_status(known: StatusInput) -> StatusVerdict:
    status, reason = _MEANINGS.get(known.raw_status or "", "unknown"), known.reason
    health, label = known.effective_health, known.label
    match status:
        case "running" if known.process_alive is False:
            status, label = "stale", None
            reason = "Its process is gone, but its end is not recorded."
        case "running" | "queued" if health in ("needs_user", "blocked"):
            status = "waiting"
        case "failed" | "cancelled" if health == "timed_out":
            status = "timed_out"
        case "completed" if health == "no_result":
            status = "completed_empty"
    return StatusVerdict(
        status=status,
        tone="warning" if (status, health) == ("completed", "flawed") else tone_of(status),
        label=label or _LABELS.get(status) or status.replace("_", " ").capitalize(),
        terminal=status in TERMINAL or (status == "unknown" and known.ended_at is not None),
        reason=reason,
    )
