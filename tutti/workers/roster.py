"""The workers that the daemon knows, and which work is on which."""

from collections import Counter
from pathlib import PurePosixPath
from typing import Literal

from tutti.config.settings import WorkerSettings
from tutti.lib.model import Model
from tutti.storage.database import Reader, placeholders
from tutti.storage.table import Table
from tutti.workers.protocol import Profile, Source

MISSED_CHECK_INS = 3
WorkerState = Literal["ready", "unreachable", "refused"]


class KnownWorker(Profile):
    """A worker that has checked in."""

    last_contact_unix_ms: int
    refusal: str = ""
    """Why its last check-in was refused."""

    def state(self, now: int, settings: WorkerSettings) -> WorkerState:
        silent = (
            now - self.last_contact_unix_ms > MISSED_CHECK_INS * settings.check_in_seconds * 1e3
        )
        return "refused" if self.refusal else "unreachable" if silent else "ready"

    def trouble(self, now: int, settings: WorkerSettings) -> str:
        if self.state(now, settings) != "unreachable":
            return self.refusal
        return (
            f"Worker {self.name} is unreachable. Start it again, or give its work up with "
            f"`tutti worker forget {self.name}`."
        )


class Placement(Model):
    """A Run, a solo task or a final check, on the machine that it stays with."""

    folder: str
    """`NAME:/path`, which holds all its worktrees."""
    key: str
    unit: str
    worker: str
    queue: str = ""
    ticket: str = ""
    """That of the round for whose duration it takes a slot."""
    workspace_path: str
    remote: str = ""
    source: Source | None = None
    state: Literal["held", "lost", "salvaged", "unwanted"] = "held"

    @property
    def transit(self) -> str:
        """Where its refs are on the remote, while commits are on their way."""
        return f"refs/tutti/transit/{self.key}/{self.unit}/"


WORKERS = Table("workers", KnownWorker, lambda worker: worker.name)
PLACEMENTS = Table("placements", Placement, lambda placement: placement.folder)
UNTIDY = "state in ('lost', 'unwanted')"

_SEATED = "ticket in (select ticket from slots where granted) and +state = 'held'"


def slots_taken(reader: Reader) -> Counter[str]:
    """A machine's slot goes with the workspace's, so it cannot be left taken."""
    return Counter(reader.column(f"select worker from placements where {_SEATED}"))


def placement_of(reader: Reader, key: str, unit: str) -> Placement | None:
    return next(iter(PLACEMENTS.select(reader, "key = ? and unit = ?", key, unit)), None)


def placement_around(reader: Reader, folder: str) -> Placement | None:
    parents = list(map(str, PurePosixPath(folder).parents))
    return next(iter(PLACEMENTS.select(reader, f"id in ({placeholders(parents)})", *parents)), None)


class WorkerView(Model):
    """A worker as clients see it."""

    name: str
    state: WorkerState
    slots: int
    busy_slots: int
    labels: list[str]
    agents: list[str]
    last_contact_unix_ms: int
    problem: str


def listing(reader: Reader, settings: WorkerSettings) -> list[WorkerView]:
    taken = slots_taken(reader)
    return [
        WorkerView(
            name=each.name,
            state=each.state(reader.now, settings),
            slots=each.slots,
            busy_slots=taken[each.name],
            labels=each.labels,
            agents=list(each.agents),
            last_contact_unix_ms=each.last_contact_unix_ms,
            problem=each.trouble(reader.now, settings),
        )
        for each in sorted(WORKERS.select(reader), key=lambda each: each.name)
    ]
