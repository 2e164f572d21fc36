"""Each fault leads to a clear state and message, and spares other work."""

import copy
import shutil
import sqlite3
from contextlib import closing

from tests.harness import plan, task, wait_for_file
from tests.killing import kill_all
from tests.reliability import aftermath
from tests.reliability.issues import start_issue
from tests.waiting import until

DAY = 24 * 3600


def working(tutti, name, signal="go"):
    """An Issue whose one Run has written a file, and ends at a signal."""
    script = f'echo {name} > {name}; touch "$SCRIPT/{name}"; {wait_for_file(signal)}; echo Done'
    execution = start_issue(tutti, **{name: script})
    until((tutti.script / name).exists)
    return execution


def assert_completes(execution, name):
    execution.reaches("completed")
    until(lambda: execution.files().get(name) == name)


def told_to_user(tutti):
    return [(item["what"], item["command"]) for item in tutti.get("/v1/inbox")["items"]]


def test_a_tampered_plan_is_never_acted_on_and_goes_ahead_once_restored(tutti, gate, meanwhile):
    tutti.write("silent")
    workflow = tutti.propose(plan(task("a")))
    path = tutti.state.root / workflow["revisions"][0]["documentPath"]
    original = path.read_bytes()

    def overwrite(content):
        path.chmod(0o600)
        path.write_bytes(content)

    overwrite(original.replace(b"echo a", b"echo b"))
    refused = tutti.decide(workflow, "accepted")
    assert refused.refusal == (502, "workspace_operation_failed")
    assert f"{path} was changed after it was proposed" in refused.message
    shown = tutti.get(f"workflows/{workflow['workflow']['id']}")
    assert shown["workflow"]["status"] == "pending_review"
    assert shown["revisions"][0]["documentError"] == refused.message

    # This time it changes between the decision's own check and the making of the Issue.
    overwrite(original)
    decision, accepted = gate("Decide"), meanwhile(tutti.decide, workflow, "accepted")
    decision.reached()
    overwrite(original.replace(b"echo a", b"echo b"))
    decision.open()
    assert accepted.result().status == 200
    ((what, command),) = until(lambda: told_to_user(tutti))
    assert (refused.message in what, command) == (True, "tutti recover")
    assert tutti.get("issues")["issues"] == []
    assert_completes(start_issue(tutti, other="echo other > other"), "other")

    overwrite(original)
    tutti.ok("POST", "/v1/recover", {})
    source = workflow["workflow"]["sourceSessionId"]
    (issue,) = until(lambda: tutti.get(f"issues?sourceSessionId={source}")["issues"])
    assert tutti.get(f"issues/{issue['issueId']}")["tasks"][0]["content"] == "$ echo a > a.txt"


def test_a_torn_last_journal_line_costs_only_that_line(tutti):
    torn, other = working(tutti, "torn", signal="never"), working(tutti, "other")
    (turn,) = tutti.turns(task="torn")
    until(lambda: len(tutti.messages(turn["session"])) == 3)
    tutti.kill()
    kill_all(aftermath.job_processes(tutti, turn["job"]))
    with (tutti.state.jobs / turn["job"] / "journal.jsonl").open("ab") as journal:
        journal.write(b'{"type": "said", "number": 8, "kind": "text", "text": "Whole"}\n')
        journal.write(b'{"type": "said", "number": 9, "kind": "text", "text": "To\xc3\0\0\0')
    tutti.start()

    (settled,) = tutti.idle(turn["session"])
    assert (settled["outcome"], "runner died" in settled["error"]) == ("interrupted", True)
    texts = [each["text"] for each in tutti.messages(turn["session"])]
    assert texts[3:] == ["Whole", settled["error"]]
    commit = until(lambda: torn.runs()["torn"]["resultCommit"])
    assert aftermath.kept_file(tutti, commit, "torn") == "torn"
    tutti.write("go")
    assert_completes(other, "other")


def test_a_turn_whose_job_folder_is_deleted_is_ended_and_not_started_again(tutti):
    execution = working(tutti, "a", signal="never")
    (turn,) = tutti.turns()
    until(lambda: len(tutti.messages(turn["session"])) == 3)
    tutti.kill()
    shutil.rmtree(tutti.state.jobs)
    tutti.start()

    run = until(lambda: (run := execution.runs()["a"])["status"] != "running" and run)
    assert (run["status"], aftermath.is_alive(turn["pid"])) == ("failed", False)
    assert aftermath.kept_file(tutti, run["resultCommit"], "a") == "a"
    aftermath.assert_at_rest(tutti)
    aftermath.assert_nothing_repeated(tutti)


def test_a_deleted_worktree_fails_its_run_unless_the_work_was_saved(tutti, gate):
    lost, saved = working(tutti, "lost"), working(tutti, "saved", signal="later")
    worktree = lost.runs()["lost"]["worktree"]
    shutil.rmtree(worktree)
    tutti.write("go")
    assert until(lambda: told_to_user(tutti))[0][0] == "Task 'lost' is failed."
    assert f"The worktree {worktree} was deleted" in lost.runs()["lost"]["errorMessage"]

    report = gate("SaveReport")
    tutti.write("later")
    report.reached()
    shutil.rmtree(saved.runs()["saved"]["worktree"])
    report.open()
    assert_completes(saved, "saved")
    aftermath.assert_at_rest(tutti)


