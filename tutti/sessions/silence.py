"""Notices the agents that have said and done nothing for long."""

import threading
from contextlib import suppress

from tutti.config.live import LiveConfig
from tutti.lib.errors import Refusal
from tutti.sessions.actor import Sessions
from tutti.sessions.messages import WentSilent
from tutti.sessions.store import OPEN, TURNS
from tutti.storage.database import Database


def watch(db: Database, sessions: Sessions, config: LiveConfig, stopping: threading.Event) -> None:
    """The supervised loop. A timer for each turn would have to move with every word."""
    while not stopping.wait(config.current.timers.recovery_scan_seconds):
        with db.read() as reader:
            turns = TURNS.select(reader, f"{OPEN} and phase = 'running'")
        since = reader.now - config.current.timers.silence_seconds * 1000
        for turn in turns:
            if not turn.silent and (turn.active_at_unix_ms or turn.updated_at_unix_ms) < since:
                # Its session may be gone by now.
                with suppress(Refusal):
                    seen = WentSilent(turn.turn_id, turn.active_at_unix_ms)
                    sessions.ask(turn.agent_session_id, seen)
