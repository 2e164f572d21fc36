import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from tests.harness import task, wait_for_file
from tests.operating import data, said, shell_steps, written_issue
from tests.solo.driver import Task, report, submit
from tests.waiting import until

DAY = 24 * 3600
AUDIT = "mkdir reports; echo findings > reports/audit.md"


def test_no_work_is_lost_to_a_kill_and_a_clean_up(tutti):
    mess = "echo edited > README.md; mkdir new; echo untracked > new/file"
    finished = written_issue(
        tutti,
        task("merged", autoAccept=True),
        task("messy", f'{mess}; touch "$SCRIPT/messed"; {wait_for_file("never")}'),
        task("extended", autoAccept=True),
    )
    unfinished = written_issue(tutti, task("open"))
    finished.until(lambda s: [each["status"] for each in s["tasks"]].count("completed") == 2)
    unfinished.until(lambda s: s["tasks"][0]["status"] == "pending_acceptance")
    until((tutti.script / "messed").exists)
    tutti.kill()
    tutti.start()
    assert said(tutti, "gc", "--apply") == "Nothing to remove.\n"

    runs = finished.runs()
    folder = Path(runs["merged"]["worktree"]).parent
    (Path(runs["extended"]["worktree"]) / "by-hand.txt").write_text("Later")
    (folder / ".DS_Store").touch()
    (folder / "0-stranger").mkdir()
    (folder / "0-stranger/notes").write_text("Not Tutti's")
    said(tutti, "execution", "archive", finished.id)
    until(lambda: sorted(path.name for path in folder.iterdir()) == [".DS_Store", "0-stranger"])
    runs = finished.runs()
    old, recent = (tutti.state.jobs / tutti.turns(task=id)[0]["job"] for id in ("merged", "messy"))
    os.utime(old / "outcome.json", (0, time.time() - 8 * DAY))
    refs = tutti.git("for-each-ref")

    planned = data(tutti, "gc")["actions"]
    assert f"delete the merged branch {runs['merged']['branch']}" in planned
    assert tutti.git("for-each-ref") == refs
    assert (old / "journal.jsonl").exists()

    done = data(tutti, "gc", "--apply")
    assert sorted(path.name for path in folder.iterdir()) == [".DS_Store", "0-stranger"]
    assert ["0-stranger" in each for each in done["kept"]] == [True]
    assert Path(unfinished.runs()["open"]["worktree"], "open.txt").exists()
    assert [(each / "journal.jsonl").exists() for each in (old, recent)] == [False, True]
    assert tutti.messages(runs["merged"]["agentSessionId"])[1]["text"] == "Working. "
    branches = tutti.git("branch", "--format=%(refname:short)").split()
    assert [id for id in sorted(runs) if runs[id]["branch"] in branches] == ["extended", "messy"]

    tutti.git("reflog", "expire", "--expire=now", "--all")
    tutti.git("gc", "--quiet", "--prune=now")
    rescued = tutti.git("for-each-ref", "--format=%(refname)", "refs/tutti/*/leftovers/*")
    assert tutti.git("show", f"{rescued}:by-hand.txt") == "Later"
    assert tutti.git("show", f"{runs['messy']['resultCommit']}:README.md") == "edited"
    assert tutti.git("show", f"{runs['messy']['resultCommit']}:new/file") == "untracked"
    assert finished.files().keys() == {"README.md", "merged.txt", "extended.txt"}
    assert data(tutti, "gc", "--apply")["actions"] == []


def test_a_solo_tasks_ignored_file_is_named_and_kept_for_fourteen_days(tutti):
    tutti.commit({".gitignore": "reports/\n"})
    shown = said(tutti, "task", "submit", "--prompt", f"$ {AUDIT}; {report()}", "--wait")
    (listed,) = data(tutti, "task", "list")["tasks"]
    found = Task(tutti, listed["task_id"]).until(state="closed")
    folder = Path(found["ignored_work"]["folder"])
    assert found["ignored_work"]["files"] == ["reports/audit.md"]
    assert ("reports/audit.md" in shown, str(folder) in shown) == (True, True)
    assert "nothing changed" not in shown
    assert not list(tutti.state.worktrees.iterdir())

    os.utime(folder, (0, time.time() - 13 * DAY))
    said(tutti, "gc", "--apply")
    os.utime(folder, (0, time.time() - 15 * DAY))
    assert str(folder) in said(tutti, "gc")
    assert (folder / "reports/audit.md").read_text() == "findings\n"
    said(tutti, "gc", "--apply")
    assert not list(tutti.state.set_aside.iterdir())


def test_a_completed_plan_frees_its_worktrees_and_keeps_a_runs_ignored_file(tutti):
    tutti.commit({".gitignore": "reports/\n"})
    execution = tutti.run(task("audit", AUDIT), task("other"))
    execution.reaches("completed")
    until(lambda: not list(tutti.state.worktrees.iterdir()))

    runs = execution.runs()
    ignored = runs["audit"]["ignoredWork"]
    assert (ignored["files"], runs["other"]["ignoredWork"]) == (["reports/audit.md"], None)
    assert Path(ignored["folder"], "reports/audit.md").read_text() == "findings\n"
    shown = said(tutti, "execution", "show", execution.id)
    for text in (shown, tutti.told(session=execution.source)):
        assert ("reports/audit.md" in text, "It changed nothing" in text) == (True, False)


def test_a_long_output_stays_whole_until_a_week_after_its_work_or_a_gc(tutti):
    tutti.commit({".tutti.yaml": "repairs: 0\nchecks: [\"sh -c 'seq 200000; false'\"]"})
    tasks = old, recent, _ = [submit(tutti, report(), close_policy="never") for _ in range(3)]
    jobs = [each.until(outcome="done")["verified_checks"][0]["job_id"] for each in tasks]
    outputs = [tutti.state.jobs / id / "artifacts/output.log" for id in jobs]

    def whole():
        return [each.read_text().startswith("1\n2\n") for each in outputs]

    for each in (old, recent):
        each.post("close")
        each.until(state="closed")
    tutti.kill()
    with closing(sqlite3.connect(tutti.state.database)) as db, db:
        aged = "json_set(body, '$.updatedAtUnixMs', ?)"
        when = int(time.time() - 8 * DAY) * 1000
        db.execute(f"update solo_tasks set body = {aged} where id != ?", (when, recent.id))
    tutti.configure(timers={"recoveryScanSeconds": 0.2})
    tutti.start()
    until(lambda: not whole()[0])
    assert whole() == [False, True, True]

    said(tutti, "gc", "--apply")
    assert whole() == [False, False, True]
    assert outputs[1].read_text().endswith("\n200000\n")
    assert outputs[1].stat().st_size <= 256 * 1024
    assert data(tutti, "gc")["actions"] == []


def test_the_output_of_a_check_that_printed_100_mb_is_freed(tutti):
    flood = "test ! -e a || { yes $(printf %0999d 0) | head -c 100000000; false; }"
    tutti.commit({".tutti.yaml": shell_steps(checks=flood) + "repairs: 0"})
    solo = submit(tutti, f"touch a; {report()}")

    def megabytes():
        return sum(each.stat().st_size for each in tutti.state.jobs.rglob("*")) // 10**6

    solo.until(outcome="done")
    assert megabytes() >= 100
    solo.post("close")
    solo.until(state="closed")
    said(tutti, "gc", "--apply")
    assert megabytes() == 0