def test_a_deleted_repository_is_named_and_the_last_copy_of_the_work_is_kept(tutti):
    elsewhere = copy.copy(tutti)
    elsewhere.repo = tutti.folder / "elsewhere"
    shutil.copytree(tutti.repo, elsewhere.repo)
    registered = tutti.ok("POST", "/v1/workspaces", {"path": str(elsewhere.repo)})
    elsewhere.workspace_id = registered["workspace"]["id"]
    ends, other = working(tutti, "ends"), working(elsewhere, "other")
    archived = working(tutti, "archived", signal="never")
    moved = tutti.repo.rename(tutti.folder / "moved")
    tutti.write("go")
    archived.post("archive", {"requestId": "1", "reason": "Enough"})

    assert_completes(other, "other")
    run = until(lambda: (run := ends.runs()["ends"])["status"] == "failed" and run)
    assert f"The folder {tutti.repo} is gone" in run["errorMessage"]
    assert run["worktree"] in run["errorMessage"]
    (wait,) = archived.until(lambda found: found["waitingFor"][0]["on"] == "user")["waitingFor"]
    assert f"The folder {tutti.repo} is gone" in wait["what"]
    ends.post("archive", {"requestId": "1", "reason": "Enough"})
    ends.reaches("archived")
    tutti.ok("POST", "/v1/gc", {})
    with open(f"{run['worktree']}/ends") as file:
        assert file.read() == "ends\n"

    moved.rename(tutti.repo)
    assert wait["command"] == "tutti recover"
    tutti.ok("POST", "/v1/recover", {})
    archived.reaches("archived")
    commit = archived.runs()["archived"]["resultCommit"]
    assert aftermath.kept_file(tutti, commit, "archived") == "archived"


def test_a_database_from_a_newer_version_is_refused_and_left_as_it_is(tutti):
    execution = working(tutti, "a")
    tutti.kill()

    def run_sql(statement):
        with closing(sqlite3.connect(tutti.state.database, isolation_level=None)) as db:
            db.execute(statement)

    run_sql("insert into _sqlite_migrations (migration_set, name) values ('tutti', 'future')")
    before = tutti.state.database.read_bytes()
    for command in ("serve", "up"):
        refused = tutti.cli(command)
        assert (refused.returncode, "Traceback" in refused.stderr) == (1, False)
        assert "written by a newer Tutti (future). Upgrade Tutti" in refused.stderr
    assert tutti.state.database.read_bytes() == before

    run_sql("delete from _sqlite_migrations where name = 'future'")
    tutti.write("go")
    tutti.start()
    assert_completes(execution, "a")


def test_a_day_of_sleep_neither_times_a_run_out_nor_starts_it_again(tutti, jump):
    execution = tutti.run(task("a", f"{wait_for_file('go')}; echo a > a"))
    (turn,) = until(lambda: tutti.turns(task="a"))
    until(lambda: len(tutti.messages(turn["session"])) == 3)
    tutti.idle(execution.source)
    only_the_run = {"due": 0, "running": 1}
    until(lambda: only_the_run.items() <= tutti.get("/v1/status")["outbox"].items())
    jump(DAY)
    until(lambda: any('"kind":"watchdog"' in t["prompt"].replace(" ", "") for t in tutti.turns()))
    tutti.idle(execution.source)
    assert execution.runs()["a"]["status"] == "running"
    assert len(tutti.turns(session=execution.source)) == 3, "one wake, not one per missed timer"

    tutti.write("go")
    assert_completes(execution, "a")
    aftermath.assert_at_rest(tutti)
    aftermath.assert_nothing_repeated(tutti)


def test_a_clock_that_is_set_back_delays_no_work(tutti, jump):
    execution = working(tutti, "a")
    tutti.kill()
    jump(-DAY)
    tutti.write("go")
    tutti.start()
    assert_completes(execution, "a")


def test_a_worker_that_dies_shows_in_the_status_and_its_turn_goes_on_after_the_restart(stopped):
    stopped.configure(timers={"leaseSeconds": 3600})
    tutti = stopped.start()

    def job_workers():
        return next(e for e in tutti.get("/v1/status")["supervisors"] if e["name"] == "job workers")

    with closing(sqlite3.connect(tutti.state.database, timeout=60)) as db:
        # The worker can record neither the turn's end, nor that this failed.
        db.execute(
            "create trigger jam before update on effects when old.kind = 'run_turn_job' and "
            "old.lease is not null and new.lease is null begin select raise(abort, 'Jammed'); end"
        )
        session = tutti.open_session("$ echo Done")
        until(lambda: job_workers()["state"] == "restarting")
        db.execute("drop trigger jam")

    assert [turn["outcome"] for turn in tutti.idle(session)] == ["completed"]
    assert len(tutti.turns(session=session)) == 1
    until(lambda: job_workers()["state"] == "running")
    assert (job_workers()["restarts"], job_workers()["lastError"]) == (1, "IntegrityError: Jammed")
    line = "job workers: running after 1 restart; last error: IntegrityError: Jammed"
    assert line in " ".join(tutti.cli("status").stdout.split())
