"""`tutti run`, `attach` and `demo`, on a terminal and without one."""

import json
import re
import subprocess
from pathlib import Path

import psutil

from tests.harness import CLI, plan, task, wait_for_file
from tests.operating import as_printed, data, processes_under, refused, said
from tests.terminal import Terminal
from tests.waiting import until

PROPOSE = '$ tutti plan propose --request-id 1 --file "$SCRIPT/plan.md"'


def test_a_person_is_asked_reviews_detaches_and_comes_back_to_a_checked_branch(stopped):
    tutti = stopped
    tutti.commit({"Makefile": "test:\n\ttest -e a.txt\n"})
    tutti.write("plan.md", plan(task("unwanted", title="Clear \x1b[2J the [bold]screen")))
    slow = task("a", f"{wait_for_file('go')}; echo a > a.txt")
    asking = task("b", after=["a"], content="ask Delete the cache", permissionModeId="supervised")
    tutti.write("revised.md", plan(slow, asking))

    terminal = Terminal(tutti, "run", "Which format?")
    assert "nothing will be verified" in terminal.answer("Write one now", "y")
    assert "Heard: Which format?" in terminal.answer("Your reply", PROPOSE)
    review = terminal.answer("Your decision", "r")
    assert "> shell: tutti plan propose" in review
    assert "unwanted Clear \ufffd[2J the [bold]screen - yes one full-access" in review
    assert f"Base {tutti.git('rev-parse', 'HEAD')[:10]}" in review
    assert "Left out uncommitted: .tutti.yaml" in review
    assert "Check make test" in review
    terminal.answer("What should change?", "Split it")
    review = terminal.answer("Your decision", "e")
    assert "(revision 2)" in review
    assert "Changed since revision 1 Removed unwanted" in review
    assert "Added b: Do b" in review
    terminal.answer("Task (a, b)", "a")
    terminal.answer("Agent (one, two)", "nobody")
    assert "Type one of those" in terminal.answer("Agent (one, two)", "two")
    terminal.answer("Permissions (", "full-access")
    terminal.answer("Your decision", "r")
    tutti.write("revised.md", plan(slow | {"priority": "high"}, asking))
    terminal.answer("What should change?", "Hurry")
    review = terminal.answer("Your decision", "A")
    assert "a Do a - yes two" in review
    assert 'Changed a: priority from "medium" to "high" Your reassignment of a holds.' in review
    terminal.until("started on two")
    terminal.child.sendintr()
    way_back = re.search(r"`tutti (attach \w+)`", terminal.until("`."))[1]
    assert terminal.exit_status() == 130

    terminal = Terminal(tutti, *way_back.split())
    terminal.until("0 of 2 tasks accepted")
    tutti.write("go")
    assert "Delete the cache" in terminal.answer("Allow it?", "y")
    result = terminal.until("tutti publish")
    assert terminal.exit_status() == 0
    assert "Done: A plan" in result
    assert "Check passed make test" in result
    as_printed(tutti, re.search(r"tutti land \S+", result)[0])
    assert (tutti.repo / "permission").read_text() == "allowed"
    assert [turn["agent"] for turn in tutti.turns(task="a")] == ["two"]


def test_without_a_terminal_it_stops_at_the_review_and_approves_nothing(tutti):
    tutti.write("plan.md", plan(task("a")))
    done = tutti.cli("run", PROPOSE, "--json", input="a\n")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (0, "pending_review")
    assert "needs a terminal. Nothing has run." in done.stderr
    assert "`tutti init` writes one" in done.stderr
    assert [each["kind"] for each in data(tutti, "inbox")["items"]] == ["plan"]

    terminal = Terminal(tutti, "attach")
    terminal.answer("Your decision", "c")
    terminal.until("The plan was canceled. Nothing ran.")
    assert (terminal.exit_status(), tutti.get("issues")["issues"]) == (0, [])


