import os
import signal

import yaml

from tests.harness import plan, task, wait_for_file
from tests.waiting import until


def tree(folder):
    """Every byte of a checkout, with its index and HEAD."""
    files = [path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts]
    files += [folder / ".git/index", folder / ".git/HEAD"]
    return {path: (path.read_bytes(), path.stat().st_mode) for path in files}


def checks(*commands, **settings):
    listed = [{"name": each, "command": "sh", "args": ["-c", each]} for each in commands]
    return {".tutti.yaml": yaml.safe_dump({"checks": listed} | settings)}


def test_a_diamond_ends_in_one_checked_branch_and_leaves_the_checkout_alone(tutti):
    tutti.commit(checks("test -f a.txt"))
    (tutti.repo / "README.md").write_text("Edited\n")
    (tutti.repo / "untracked.txt").write_text("Mine\n")
    before = tree(tutti.repo)

    def meet(me, other):
        return f'touch "$SCRIPT/{me}"; {wait_for_file(other)}; cat a.txt > {me}.txt'

    execution = tutti.run(
        task("a"),
        task("b", meet("b", "c"), after=["a"]),
        task("c", meet("c", "b"), after=["a"]),
        task("d", "cat b.txt c.txt > d.txt", after=["b", "c"]),
    )
    done = execution.reaches("completed")["execution"]

    files = execution.files()
    assert {name: files[name] for name in files if name.endswith((".txt", ".md"))} == {
        "README.md": "Hello",
        "a.txt": "a",
        "b.txt": "a",
        "c.txt": "a",
        "d.txt": "a\na",
    }
    assert done["resultBranch"] == f"tutti/a-plan-{done['shortId']}"
    assert tutti.git("rev-parse", done["resultBranch"]) == done["headCommit"]
    assert tutti.git("rev-parse", "trunk") == done["baseCommit"]
    assert [check["status"] for check in done["headChecks"]] == ["pass"]
    assert tree(tutti.repo) == before
    (prompt,) = [turn["prompt"] for turn in tutti.turns(task="d")]
    for expected in (
        "tutti plan propose",
        "The narrative.",
        "### Do b\n\n> Working.",
        "test -f a.txt",
    ):
        assert expected in prompt


def test_rejected_and_conflicting_work_stays_off_the_branch_and_its_rework_lands(tutti):
    tutti.commit(checks("test ! -e bad.txt"))
    tutti.write("rework-bad", "$ echo good > good.txt")
    tutti.write("rework-late", "$ echo late >> shared.txt")
    execution = tutti.run(
        task("bad"),
        task("early", "echo early > shared.txt"),
        task("late", f"{wait_for_file('go')}; echo late > shared.txt; touch lost.txt"),
    )
    execution.until(lambda found: found["tasks"][1]["status"] == "completed")
    tutti.write("go")
    done = execution.reaches("completed")["execution"]

    files = execution.files()
    assert files.keys() == {".tutti.yaml", "README.md", "good.txt", "shared.txt"}
    assert files["shared.txt"] == "early\nlate"
    runs, history = execution.runs(), tutti.git("rev-list", done["resultBranch"])
    assert runs["late"]["status"] == "completed"
    assert runs["late"]["verification"]["conflictPaths"] == ["shared.txt"]
    assert [(c["status"], c["onBase"]) for c in runs["bad"]["verification"]["checks"]] == [
        ("fail", "pass")
    ]
    for rejected in ("bad", "late"):
        assert runs[rejected]["resultCommit"] not in history
        assert runs[rejected]["resultCommit"] in tutti.turns(task=f"{rejected}-2")[0]["prompt"]
    assert "merge_conflict" in tutti.turns(task="late-2")[0]["prompt"]


def test_feedback_leads_to_a_revision_and_an_override_reaches_the_run(tutti):
    tutti.write("revised.md", plan(task("better", permissionModeId="read-only"), title="Second"))
    first = tutti.propose(plan(task("a")))
    path = f"workflows/{first['workflow']['id']}"
    assert (
        tutti.decide(first, "rejected", reason="Do better").body["workflow"]["status"]
        == "in_progress"
    )
    second = until(lambda: len((found := tutti.get(path))["revisions"]) == 2 and found)

    assert "> Do better" in tutti.turns()[1]["prompt"]
    assert [each["status"] for each in second["checkpoints"]] == ["rejected", "pending"]
    assert [(op["kind"], op["status"]) for op in second["operations"]] == [
        ("create_revision", "succeeded")
    ]
    assert [link["relation"] for link in second["turnLinks"]] == ["source", "feedback", "revision"]
    assert second["actionableItems"] == []

    override = {"taskId": "better", "agentTargetId": "two", "permissionModeId": "full-access"}
    execution = tutti.accept(second, taskAssignments=[override])
    execution.reaches("completed")
    assert [turn["agent"] for turn in tutti.turns(task="better")] == ["two"]
    session = tutti.get(f"agent-sessions/{execution.runs()['better']['agentSessionId']}")["session"]
    assert (session["settings"]["permissionModeId"], session["visible"]) == ("full-access", False)
    assert tutti.get(path)["actionableItems"][0]["task"]["agentTargetId"] == "two"


def test_runs_outlive_a_killed_daemon_with_whole_transcripts(tutti):
    def script(id):
        return f'{wait_for_file("go-" + id)}; echo {id} > {id}.txt; echo "{id} is done"'

    execution = tutti.run(task("a", script("a")), task("b", script("b")))
    sessions = {id: until(lambda id=id: tutti.turns(task=id))[0] for id in "ab"}
    until(lambda: all(len(tutti.messages(each["session"])) == 3 for each in sessions.values()))
    tutti.kill(signal.SIGKILL)

    # One ends while no daemon runs, and the other is still at work when the next one starts.
    tutti.write("go-a")
    until(lambda: (tutti.state.jobs / sessions["a"]["job"] / "outcome.json").exists())
    tutti.start()
    os.kill(sessions["b"]["pid"], 0)
    tutti.write("go-b")
    execution.reaches("completed")

    assert execution.files().keys() == {"README.md", "a.txt", "b.txt"}
    for id, turn in sessions.items():
        assert len(tutti.turns(task=id)) == 1
        said = [(each["kind"], each["text"]) for each in tutti.messages(turn["session"])[1:]]
        assert [kind for kind, _ in said] == ["text", "tool_call", "tool_result", "text"]
        assert (said[0][1], said[3][1]) == ("Working. ", f"{id} is done\n")
    jobs = [turn["job"] for turn in tutti.turns()]
    assert len(jobs) == len(set(jobs))
