"""Work of every kind in a real daemon, so that generated requests can name things that exist."""

import json
import sys

from tests.autopilot.pilot import Pilot
from tests.forges.fake import OUTSIDER
from tests.hardening import inert_agent
from tests.harness import plan, task
from tests.solo import driver
from tests.waiting import until
from tutti.agents.journal import MESSAGE_LIMIT
from tutti.solo.messages import Snapshot


def plain(name):
    """`issueID`, `issue-id` and `issue_id` are one name."""
    return name.lower().replace("_", "").replace("-", "")


def set_scene(tutti, forge):
    """Some casts, each of which has a real value for every name of a parameter or field."""
    agent = {"provider": "acp", "command": [sys.executable, "-P", inert_agent.__file__]}
    tutti.configure(agents={"one": agent}, forges=[forge.hosting])
    pilot = Pilot(tutti, forge)
    tutti.start()

    long_text = inert_agent.ASK.ljust(MESSAGE_LIMIT + 1, ".")
    session = tutti.open_session(long_text, permissionModeId="supervised")
    solo = driver.submit(tutti, "")
    written = plan(task("a"), task("b", after=["a"]))
    generic = tutti.ok("POST", "issues-from-document", {"content": written})["issue"]["issueId"]
    attempt = pilot.run().attempt(pilot.take(author=OUTSIDER))
    path = f"agent-sessions/{session}"
    (turn,) = until(lambda: [each for each in tutti.get(path)["turns"] if each["questions"]])

    def propose(request):
        proposed = tutti.invoke("plan propose", session, content=written, request_id=request)
        return tutti.get(f"workflows/{proposed.body['workflowId']}")

    execution = tutti.accept(propose("first"))
    execution.at("initial_schedule")
    assert execution.command("schedule", task_ids_json='["a"]').status == 200
    fence = execution.at("task_settled")["execution"]
    pending = propose("second")
    until(lambda: tutti.get(f"issues/{generic}/tasks/a")["task"]["status"] == "pending_acceptance")
    seen = solo.until(state="open")
    message = tutti.messages(session)[0]
    (settings := tutti.repo / ".tutti.yaml").write_text("checks: ['true']")
    dry_run = tutti.ok("POST", "dry-runs", {})["id"]
    settings.unlink()

    common = {
        "workspaceID": tutti.workspace_id,
        **dict.fromkeys(["sessionID", "agentSessionId", "sourceSessionId"], session),
        **dict.fromkeys(["agentID", "agentTargetId", "agent"], "one"),
        "turnID": turn["turnId"],
        "questionID": turn["questions"][0]["questionId"],
        "answer": "allow",
        "messageID": message["id"],
        "artifactID": f"message:{message['id']}",
        "workflowID": pending["workflow"]["id"],
        "checkpointID": fence["activeCheckpointId"],
        "expectedGraphRevision": fence["graphRevision"],
        "issueID": execution.id,
        "resultID": execution.id,
        "taskID": "a",
        "content": written,
        "planning-source": "traditional_plan",
        "task-ids-json": '["b"]',
        "tasks-json": json.dumps([{"taskId": "a", "title": "A"}]),
        "operations-json": json.dumps([{"kind": "update", "taskId": "b", "task": {"title": "B"}}]),
        "old": tutti.git("rev-parse", "HEAD"),
        "new": execution.runs()["a"]["resultCommit"],
        "path": "note.txt",
        "configPath": str(pilot.config),
        "projectID": pilot.id,
        "dryRunID": dry_run,
        "attemptID": attempt["id"],
        "method": "tools/list",
        "commandID": "agent-context.agent.list",
        **{f"expected_{name}": seen[name] for name in Snapshot._fields},
    }
    casts = [
        {"kind": "execution", "id": execution.id},
        {"kind": "session", "id": session, "issueID": generic, "taskID": "b"},
        {"kind": "task", "id": solo.id, "taskID": solo.id, "path": str(tutti.repo)},
        {"kind": "attempt", "id": attempt["id"], "issueID": generic},
    ]
    casts[1]["checkpointID"] = pending["checkpoints"][-1]["id"]
    for cast in casts:
        record = tutti.get("/v1/evidence/records/{kind}/{id}".format_map(cast))
        cast |= {key: each[key] for each in record["controls"][:1] for key in ("name", "token")}
    return [{plain(name): value for name, value in (common | cast).items()} for cast in casts]
