"""Work that a release left at any stage ends as it should, with no turn repeated.

`write_stages.py` says what the folders hold. A piece is named OWNER-STAGE, and each of its agent's
turns adds that name to a file of that name. These tests know only the API and the command line.
"""

import json
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.autopilot.pilot import Pilot
from tests.forges.fixtures import FAKES
from tests.harness import Execution
from tests.landing.driver import Result
from tests.operating import data, said, statuses
from tests.released import archive
from tests.solo import driver
from tests.waiting import until
from tests.workers.cluster import Cluster, Worker

pytestmark = [pytest.mark.parametrize("version", archive.VERSIONS), pytest.mark.timeout(900)]


@pytest.fixture
def forge(stopped):
    with FAKES["gitlab"](stopped.folder / "forge") as forge:
        yield forge


def notes_of(tutti):
    return json.loads((tutti.folder / "notes.json").read_text())


def stage_of(name):
    return name.partition("-")[2]


def checked_afresh(tutti):
    """The files of every tree that a check has run on, in a worktree that no agent had entered.

    Version 0.1.0 had no such checks, so its folders bring no log of them.
    """
    log = tutti.script / "checked"
    return log.read_text().split() if log.exists() else []


def assert_completes(execution, names):
    checks = execution.reaches("completed")["execution"]["headChecks"]
    files = execution.files()
    assert {name: files.get(name) for name in names} == {name: name for name in names}
    assert [each["status"] for each in checks] == ["pass", "pass"]
    assert set(names) <= set(checked_afresh(execution.tutti))


def assert_ends_unaccepted(execution, name, *allowed):
    """What its agent wrote is kept all the same."""
    run = until(lambda: (run := execution.runs()[name])["status"] != "running" and run)
    assert run["status"] in allowed, name
    assert execution.tutti.git("show", f"{run['resultCommit']}:{name}") == name


def assert_execution_ends(execution, names):
    match stage_of(name := names[0]):
        case "killed":
            assert_ends_unaccepted(execution, name, "failed")
        case "stopping":
            # Its agent finished before the cancel reached it.
            assert_ends_unaccepted(execution, name, "completed", "canceled")
        case "stopped":
            assert_ends_unaccepted(execution, name, "canceled")
        case "unsaved":
            execution.reaches("archived")
            assert_ends_unaccepted(execution, name, "canceled")
        case "placed":
            execution.reaches("completed")
            assert (
                Path(execution.runs()[name]["executionDirectory"], name).read_text() == f"{name}\n"
            )
        case _:
            assert_completes(execution, names)


def assert_solo_task_ends(task, name):
    stage = stage_of(name)
    found = task.until(state="closed" if stage == "closing" else "open")
    outcomes = {
        "killed": ["failed"],
        "stopping": ["cancelled"],
        "interrupted": ["cancelled", "done"],
    }
    assert [turn["outcome"] for turn in found["turns"]] == outcomes.get(stage, ["done"]), name
    assert task.file(name) == (f"{name}\nthen" if stage == "interrupted" else name)
    if stage not in ("stopping", "closing"):
        assert [each["status"] for each in found["verified_checks"]] == ["pass", "pass"], name
        assert name in checked_afresh(task.tutti)


def assert_attempt_ends(pilot, ticket):
    name, attempt = ticket.title, pilot.ends(ticket, "completed")
    repairs = ["repair"] * (stage_of(name) == "repairing")
    stages = [each["stage"] for each in pilot.turns(ticket)]
    assert (attempt["number"], stages) == (1, ["implement", *repairs, "write", "review"]), name
    assert pilot.forge.git("show", f"{attempt['branch']}:{name}") == name
    assert len(pilot.requests(attempt)) == 1
    assert name in checked_afresh(pilot.tutti) or stage_of(name) == "publishing", name


def assert_errand_ends(result, name):
    tutti = result.tutti
    command = result.ended(result.get()["command"]["number"])
    assert command["outcome"] == "done", (name, command["summary"])
    if command["verb"] == "publish":
        assert tutti.git("ls-remote", "origin", result.branch), name
    elif command["verb"] == "sync":
        tutti.git("merge-base", "--is-ancestor", name, result.branch)
        assert tutti.git("show", f"{result.branch}:{name}") == name
    else:
        assert tutti.git("rev-list", "--first-parent", "--count", f"trunk..{name}") == "2"
        assert tutti.git("show", f"{name}:{name}") == name


