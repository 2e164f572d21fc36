"""Starting work from a ticket, with attached files or with a plan of one's own, and its usage."""

import base64
import os
import re
import zipfile
from pathlib import Path

import pytest

from tests.forges.fake import MEMBER, OUTSIDER
from tests.forges.fixtures import forge  # noqa: F401
from tests.harness import plan, task
from tests.images import png
from tests.operating import data, refused, said
from tests.solo.driver import Task, report
from tests.waiting import until
from tutti.forges import Hosting
from tutti.forges.locating import ticket_at
from tutti.sessions.composing import users_words


def attached(turn):
    return re.findall("can read but not change: (.*)", turn["prompt"])


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_a_ticket_brings_its_text_and_its_members_comments(stopped, forge):  # noqa: F811
    forge.adopt(stopped.repo, "trunk")
    stopped.env |= forge.env
    stopped.configure(forges=[forge.hosting])
    tutti = stopped.start()
    ticket = forge.add_ticket("Export CSV", "Use commas.\n## Not a heading", author=OUTSIDER)
    ticket.comments += [forge.comment(f"From {who}", author=who) for who in (MEMBER, OUTSIDER)]
    url = f"{forge.origin}/acme/widgets/issues/1"

    found = data(tutti, "task", "submit", "--ticket", "#1")
    tutti.cli("run", "Only the header", "--ticket", f"{url}#issuecomment-5")

    solo = until(lambda: tutti.turns(session=found["session_id"]))[0]["prompt"]
    (session,) = tutti.get("agent-sessions")["sessions"]
    planner = tutti.turns(session=session["id"])[0]["prompt"]
    assert (found["title"], session["title"]) == ("Export CSV (#1)", "Only the header")
    assert session["ticket"]["url"] == url
    for prompt in solo, planner:
        assert all(each in prompt for each in (url, "Use commas.", "From member"))
        assert not any(each in prompt for each in ("From outsider", "\n## Not"))

    assert users_words(planner) == "Only the header"

    assert "has no ticket 7" in refused(tutti, "run", "--ticket", "7", code=1)
    assert "such as 42" in refused(tutti, "task", "submit", "--ticket", "soon")
    assert "Say what you want" in refused(tutti, "run")
    forge.fail("get_ticket", 401)
    assert forge.token_env in refused(tutti, "run", "--ticket", "1")
    assert len(tutti.get("agent-sessions")["sessions"]) == 1


@pytest.mark.parametrize(
    ("url", "found"),
    [
        ("https://github.com/a/b/issues/4", ("github:https://github.com/a/b", "GITHUB_TOKEN", 4)),
        (
            "https://gitlab.com/a/b/c/-/work_items/5?x",
            ("gitlab:https://gitlab.com/a/b/c", "GITLAB_TOKEN", 5),
        ),
        (
            "https://git.example.com/lab/x/y/-/issues/6",
            ("gitlab:https://git.example.com/lab/x/y", "WORK", 6),
        ),
        ("https://git.example.com/lab.evil/x/y/-/issues/6", None),
        ("https://git.example.com:8443/lab/x/y/-/issues/6", None),
        ("https://github.com@example.com/a/b/issues/4", None),
        ("https://codeberg.org/acme/app/issues/4", None),
    ],
)
def test_a_tickets_address_leads_a_token_only_to_a_public_or_a_named_forge(url, found):
    work = {"origin": "https://git.example.com/lab", "repository": "acme/app", "token_env": "WORK"}
    at = ticket_at(url, [Hosting(provider="gitlab", **work)])
    assert (at and (at[0].identity, at[0].token_env, at[1])) == found


def test_an_attached_file_is_read_by_its_own_work_alone(tutti, tmp_path):
    (log := tmp_path / "my log.txt").write_text("from the log")
    (image := tmp_path / "shot").write_bytes(png())
    (large := tmp_path / "large.bin").write_bytes(bytes(20 * 1024**2))
    submit = ("task", "submit", "--close-on", "never", "--prompt")

    found = data(tutti, *submit, "Look", "--attach", log, "--attach", large)
    mine = Task(tutti, found["task_id"])
    mine.until(state="open")
    path, _ = attached(tutti.turns()[0])
    mine.say(f"cat {path} > copy.txt; ! echo changed >> {path} && {report()}")
    mine.until(state="open", outcome="done")
    assert (found["title"], mine.file("copy.txt")) == ("Look", "from the log")
    assert data(tutti, *submit, f"$ ! cat {path} && {report()}", "--wait")["outcome"] == "done"

    assert "'one' takes no images, and shot is one" in refused(
        tutti, *submit, "x", "--attach", image
    )
    assert "takes no images" in refused(tutti, "run", "x", "--attach", image)
    assert "do not go to workers" in refused(tutti, *submit, "x", "--attach", log, "--label", "gpu")
    with large.open("ab") as file:
        file.write(b"!")
    assert "limit of 20 MiB" in refused(tutti, "run", "x", "--attach", large)
    upload = {"name": "../../.x", "content": base64.b64encode(large.read_bytes()).decode()}
    assert tutti.http("POST", "/v1/attachments", upload).status == 413
    assert tutti.ok("POST", "/v1/attachments", upload | {"content": ""})["name"] == "_x"
    assert len(data(tutti, "task", "list")["tasks"]) == 2

    said(tutti, "backup", tmp_path / "backup.zip")
    assert (
        os.path.relpath(path, tutti.state.root)
        in zipfile.ZipFile(tmp_path / "backup.zip").namelist()
    )
    for folder in tutti.state.attachments.iterdir():
        os.utime(folder, (0, 0))
    said(tutti, "gc", "--apply")
    left = {each.name for each in tutti.state.attachments.glob("*/*")}
    assert left == {"my_log.txt", "large.bin"}


