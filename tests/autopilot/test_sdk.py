"""The examples of docs/sdk.md, and what a custom workflow can count on."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.agents.test_own_adapter import install
from tests.autopilot.pilot import steps
from tests.waiting import until
from tutti.client import Client, Failure

PAGE = (Path(__file__).parents[2] / "docs/sdk.md").read_text()

FLOWS = """
import os, sys, time
from pathlib import Path
from tutti.sdk import Failed, Stage

def log(word):
    with Path(os.environ["SCRIPT"], "ran").open("a") as file:
        print(word, file=file)

def flow(ops):
    title = ops.step("title", lambda attempt: attempt.ticket.title)
    {"durable": durable, "exits": exits, "forgets": forgets, "cheats": cheats}[title](ops)

def durable(ops):
    assert ops.step("first", lambda _: log("first") or {"pair": (1, 2)}) == {"pair": [1, 2]}
    try:
        ops.step("failing", lambda _: log("failing") or 1 / 0)
    except Failed as failure:
        assert "ZeroDivisionError" in str(failure)
    ops.step("slow", slow)
    ops.complete()

def slow(attempt):
    log("slow")
    while not Path(os.environ["SCRIPT"], "go").exists():
        time.sleep(0.05)

def exits(ops):
    sys.exit(3)

def forgets(ops):
    pass

def cheats(ops):
    ops.prepare()
    ops.step("edit", lambda a: Path(a.snapshot.folder, "a").write_text("a"), writes=True)
    ops.validate()
    ops.step("edit", lambda a: Path(a.snapshot.folder, "a").write_text("b"), writes=True)
    ops.commit()
"""


def test_the_examples_work_together(pilot, forge, monkeypatch):
    tutti, folder = pilot.tutti, pilot.config.parent
    examples = re.findall(r"```python\n(# (\w+\.py)\n.*?)```", PAGE, re.DOTALL)
    assert len(examples) == PAGE.count("```python")
    for code, name in examples:
        (folder / name).write_text(code)
    pilot.configure(**yaml.safe_load(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1]))
    safe = forge.add_ticket("Bug: one", "custom: echo SAFE")
    failing = forge.add_ticket("Bug: two", "implement: false")
    forge.add_ticket("A wish")

    monkeypatch.setenv("PATH", tutti.env["PATH"])
    client = Client(tutti.state.root)
    assert [each.id for each in client.run(pilot.config)] == ["widgets"]
    for event in client.events(follow=True):
        if (event.kind, event.status) == ("attempt", "failed"):
            break
    done = client.attempt(str(safe.number))
    assert (done.status, done.invocations[1].name) == ("completed", "audit")
    assert (folder / "published-1.txt").read_text() == f"{done.commit} {done.request.url}\n"
    assert tutti.git("rev-parse", "latest") == done.commit == done.review.head
    assert [each.name for each in client.logs(done.id)][:2] == ["implement", "audit"]
    with pytest.raises(Failure, match="is completed"):
        client.retry(done.id)

    failing.body = "custom: echo It prints the key."
    command = [sys.executable, "retry_once.py"]
    said = [subprocess.check_output(command, cwd=folder, env=tutti.env, text=True) for _ in "12"]
    assert said == ["Retrying #2\n", ""]
    assert pilot.ends(failing, "blocked")["reason"].startswith("The audit objects: It prints")
    assert [each.ticket_number for each in client.attempts("widgets")] == [2, 2, 1]
    sequences = [each.sequence for each in client.events()]
    assert sequences == list(range(1, client.cursor() + 1))
    controls = client.pause, client.resume, client.poll, client.withdraw
    assert [control("widgets").status for control in controls] == [
        *("paused", "watching", "watching", "stopped")
    ]


def test_finished_steps_never_run_again_and_changed_ones_block(pilot, forge):
    tutti, flows = pilot.tutti, pilot.config.with_name("flows.py")
    flows.write_text(FLOWS)
    settings = {"workflow": "flows.py:flow", "concurrency": 4}
    pilot.run(**settings)

    def ran():
        return (tutti.script / "ran").read_text().split() if (tutti.script / "ran").exists() else []

    def restart_during_slow_step(change):
        (tutti.script / "go").unlink(missing_ok=True)
        ticket, before = forge.add_ticket("durable"), len(ran())
        pilot.poll()
        until(lambda: len(ran()) == before + 3)
        tutti.kill()
        change()
        tutti.write("go")
        tutti.start()
        return ticket

    exits, forgets, cheats = map(forge.add_ticket, ("exits", "forgets", "cheats"))
    pilot.poll()
    assert re.match(
        r"SystemExit: 3 \(.*flows.py, line \d+\)", pilot.ends(exits, "failed")["reason"]
    )
    assert "without calling complete()" in pilot.ends(forgets, "failed")["reason"]
    assert "have not passed validate()" in pilot.ends(cheats, "failed")["reason"]

    survivor = pilot.ends(restart_during_slow_step(lambda: None), "completed")
    assert steps(survivor) == ["title", "first", "failing", "slow", "complete"]
    assert ran() == ["first", "failing", "slow", "slow"]

    renamed = restart_during_slow_step(lambda: flows.write_text(FLOWS.replace('"first",', '"1",')))
    assert "Step 2 was 'first'" in pilot.ends(renamed, "blocked")["reason"]
    older = restart_during_slow_step(lambda: pilot.configure(workflowVersion="2", **settings))
    assert "workflowVersion '', which is now '2'" in pilot.ends(older, "blocked")["reason"]
    assert len(ran()) == 10


def test_an_agent_of_the_users_own_takes_a_stage_with_its_skills(pilot):
    tutti = pilot.tutti
    install(tutti, "cat >/dev/null; exit 5")
    (skill := tutti.folder / "careful/SKILL.md").parent.mkdir()
    skill.write_text("Take care.")
    stages = {"implementation": {"skills": [str(skill)]}}
    pilot.run(agent={"agentTargetId": "listing", "model": "big"}, stages=stages)

    attempt = pilot.ends(pilot.take(), "failed")

    (invocation,) = attempt["invocations"]
    assert "It exited with 5." in attempt["reason"]
    assert (invocation["contextTokens"], invocation["conversationId"]) == (9000, "talk-1")
    assert f"Skills: ['{skill.parent}']" in [m["text"] for m in tutti.messages(invocation["id"])]
