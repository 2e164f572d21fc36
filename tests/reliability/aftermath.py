"""What must hold whatever was killed or broken."""

import os
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil

from tests.reliability.points import before_each_change
from tests.waiting import until
from tutti.autopilot import upkeep
from tutti.config.settings import Config
from tutti.executions import store
from tutti.executions.invariants import violations
from tutti.landing import store as results
from tutti.landing.invariants import violations as result_violations
from tutti.rounds.invariants import violations as round_violations
from tutti.solo.invariants import violations as solo_violations
from tutti.solo.store import SOLO_TASKS


def check_every_commit():
    """Inside a daemon: note each invariant that a commit is about to break."""

    @before_each_change
    def _(reader):
        found = list(upkeep.violations(reader))
        for issue in store.ISSUES.select(reader):
            execution = store.load(reader, issue, Config())
            found += [*violations(execution), *round_violations(reader, execution)]
        for task in SOLO_TASKS.select(reader):
            found += solo_violations(reader, task)
        for state in results.select(reader):
            found += result_violations(reader, state)
        for violation in found:
            with Path(os.environ["SCRIPT"], "violations").open("a") as file:
                print(violation, file=file)


def job_processes(tutti, job=None):
    """The runners, and all that they started. With `job`, only those of that one."""
    found = []
    for process in tutti.processes():
        with suppress(psutil.Error):
            owner = process.environ().get("TUTTI_JOB_ID") or job_of_runner(process)
            if owner and job in (None, owner):
                found.append(process)
    return found


def job_of_runner(process):
    """A runner is a fork of the spawner, and differs from it by its log."""
    paths = [Path(file.path) for file in process.open_files()]
    return next((path.parent.name for path in paths if path.name == "runner.log"), None)


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def kept_file(tutti, commit, name):
    """The text of a file in a commit, which a ref must hold."""
    assert tutti.git("for-each-ref", "--contains", commit), f"no ref holds {commit}"
    return tutti.git("show", f"{commit}:{name}")


def assert_nothing_repeated(tutti):
    turns = tutti.turns()
    assert max(Counter(turn["job"] for turn in turns).values()) == 1, "a job started twice"
    tasks = Counter(turn["task"] for turn in turns if turn["task"] and not turn["repair"])
    assert set(tasks.values()) <= {1}, f"a task ran twice: {tasks}"


def assert_at_rest(tutti):
    """Nothing runs or is about to, and all that is stored is whole."""

    def quiet():
        status = tutti.get("/v1/status")
        outbox = status["outbox"]
        return not (outbox["due"] or outbox["running"] or status["turns"]) and status

    status = until(quiet)
    assert (status["problems"], status["outbox"]["troubled"]) == ([], [])
    until(lambda: not job_processes(tutti))
    assert not (noted := tutti.script / "violations").exists(), noted.read_text()
    with closing(sqlite3.connect(f"file:{tutti.state.database}?mode=ro", uri=True)) as db:
        assert db.execute("pragma integrity_check").fetchall() == [("ok",)]
    tutti.git("fsck", "--no-dangling", "--no-progress")
