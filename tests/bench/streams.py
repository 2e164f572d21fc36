"""The daemon under agents that print a lot, and when it is idle."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil

from tests.bench.measuring import Row, in_turns, megabytes, milliseconds, stage
from tests.waiting import until

CANCELS, BATCH, ROUNDS = 200, 10, 3
LOADS = {"8 agents print 5,000 lines a second": (8, 5000, 3), "64 agents stream": (64, 20, 5)}


def cancel_under_load():
    with stage() as tutti:
        tutti.start(forked=False)
        idle, *loaded = in_turns(
            ROUNDS,
            partial(_p99_of_cancel, tutti),
            *(partial(_p99_beside, tutti, agents, lines) for agents, lines, _ in LOADS.values()),
        )
    for (name, (*_, target)), busy in zip(LOADS.items(), loaded, strict=True):
        yield Row(f"p99 of a cancel while {name}", busy, "ms", "Idle", idle, at_most=target)


def _p99_beside(tutti, agents, lines):
    sessions = _start(tutti, agents, lines)
    p99 = _p99_of_cancel(tutti)
    for session in sessions:
        _cancel(tutti, session)
    for session in sessions:
        assert tutti.idle(session)[0]["outcome"] == "canceled"
    return p99


def _start(tutti, agents, lines):
    sessions = {tutti.open_session(f"stream {lines}", None) for _ in range(agents)}
    until(lambda: sessions <= {turn["session"] for turn in tutti.turns()})
    return sessions


def _p99_of_cancel(tutti):
    """From the request to its reply, by when the cancel is durable, for a running turn."""
    times = []
    for _ in range(CANCELS // BATCH):
        for session in _start(tutti, BATCH, lines=0):
            times.append(_cancel(tutti, session))
            tutti.idle(session)
    return statistics.quantiles(times, n=100)[98]


def _cancel(tutti, session):
    turn = tutti.get(f"agent-sessions/{session}")["session"]["activeTurnId"]
    return milliseconds(lambda: tutti.ok("POST", f"agent-sessions/{session}/turns/{turn}/cancel"))


def memory():
    with stage() as tutti:
        daemon = psutil.Process(tutti.start(forked=False).daemon.pid)

        def turn(_):
            session = tutti.open_session("$ seq 35200", None)
            assert tutti.idle(session)[0]["outcome"] == "completed"

        def after(turns):
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(turn, range(turns)))
            return megabytes(daemon.pid)

        first, last = after(10), after(990)
        name = "Memory after 1,000 turns and 200 MB of output"
        yield Row(name, last, "MB", "After 10 turns", first, at_most=1.3)

        used = sum(daemon.cpu_times()[:2])
        time.sleep(30)
        yield Row(
            "The idle daemon's processor use", (sum(daemon.cpu_times()[:2]) - used) / 0.3, "%"
        )
        tutti.held_turn()
        runner = psutil.Process(tutti.turns()[-1]["pid"]).parent()
        yield Row("The spawner's memory, with the ACP SDK", megabytes(runner.ppid()), "MB")
        yield Row("A runner's own memory, without its agent", megabytes(runner.pid, "uss"), "MB")
    with stage() as tutti:
        yield Row("A new daemon's memory", megabytes(tutti.start(forked=False).daemon.pid), "MB")
