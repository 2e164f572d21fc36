import os
import time
from pathlib import Path

from tests.harness import task, wait_for_file
from tests.operating import data, said, written_issue
from tests.waiting import until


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
    said(tutti, "execution", "archive", finished.id)

    runs = finished.runs()
    folder = Path(runs["merged"]["worktree"]).parent
    (Path(runs["extended"]["worktree"]) / "by-hand.txt").write_text("Later")
    (folder / ".DS_Store").touch()
    (folder / "0-stranger").mkdir()
    (folder / "0-stranger/notes").write_text("Not Tutti's")
    old, recent = (tutti.state.jobs / tutti.turns(task=id)[0]["job"] for id in ("merged", "messy"))
    os.utime(old / "outcome.json", (0, time.time() - 8 * 24 * 3600))
    refs = tutti.git("for-each-ref")

    planned = data(tutti, "gc")["actions"]
    assert f"delete the merged branch {runs['merged']['branch']}" in planned
    assert (tutti.git("for-each-ref"), len(list(folder.iterdir()))) == (refs, 5)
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
    (rescued,) = [each.split()[-1] for each in done["actions"] if "its files are in" in each]
    assert tutti.git("show", f"{rescued}:by-hand.txt") == "Later"
    assert tutti.git("show", f"{runs['messy']['resultCommit']}:README.md") == "edited"
    assert tutti.git("show", f"{runs['messy']['resultCommit']}:new/file") == "untracked"
    assert finished.files().keys() == {"README.md", "merged.txt", "extended.txt"}
    assert data(tutti, "gc", "--apply")["actions"] == []
