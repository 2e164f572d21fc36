"""Evidence of real work: agents, Git and checks."""

import base64
import hashlib
from urllib.parse import quote

from tests.harness import plan, task, wait_for_file
from tests.waiting import until

RECORDS = "/v1/evidence/records"


def listed(tutti, query=""):
    records = tutti.get(f"{RECORDS}?{query}")["records"]
    return [(each["ref"]["kind"], each["title"], each["status"]) for each in records]


def items(tutti, path, key):
    return [each[key] for each in tutti.get(path)["items"] if key in each]


def artifact(tutti, id, query):
    return tutti.http("GET", f"/v1/evidence/artifacts/{quote(id, safe='')}?{query}")


def test_a_plan_leaves_one_trail_from_its_conversation_to_its_checks(tutti):
    tutti.commit({".tutti.yaml": "checks: ['echo all good']\n"})
    tasks = task("a", "echo a > a.txt; echo zebra$((6*7))"), task("b", "true", after=["a"])
    workflow = tutti.propose(plan(*tasks), title="Talk")
    assert listed(tutti, "liveOnly=true") == [("session", "Talk", "waiting")]
    execution = tutti.accept(workflow)
    execution.reaches("completed")
    tutti.idle(execution.source)

    assert listed(tutti) == [
        ("run", "Do b", "completed_empty"),
        ("run", "Do a", "completed"),
        ("execution", "A plan", "completed"),
        ("session", "Talk", "completed"),
    ]
    assert listed(tutti, "statuses=completed_empty,failed&sources=plan") == listed(tutti)[:1]
    assert " Completed " in tutti.cli("execution", "list").stdout
    assert tutti.get("/v1/issues")["issues"][0]["verdict"]["status"] == "completed"
    found = tutti.get(f"{RECORDS}?query=Zebra42")["records"]
    assert ("Do a", True) in [(each["title"], "zebra42" in each["match"]["text"]) for each in found]

    path, run = f"{RECORDS}/execution/{execution.id}", execution.runs()["a"]
    detail = tutti.get(path)
    assert detail["parent"]["ref"] == {"kind": "session", "id": execution.source}
    assert [each["title"] for each in detail["children"]] == ["Do b", "Do a"]
    graph = [(each["id"], each["status"], each["dependsOn"]) for each in detail["operations"]]
    assert graph == [("a", "succeeded", []), ("b", "succeeded", ["a"])]
    assert (detail["controls"], detail["warnings"]) == ([], [])
    session = tutti.get(f"{RECORDS}/session/{run['agentSessionId']}")["record"]
    assert (session["source"], session["lineage"]["parent"]["id"]) == ("plan", run["runId"])

    signals = items(tutti, f"{path}/timeline?operationId=a", "signal")
    states = [each["state"] for each in signals if each["kind"] == "task"]
    assert states == ["not_started", "running", "pending_acceptance", "completed"]
    statuses = items(tutti, f"{path}/timeline", "transition")
    assert [each["state"] for each in statuses] == ["running", "completed"]

    page = tutti.get(f"{path}/messages?operationId=a")
    assert page["scope"] == {"kind": "operation", "operationId": "a", "basis": "persisted"}
    assert (page["completeness"], page["total"]) == ("complete", len(page["items"]))
    assert {each["message"]["agentSessionId"] for each in page["items"]} == {run["agentSessionId"]}
    (call,) = items(tutti, f"{path}/tools?operationId=a", "call")
    assert (call["status"], call["output"]) == ("ok", "zebra42\n")

    for scope in (f"{path}/artifacts?operationId=a", f"{RECORDS}/run/{run['runId']}/artifacts"):
        changed, check = items(tutti, scope, "artifact")
        assert (changed["kind"], check["kind"]) == ("diffstat", "check")
    log = artifact(tutti, check["artifactId"], "mode=preview").body
    assert (base64.b64decode(log["previewBase64"]), log["verified"]) == (b"all good\n", False)
    assert str(tutti.state.root) not in str(log)
    assert tutti.get(f"{path}/raw")["documents"]["execution"]["issueId"] == execution.id

    tutti.ok("DELETE", f"agent-sessions/{run['agentSessionId']}")
    assert tutti.get(f"{path}/messages?operationId=a")["completeness"] == "unavailable"
    assert tutti.get(f"{path}/messages")["completeness"] == "partial"
    tutti.ok("DELETE", f"agent-sessions/{execution.source}")
    assert tutti.get(path)["record"]["lineage"]["partial"]
    assert listed(tutti, "query=zebra42") == []
    assert tutti.get(RECORDS)["counts"]["completed"] == 2
    for bad, status in (("show/x", 400), ("task/x", 404), (f"run/{execution.id}", 404)):
        assert tutti.http("GET", f"{RECORDS}/{bad}").status == status
    assert tutti.http("GET", f"{RECORDS}?statuses=great").status == 400


def test_the_end_of_a_very_long_output_is_found_until_its_session_is_deleted(tutti):
    execution = tutti.run(task("a", "echo a > a.txt; seq 30000; echo zebra$((6*7))"))
    execution.reaches("completed")

    (found,) = tutti.get(f"{RECORDS}?query=zebra42&sources=plan")["records"]
    assert (found["title"], found["match"]["text"][-13:]) == ("Do a", "30000 zebra42")
    listing = items(tutti, f"{RECORDS}/run/{found['ref']['id']}/artifacts", "artifact")
    assert found["match"]["artifactId"] in [each["artifactId"] for each in listing]

    tutti.ok("DELETE", f"agent-sessions/{execution.runs()['a']['agentSessionId']}")
    assert listed(tutti, "query=zebra42") == []


def test_a_control_hits_only_the_turn_it_was_offered_for_and_long_input_is_kept_whole(tutti):
    session, _ = tutti.held_turn(title="Held")
    path = f"{RECORDS}/session/{session}"
    text = f"$ {wait_for_file('never')} # " + "é" * 40_000
    tutti.send(session, text)
    (first,) = tutti.get(path)["controls"]
    assert until(lambda: items(tutti, f"{path}/tools", "call"))[0]["status"] == "pending"

    tutti.write("release")
    until(lambda: len(items(tutti, f"{path}/tools", "call")) == 2)
    assert tutti.turns()[1]["prompt"] == text
    late = tutti.http("POST", f"{path}/controls/cancel", {"token": first["token"]})
    assert late.refusal == (409, "evidence_conflict")
    assert listed(tutti) == [("session", "Held", "running")]
    (second,) = tutti.get(path)["controls"]
    tutti.ok("POST", f"{path}/controls/cancel", {"token": second["token"]})
    tutti.idle(session)
    assert " Canceled " in tutti.cli("session", "list").stdout
    calls = items(tutti, f"{path}/tools", "call")
    assert [each["status"] for each in calls] == ["ok", "orphan-request"]

    (long,) = [each for each in tutti.messages(session) if each["role"] == "user"][1:]
    assert text.startswith(long["text"])
    assert len(long["text"].encode()) < 64 * 1024
    assert long["artifact"]["sha256"] == hashlib.sha256(text.encode()).hexdigest()
    assert artifact(tutti, f"message:{long['id']}", "mode=download").body == text.encode()
    tutti.ok("DELETE", f"agent-sessions/{session}")
    assert artifact(tutti, f"message:{long['id']}", "").status == 404
    until(lambda: not list(tutti.state.jobs.glob("input-*")))
