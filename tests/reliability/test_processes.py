"""What agents leave behind, in processes and in files, and what happens when they are killed."""

import os
import shlex
import signal
import subprocess
import sys

import psutil
import pytest

from tests.harness import wait_for_file
from tests.killing import kill_all
from tests.reliability import aftermath
from tests.reliability.aftermath import is_alive, kept_file
from tests.reliability.issues import start_issue
from tests.waiting import until

EDIT = "echo edited > README.md; mkdir new; echo untracked > new/file.txt"
FOREVER = wait_for_file("never")
NEW_SESSION = shlex.join(
    [sys.executable, "-Sc", "import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])"]
)
STRAYS = {
    "plain": "sleep 300 &",
    "deaf": "(trap '' TERM HUP INT; exec sleep 300) &",
    "in a session of its own": f"{NEW_SESSION} sleep 300 &",
    "without its environment": "env -i sleep 300 &",
}


def leave_strays(name):
    """Shell that starts orphans of every kind, and lists their ids in a file."""
    listed = f'"$SCRIPT/{name}.part"'
    started = [f"({each} echo $! >> {listed}) >/dev/null 2>&1" for each in STRAYS.values()]
    return "; ".join([*started, f'mv {listed} "$SCRIPT/{name}"'])


@pytest.fixture
def strays(stopped):
    """The ids that `leave_strays` listed. The harness could not find all of them to end them."""
    seen = []

    def read(name):
        until((stopped.script / name).exists)
        pids = [int(each) for each in (stopped.script / name).read_text().split()]
        assert len(pids) == len(STRAYS)
        seen.extend(psutil.Process(pid) for pid in pids if is_alive(pid))
        return pids

    yield read
    kill_all(seen)


def survivors(pids):
    return [kind for kind, pid in zip(STRAYS, pids, strict=True) if is_alive(pid)]


def assert_edits_kept(tutti, run):
    assert kept_file(tutti, run["resultCommit"], "README.md") == "edited"
    assert kept_file(tutti, run["resultCommit"], "new/file.txt") == "untracked"


def settled(execution, task):
    return until(lambda: (run := execution.runs()[task])["status"] != "running" and run)


def test_edits_are_in_a_held_commit_before_a_crash_and_a_cleanup_take_the_worktree(tutti):
    execution = start_issue(tutti, a=f'{EDIT}; touch "$SCRIPT/edited"; {FOREVER}')
    until((tutti.script / "edited").exists)
    tutti.close()
    tutti.start()
    run = settled(execution, "a")
    assert run["status"] == "failed"
    with open(f"{run['worktree']}/afterthought.txt", "w") as file:
        file.write("by hand")

    execution.post("archive", {"requestId": "1", "reason": "Enough"})
    execution.reaches("archived")
    tutti.ok("POST", "/v1/gc", {})
    tutti.git("reflog", "expire", "--expire=now", "--all")
    tutti.git("gc", "--quiet", "--prune=now")

    assert not os.path.exists(run["worktree"])
    assert_edits_kept(tutti, run)
    commit = tutti.git("log", "--all", "--format=%H", "--", "afterthought.txt")
    assert kept_file(tutti, commit, "afterthought.txt") == "by hand"
    aftermath.assert_nothing_repeated(tutti)


def test_a_turn_that_ends_or_is_canceled_takes_its_own_processes_and_no_others(tutti, strays):
    bystander = subprocess.Popen(["sleep", "300"], env=tutti.env)
    ends = tutti.open_session(f"$ {leave_strays('ends')}; {wait_for_file('go')}")
    canceled = tutti.open_session(f"$ {leave_strays('canceled')}; {FOREVER}")
    of_ends, of_canceled = strays("ends"), strays("canceled")

    tutti.write("go")
    assert tutti.idle(ends)[0]["outcome"] == "completed"
    assert (survivors(of_ends), survivors(of_canceled)) == ([], list(STRAYS))

    turn = tutti.get(f"agent-sessions/{canceled}")["session"]["activeTurnId"]
    tutti.ok("POST", f"agent-sessions/{canceled}/turns/{turn}/cancel")
    assert tutti.idle(canceled)[0]["outcome"] == "canceled"
    assert survivors(of_canceled) == []
    assert bystander.poll() is None
    bystander.kill()
    bystander.wait()


