"""The waits on the user, stored in the transaction that begins or ends them."""

from dataclasses import dataclass
from typing import Literal

from tutti.progress.actions import WorkRef
from tutti.progress.waits import Wait
from tutti.runtime import outbox
from tutti.runtime.change import Change, Effect
from tutti.storage.database import Reader, Transaction
from tutti.storage.events import Event
from tutti.storage.table import Table

SETTLE_SECONDS = 2
"""A question that is answered at once causes no notice."""
TOPIC = "workspace.inbox.updated"


class InboxItem(Wait):
    """A wait on the user, with all that leads to its work."""

    kind: Literal["plan", "question", "login", "execution", "task", "autopilot", "result"]
    workspace_id: str
    title: str
    session_id: str | None = None
    workflow_id: str | None = None
    issue_id: str | None = None
    attempt_id: str | None = None
    solo_task_id: str | None = None
    owner: str
    """The work that stores it, as `KIND:ID`."""


@dataclass(frozen=True)
class WaitBegan(Effect, kind="wait_began"):
    """The fact that a new wait needs the user, which leads to a notice."""

    wait_id: str

    @property
    def subject(self) -> str:
        return "notifications"

    @property
    def key(self) -> str:
        return self.wait_id


INBOX = Table("inbox", InboxItem, lambda item: item.id)


def items(reader: Reader) -> list[InboxItem]:
    """Oldest first."""
    return sorted(INBOX.select(reader), key=lambda item: item.since)


def of(reader: Reader, owner: WorkRef) -> list[InboxItem]:
    return INBOX.select(reader, "owner = ?", owner.key)


def store(tx: Transaction, owner: WorkRef, wanted: list[InboxItem], announce: bool) -> None:
    """Make these the owner's items. A new one promises a notice."""
    gone, change = {item.id: item for item in of(tx, owner)}, Change(tx.now)
    changed = []
    for item in wanted:
        if not gone.pop(item.id, None) and announce and not item.expected:
            change.emit(WaitBegan(item.id), after=SETTLE_SECONDS)
        if INBOX.put(tx, item, minor=True):
            changed.append(item)
    for id in gone:
        INBOX.delete(tx, "id = ?", id)
    for workspace_id in {item.workspace_id for item in (*changed, *gone.values())}:
        change.events.append(Event(TOPIC, workspace_id, {}))
    outbox.apply(tx, change)
