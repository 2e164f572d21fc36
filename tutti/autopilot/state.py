"""The aggregate: a project with its open attempts."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from tutti.autopilot.messages import AttemptEffect
from tutti.autopilot.model import Attempt, AttemptStatus, AutopilotEvent, AutopilotProject
from tutti.lib.errors import Refusal
from tutti.runtime.change import Change
from tutti.worktrees import slots

E = TypeVar("E", bound=AttemptEffect)


class Latest(NamedTuple):
    """A ticket's last attempt, by any project."""

    number: int
    status: AttemptStatus
    ticket_left: bool

    @property
    def makes_way(self) -> bool:
        return self.status == "ineligible" and self.ticket_left


@dataclass
class Autopilot:
    """The aggregate: a project with its open attempts, and the facts around them."""

    project: AutopilotProject
    attempts: dict[str, Attempt] = field(default_factory=dict)
    """The open ones, oldest first, and any that the message names."""
    latest: dict[int, Latest] = field(default_factory=dict)
    """For those of the message's tickets that have had an attempt."""
    started_today: int = 0
    line: slots.Line = field(default_factory=lambda: slots.Line(0))
    rivals: list[AutopilotProject] = field(default_factory=list)
    """The other projects in the same checkout that are registered or still at work."""
    events: list[AutopilotEvent] = field(default_factory=list)

    @property
    def next_to_start(self) -> Attempt | None:
        """The attempt that lacks at most a slot."""
        project, settings = self.project, self.project.settings
        active = project.registered and not (project.paused or project.blocked or project.trouble)
        running = self.having("running")
        has_room = len(running) < settings.concurrency and not any(a.hindered for a in running)
        allowed = active and has_room and self.started_today < settings.max_attempts_per_day
        free = (each for each in self.having("queued") if not each.ticket.blocked_by)
        return next(free, None) if allowed else None

    @property
    def claims(self) -> slots.Claims:
        waiting = {attempt.id: False} if (attempt := self.next_to_start) else {}
        return {each.id: True for each in self.having("running")} | waiting

    def having(self, *statuses: AttemptStatus) -> list[Attempt]:
        return [each for each in self.attempts.values() if each.status in statuses]

    def attempt(self, id: str) -> Attempt:
        if attempt := self.attempts.get(id):
            return attempt
        raise no_attempt(id)

    def set_status(self, attempt: Attempt, status: AttemptStatus, change: Change) -> None:
        attempt.status = status
        if not attempt.open:
            attempt.ended_at_unix_ms = change.now
        if status in ("failed", "blocked"):
            self.project.failures[attempt.ticket.number] = attempt.id
        else:
            self.project.failures.pop(attempt.ticket.number, None)
        reason = f" {attempt.reason}" if attempt.reason else ""
        self.note(change, attempt, "attempt", "", status, f"{status.replace('_', ' ')}.{reason}")

    def note(
        self, change: Change, attempt: Attempt, kind: str, name: str, status: str, text: str
    ) -> None:
        subject = f"{attempt.project_id} #{attempt.ticket.number} ({attempt.short_id})"
        event = {"kind": kind, "name": name, "status": status, "text": f"{subject}: {text}"}
        about = {"project_id": attempt.project_id, "attempt_id": attempt.id}
        self.events.append(
            AutopilotEvent.model_validate(event | about | {"at_unix_ms": change.now})
        )

    def note_project(self, change: Change, text: str) -> None:
        self.events.append(
            AutopilotEvent(
                at_unix_ms=change.now,
                kind="project",
                project_id=self.project.id,
                status=self.project.status,
                text=f"{self.project.id}: {text}",
            )
        )


def effect(kind: type[E], attempt: Attempt, number: int = 0) -> E:
    return kind(attempt.project_id, number, attempt.id)


def no_attempt(id: str) -> Refusal:
    return Refusal("not_found", f"There is no attempt {id!r}. Run `tutti autopilot status`.")