def assert_all_ends(tutti, notes):
    for name, id in notes.get("results", {}).items():
        assert_errand_ends(Result(tutti, id), name)
    for each in notes["executions"].values():
        assert_execution_ends(Execution(tutti, each["id"]), each["tasks"])
    for name, id in notes["tasks"].items():
        assert_solo_task_ends(driver.Task(tutti, id), name)

    # The log goes on from the release's own.
    turns = tutti.turns()
    runs = [name for each in notes["executions"].values() for name in each["tasks"]]
    repairs = [name for name in runs if stage_of(name) == "repairing"]
    assert Counter(turn["task"] for turn in turns if turn["task"]) == Counter(runs + repairs)
    for name in notes["tasks"]:
        assert sum(f"$ : {name}\n" in turn["prompt"] for turn in turns) == 1, name
    assert max(Counter(turn["job"] for turn in turns).values()) == 1


def test_work_that_the_release_left_at_every_stage_is_finished(stopped, forge, version):
    pilot = Pilot(tutti := stopped, forge)
    archive.unpack(archive.named(version, "stages"), tutti, forge)
    notes = notes_of(tutti)
    tickets = [forge.add_ticket(name, body) for name, body in notes["tickets"].items()]
    forge.add_request(**notes["draft"])
    validations = checked_afresh(tutti).count("attempt-publishing")
    tutti.start(workspace_id=notes["workspace"])

    # Version 0.1.0 had passed this very tree, and that says nothing about a fresh clone.
    twin = driver.submit(tutti, f"echo solo-closing > solo-closing; {driver.report()}")
    assert [each["status"] for each in twin.until(state="open")["verified_checks"]] == ["pass"] * 2
    assert "solo-closing" in checked_afresh(tutti)

    for name in ("plan-paused", "issue-paused"):
        paused = Execution(tutti, notes["executions"][name]["id"])
        assert (paused.snapshot()["dispatchPaused"], tutti.turns(task=name)) == (True, [])
        assert paused.post("resume").status == 200
    assert_all_ends(tutti, notes)
    for ticket in tickets:
        assert_attempt_ends(pilot, ticket)
    assert checked_afresh(tutti).count("attempt-publishing") == validations
    said(tutti, "doctor")


def test_work_that_the_release_left_on_a_worker_is_finished_there(tmp_path, version):
    with Cluster(tmp_path / "t") as cluster:
        tutti, worker = cluster.tutti, Worker(cluster, "alpha", "--slots", "16")
        archive.unpack(archive.named(version, "worker"), tutti)
        cluster.configure(checkInSeconds=2)
        worker.start()
        tutti.start(workspace_id=(notes := notes_of(tutti))["workspace"])

        assert_all_ends(tutti, notes)
        assert {turn["agent"] for turn in tutti.turns()} == {"alpha"}
        said(tutti, "doctor")
        assert "Internal error" not in tutti.state.log.read_text()


def test_a_backup_that_the_release_made_in_the_middle_of_work_is_restored(stopped, forge, version):
    archive.unpack(archive.named(version, "stages"), tutti := stopped, forge)
    notes, before = notes_of(tutti), tutti.turns()
    with ZipFile(backup := str(tutti.folder / "backup.zip"), "w") as packed:
        for file in filter(Path.is_file, (tutti.folder / "backup").rglob("*")):
            packed.write(file, file.relative_to(tutti.folder / "backup"))
    tutti.state.root.rename(tutti.folder / "old")
    report = data(tutti, "restore", backup)
    tutti.start(workspace_id=notes["workspace"])

    assert sorted(report["lostTasks"]) == sorted(id[:8] for id in notes["tasks"].values())
    assert {driver.Task(tutti, id).get()["state"] for id in notes["tasks"].values()} == {"lost"}
    assert report["stoppedProjects"] == ["widgets"]
    for each in notes["executions"].values():
        found = Execution(tutti, each["id"]).snapshot()
        assert found["dispatchPaused"]
        assert list(statuses(found)) == each["tasks"]
        assert "running" not in statuses(found).values()

    for name in ("issue-final", "issue-queued"):
        (execution := Execution(tutti, notes["executions"][name]["id"])).post("resume")
        assert_completes(execution, [name])
    assert [turn["task"] for turn in tutti.turns()[len(before) :]] == ["issue-queued"]
    said(tutti, "doctor")
