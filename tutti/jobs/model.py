"""What a job is asked and what it answers. The runner starts quickly, so no pydantic here."""

from dataclasses import dataclass, field
from typing import Any, Literal

FORMAT_VERSION = 1
JOURNAL_LIMIT = 1024**3

Json = dict[str, Any]
Status = Literal["completed", "failed", "canceled", "timed_out", "interrupted"]


@dataclass(frozen=True)
class JobSpec:
    """What a job is to run, where, and within which limits."""

    id: str
    program: str
    """`module:function`, an async function from a `Job` to an `Outcome`."""
    cwd: str
    payload: Json
    env: dict[str, str] = field(default_factory=dict)
    """Its own variables, which win over those that it inherits."""
    timeout_seconds: float | None = None
    imports: list[str] = field(default_factory=list)
    """Loaded before the job counts as started, since the package may be upgraded under it."""
    agent: str = ""
    """For a turn, the id under which a worker finds its own settings for the agent."""
    lock: str = ""
    """Jobs of one machine that name the same lock work one at a time."""
    variables_file: str = ""
    """Holds the frozen variables of its work. The name is derived from their values."""
    checkout: str = ""
    worktree: str = ""
    """Paths into `checkout`, in the variables that it inherits, lead here instead."""
    secrets: list[str] = field(default_factory=list)
    """Those in its payload, of which a worker would not know otherwise."""
    reach: Json = field(default_factory=dict)
    """The fields of the sandbox's `Reach`. Without them it may write `cwd`."""


def worker_of(folder: str) -> str:
    """The name in `NAME:/path`, and nothing for a folder on this machine."""
    return "" if folder.startswith("/") or ":/" not in folder else folder.partition(":")[0]


@dataclass(frozen=True)
class Outcome:
    """How a job ended."""

    status: Status
    error: str = ""
    result: Json = field(default_factory=dict)
    worked_seconds: float = 0
    had_company: bool = False
    """Another job worked on the machine meanwhile."""


@dataclass(frozen=True)
class Progress:
    """A page of the journal. The outcome comes only with the last page."""

    entries: list[Json]
    offset: int
    outcome: Outcome | None = None