@pytest.mark.parametrize(
    ("victims", "outcome"),
    [("runner", "interrupted"), ("agent", "failed"), ("runner and agent", "interrupted")],
)
def test_a_killed_runner_or_agent_fails_its_run_and_keeps_its_edits(
    tutti, strays, victims, outcome
):
    execution = start_issue(tutti, a=f"{EDIT}; {leave_strays('pids')}; {FOREVER}")
    pids, (turn,) = strays("pids"), tutti.turns()
    agent = psutil.Process(turn["pid"])
    processes = {"runner": agent.parent(), "agent": agent}
    kill_all(process for name, process in processes.items() if name in victims)

    run = settled(execution, "a")
    assert (run["status"], bool(run["errorMessage"])) == ("failed", True)
    assert [each["outcome"] for each in tutti.idle(turn["session"])] == [outcome]
    assert survivors(pids) == []
    assert_edits_kept(tutti, run)
    (wait,) = execution.snapshot()["waitingFor"]
    assert (wait["on"], "rework" in wait["command"]) == ("user", True)
    aftermath.assert_at_rest(tutti)
    aftermath.assert_nothing_repeated(tutti)


def test_an_archive_ends_a_run_and_commits_its_edits_before_it_says_archived(tutti, strays, gate):
    last_words = "trap 'echo dying > last.txt; exit' TERM; touch \"$SCRIPT/armed\"; " + FOREVER
    writer = f"{NEW_SESSION} sh -c {shlex.quote(last_words)} >/dev/null 2>&1 &"
    script = f"{EDIT}; {writer} {wait_for_file('armed')}; {leave_strays('pids')}; {FOREVER}"
    execution, saved = start_issue(tutti, a=script), gate("SaveReport")
    pids = strays("pids")

    operation = execution.post("archive", {"requestId": "1", "reason": "Enough"}).body
    saved.reached()
    assert (survivors(pids), aftermath.job_processes(tutti)) == ([], [])
    assert operation["status"] == "canceling_runs"
    assert execution.snapshot()["execution"]["status"] == "archiving"

    saved.open()
    execution.reaches("archived")
    run = execution.runs()["a"]
    assert run["status"] == "canceled"
    assert_edits_kept(tutti, run)
    assert kept_file(tutti, run["resultCommit"], "last.txt") == "dying"


def test_a_check_whose_runner_is_killed_runs_again(stopped):
    script = f'echo $PPID >> "$SCRIPT/runners"; {wait_for_file("go")}'
    stopped.commit({"check.sh": script, ".tutti.yaml": "checks: [sh check.sh]"})
    execution, runners = start_issue(stopped.start(), a="touch a"), stopped.script / "runners"
    os.kill(int(until(lambda: runners.exists() and runners.read_text())), signal.SIGKILL)
    until(lambda: len(runners.read_text().split()) == 2)
    stopped.write("go")

    done = execution.reaches("completed")["execution"]
    assert [check["status"] for check in done["headChecks"]] == ["pass"]
    aftermath.assert_at_rest(stopped)


def test_ten_runs_at_once_in_one_repository_neither_collide_nor_leave_branches(stopped):
    stopped.configure(limits={"runsPerWorkspace": 10})
    tutti, ids = stopped.start(), [f"t{number}" for number in range(10)]
    commit = "git add . && git -c user.name=A -c user.email=a@example.invalid commit -qm Mine"
    scripts = {
        id: f"{wait_for_file('go')}; touch {id} && {commit} && touch {id}-more" for id in ids
    }
    execution = start_issue(tutti, **scripts)
    until(lambda: len(tutti.turns()) == 10, seconds=200)
    tutti.write("go")
    result = execution.reaches("completed")["execution"]["resultBranch"]
    aftermath.assert_at_rest(tutti)

    def branches():
        return set(tutti.git("branch", "--format=%(refname:short)").split())

    assert execution.files().keys() == {"README.md", *ids, *(f"{id}-more" for id in ids)}
    assert branches() == {"trunk", result, *(run["branch"] for run in execution.runs().values())}
    assert " failed: " not in tutti.state.log.read_text(), "not even a retry was needed"
    tutti.ok("POST", "/v1/gc", {})
    assert branches() == {"trunk", result}
    assert not list((tutti.repo / ".git").rglob("*.lock"))
