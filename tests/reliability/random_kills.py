"""Kills of the daemon, runners, agents and everything at once, at random instants.

Turns may fail, so the end state varies. But no edit is lost, nothing runs twice, and the execution
either completes or tells the user what to do.
"""

import random
import time
from collections import Counter
from contextlib import suppress

import psutil
import yaml

from tests.forks import is_fork
from tests.harness import Execution, plan, task
from tests.killing import kill_all
from tests.reliability import aftermath

KILLS = 14
TASKS = ("a", "b", "c", "d")
WEIGHTS = {"daemon": 3, "spawner": 1, "runner": 3, "agent": 3, "everything": 1}


def play(tutti, seed):
    """Returns an account of what happened."""
    tutti.commit({".tutti.yaml": yaml.safe_dump({"setup": ["sleep 0.3"], "checks": ["sleep 0.3"]})})
    for id in TASKS:
        tutti.write(f"rework-{id}", f"$ {_script(f'{id}-2')}")
    tutti.configure(timers={"watchdogSeconds": 1})
    tasks = [task(id, _script(id), after=["a"] * (id == "d")) for id in TASKS]
    execution = tutti.accept(tutti.propose(plan(*tasks)))

    chance, kills = random.Random(seed), Counter()
    while kills.total() < KILLS and not _ending(execution):
        time.sleep(chance.expovariate(1))
        kills.update(_kill(tutti, chance))
    ending = tutti.until(lambda: _ending(execution))

    aftermath.assert_at_rest(tutti)
    aftermath.assert_nothing_repeated(tutti)
    runs = execution.runs()
    for id, run in runs.items():
        assert run["status"] != "running"
        if (tutti.script / f"wrote-{id}").exists():
            assert aftermath.kept_file(tutti, run["resultCommit"], f"{id}.txt") == id
    accepted = [each for each in execution.snapshot()["tasks"] if each["status"] == "completed"]
    assert execution.files().keys() - {".tutti.yaml", "README.md"} == {
        f"{each['taskId']}.txt" for each in accepted
    }
    return (
        f"{ending}, Runs {dict(Counter(r['status'] for r in runs.values()))}, kills {dict(kills)}"
    )


def _script(id):
    return f'echo {id} > {id}.txt; touch "$SCRIPT/wrote-{id}"; sleep 3000 >/dev/null 2>&1 & sleep 2'


def _ending(execution: Execution):
    snapshot = execution.snapshot()
    if snapshot["execution"]["status"] == "completed":
        return "completed"
    waits = snapshot["waitingFor"]
    assert waits, f"stuck without a reason: {snapshot}"
    return all(each["on"] == "user" and each["command"] for each in waits) and "waits for the user"


def _kill(tutti, chance):
    """Returns the kind of victim, if one was there."""
    (kind,) = chance.choices(list(WEIGHTS), WEIGHTS.values())
    fitting = []
    for process in tutti.processes():
        with suppress(psutil.Error):
            if process.pid != tutti.daemon.pid and kind in ("everything", _kind(tutti, process)):
                fitting.append(process)
    chance.shuffle(fitting)
    kill_all(fitting if kind == "everything" else fitting[:1])
    return [kind] if fitting else []


def _kind(tutti, process):
    command = " ".join(process.cmdline())
    if "scripted_agent.py" in command:
        return "agent"
    if not is_fork(process) and "tutti.jobs.spawner" not in command:
        return None
    if process.ppid() == tutti.daemon.pid:
        return "daemon"
    return "runner" if aftermath.job_of_runner(process) else "spawner"
