"""What unfinished work waits for, and who must act."""

from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import Field, computed_field

from tutti.agents.interface import Question
from tutti.lib.ids import derived_id
from tutti.lib.model import Model
from tutti.progress.actions import Action, WorkRef
from tutti.runtime.outbox import OpenEffect

Party = Literal["user", "agent", "provider", "tutti"]
WaitReason = Literal[
    "plan_review",
    "result_review",
    "ticket_review",
    "question",
    "permission",
    "reply",
    "follow_up",
    "decision",
    "login",
    "silence",
    "paused",
    "failure",
    "slot",
    "machine",
    "provider",
    "forge",
    "backoff",
    "starting",
    "setup",
    "agent",
    "planner",
    "reviewer",
    "saving",
    "checks",
    "repair",
    "publishing",
    "landing",
    "takeover",
    "draft",
    "ending",
]

LABELS: dict[WaitReason, str] = {
    "plan_review": "Waits for your review",
    "result_review": "Ready for review",
    "ticket_review": "Waits for your approval",
    "question": "Waiting on you",
    "permission": "Asks for permission",
    "reply": "Waits for your reply",
    "follow_up": "Ready for follow-up",
    "decision": "Needs your decision",
    "login": "Needs your account",
    "silence": "No activity",
    "paused": "Paused",
    "failure": "Needs you",
    "slot": "Waiting for a slot",
    "machine": "Waiting for a machine",
    "provider": "Waiting for the provider",
    "forge": "Waiting for the forge",
    "backoff": "Waiting to try again",
    "starting": "Starting",
    "setup": "Setting up",
    "agent": "Working",
    "planner": "Planning",
    "reviewer": "Reviewing",
    "saving": "Committing",
    "checks": "Checking",
    "repair": "Repairing",
    "publishing": "Publishing",
    "landing": "Landing",
    "takeover": "Taken over",
    "draft": "Its draft needs work",
    "ending": "Ending",
}
_IDLE: tuple[WaitReason, ...] = ("slot", "machine", "provider", "forge", "backoff")


class OpenQuestion(Question):
    """An agent's question that nobody has answered yet."""

    question_id: str
    asked_at_unix_ms: int


class Wait(Model):
    """One thing that must happen before the work goes on. A running stage is one too."""

    id: str
    """The same for as long as it lasts."""
    subject: WorkRef
    on: Party
    reason: WaitReason
    text: str
    since: int
    """Like all times here, in milliseconds since 1970."""
    actions: list[Action]
    until: int | None = None
    last_activity: int | None = None
    task_id: str | None = None
    question: OpenQuestion | None = None
    expected: bool = Field(default=False, exclude=True)
    """The user brought it about, or hears of it otherwise, so it is worth no notice."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def label(self) -> str:
        return LABELS[self.reason]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def idle(self) -> bool:
        """Nothing is being done meanwhile."""
        return self.on == "user" or self.reason in _IDLE

    @computed_field  # type: ignore[prop-decorator]
    @property
    def what(self) -> str:
        return self.text

    @computed_field  # type: ignore[prop-decorator]
    @property
    def since_unix_ms(self) -> int:
        return self.since

    @computed_field  # type: ignore[prop-decorator]
    @property
    def command(self) -> str | None:
        return self.actions[0].command if self.actions else None

    def but(self, **changes: object) -> "Wait":
        return self.model_copy(update=changes)


def wait(
    subject: WorkRef,
    on: Party,
    reason: WaitReason,
    text: str,
    since: int,
    *actions: Action,
    key: object = None,
) -> Wait:
    """`key` tells it from the subject's other waits for that reason. By default, its time does."""
    id = derived_id(subject.key, on, reason, since if key is None else key)
    return Wait(
        id=id, subject=subject, on=on, reason=reason, text=text, since=since, actions=[*actions]
    )


def setbacks(subject: WorkRef, effects: Iterable[OpenEffect]) -> Iterator[Wait]:
    """Those of the subject's effects that went wrong."""
    recover = subject.action("recover", "tutti recover")
    for effect in effects:
        step, since = f"The step “{effect.kind.replace('_', ' ')}”", effect.created_at
        if effect.status == "failed":
            text = f"{step} failed: {effect.last_error}"
            yield wait(subject, "user", "failure", text, since, recover, key=effect.id)
        elif effect.last_error and effect.status == "pending":
            text = f"{step} will be tried again: {effect.last_error}"
            backoff = wait(subject, "tutti", "backoff", text, since, recover, key=effect.id)
            yield backoff.but(until=effect.due_at or None)
