from pathlib import Path

from tests.harness import task, wait_for_file
from tests.operating import (
    as_printed,
    data,
    refused,
    rows,
    said,
    shell_steps,
    statuses,
    written_issue,
)
from tests.terminal import Terminal
from tests.waiting import until

CLEAR_SCREEN = "\x1b[2J"


def test_an_execution_is_watched_steered_and_archived(tutti):
    tutti.commit({".tutti.yaml": shell_steps(checks="echo 1 test failed; test ! -e a.txt")})
    tutti.write("tokens", "1200")
    execution = written_issue(
        tutti,
        task("a", r"printf '\tone\033[2J\n' | tee a.txt; echo two > z.txt", title="[red]Bold[/]"),
        task("b", f"echo half > b.txt; {wait_for_file('never')}"),
        task("c", wait_for_file("never"), after=["a"]),
    )
    id = execution.id[:4]
    execution.until(lambda found: any(each["on"] == "user" for each in found["waitingFor"]))
    until(lambda: tutti.turns(task="b"))

    assert rows(said(tutti, "execution", "list"))[1].startswith(
        f"{execution.id[:8]} Ready for review 0/3"
    )
    assert said(tutti, "execution", "pause", id).startswith("Paused")
    (working, paused) = data(tutti, "execution", "why", id)["waitingFor"]
    assert "echo half" in as_printed(tutti, working["command"].replace(" -f", ""))
    as_printed(tutti, paused["command"])
    why = rows(said(tutti, "execution", "why", id))
    assert why[-3].startswith("Ready for review on you for ")
    assert why[-2] == "Task 'a' waits to be accepted or reworked. Failing checks: checks."
    as_printed(tutti, why[-1].removeprefix("Open the task: "))

    shown = said(tutti, "execution", "show", id)
    assert CLEAR_SCREEN not in shown
    assert {
        "a Accepted, not green one [red]Bold[/]",
        "failed checks (passes on the base)",
        "1 test failed",
        "Changes 2 files, +2 -0",
        "Repair 1, of “checks”: the agent changed nothing. 1,200 tokens",
        "Usage 2,400 tokens",
    } <= set(rows(shown))
    patch = ("execution", "diff", id, "--path", "a.txt")
    assert "+ one\ufffd[2J" in Terminal(tutti, *patch).until("git diff")
    assert said(tutti, *patch).endswith(f"+\tone{CLEAR_SCREEN}\n")
    assert CLEAR_SCREEN in data(tutti, "execution", "diff", id)["text"]
    unknown = refused(tutti, "execution", "diff", id, "--task", "x")
    assert f"no task 'x'. Run `tutti execution show {id}`" in unknown
    assert "independent review" in refused(tutti, "execution", "self-review", id, code=1)

    until(lambda: (Path(execution.runs()["b"]["worktree"]) / "b.txt").exists())
    assert data(tutti, "execution", "cancel", id) == {"canceledRunCount": 2}
    execution.post("archive", {"requestId": "first", "reason": "From elsewhere"})
    assert said(tutti, "execution", "archive", id) == "Archived: From elsewhere\n"
    assert statuses(execution.snapshot()) == {"a": "completed", "b": "canceled", "c": "canceled"}
    stat = said(tutti, "execution", "diff", id, "--task", "b", "--stat")
    assert rows(stat) == ["b.txt +1 -0", "1 file, +1 -0"]
    assert "it is archived" in said(tutti, "execution", "why", id)

    tutti.repo.rename(tutti.folder / "moved")
    found = data(tutti, "execution", "show", id, cwd=tutti.folder)
    assert (found["result"], len(found["runs"])) == (None, 3)
    assert str(tutti.repo) in found["resultError"]


def test_the_commands_that_why_prints_move_a_planned_execution_on(tutti):
    tutti.write("verdict", "none")
    execution = tutti.run(task("a"), review={"mode": "independent", "agentTargetId": "two"})

    def users_command():
        found = execution.until(lambda s: [each["on"] for each in s["waitingFor"]] == ["user"])
        return found["waitingFor"][0]["command"]

    self_review = users_command()
    tutti.idle(execution.source)
    assert "tutti session send" in refused(
        tutti, "issue", "update", execution.id, "--title", "x", code=1
    )
    assert "Nothing was deleted" in refused(tutti, "session", "delete", "--all", code=1)
    assert said(tutti, "session", "mode", execution.source[:6], "off") == "Tutti Mode is now off.\n"
    as_printed(tutti, self_review)
    as_printed(tutti, users_command())
    execution.reaches("completed")

    short_id = self_review.split()[-1]
    note = "Note switched to self review: The independent review failed."
    assert note in rows(said(tutti, "execution", "show", short_id))
    sessions = rows(said(tutti, "session", "list", "--hidden"))
    (reviewer,) = [row.split()[0] for row in sessions if " reviewer " in row]
    assert data(tutti, "session", "show", reviewer)["session"]["role"] == "reviewer"
    operation = data(tutti, "execution", "archive", short_id, "--reason", "Shipped")
    assert (operation["status"], operation["reason"]) == ("completed", "Shipped")


def test_try_gives_a_set_up_worktree_that_tutti_then_leaves_alone(tutti):
    setup = 'test ! -e "$SCRIPT/broken" && echo set up | tee -a built'
    project = shell_steps(setup=setup) + "copy: [.env]\n"
    tutti.commit({".tutti.yaml": project, ".gitignore": ".env\nbuilt\n"})
    (tutti.repo / ".env").write_text("KEY=1")
    execution = written_issue(tutti, task("a", autoAccept=True))
    execution.reaches("completed")
    tutti.commit({".tutti.yaml": shell_steps(setup="touch later")})

    tutti.write("broken")
    assert "exited with status 1" in refused(tutti, "try", execution.id, code=1)
    (tutti.script / "broken").unlink()
    folder = Path(said(tutti, "try", execution.id).strip())
    (folder / "a.txt").write_text("Mine")
    said(tutti, "gc", "--apply")
    assert data(tutti, "try", execution.id)["path"] == str(folder)
    of_task = Path(said(tutti, "try", execution.id, "--task", "a").strip())
    said(tutti, "issue", "delete", execution.id)

    def files(folder):
        return [(folder / name).read_text() for name in ("a.txt", ".env", "built")]

    assert files(folder) == ["Mine", "KEY=1", "set up\n"]
    assert files(of_task) == ["a\n", "KEY=1", "set up\n"]
    assert not (folder / "later").exists()
    tutti.git("worktree", "remove", str(of_task))