def test_files_reach_the_tasks_of_a_goal_that_is_too_long_to_be_kept_whole(tutti, tmp_path):
    (file := tmp_path / "plan.md").write_text(plan(task("a")))
    (notes := tmp_path / "notes.txt").write_text("Notes")
    outcome = data(tutti, "run", "A long log. " * 6000, "--file", file, "--attach", notes)

    tutti.write("silent")
    execution = tutti.accept(tutti.get(f"workflows/{outcome['workflowId']}"))
    execution.at("initial_schedule")
    execution.command("schedule", task_ids_json='["a"]')

    (path,) = attached(until(lambda: tutti.turns(task="a"))[0])
    assert Path(path).read_text() == "Notes"


def test_a_plan_of_ones_own_is_reviewed_printed_run_and_accounted_for(tutti, tmp_path):
    tutti.commit({".tutti.yaml": "checks: [test ! -e broken]"})
    tutti.write("tokens", "100")
    tutti.write("repair", "rm broken")
    text = plan(task("a", "touch a broken", autoAccept=True), execution={"effect": 80})
    (file := tmp_path / "plan.md").write_text(text)
    (notes := tmp_path / "notes.txt").write_text("Notes")
    assert "No agent has worked here" in said(tutti, "usage")
    assert "no agent 'nobody'" in refused(
        tutti, "run", "--file", "-", input=plan(task("a", agentTargetId="nobody"))
    )
    assert "has no model 'big'" in refused(tutti, "run", "--file", file, "--model", "big")
    assert tutti.get("agent-sessions")["sessions"] == []

    outcome = data(tutti, "run", "--file", file, "--attach", notes)

    assert (outcome["status"], tutti.turns()) == ("pending_review", [])
    assert said(tutti, "plan", "show") == said(tutti, "plan", "show", outcome["sessionId"]) == text
    assert "last revision is number 1" in refused(tutti, "plan", "show", "--revision", "2", code=1)
    session = tutti.get(f"agent-sessions/{outcome['sessionId']}")["session"]
    mode = session["tuttiModeActivation"]["currentRevision"]
    assert (session["title"], mode["effect"]) == ("A plan", 80)

    guiding = {"guidance": True, "attachmentIds": session["attachmentIds"]}
    assert "takes no files" in tutti.send(session["id"], "More", **guiding).message

    tutti.write("silent")
    execution = tutti.accept(tutti.get(f"workflows/{outcome['workflowId']}"))
    (first,) = until(tutti.turns)
    assert "touch a broken" in first["prompt"].partition("Now this has happened")[0]
    tutti.idle(session["id"])
    execution.command("schedule", task_ids_json='["a"]')
    until(lambda: len(tutti.turns(session=session["id"])) == 2)
    tutti.idle(session["id"])
    assert "Now this has happened" not in tutti.turns(session=session["id"])[1]["prompt"]
    assert attached(tutti.turns(task="a")[0]) == attached(first) != []
    assert said(tutti, "plan", "show", execution.id) == text
    issue = tutti.get(f"issues/{execution.id}")
    assert [each["displayName"] for each in issue["contextRefs"]] == ["notes.txt"]
    assert "a" in [each["path"] for each in issue["latestOutputs"]]

    tutti.write("repair", "rm broken")
    data(
        tutti,
        "task",
        "submit",
        "--agent",
        "two",
        "--wait",
        "--prompt",
        f"$ touch b broken; {report()}",
    )
    usage = data(tutti, "usage")

    def parts(row):
        return [(row[p] or {}).get("inputTokens") for p in ("work", "coordination", "repairs")]

    assert (parts(usage), usage["turns"], usage["turnsWithoutCost"]) == ([200, 200, 200], 6, 6)
    assert {row["id"]: parts(row) for row in usage["agents"]} == {
        "one": [100, 200, 100],
        "two": [100, None, 100],
    }
    assert [(row["kind"], row["turns"]) for row in usage["pieces"]] == [("session", 4), ("task", 2)]
    assert sum(row["turns"] for row in usage["days"]) == 6
    assert re.search(r"All +200 +200 +200 +600\n", said(tutti, "usage"))
