"""`sync` and `takeover` with the real Codex and Claude Code, driven by the fake model."""

import json
import re
from pathlib import Path

import pexpect
import pytest

from tests import runtimes
from tests.fake_model import FakeModel, Mcp, Shell, Text
from tests.landing.driver import CALLS_RESOLVE, Result
from tests.operating import shell_steps
from tests.solo.driver import TASKS, Task
from tests.terminal import Terminal
from tests.waiting import until

pytestmark = pytest.mark.timeout(600)

SCRIPTS = {"FIRST-ORDER": "echo old > calls", "Repair your work.": "echo new > calls"}
REPORT = Mcp("report", {"result-json": json.dumps({"outcome": "done", "summary": "Did it."})})


def model_for(steps):
    """It obeys the latest order that it knows, reports, and stops."""

    def reply(request):
        said = json.dumps(request.body)
        if not request.tools:
            return Text("Untitled")
        if "MY-OWN-WORDS" in said:
            return Text("HEARD-YOU" if "FIRST-ORDER" in said else "WHO-ARE-YOU")
        order = [each for each in SCRIPTS if each in said][-1]
        left = steps.setdefault(order, [Shell(SCRIPTS[order]), REPORT])
        return left.pop(0) if left else Text("FINISHED-ALL")

    return FakeModel(reply)


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_the_conversation_goes_on_through_a_sync_and_in_the_agents_own_program(stopped, name):
    tutti = stopped
    tutti.commit({".tutti.yaml": shell_steps(checks=CALLS_RESOLVE), "names": "old\n"})
    with model_for({}) as model:
        agent = runtimes.ALL[name](tutti.folder, model.url)
        tutti.configure(agents={name: agent.model_dump(exclude_defaults=True)})
        tutti.start()
        new = {"workspace_id": tutti.workspace_id, "request_id": "1", "close_policy": "done"}
        new |= {"prompt": "FIRST-ORDER", "agent": name, "permission_mode": "full-access"}
        task = Task(tutti, tutti.ok("POST", TASKS, new)["task_id"])
        task.until(state="closed")
        result = Result(tutti, task.id)
        tutti.commit({"names": "new\n"})
        result.do("sync")
        repair = next(r for r in model.requests if "Repair your work." in json.dumps(r.body))
        assert "FINISHED-ALL" in json.dumps(repair.body)

        directory = Path(result.ended(result.begin("takeover"), "lent")["directory"])
        if name == "claude":
            trusted = {str(directory): {"hasTrustDialogAccepted": True}}
            settings = {"hasCompletedOnboarding": True, "projects": trusted}
            Path(agent.env["CLAUDE_CONFIG_DIR"], ".claude.json").write_text(json.dumps(settings))
        terminal = Terminal(tutti, "takeover", task.id[:8])
        terminal.child.timeout = 120
        shown(terminal, "FINISHED-ALL")
        assert result.post("land").refusal == (409, "result_busy")
        terminal.child.send("MY-OWN-WORDS")
        shown(terminal, "WORDS")
        until(lambda: enter_and_see(terminal, "HEARD-YOU"))
        (directory / "calls-mine").write_text("missing\n")
        terminal.child.send("/exit")
        shown(terminal, "exit")
        until(lambda: enter_and_see(terminal, "did not pass"))
        assert terminal.exit_status() == 1

    assert task.file("calls-mine") == "missing"
    assert result.get()["verdict"]["commit"] == tutti.git("rev-parse", result.branch)


def shown(terminal, text):
    """As a person at a terminal would wait for it, who trusts the folder."""
    questions = {"\x1b[6n": "\x1b[1;1R", "\x1b[c": "\x1b[?1;2c"}
    while asked := terminal.child.expect([text, *map(re.escape, questions), "(?i)trust"]):
        terminal.child.send([*questions.values(), "\r"][asked - 1])


def sees(terminal, text):
    return not terminal.child.expect([text, pexpect.TIMEOUT], timeout=0.5)


def enter_and_see(terminal, text):
    terminal.child.send("\r")
    return sees(terminal, text)
