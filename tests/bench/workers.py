"""Whether more machines finish more work."""

import tempfile
import time
from pathlib import Path

from tests.bench.measuring import Row
from tests.solo.driver import TASKS, report, submit
from tests.workers.cluster import Cluster, Worker

COUNT, SLOTS = 32, 4
SLEEP_SECONDS = 60
"""Long enough that starting 16 agents at once on one machine's cores is not what is measured."""


def sleeping_tasks():
    many, one = _tasks_per_minute(workers=4), _tasks_per_minute(workers=1)
    work = f"{COUNT} solo tasks that sleep {SLEEP_SECONDS} s, on four workers of {SLOTS} slots"
    yield Row(work, many, "tasks/min", "one such worker", one, at_least=3)


def _tasks_per_minute(workers):
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder) / "t") as cluster:
        tutti = cluster.tutti.start(forked=False)
        started = [Worker(cluster, f"w{n}", "--slots", str(SLOTS)).start() for n in range(workers)]
        for each in started:
            each.until_ready()
        began = time.perf_counter()
        for _ in range(COUNT):
            submit(tutti, f"sleep {SLEEP_SECONDS}; date > slept; {report()}")
        while not all(outcomes := [each["outcome"] for each in tutti.get(TASKS)["tasks"]]):
            time.sleep(0.5)
        seconds = time.perf_counter() - began
        assert outcomes == ["done"] * COUNT, outcomes
        return COUNT * 60 / seconds
