import json
import sqlite3
from contextlib import closing

from tests.harness import task
from tests.operating import data, said
from tutti.maintenance.doctor import examine
from tutti.storage.database import Database


def problems(tutti):
    findings = examine(tutti.state, tutti.repo, daemon_runs=False)
    return [f"{each.area}: {each.detail}" for each in findings if each.status == "problem"]


def sql(tutti, statement):
    with closing(sqlite3.connect(tutti.state.database, isolation_level=None)) as connection:
        connection.execute(statement)


def stored(tutti):
    """SQLite's shared memory file is written by readers too."""
    files = (path for path in tutti.state.root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not path.name.endswith("-shm")}


def test_it_finds_what_is_wrong_with_stored_work_and_changes_nothing(tutti):
    tutti.write("silent")
    execution = tutti.run(task("a"))
    execution.until(lambda s: s["activeCheckpoint"]["wakes"][0]["status"] == "turn_settled")
    session, _ = tutti.held_turn()
    assert data(tutti, "doctor")["ok"]
    assert said(tutti, "recover", "--dry-run") == "Nothing failed.\n"
    sql(tutti, "update effects set status = 'failed', last_error = 'Ouch.' where kind = 'watchdog' "
        "and status = 'pending'")  # fmt: skip
    (failed,) = problems(tutti)
    assert "Ouch. Mend that, and run `tutti recover`." in failed
    assert "retry watchdog" in said(tutti, "recover", "--dry-run")
    assert problems(tutti) == [failed]
    assert "retry watchdog" in said(tutti, "recover")
    assert problems(tutti) == []

    tutti.close()
    before = stored(tutti)
    assert said(tutti, "doctor").endswith("No problems.\n")
    assert stored(tutti) == before
    assert tutti.processes() == []

    (revision,) = tutti.state.plans.rglob("*.md")
    revision.chmod(0o600)
    revision.write_text("Changed")
    sql(tutti, "update tasks set body = json_set(body, '$.status', 'running')")
    sql(tutti, "update effects set status = 'done' where kind = 'run_turn_job'")
    sql(tutti, f"update holds set session_id = '{session}'")
    (tutti.repo / ".git").rename(tutti.folder / "moved")
    done = tutti.cli("doctor", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (1, False)
    found = "\n".join(each["detail"] for each in report["findings"] if each["status"] == "problem")
    for expected in (
        f"{revision} was changed after it was proposed",
        "Task 'a' is running, which its Runs contradict",
        "is no longer a Git repository",
        f"A turn of session {session} is running, but no effect carries it on",
        f"Session {execution.source} is needed by {execution.id}",
        f"Session {session} is held by {execution.id}",
    ):
        assert expected in found

    sql(tutti, "update tasks set body = json_set(body, '$.status', 'odd')")
    assert "A stored Task cannot be read" in problems(tutti)[0]


def test_it_copes_with_a_missing_older_newer_or_damaged_database(stopped):
    database = stopped.state.database
    assert problems(stopped) == []
    assert [path.name for path in stopped.state.root.iterdir()] == ["config.yaml"]

    Database(database).close()
    sound = database.read_bytes()
    sql(stopped, "delete from _sqlite_migrations where name = 'plans_and_executions'")
    older = database.read_bytes()
    assert "older than this Tutti" in examine(stopped.state, stopped.repo, False)[-1].detail
    assert database.read_bytes() == older
    sql(stopped, "update _sqlite_migrations set name = 'from_the_future' where id = 1")
    assert "newer Tutti (from_the_future)" in problems(stopped)[0]

    for damaged in (b"Not a database" * 100, sound[:-8192], sound[:-4096] + b"\xff" * 4096):
        database.write_bytes(damaged)
        (problem,) = problems(stopped)
        assert "is damaged" in problem
        assert "tutti restore" in problem

    database.unlink()
    stopped.state.identity.parent.mkdir()
    stopped.state.identity.touch()
    assert "is missing" in problems(stopped)[0]


def test_it_names_the_fault_in_settings_agents_and_git(stopped):
    stopped.configure(
        agents={"gone": {"provider": "acp", "command": ["nowhere"]}}, defaultAgent="x"
    )
    (stopped.repo / ".tutti.yaml").write_text("check: [make]")
    done = stopped.cli("doctor", env={"PATH": str(stopped.script)})
    assert done.returncode == 1
    for expected in ("problem  Git", "`nowhere` was not found", "no agent 'x'", "Problems: 4."):
        assert expected in done.stdout

    stopped.configure(limits={"runsPerWorkspace": 0})
    assert [each.partition(":")[0] for each in problems(stopped)] == ["Config", "Project"]
