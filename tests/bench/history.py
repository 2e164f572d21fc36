"""Whether a long history slows anything down."""

import signal
from contextlib import ExitStack, closing
from functools import partial
from unittest.mock import patch

from tests.bench.measuring import Row, in_turns, milliseconds, stage
from tests.evidence.history import seed_messages, seed_sessions
from tutti.storage.database import Database

REQUESTS = {
    "First page of History": "/v1/evidence/records",
    "Search for a common word": "/v1/evidence/records?query=common",
    "Search for a rare word": "/v1/evidence/records?query=number7",
    "Open a transcript": "/v1/evidence/records/session/s50/messages",
}


def a_year_of_history():
    def row(work, figures):
        return Row(
            f"{work}, at 100,000 sessions", figures[0], "ms", "At 100", figures[1], at_most=1.5
        )

    with ExitStack() as stack:
        both = [_seeded(stack.enter_context(stage()), count) for count in (100_000, 100)]
        yield row("Start", in_turns(5, *(partial(_restart, each) for each in both)))
        for work, path in REQUESTS.items():
            timers = [partial(milliseconds, partial(each.get, path)) for each in both]
            yield row(work, in_turns(51, *timers))


def _seeded(tutti, sessions):
    tutti.start(forked=False).kill(signal.SIGTERM)
    with closing(Database(tutti.state.database)) as db:
        seed_sessions(db, tutti.workspace_id, sessions)
        seed_messages(db, 10 * sessions, sessions)
    return tutti.start(forked=False)


def _restart(tutti):
    tutti.kill(signal.SIGTERM)
    with patch("tests.waiting.LONGEST_PAUSE", 0.01):
        return milliseconds(lambda: tutti.start(forked=False))
