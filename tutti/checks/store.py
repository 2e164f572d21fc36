"""What the checker remembers: passes, and how far the verdict under way has come."""

import uuid
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import TypeAdapter

from tutti.checks.model import CheckResult
from tutti.lib.model import Stamped
from tutti.runtime import outbox
from tutti.runtime.work import Work
from tutti.storage.database import Database
from tutti.storage.table import Table

T = TypeVar("T")

DAY_MS = 24 * 60 * 60 * 1000
PASS_LIFE_MS, PROGRESS_LIFE_MS = DAY_MS, 30 * DAY_MS


class Pass(Stamped):
    """A cached pass of a check."""

    key: str
    result: CheckResult


class Progress(Stamped):
    """How far the verdict under way has come.

    A site reaches one verdict at a time in each lane, so its next one takes this row.
    """

    site_key: str
    request_id: str
    nonce: str
    """In the ids of its jobs, so that no job is ever taken for part of another verdict."""
    steps: dict[str, Any] = {}


PASSES = Table("check_passes", Pass, lambda each: each.key)
PROGRESS = Table("check_progress", Progress, lambda each: each.site_key)


class Memory:
    """What lets a verdict go on after a crash: the jobs and the choices that it had made."""

    def __init__(self, db: Database, work: Work, site_key: str, request_id: str) -> None:
        self._db, self._work = db, work
        with db.read() as reader:
            found = PROGRESS.get(reader, site_key)
        if not found or found.request_id != request_id:
            found = Progress(site_key=site_key, request_id=request_id, nonce=uuid.uuid4().hex)
        self._progress, self.nonce = found, found.nonce

    def __contains__(self, name: str) -> bool:
        return name in self._progress.steps

    def once(self, name: str, kind: type[T], step: Callable[[], T]) -> T:
        steps, codec = self._progress.steps, TypeAdapter(kind)
        if name not in steps:
            steps[name] = codec.dump_python(step(), mode="json")
            with self._db.write() as tx:
                outbox.fence(tx, self._work.lease)
                PROGRESS.put(tx, self._progress, minor=True)
        return codec.validate_python(steps[name])

    def passes(self, keys: dict[int, str]) -> dict[int, CheckResult]:
        with self._db.read() as reader:
            found = {index: PASSES.get(reader, key) for index, key in keys.items()}
            return {
                index: each.result.model_copy(update={"cached": True})
                for index, each in found.items()
                if each and 0 <= reader.now - each.updated_at_unix_ms < PASS_LIFE_MS
            }

    def remember(self, passes: dict[str, CheckResult]) -> None:
        with self._db.write() as tx:
            tx.execute("delete from check_passes where updated_at < ?", tx.now - PASS_LIFE_MS)
            tx.execute("delete from check_progress where updated_at < ?", tx.now - PROGRESS_LIFE_MS)
            for key, result in passes.items():
                PASSES.put(tx, Pass(key=key, result=result), minor=True)
