"""Whatever holds work up is shown, names who must act, and can be moved on."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.harness import plan, task, wait_for_file
from tests.operating import data, fake_desktop, refused, said, shell_steps
from tests.solo.driver import submit
from tests.terminal import Terminal
from tests.waiting import until
from tutti.server.pool import THREADS

PROPOSE = '$ tutti plan propose --request-id 1 --file "$SCRIPT/plan.md"'


def needs(tutti, *labels):
    def listed():
        items = tutti.get("/v1/inbox")["items"]
        return [each["label"] for each in items] == list(labels) and [*items, None]

    return until(listed)[0]


def take(tutti, item, kind, text=""):
    (action,) = (each for each in item["actions"] if each["kind"] == kind)
    body = action | {"shownWith": item["subject"], "waitId": item["id"], "text": text}
    return tutti.http("POST", "/v1/actions", body)


def test_a_planning_turn_that_fails_waits_for_the_user_also_after_feedback(tutti):
    session = tutti.open_session(PROPOSE)
    failed = needs(tutti, "Needs you")
    assert "Its turn failed." in failed["text"]
    assert [each["label"] for each in failed["actions"]] == ["Try again", "Reply", "Dismiss"]
    assert take(tutti, failed, "reply").refusal == (400, "malformed_request")

    tutti.write("plan.md", plan(task("a")))
    assert take(tutti, failed, "retry_turn").status == 200
    assert take(tutti, failed, "retry_turn").refusal == (409, "progress_conflict")
    needs(tutti, "Waits for your review")
    assert len(tutti.idle(session)) == 2

    (workflow,) = tutti.get(f"workflows?sourceSessionId={session}")["workflows"]
    tutti.decide(workflow, "rejected", reason="Smaller")
    stuck = needs(tutti, "Needs you")
    assert stuck["text"].startswith("The planner sent no new revision. Its turn failed.")
    said(tutti, "session", "retry", session[:8])
    until(lambda: needs(tutti, "Needs you")["id"] != stuck["id"])
    said(tutti, "session", "dismiss", session[:8])
    needs(tutti)
    assert tutti.get(f"/v1/progress/plan/{stuck['workflowId']}")["label"] == "Canceled"
    assert "waits for no reply" in refused(tutti, "session", "dismiss", session[:8], code=1)


def test_a_question_at_a_wake_is_printed_and_answered_by_typing(tutti):
    tutti.write("silent", "Shall I start with the parser?")
    execution = tutti.run(task("a", f"{wait_for_file('go')}; touch a"))
    asked = needs(tutti, "Waits for your reply")
    assert asked["text"].endswith("It said: Shall I start with the parser?")
    assert asked["text"] in " ".join(said(tutti, "execution", "why", execution.id).split())

    terminal = Terminal(tutti, "attach", execution.source)
    terminal.until("Shall I start with the parser?")
    terminal.until("Type to talk to the planner.")
    terminal.child.send("Y")
    terminal.answer("To the planner: Y", "es, do")
    terminal.until("Heard: Yes, do")
    os.remove(tutti.script / "silent")
    terminal.until("Type to talk to the planner.")
    terminal.child.sendline("/wake")
    terminal.until("started on one")
    terminal.child.sendline("How far are you?")
    terminal.until("Heard: How far are you?")
    tutti.write("go")
    terminal.until("Done: A plan")
    assert terminal.exit_status() == 0
    needs(tutti)


def test_setup_and_a_frozen_agent_are_told_from_work(stopped):
    shown = fake_desktop(stopped)
    timers = {"silenceSeconds": 1, "recoveryScanSeconds": 0.2}
    stopped.configure(timers=timers, notifications={"desktop": True})
    stopped.commit({".tutti.yaml": shell_steps(setup=wait_for_file("set-up"))})
    tutti = stopped.start()
    solo = submit(tutti, "true", prompt="stream 20")
    path = f"/v1/progress/task/{solo.id}"
    setup = tutti.get(path)
    assert (setup["status"], setup["label"]) == ("running", "Setting up")
    assert "Setting up  on Tutti for " in said(tutti, "task", "status", solo.id)

    # More clients wait than there are threads, and others are still served.
    with ThreadPoolExecutor(THREADS + 10) as pool:
        wanted = f"{path}?revision={setup['revision']}&waitSeconds=60"
        waiting = [pool.submit(tutti.get, wanted) for _ in range(THREADS + 10)]
        until(lambda: len(psutil.Process(tutti.daemon.pid).net_connections()) > len(waiting))
        assert tutti.get("/v1/inbox")["items"] == []
        assert not any(each.done() for each in waiting)
        tutti.write("set-up")
        assert setup["revision"] not in {each.result()["revision"] for each in waiting}

    pid = until(tutti.turns)[0]["pid"]
    os.kill(pid, signal.SIGSTOP)
    until(lambda: "has said and done nothing" in shown())
    frozen = data(tutti, "task", "status", solo.id)["progress"]
    assert (frozen["status"], frozen["label"]) == ("waiting", "No activity")
    silence, working = frozen["waits"]
    assert silence["since"] == working["lastActivity"]
    os.kill(pid, signal.SIGCONT)
    until(lambda: tutti.get(path)["label"] == "Working")


def test_a_canceled_run_is_canceled_in_its_timeline_too(tutti):
    execution = tutti.run(task("a", wait_for_file("never")))
    until(lambda: tutti.turns(task="a"))
    execution.post("cancel-execution")
    run = until(lambda: (found := execution.runs()["a"])["status"] == "canceled" and found)
    items = tutti.get(f"/v1/evidence/records/run/{run['runId']}/timeline")["items"]
    states = {(each.get("signal") or each["transition"])["state"] for each in items}
    assert "canceled" in states
    assert "failed" not in states
