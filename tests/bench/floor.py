"""A plan whose setup, check and planner take time, against the least that those times allow."""

import yaml

from tests.bench.measuring import Row, milliseconds, stage, until_completed
from tests.harness import plan, task
from tests.operating import besides_the_evidence

TASKS, AT_ONCE = 12, 4
WORK, SETUP, CHECK, TURN = 10, 5, 5, 5


def floor(parallel):
    """In seconds. docs/performance.md explains the sum."""
    first_verdict = TURN + SETUP + WORK + SETUP + CHECK
    further_waves = (TASKS // AT_ONCE - 1) * (TURN + WORK + CHECK)
    further_checks = (TASKS - 1) * CHECK
    return first_verdict + (further_waves if parallel else further_checks) + SETUP + CHECK + TURN


def twelve_tasks():
    for parallel in (False, True):
        took, wakes = _run(parallel)
        name = f"12 tasks of 10 s, with a {'`parallel` ' * parallel}check of 5 s"
        yield Row(name, took, "s", "The floor", floor(parallel), at_most=1.1)
    yield Row("Planner turns, with that check", len(wakes), "", "Tasks", TASKS, at_most=0.7)
    results = [each for each in wakes if '"kind":"task_settled"' in each["prompt"]]
    sent = max(map(besides_the_evidence, results))
    yield Row("Characters at a wake, besides the evidence", sent, "", "Allowed", 1000, at_most=1)


def _run(parallel):
    install = f"sleep {SETUP}; mkdir -p deps; touch deps/installed"
    project = {
        "setup": [{"command": "sh", "args": ["-c", install], "inputs": ["lock.txt"]}],
        "keep": ["deps"],
        "checks": [{"command": f"sleep {CHECK}", "parallel": parallel}],
    }
    with stage() as tutti:
        files = {".tutti.yaml": yaml.safe_dump(project), ".gitignore": "deps\n", "lock.txt": "1\n"}
        tutti.commit(files)
        tutti.write("planner-seconds", str(TURN))
        tasks = [task(f"t{n}", f"sleep {WORK}; echo {n} > {n}.txt") for n in range(TASKS)]
        workflow = tutti.start(forked=False).propose(plan(*tasks))
        took = milliseconds(lambda: until_completed(tutti.accept(workflow)))
        return took / 1000, [each for each in tutti.turns() if each["prompt"].startswith("<!--")]
