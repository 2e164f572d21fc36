"""Times lists, searches and pages in a short and in a long history.

.venv/bin/python -m tests.evidence.costs
"""

import tempfile
import time
import timeit
from pathlib import Path

from tests.evidence.ground import Ground
from tests.evidence.history import seed_messages, seed_sessions


def _in_first_session(read):
    def request(ground):
        with ground.pages("s1") as pages:
            return read(pages)

    return request


REQUESTS = {
    "the newest": lambda ground: ground.list(),
    "the oldest, by cursor": lambda ground: ground.list(cursor="60"),
    "a rare status": lambda ground: ground.list(statuses=["failed"]),
    "the live ones": lambda ground: ground.list(live_only=True),
    "the start of a word in every title": lambda ground: ground.list(query="cho"),
    "a word in every message": lambda ground: ground.list(query="common"),
    "a word in one message": lambda ground: ground.list(query="number7"),
    "a common and a rare word": lambda ground: ground.list(query="common number7"),
    "a word that is nowhere": lambda ground: ground.list(query="absent"),
    "a common word and a rare status": lambda g: g.list(query="common", statuses=["failed"]),
    "a page of messages": _in_first_session(lambda pages: pages.messages(None, 200, True)),
    "a page of tool calls": _in_first_session(lambda pages: pages.tools(None, 50)),
}


def history(folder, sessions, transcript):
    """Ten messages a session, and a long transcript in the first."""
    ground = Ground(folder)
    seed_sessions(ground.db, "here", sessions)
    seed_messages(ground.db, transcript, 1)
    seed_messages(ground.db, 10 * (sessions - 1), sessions - 1, first=2)
    return ground


def _milliseconds(request, ground):
    return 1000 * min(timeit.repeat(lambda: request(ground), "pass", time.process_time, 15, 3)) / 3


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        short = history(Path(folder, "short"), 100, 1000)
        long = history(Path(folder, "long"), 100_000, 50_000)
        print(f"{'CPU ms':36}{'100':>8}{'100,000':>9}  ratio")
        for name, request in REQUESTS.items():
            few, many = (_milliseconds(request, ground) for ground in (short, long))
            print(f"{name:36}{few:8.2f}{many:9.2f}{many / few:7.1f}")
