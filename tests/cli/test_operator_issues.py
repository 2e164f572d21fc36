import json
import subprocess
import sys

from tests.harness import Execution, plan, task
from tests.operating import as_printed, data, refused, rows, said, statuses
from tutti.cli import listing
from tutti.cli.client import Client


def test_a_written_plan_runs_and_its_tasks_are_edited_reworked_and_accepted(tutti):
    (tutti.repo / "draft.txt").write_text("Uncommitted\n")
    text = plan(task("a/é b", "cp draft.txt a.txt"), task("later", after=["a/é b"]))
    (file := tutti.folder / "plan.md").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    created = data(tutti, "issue", "create", "--file", str(file), "--agent", "two", "--wip")
    execution = Execution(tutti, created["issue"]["issueId"])
    id = created["issue"]["shortId"]

    def on_task(verb, *args):
        return said(tutti, "issue", "task", verb, id, *args)

    def accept_command():
        found = execution.until(lambda s: [each["on"] for each in s["waitingFor"]] == ["user"])
        return found["waitingFor"][0]["command"]

    on_task("create", "--id", "extra", "--title", "More", "--after", "later", "--auto-accept")
    on_task("update", "extra", "--priority", "HIGH", "--no-auto-accept", "--after", "a/é b")
    extra = data(tutti, "issue", "task", "get", id, "extra")["task"]
    assert (extra["title"], extra["priority"], extra["autoAccept"]) == ("More", "high", False)
    assert "extra Not started one a/é b More" in rows(on_task("list"))
    assert "cycle" in refused(tutti, "issue", "task", "update", id, "later", "--after", "later")
    on_task("delete", "extra")
    on_task("delete", "later")

    accept_command()
    on_task("rework", "a/é b", "--feedback", "Once more, with feeling")
    command = accept_command()
    assert "Once more, with feeling" in tutti.turns(agent="two")[1]["prompt"]
    shown = on_task("get", "a/é b")
    assert shown.count("1 file, +1 -0") == 2
    assert "+Uncommitted" in as_printed(tutti, shown.partition("Its changes: ")[2])
    as_printed(tutti, command)
    assert statuses(execution.reaches("completed")) == {"a/é b": "completed"}


def test_issues_are_made_listed_changed_and_deleted(tutti, monkeypatch):
    assert "--title" in refused(tutti, "issue", "create")
    assert "only --file" in refused(tutti, "issue", "create", "--file", "-", "--title", "x")
    assert "schema" in refused(tutti, "issue", "create", "--file", "-", input="---\na: 1\n---\nx")
    assert "nope" in refused(tutti, "issue", "create", "--title", "x", "--base", "nope")
    tasks = json.dumps([{"taskId": "a", "title": "Do a"}])
    flags = ["--topic-id", "old", "--planning-source", "traditional_plan", "--tasks-json", tasks]
    said(tutti, "issue", "create-from-plan", "--title", "First", *flags)
    id = data(tutti, "issue", "create", "--title", "Second")["issue"]["shortId"]
    said(tutti, "issue", "update", id, "--title", "Renamed", "--content", "Why")
    assert {"Renamed", "Why", "State Needs your decision"} <= set(
        rows(said(tutti, "issue", "get", id))
    )

    def titles(*flags, **options):
        found = data(tutti, "issue", "list", *flags, **options)
        return [each["title"] for each in found["issues"]], found["hasMore"]

    assert titles("--limit", "1") == (["Renamed"], True)
    assert titles("--topic", "old") == (["First"], False)
    assert titles(cwd=tutti.script) == ([], False)
    assert titles("--everywhere", "--limit", "0", cwd=tutti.script) == (["Renamed", "First"], False)
    monkeypatch.setattr(listing, "PAGE", 1)
    path = f"/v1/workspaces/{tutti.workspace_id}/issues"
    assert listing.read_pages(Client(tutti.state), path, "issues") == tutti.get("issues")["issues"]

    said(tutti, "issue", "delete", id)
    gone = tutti.cli("issue", "get", id, "--json")
    assert (gone.returncode, json.loads(gone.stdout)["error"]["reasonCode"]) == (1, "not_found")


def test_the_group_that_agents_call_imports_nothing_slow():
    code = "import sys, tutti.cli.commands.issue; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "tutti.cli.commands.issue_task" in loaded
    assert not {"rich", "pydantic", "tornado"}.intersection(loaded)
