"""The daemon's own time for one Run, halfway through plans of 1,000 and of 100 tasks."""

import uuid
from contextlib import closing
from functools import partial

import psutil

from tests.bench.measuring import Row, in_turns, stage
from tests.harness import plan, task, wait_for_file
from tests.waiting import until
from tutti.executions.store import CHECKPOINTS, RUNS, TASKS
from tutti.storage.database import Database

WARM_UP, MEASURED = 2, 15


def one_run():
    big, small = in_turns(3, *(partial(_milliseconds_a_run, size) for size in (1000, 100)))
    yield Row(
        "The daemon's time for a Run, with 1,000 tasks", big, "ms", "With 100", small, at_most=1.5
    )


def _milliseconds_a_run(size):
    half, gates = size // 2, {1: "second"}
    gates |= {half + WARM_UP: "begin", half + WARM_UP + MEASURED: "never"}
    tasks = [
        task(
            f"t{n}",
            f"{wait_for_file(gates[n]) if n in gates else 'true'}; echo {n} > done.txt",
            after=[f"t{n - 1}"] * (n > 0),
        )
        for n in range(size)
    ]
    with stage() as tutti:
        tutti.commit({".tutti.yaml": "checks: [test -e README.md]"})
        execution = tutti.start(forked=False).accept(tutti.propose(plan(*tasks)))
        until(lambda: tutti.turns(task="t1"))
        tutti.idle(execution.source)
        tutti.kill()
        _as_if_done(tutti, range(2, half))
        daemon = psutil.Process(tutti.start(forked=False).daemon.pid)
        tutti.write("second")

        def used_by(number):
            until(lambda: tutti.turns(task=f"t{number}"))
            tutti.idle(execution.source)
            return sum(daemon.cpu_times()[:2])

        before = used_by(half + WARM_UP)
        tutti.write("begin")
        return (used_by(half + WARM_UP + MEASURED) - before) * 1000 / MEASURED


def _as_if_done(tutti, numbers):
    """Each of those tasks gets copies of the first one's Run and checkpoint."""
    with closing(Database(tutti.state.database)) as db, db.write() as tx:
        tasks, run = TASKS.select(tx), RUNS.select(tx)[0]
        (checkpoint,) = (
            each for each in CHECKPOINTS.select(tx) if each.subject_run_id == run.run_id
        )
        for number in numbers:
            done, id = tasks[number], str(uuid.uuid4())
            done.status, done.latest_run_id = "completed", id
            TASKS.put(tx, done)
            RUNS.put(tx, run.model_copy(update={"run_id": id, "task_id": done.task_id}))
            names = {"subject_run_id": id, "subject_task_id": done.task_id}
            names["checkpoint_id"] = checkpoint.checkpoint_id.replace(run.run_id, id)
            CHECKPOINTS.put(tx, checkpoint.model_copy(update=names))
        tasks[numbers[-1] + 1].dependency_task_ids = ["t1"]
        TASKS.put(tx, tasks[numbers[-1] + 1])
