"""Threads that are restarted, with backoff, when they raise."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import tenacity

log = logging.getLogger(__name__)

Child = Callable[[threading.Event], None]
"""Works until the event is set. Returning ends it for good; raising has it restarted."""


@dataclass(frozen=True)
class RestartPolicy:
    """How often, and after what delays, a child that raised is started again."""

    limit: int = 10
    first_delay: float = 0.1
    longest_delay: float = 30
    healthy_after: float = 60
    """A child that lived this many seconds starts afresh with the delay and the limit."""

    def delay(self, deaths_in_a_row: int) -> float:
        return min(self.longest_delay, self.first_delay * 2.0 ** min(deaths_in_a_row - 1, 64))


@dataclass(frozen=True)
class ChildStatus:
    """How one supervised child fares, and how often it was restarted."""

    name: str
    state: Literal["running", "restarting", "failed", "stopped"] = "running"
    restarts: int = 0
    last_error: str | None = None


class Supervisor:
    """An owner of threads, which restarts each one that raises."""

    def __init__(self, policy: RestartPolicy | None = None) -> None:
        self._policy = policy or RestartPolicy()
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._children: dict[str, Child] = {}
        self._statuses: dict[str, ChildStatus] = {}
        self._reporters: list[Callable[[], ChildStatus]] = []

    def start(self, name: str, child: Child) -> None:
        """Run `child` on a thread of its own."""
        self._children[name] = child
        self._statuses[name] = ChildStatus(name)
        thread = threading.Thread(target=self._keep, args=(name, child), name=name, daemon=True)
        self._threads.append(thread)
        thread.start()

    def restart(self, name: str) -> None:
        """Give a child that has failed for good another chance."""
        if self._statuses[name].state == "failed":
            self.start(name, self._children[name])

    def include(self, status: Callable[[], ChildStatus]) -> None:
        """List among the statuses that of something with a supervisor of its own, like a pool."""
        self._reporters.append(status)

    def statuses(self) -> list[ChildStatus]:
        return [*self._statuses.values(), *(status() for status in self._reporters)]

    def stop(self) -> None:
        """Ask every child to return, and wait until all have."""
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _keep(self, name: str, child: Child) -> None:
        policy = self._policy
        retrying = tenacity.Retrying(
            stop=tenacity.stop_after_attempt(policy.limit + 1),
            wait=lambda tried: policy.delay(tried.attempt_number),
            sleep=self._pause,
        )
        try:
            while retrying(self._run, name, child):
                pass
        except tenacity.RetryError:
            self._statuses[name] = replace(self._statuses[name], state="failed")
        else:
            self._statuses[name] = replace(self._statuses[name], state="stopped")

    def _run(self, name: str, child: Child) -> bool:
        """One life of a child. True if it died after a healthy time; an early death raises."""
        if self._stopping.is_set():
            return False
        status = self._statuses[name]
        if status.state == "restarting":
            status = replace(status, state="running", restarts=status.restarts + 1)
            self._statuses[name] = status
        born = time.monotonic()
        try:
            child(self._stopping)
        except Exception as error:
            log.exception("%s died", name)
            self._statuses[name] = replace(status, state="restarting", last_error=repr(error))
            if time.monotonic() - born < self._policy.healthy_after:
                raise
            return True
        return False

    def _pause(self, seconds: float) -> None:
        self._stopping.wait(seconds)
