"""Makes a plain function durable. Each step's result is recorded, and a replay gets it again.

A workflow runs in passes. A pass replays the recorded steps, does new ones, and ends where it would
have to wait: for an agent, for a forge, or because the daemon died. The actor starts the next.
"""

import json
from collections.abc import Callable
from typing import Any, Literal, NoReturn

from pydantic_core import PydanticSerializationError, to_json

from actors import Message, Stopped
from tutti.autopilot.actor import Projects
from tutti.autopilot.errors import Blocked, Failed
from tutti.autopilot.extensions import describe
from tutti.autopilot.messages import PassEnded, StepEnded, StepStarted
from tutti.autopilot.model import Attempt, Ending, Step, Waiting
from tutti.autopilot.store import ATTEMPTS, pushed_earlier
from tutti.forges import AuthFailed, RateLimited, Rejected, StaleHead, Transient
from tutti.forges.errors import Forbidden
from tutti.runtime.dispatcher import passes_by_itself
from tutti.runtime.outbox import LeaseLost
from tutti.runtime.work import Report, Work
from tutti.storage.database import Database
from tutti.worktrees.machines import Interrupted

RETRIES = 7
"""For a custom step. Tutti's own wait for as long as the forge is down."""
LONG_OUTAGE_MS, LONGEST_PAUSE_MS = 3600_000, 900_000
RESULT_BYTES = 256 * 1024

Kind = Literal["own", "custom", "vital"]
"""Every ticket needs a `vital` step, so one that the forge refuses pauses the project and waits."""


class PassOver(BaseException):
    """The exception that unwinds a workflow. Like `SystemExit`, it gets past `except Exception`."""


class Steps:
    """One pass over a workflow, which replays the recorded steps and records new ones."""

    def __init__(self, db: Database, projects: Projects, attempt_id: str, work: Work) -> None:
        self._db, self._projects, self._id, self.work = db, projects, attempt_id, work
        self._position = 0
        self._facts: dict[str, Any] | None = None
        """What the running step has established. None between steps."""
        self._end: PassEnded | Exception | None = None
        self.attempt = self._read()

    @property
    def now(self) -> int:
        return self._db.clock.now()

    def play(self, workflow: Callable[[], Ending]) -> PassEnded:
        """One pass. Raises if the daemon, and not the workflow, is in trouble."""
        try:
            ending = workflow()
        except PassOver:
            ending = None
        except (Exception, SystemExit) as error:
            ending = Ending(outcome=_outcome_of(error), reason=describe(error))
        if isinstance(self._end, Exception):
            raise self._end
        return self._end or PassEnded(self._id, ending=ending)

    def pushed_earlier(self) -> list[str]:
        with self._db.read() as reader:
            return pushed_earlier(reader, self.attempt)

    def step(self, name: str, operation: Callable[[Attempt], object], kind: Kind = "own") -> Any:
        """The result as JSON data, or the failure, alike the first time and on every replay."""
        if self._facts is not None:
            raise Failed(f"Step {name!r} was started inside another. Call it from the workflow.")
        self._position += 1
        if self._end is None and self._position > len(self.attempt.steps):
            self.tell(StepStarted(self._id, name))
        if self._end or self.attempt.ending:
            self.end_pass()
        if (recorded := self._current).name != name:
            self.end_attempt(
                Ending(
                    outcome="blocked",
                    reason=f"Step {recorded.number} was {recorded.name!r}, but the workflow now "
                    f"asks for {name!r}. Raise workflowVersion when steps change, and retry.",
                )
            )
        if recorded.status == "running":
            self.tell(self._run(operation, kind))
        if self._current.status != "completed":
            raise (Blocked if self._current.status == "blocked" else Failed)(self._current.error)
        return self._current.result

    def establish(self, **facts: Any) -> None:
        """Set fields of the attempt, in the commit that ends the running step."""
        assert self._facts is not None
        self._facts |= facts
        self.attempt = self.attempt.model_copy(update=facts)

    def tell(self, message: Message[None]) -> None:
        try:
            self.work.report(Report(self._projects, self.attempt.project_id, message))
            self.attempt = self._read()
        except Exception as error:
            self._leave(error)

    def end_pass(self) -> NoReturn:
        self._leave(PassEnded(self._id))

    def end_attempt(self, ending: Ending) -> NoReturn:
        self._leave(PassEnded(self._id, ending=ending))

    @property
    def _current(self) -> Step:
        return self.attempt.steps[self._position - 1]

    def _run(self, operation: Callable[[Attempt], object], kind: Kind) -> StepEnded:
        facts: dict[str, Any] = {}
        self._facts = facts
        try:
            result = _storable(operation(self.attempt))
        except (Exception, SystemExit) as error:
            self._leave_if_it_may_pass(error, kind)
            return StepEnded(self._id, _outcome_of(error), error=describe(error), facts=facts)
        finally:
            self._facts = None
        return StepEnded(self._id, "completed", result, facts=facts)

    def _leave_if_it_may_pass(self, error: Exception | SystemExit, kind: Kind) -> None:
        assert self.attempt.setup
        interval, retries = self.attempt.setup.settings.poll_interval_ms, self._current.retries
        match error:
            case Failed() | Blocked():
                pass
            case Interrupted():
                self.end_pass()
            case Rejected() | Forbidden() if kind == "vital":
                pause = max(interval, min(interval * 2 ** min(retries, 20), LONGEST_PAUSE_MS))
                self._wait("user", error, self.now + pause, refused=True)
            case AuthFailed():
                self._wait("user", error, self.now + interval)
            case RateLimited():
                self._wait("forge", error, max(error.reset_at_unix_ms, self.now + 1000))
            case Exception() if isinstance(error, LeaseLost | Stopped) or passes_by_itself(error):
                self._leave(error)
            case Transient() if retries < RETRIES or kind != "custom":
                lasts = self.now - self._current.started_at_unix_ms > LONG_OUTAGE_MS
                until = self.now + min(interval, 2000 * 2 ** min(retries, 8))
                self._wait("user" if lasts else "forge", error, until)

    def _wait(
        self, on: Literal["user", "forge"], error: Exception, until: int, refused: bool = False
    ) -> NoReturn:
        waiting = Waiting(on=on, what=describe(error), until_unix_ms=until)
        counts = refused or isinstance(error, Transient)
        self._leave(PassEnded(self._id, waiting, counts_as_retry=counts, refused=refused))

    def _leave(self, end: PassEnded | Exception) -> NoReturn:
        # Remembered, in case the workflow catches even this and goes on.
        self._end = self._end or end
        raise PassOver

    def _read(self) -> Attempt:
        with self._db.read() as reader:
            return ATTEMPTS.require(reader, self._id)


def _outcome_of(error: BaseException) -> Literal["blocked", "failed"]:
    return "blocked" if isinstance(error, Blocked | StaleHead) else "failed"


def _storable(result: object) -> Any:
    try:
        data = to_json(result, by_alias=True, inf_nan_mode="null")
    except PydanticSerializationError as error:
        raise Failed(f"A step must return what JSON can hold. {error}") from None
    if len(data) > RESULT_BYTES:
        raise Failed("A step's result is over the limit of 256 KiB. Return a file's path instead.")
    return json.loads(data)