def test_what_cannot_start_names_the_cause_and_the_fix(stopped):
    tutti = stopped
    assert "Say what you want done" in refused(tutti, "run", " ")
    assert "not both" in refused(tutti, "run", "x", "--wip", "--base", "HEAD")
    error = refused(tutti, "up", env={"TUTTI_STATE_DIR": str(tutti.state.config)}, code=1)
    assert ".json: Not a directory. Check the path" in error
    assert "add --headless" in refused(tutti, "demo", "--terminal")

    tutti.state.config.write_text("limits:\n  runsPerWorkspaces: 2\n")
    error = refused(tutti, "run", "x", code=1)
    assert str(tutti.state.config) in error
    assert "line 2: limits.runsPerWorkspaces: Unknown key. Did you mean `runsPerWorkspace`" in error

    tutti.state.config.unlink()
    error = refused(tutti, "run", "x")
    assert "npm install -g" in error
    assert "tutti demo" in error

    tutti.configure()
    assert "Use one of: one, two" in refused(tutti, "run", "x", "--agent", "three")
    assert "'nowhere'" in refused(tutti, "run", "x", "--base", "nowhere")
    assert "needs quotes" in refused(tutti, "run", "add", "CSV")
    assert "id is blank" in refused(tutti, "try", "")
    tutti.git("init", "--quiet", empty := tutti.folder / "empty")
    assert "no commit to start from" in refused(tutti, "run", "x", cwd=empty)
    (tutti.repo / ".tutti.yaml").write_text("check: [make]\n")
    assert "Did you mean `checks`" in refused(tutti, "run", "x")
    assert "exists" in refused(tutti, "init", code=1)
    assert data(tutti, "session", "list")["sessions"] == []


def test_down_leaves_jobs_running_unless_asked_to_cancel_them(stopped):
    tutti = stopped
    assert tutti.cli("status").returncode == 1
    first = data(tutti, "up")
    assert data(tutti, "up") == first
    tutti.workspace_id = tutti.ok("POST", "/v1/workspaces", {"path": str(tutti.repo)})["workspace"][
        "id"
    ]
    session, _ = tutti.held_turn()
    agent = psutil.Process(tutti.turns()[0]["pid"])

    assert "Jobs still running: 1" in said(tutti, "down")
    assert agent.is_running()
    assert data(tutti, "down", "--cancel") == {"running": False, "runningJobs": 0}
    until(lambda: not tutti.processes())
    assert data(tutti, "session", "show", session)["turns"][0]["outcome"] == "canceled"


def test_inside_a_job_the_operators_token_is_never_used(tutti):
    for inside in ({"TUTTI_JOB_ID": "x"}, {"TUTTI_TOKEN": "turn.x.y"}):
        for command in (["agent", "list"], ["execution", "list"], ["down"]):
            done = tutti.cli(*command, "--json", env=inside)
            assert json.loads(done.stdout)["error"]["reasonCode"] == "unauthorized"
            assert done.returncode == 1


def test_a_plan_is_checked_without_a_daemon(stopped):
    good = "\ufeff" + plan(task("no"), task("b", after=["no"])).replace("\n", "\r\n")
    checked = data(stopped, "plan", "check", "-", input=good)
    assert [each["dependsOn"] for each in checked["tasks"]] == [[], ["no"]]

    done = stopped.cli("--json", "plan", "check", "-", input=plan(task("a", after=["a"]), tite="x"))
    error = json.loads(done.stdout)["error"]
    assert (done.returncode, error["reasonCode"], len(error["problems"])) == (2, "invalid_plan", 2)
    assert "No such file" in refused(stopped, "plan", "check", "missing.md")
    assert not stopped.processes()


def test_the_headless_demo_prints_only_its_result_and_leaves_no_process(stopped):
    done = stopped.cli("demo", "--headless", "--json", env={"TMPDIR": str(stopped.folder)})
    result = json.loads(done.stdout)
    assert list(result) == ["repository", "baseCommit", "resultBranch", "status"]
    assert (done.returncode, result["status"]) == (0, "completed")
    for line in ("a script, not a model", "failed  unit tests", "Repair 1, of “unit tests”"):
        assert line in done.stderr

    repository = Path(result["repository"])
    assert processes_under(repository.parent) == []
    assert stopped.git("rev-parse", "HEAD", cwd=repository) == result["baseCommit"]
    stopped.git("merge", "--ff-only", result["resultBranch"], cwd=repository)
    subprocess.run([CLI[0], "-m", "unittest"], cwd=repository, check=True)
