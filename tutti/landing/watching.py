"""Asks the forges how the open drafts fare.

A look changes nothing and may be missed, so it is a supervised loop and no promise.
"""

import logging
import threading
import time
from dataclasses import dataclass, field

from tutti.autopilot.messages import DraftLeft
from tutti.autopilot.store import ATTEMPTS
from tutti.config.live import LiveConfig
from tutti.forges import AuthFailed, ForgeError, RateLimited, Rejected, connect
from tutti.landing import messages, origins, store
from tutti.landing.actor import Results
from tutti.landing.model import HOLDER_PREFIX, Result
from tutti.landing.publishing import look
from tutti.runtime.work import Report, Work
from tutti.storage.database import Database

log = logging.getLogger(__name__)

WAKE_SECONDS = 1


@dataclass(frozen=True)
class DraftWatcher:
    """The loop that looks at open drafts."""

    db: Database
    results: Results
    config: LiveConfig
    _not_before: dict[str, float] = field(default_factory=dict)

    def watch(self, stopping: threading.Event) -> None:
        due = 0.0
        while not stopping.wait(min(WAKE_SECONDS, self.config.current.timers.draft_poll_seconds)):
            if time.monotonic() >= due + self.config.current.timers.draft_poll_seconds or not due:
                with self.db.read() as reader:
                    watched = [each.result for each in store.select(reader, "watched")]
                for result in watched:
                    if not stopping.is_set() and self._not_before.get(result.id, 0) < time.time():
                        self.results.ask(result.holder, self._look(result))
                due = time.monotonic()

    def adopt(self, fact: DraftLeft, work: Work) -> Report | None:
        """Only work that has a worktree of its own is mended unasked."""
        with self.db.read() as reader:
            attempt = ATTEMPTS.require(reader, fact.attempt_id)
            origin = origins.load(reader, "attempt", attempt.id)
        if not (origin and origin.destination and attempt.request and attempt.setup):
            return None
        settings = attempt.setup.settings
        unasked = attempt.status == "completed" and settings.workspace == "worktree"
        adopt = messages.Adopt(
            "attempt", attempt.id, attempt.request, settings.max_repairs * unasked
        )
        return Report(self.results, HOLDER_PREFIX + origin.result_id, adopt)

    def _look(self, result: Result) -> messages.DraftSeen:
        publication = result.publication
        assert publication
        try:
            return look(connect(publication.destination.hosting), publication)
        except ForgeError as error:
            if isinstance(error, RateLimited):
                self._not_before[result.id] = error.reset_at_unix_ms / 1000
            lasting = isinstance(error, AuthFailed | Rejected)
            return messages.DraftSeen(publication.number, error=str(error), needs_user=lasting)
        except Exception as error:
            # One forge's odd reply must not keep the other drafts from being watched.
            log.exception("Could not read the draft of %s", result.id)
            why = f"Tutti does not understand the forge's reply ({error!r}). Its log says more."
            return messages.DraftSeen(publication.number, error=why, needs_user=True)
