"""Whole plans with the real runtimes, driven by the fake model."""

import json
import re
import shlex
import socketserver
import threading
import time
from collections import Counter

import pytest

from tests import runtimes
from tests.fake_model import (
    FakeModel,
    Mcp,
    Shell,
    Text,
    expired_login,
    in_order,
    outage,
    overflow,
    usage_limit,
)
from tests.harness import Execution, plan, task
from tests.operating import environment
from tests.waiting import until
from tutti.agents.adapters.common import FORGOTTEN
from tutti.demo.stdio_agent import commands

pytestmark = pytest.mark.timeout(600)

REPORT = Mcp("report", {"result-json": '{"outcome": "done", "summary": "Said over MCP."}'})


def strings(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings(each)
    elif isinstance(value, str):
        yield value


def as_tool(command):
    words = [word for word in shlex.split(command)[1:] if word != "--json"]
    first_flag = next(index for index, word in enumerate(words) if word.startswith("--"))
    flags = words[first_flag:]
    arguments = {name[2:]: value for name, value in zip(flags[::2], flags[1::2], strict=True)}
    return Mcp("_".join(words[:first_flag]).replace("-", "_"), arguments)


class Obedient:
    """A model that does what the latest prompt asks, one step a call, and then says so."""

    def __init__(self, planning, call, repair="true", after_a_task=()):
        self._after_a_task = after_a_task
        self._planning, self._call, self._repair, self._steps = planning, call, repair, Counter()

    def __call__(self, request):
        if not request.tools:
            return Text("Untitled")
        marks = (
            "<!-- TUTTI_MODE_CHECKPOINT_WAKE",
            "## Your task:",
            "You are the independent",
            "THE GOAL",
            "Repair your work.",
        )
        prompt = [text for text in strings(request.body) if any(mark in text for mark in marks)][-1]
        offered = commands(prompt)
        if script := re.search(r"## Your task: .*\n\n\$ (.*)", prompt):
            steps = [Shell(script[1]), *self._after_a_task]
        elif "Repair your work." in prompt:
            steps = [Shell(self._repair)]
        elif "verdict" in offered:
            steps = [self._call(offered["verdict"].replace("VERDICT", "goal_satisfied"))]
        elif offered:
            steps = [
                self._call(
                    next(
                        offered[v] for v in ("complete", "schedule", "acknowledge") if v in offered
                    )
                )
            ]
        else:
            steps = self._planning
        self._steps[prompt] += 1
        return [*steps, Text("Done.")][min(self._steps[prompt] - 1, len(steps))]


@pytest.fixture
def start(stopped):
    def start(model, *names, **settings):
        agents = {
            name: runtimes.ALL[name](stopped.folder, model.url).model_dump() for name in names
        }
        stopped.configure(agents=agents, **settings)
        return stopped.start()

    return start


@pytest.fixture
def proxy():
    """Refuses every request, and keeps its first line in `asked`."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            server.asked.append(self.rfile.readline())
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.daemon_threads = [], True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def accept_proposal(tutti, planner="codex", **fields):
    """The planner gets no permission mode, as with `tutti run`."""
    session = tutti.open_session("THE GOAL", agentTargetId=planner, permissionModeId="", **fields)
    assert tutti.idle(session)[0]["outcome"] == "completed"
    workflows = tutti.get(f"workflows?sourceSessionId={session}")["workflows"]
    assert workflows, tutti.messages(session)
    return tutti.accept(workflows[0])


def test_codex_plans_through_its_shell_does_the_tasks_and_completes(start):
    text = plan(task("a"), task("b", "cp a.txt b.txt", after=["a"], permissionModeId="auto"))
    propose = f"printf %s {shlex.quote(text)} | tutti plan propose --request-id 1 --file -"
    with FakeModel(Obedient([Shell(propose)], Shell)) as model:
        tutti = start(model, "codex")
        execution = accept_proposal(tutti)
        execution.reaches("completed")
        tutti.idle(execution.source)

    assert execution.files() == {"README.md": "Hello", "a.txt": "a", "b.txt": "a"}
    assert model.requests[0].mentions("<tutti-host-context")
    assert "tutti-host-context" not in json.dumps(tutti.messages(execution.source))
    # Two Runs and four wakes, each with two model calls.
    usage = tutti.get(f"tutti-executions/{execution.id}/result")["usage"]
    assert (usage["inputTokens"], usage["costUsd"]) == (1200, None)


def test_codex_mends_a_conflict_and_a_red_check_knowing_what_it_did_before(start):
    scripts = {name: f"echo {name} >> log.txt" for name in "ab"} | {"c": "echo broken > c.txt"}
    text = plan(*(task(name, script) for name, script in scripts.items()))
    planning = [Mcp("plan_propose", {"content": text, "request-id": "1"})]
    mend = r"sed -i '/^[<=>]\{7\}/d; s/broken/mended/' *.txt"
    with FakeModel(Obedient(planning, as_tool, mend)) as model:
        tutti = start(model, "codex")
        checks = """checks: ["sh -c '! grep broken *.txt'"]"""
        tutti.commit({".tutti.yaml": checks, "log.txt": "start\n"})
        execution = accept_proposal(tutti)
        done = execution.reaches("completed")

    files = execution.files()
    assert (sorted(files["log.txt"].split()), files["c.txt"]) == (["a", "b", "start"], "mended")
    assert [each["status"] for each in done["tasks"]] == ["completed"] * 3
    assert sorted(len(run["repairs"]) for run in execution.runs().values()) == [0, 1, 1]
    repairing = [each for each in model.requests if each.mentions("Repair your work.")]
    assert {each.mentions("## Your task:") for each in repairing} == {True}


def test_one_plan_runs_on_all_five_agents_whose_calls_to_tutti_pass_by_a_proxy(start, proxy):
    url = f"http://127.0.0.1:{proxy.server_address[1]}"
    shell = dict.fromkeys(["http_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"], url)
    shell["NOT_TEXT"] = "\udcff"  # which would crash Copilot
    names = list(runtimes.ALL)
    review = {"mode": "independent", "agentTargetId": "claude"}
    text = plan(*(task(name, agentTargetId=name) for name in names), review=review)
    planning = [
        Shell("touch by-the-planner"),
        Mcp("plan_propose", {"content": text, "request-id": "1"}),
    ]
    tell = 'echo "$http_proxy" > "proxy-of-$TUTTI_TASK_ID"'
    with FakeModel(Obedient(planning, as_tool, after_a_task=[Shell(tell), REPORT])) as model:
        tutti = start(model, *names)
        execution = accept_proposal(tutti, environment=environment(**shell))
        done = execution.until(
            lambda found: found["execution"]["status"] == "completed", seconds=500
        )

    written = {f"{name}.txt": name for name in names} | {f"proxy-of-{name}": url for name in names}
    assert execution.files() == {"README.md": "Hello"} | written
    assert all("Said over MCP." in json.dumps(run) for run in execution.runs().values())
    assert [line for line in proxy.asked if b"127.0.0.1" in line] == []
    assert [each["verdict"] for each in done["execution"]["reviews"]] == ["goal_satisfied"]
    assert tutti.git("status", "--porcelain") == ""
    assert all(run["usage"]["inputTokens"] for run in execution.runs().values())


def test_gemini_plans_works_with_the_chosen_model_and_reports(start):
    text = plan(task("a", model="gemini-2.5-pro"))
    planning = [Mcp("plan_propose", {"content": text, "request-id": "1"})]
    with FakeModel(Obedient(planning, as_tool, after_a_task=[REPORT])) as model:
        tutti = start(model, "gemini")
        execution = accept_proposal(tutti, "gemini")
        execution.until(lambda found: found["execution"]["status"] == "completed", seconds=400)

    assert execution.files() == {"README.md": "Hello", "a.txt": "a"}
    assert "Said over MCP." in json.dumps(execution.runs())
    working = [each for each in model.requests if each.tools and each.mentions("## Your task:")]
    assert {each.body["model"] for each in working} == {"gemini-2.5-pro"}


def test_a_turn_outlasts_an_outage_and_the_one_after_an_overflow_starts_afresh(start):
    with FakeModel(in_order(Shell("echo before-the-outage"), outage(503), Text("Done."))) as model:
        tutti = start(model, "codex")
        session = tutti.open_session("Work", agentTargetId="codex")
        assert [turn["outcome"] for turn in tutti.idle(session)] == ["completed"]
        assert model.requests[-1].mentions("before-the-outage")

        model.play(overflow("responses"), Text("Done."))
        for text in ("Too much", "Again"):
            tutti.cli("session", "send", session, text)
            turns = tutti.idle(session)

    assert sorted(turn["outcome"] for turn in turns) == ["completed", "completed", "failed"]
    assert not model.requests[-1].mentions("before-the-outage")
    assert model.requests[-1].mentions(FORGOTTEN)


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_a_run_waits_out_a_login_and_a_usage_limit_in_one_conversation(start, name):
    with FakeModel(in_order(Shell("echo kept > early.txt"), then=expired_login())) as model:
        tutti = start(model, name)
        created = tutti.ok(
            "POST", "issues-from-document", {"content": plan(task("a", autoAccept=True))}
        )
        execution = Execution(tutti, created["issue"]["issueId"])

        (item,) = until(lambda: tutti.get("/v1/inbox")["items"])
        assert (item["kind"], item["command"]) == ("login", f"tutti agent resume {name}")
        assert item["what"].count("login` in a terminal") == 1
        availability = tutti.invoke("agent list").body["agents"][0]["availability"]
        assert (availability["status"], availability["reasonCode"]) == ("paused", "login")

        model.play(then=usage_limit(int(time.time()) + 3600))
        assert tutti.cli("agent", "resume", name).stdout == "Turns resumed: 1.\n"
        execution.until(lambda found: [wait["on"] for wait in found["waitingFor"]] == ["provider"])
        turn = tutti.get(f"agent-sessions/{item['sessionId']}")["session"]["activeTurn"]
        assert 3000 < turn["providerWait"]["untilUnixMs"] / 1000 - time.time() <= 3600

        model.play(
            Shell("cp early.txt late.txt"), Text("I hit a rate limit, 429, but all is done.")
        )
        tutti.cli("agent", "resume", name)
        execution.reaches("completed")

    assert model.requests[-1].mentions("echo kept > early.txt")
    assert len(tutti.idle(item["sessionId"])) == 1
    until(lambda: execution.files().get("late.txt") == "kept")
