"""The daemon's end of the line: it hears from workers, calls them, and gives them up."""

import http.client
import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

from tutti.config.live import LiveConfig
from tutti.config.settings import Provider, WorkerSettings
from tutti.jobs.host import Follower
from tutti.lib.errors import Refusal
from tutti.lib.model import Json
from tutti.sessions.environment import JobEnvironment
from tutti.storage.database import Database
from tutti.workers import protocol
from tutti.workers.connecting import connect
from tutti.workers.protocol import DAEMON_QUEUE, Profile, Unanswered
from tutti.workers.roster import PLACEMENTS, WORKERS, KnownWorker, Placement
from tutti.worktrees.machines import LOCAL, Lost

if TYPE_CHECKING:
    from tutti.workers.temporal import Line

log = logging.getLogger(__name__)

GLANCE_SECONDS = 0.1


class Fleet:
    """All workers, as the daemon sees them."""

    def __init__(self, db: Database, config: LiveConfig, environment: JobEnvironment) -> None:
        self.db = db
        self.trouble = ""
        """Why the daemon cannot use Temporal."""
        self._config, self._environment = config, environment
        self._line: Line | None = None
        self._calls: dict[object, Placement] = {}
        self._given_up: set[str] = set()
        self._waited: dict[str, float] = defaultdict(float)

    @property
    def settings(self) -> WorkerSettings:
        return self._config.current.workers

    def watch(self, stopping: threading.Event) -> None:
        """The supervised loop."""
        handlers: protocol.Handlers = {"check_in": self._check_in, "relay": self._relay}
        answer = partial(protocol.answer, handlers=handlers, mismatch=self._mismatch)
        while not stopping.is_set():
            try:
                if not (temporal := self.settings.temporal):
                    raise Refusal("invalid_config", "config.yaml has no workers.temporal.")
                with closing(line := connect(temporal)):
                    line.serve(DAEMON_QUEUE, answer)
                    self._line = line
                    while temporal == self.settings.temporal and not stopping.is_set():
                        self.trouble = line.trouble()
                        stopping.wait(seconds := self.settings.check_in_seconds)
                        self._count_silence(0 if self.trouble else seconds)
                    self._line = None
            except Refusal as refusal:
                self.trouble = refusal.message
                stopping.wait(1)

    def call(
        self,
        placement: Placement,
        method: str,
        arguments: Json,
        follower: Follower,
        *,
        id: str = "",
        meanwhile: Callable[[], None] = lambda: None,
    ) -> Any:
        """Waits for as long as it takes, unless the work is given up."""
        self.require_current(placement)
        self._calls[token := object()] = placement
        reply: Future[Any] | None = None
        line = self._line
        try:
            while True:
                if placement.state == "held" and placement.folder in self._given_up:
                    raise _lost(placement)
                if not reply or line is not self._line:
                    line = self._line
                    reply = line.call(placement.queue, method, arguments, id) if line else None
                if reply and (reply.done() or wait([reply], GLANCE_SECONDS).done):
                    if not _worth_repeating(reply):
                        return reply.result()
                    reply = None
                follower.pause(0 if reply else 1)
                meanwhile()
        finally:
            del self._calls[token]
            if reply:
                reply.cancel()

    def require_current(self, placement: Placement) -> None:
        """Work goes on with a placement as `held`. Only tidying up sees it as anything else."""
        with self.db.read() as reader:
            stored = PLACEMENTS.get(reader, placement.folder)
        if not stored or stored.state != placement.state:
            raise _lost(placement)

    def stalled(self) -> list[tuple[Placement, str]]:
        """The work that waits for a silent worker, with the reason."""
        if not (waiting := {each.folder: each for each in self._calls.copy().values()}):
            return []
        with self.db.read() as reader:
            silent = {w.name: w.trouble(reader.now, self.settings) for w in WORKERS.select(reader)}
        return [
            (each, f"Worker {each.worker} is unreachable. {self.trouble}" if self.trouble else why)
            for each in waiting.values()
            if (why := silent.get(each.worker)) and each.state == "held"
        ]

    def agents(self) -> dict[str, Provider]:
        if not self.settings.temporal:
            return {}
        with self.db.read() as reader:
            return {id: kind for each in WORKERS.select(reader) for id, kind in each.agents.items()}

    def forget(self, name: str) -> None:
        with self.db.write() as tx:
            if not WORKERS.delete(tx, "id = ?", name):
                message = f"There is no worker {name!r}. Run `tutti worker list`."
                raise Refusal("not_found", message)
            PLACEMENTS.delete(tx, "worker = ? and state = 'unwanted'", name)
            folders = tx.column("select id from placements where worker = ?", name)
        self._give_up(folders)

    def _count_silence(self, seconds: float) -> None:
        """Time counts only while work waits and Temporal answers, so the fault is the worker's."""
        waited = {each.folder: self._waited[each.folder] + seconds for each, _ in self.stalled()}
        self._waited = defaultdict(float, waited)
        if lost := [each for each in waited if waited[each] >= self.settings.lost_after_seconds]:
            self._give_up(lost)

    def _give_up(self, folders: list[str]) -> None:
        with self.db.write() as tx:
            for folder in folders:
                if (placement := PLACEMENTS.get(tx, folder)) and placement.state == "held":
                    log.warning("Gave up %s", folder)
                    placement.state = "lost"
                    PLACEMENTS.put(tx, placement)
        self._given_up.update(folders)

    def _check_in(self, name: str, profile: Json) -> float:
        """Returns the seconds until the next one."""
        told = Profile.model_validate(profile)
        with self.db.write() as tx:
            known = WORKERS.get(tx, name)
            if name == LOCAL or (known and known.instance not in ("", told.instance)):
                raise Refusal(
                    "worker_unavailable",
                    f"Another machine or state folder has the name {name}. Choose another, or run "
                    f"`tutti worker forget {name}` on the daemon's machine.",
                )
            WORKERS.put(tx, KnownWorker(**dict(told), last_contact_unix_ms=tx.now))
        return self.settings.check_in_seconds

    def _mismatch(self, version: int, arguments: Json) -> Refusal:
        name = str(arguments.get("name"))
        refusal = protocol.mismatch(name, daemon=protocol.VERSION, worker=version)
        with self.db.write() as tx:
            worker = WORKERS.get(tx, name) or KnownWorker(name=name, last_contact_unix_ms=0)
            worker.refusal, worker.last_contact_unix_ms = refusal.message, tx.now
            WORKERS.put(tx, worker)
        return refusal

    def _relay(self, name: str, method: str, path: str, token: str, body: str) -> tuple[int, str]:
        """An agent's command, with the rights of its turn and never the operator's."""
        if not self._environment.turn_of(token):
            raise Refusal("unauthorized", "On a worker, only an agent's turn can call the daemon.")
        with closing(http.client.HTTPConnection(self._environment.address)) as connection:
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            connection.request(method, path, body.encode() or None, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()


def _worth_repeating(reply: Future[Any]) -> bool:
    """A worker of another version is waited for like a silent one, since it may be upgraded."""
    error = Unanswered() if reply.cancelled() else reply.exception()
    mismatch = isinstance(error, Refusal) and error.reason == "PROTOCOL_MISMATCH"
    return mismatch or isinstance(error, Unanswered)


def _lost(placement: Placement) -> Lost:
    return Lost(
        f"Worker {placement.worker} was given up. If it comes back, what it has of this work is "
        f"kept on {late_ref(placement)}."
    )


def late_ref(placement: Placement) -> str:
    return f"refs/tutti/{placement.key}/late/{placement.unit}"
