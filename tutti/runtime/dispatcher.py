"""Leases due effects to supervised workers, and keeps those leases alive."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from actors import MailboxFull, Stopped, Supervisor, WorkerPool
from tutti.lib.errors import Refusal
from tutti.lib.files import disk_is_full
from tutti.lib.secrets import redact
from tutti.lib.text import without_surrogates
from tutti.runtime import outbox
from tutti.runtime.work import Lane, Performer, Report, Work
from tutti.storage.database import Database, Transaction

log = logging.getLogger(__name__)

WORKERS: dict[Lane, int] = {"fast": 8, "git": 4, "job": 512, "notice": 2}
FIRST_DELAY, LONGEST_DELAY = 0.25, 30
LONGEST_NAP = 1.0
"""Sleeping counts monotonic time, so due times are looked at again in case the clock jumped."""
FAULTS = (AssertionError, AttributeError, LookupError, MemoryError, NameError, TypeError)
"""These speak of the program, not of what an effect acts on, so they end the worker."""


class Workers:
    """The daemon's workers in their lanes, with the dispatcher that feeds them."""

    def __init__(
        self, db: Database, performers: Iterable[Performer[Any]], lease_seconds: Callable[[], float]
    ) -> None:
        self._db = db
        self._performers = {each.effect.kind: each for each in performers}
        self._lease_seconds = lease_seconds
        self._pools = {
            lane: WorkerPool(
                f"{lane} workers", size, self._work, self._free, on_idle=self.nudge, describe=_cause
            )
            for lane, size in WORKERS.items()
        }
        self._nudged = threading.Event()
        self._renewed_at = 0
        db.after_commit.append(self._on_commit)

    def start(self, supervisor: Supervisor) -> None:
        supervisor.start("effects", self._dispatch)
        for pool in self._pools.values():
            supervisor.include(pool.status)

    def nudge(self) -> None:
        self._nudged.set()

    def stop(self, seconds: float = 5) -> None:
        """Have workers let go. The next daemon takes their effects up again."""
        deadline = time.monotonic() + seconds
        for work in self._busy():
            work.drop()
        for pool in self._pools.values():
            pool.stop(deadline - time.monotonic())

    def _dispatch(self, stopping: threading.Event) -> None:
        """The supervised loop."""
        while not stopping.is_set():
            self._nudged.clear()
            try:
                nap = self._dispatch_once()
            except sqlite3.OperationalError as error:
                log.error("The database cannot be written: %s", error)
                nap = LONGEST_NAP
            self._nudged.wait(nap)

    def _busy(self) -> list[Work]:
        return [work for pool in self._pools.values() for work in pool.tasks]

    def _on_commit(self, tx: Transaction) -> None:
        if tx.outbox_changed:
            self.nudge()

    def _dispatch_once(self) -> float:
        busy, seconds = self._busy(), self._lease_seconds()
        with self._db.write() as tx:
            self._renew_leases(tx, busy, seconds)
            held = outbox.held_leases(tx)
            leases = [
                (pool, lease)
                for lane, pool in self._pools.items()
                for lease in outbox.claim(tx, self._kinds(lane), pool.idle, seconds)
            ]
            due = outbox.next_due(tx)
        for work in busy:
            if work.lease.token not in held:
                work.drop()
            elif held[work.lease.token]:
                work.interrupt()
        for pool, lease in leases:
            pool.assign(Work(lease))
        return min(LONGEST_NAP, seconds / 3, (due - tx.now) / 1000 if due else LONGEST_NAP)

    def _renew_leases(self, tx: Transaction, busy: list[Work], seconds: float) -> None:
        if abs(tx.now - self._renewed_at) >= seconds * 1000 / 3:
            self._renewed_at = tx.now
            # Renewing first keeps a jump of the clock from taking work off a live worker.
            for work in busy:
                outbox.renew(tx, work.lease, seconds)
            outbox.expire_leases(tx, tx.now)

    def _kinds(self, lane: Lane) -> list[str]:
        return [kind for kind, each in self._performers.items() if each.lane == lane]

    def _work(self, work: Work) -> None:
        """A worker's life. Whatever it raises goes to its supervisor, and so to `_free`."""
        with suppress(outbox.LeaseLost, Stopped):
            self._attempt(work)

    def _free(self, work: Work, error: BaseException) -> None:
        """A death counts as a try, so an effect that kills every worker is given up too."""
        with suppress(outbox.LeaseLost):
            self._fence(work)
            self._retry_or_give_up(work, error, f"Its worker died of {_cause(error)}")

    def _attempt(self, work: Work) -> None:
        performer = self._performers[work.lease.kind]
        try:
            self._conclude(work, performer.perform(work.lease.effect(), work))
        except (outbox.LeaseLost, Stopped):
            raise
        except Exception as error:
            # An effect that was withdrawn meanwhile may well fail, and nobody needs to know.
            self._fence(work)
            if isinstance(error, FAULTS):
                raise
            text, is_refusal = _fit_to_store(str(error) or repr(error)), isinstance(error, Refusal)
            log.warning("%s failed: %s", work.lease.effect_id, text, exc_info=not is_refusal)
            self._retry_or_give_up(work, error, text)

    def _fence(self, work: Work) -> None:
        with self._db.read() as reader:
            outbox.fence(reader, work.lease)

    def _conclude(self, work: Work, report: Report | None) -> None:
        if report:
            work.report(report, final=True)
        else:
            with self._db.write() as tx:
                outbox.finish(tx, work.lease)

    def _retry_or_give_up(self, work: Work, error: BaseException, text: str) -> None:
        lease, performer = work.lease, self._performers[work.lease.kind]
        final = isinstance(error, Refusal) or lease.attempts + 1 >= performer.attempts
        if passes_by_itself(error) or not final:
            delay = min(LONGEST_DELAY, FIRST_DELAY * 2 ** min(lease.attempts, 16))
            with self._db.write() as tx:
                outbox.retry(tx, lease, text, delay)
            return
        if performer.give_up:
            try:
                self._conclude(work, performer.give_up(lease.effect(), text))
                return
            except BaseException:
                log.exception("%s could not report its failure", lease.effect_id)
        with self._db.write() as tx:
            outbox.fail(tx, lease, text)


def passes_by_itself(error: BaseException) -> bool:
    """A full disk or a busy actor says nothing about the effect, so it is never given up."""
    return disk_is_full(error) or isinstance(error, sqlite3.OperationalError | MailboxFull)


def _cause(error: BaseException) -> str:
    return _fit_to_store(f"{type(error).__name__}: {error}".removesuffix(": "))


def _fit_to_store(text: str) -> str:
    return without_surrogates(redact(text))
