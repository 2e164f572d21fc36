"""How one piece of work stands."""

import zlib
from collections.abc import Iterable, Iterator, Sequence

from pydantic import Field, computed_field
from pydantic_core import to_json

from tutti.lib.model import Model
from tutti.progress.actions import Action, WorkRef
from tutti.progress.status import StatusInput, StatusVerdict, derive_status
from tutti.progress.waits import Wait


class Progress(StatusVerdict):
    """A status with its label and tone, all that the work waits for, and what can be done."""

    subject: WorkRef
    workspace_id: str
    title: str
    waits: list[Wait]
    actions: list[Action]
    """Those that belong to no one wait."""
    updated_at_unix_ms: int
    known: StatusInput = Field(default=StatusInput(raw_status=None), exclude=True)
    """What its state says, before the waits are weighed. Clients are not sent it."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def revision(self) -> int:
        """Changes whenever the work does. It has no order."""
        return zlib.crc32(to_json([self.label, self.waits, self.actions, self.updated_at_unix_ms]))

    @property
    def offered(self) -> list[Action]:
        return [*self.actions, *(action for wait in self.waits for action in wait.actions)]

    def also_waiting(self, first: Iterable[Wait]) -> "Progress":
        """With waits that no document shows."""
        waits = [*first, *self.waits]
        verdict = derive_status(weighed(self.known, waits))
        return self.model_copy(update={**dict(verdict), "waits": waits})


class Heading(Model):
    """What a `Progress` is about."""

    subject: WorkRef
    workspace_id: str
    title: str
    updated_at_unix_ms: int

    def standing(
        self, known: StatusInput, waits: Iterable[Wait] = (), actions: Iterable[Action] = ()
    ) -> Progress:
        waits = list(waits)
        verdict = derive_status(weighed(known, waits))
        return Progress(**dict(self), **dict(verdict), known=known, waits=waits, actions=[*actions])


def weighed(known: StatusInput, waits: Sequence[Wait]) -> StatusInput:
    """The wait that matters most speaks for the work: one on the user, or else one that is busy."""
    if not waits:
        return known
    first = min(waits, key=lambda wait: (wait.on != "user", wait.idle))
    if derive_status(known).terminal:
        return known
    in_line = (known.raw_status, first.reason) == ("queued", "slot")
    health = (
        "needs_user" if first.on == "user" else "blocked" if first.idle and not in_line else None
    )
    said = {"effective_health": health, "reason": first.text, "label": first.label}
    return known.model_copy(update=said)


def unaccounted(progress: Progress) -> Iterator[str]:
    """The ways in which this would mislead the user. There must never be any."""
    if not (progress.terminal or progress.waits):
        yield f"{progress.subject.key} is unfinished, but waits for nothing."
    for wait in progress.waits:
        if wait.on == "user" and not wait.actions:
            yield f"Nothing that the user can do is offered for: {wait.text}"
    if progress.status == "running" and all(wait.idle for wait in progress.waits):
        yield f"{progress.subject.key} is shown as running, though it only waits."
    if len({wait.id for wait in progress.waits}) < len(progress.waits):
        yield f"Two waits of {progress.subject.key} have one id."
