"""The ways out of an execution that does not complete."""

import sqlite3
from contextlib import closing

from tests.harness import task


def test_the_user_replaces_a_failed_review_and_the_source_then_stops(tutti):
    tutti.write("silent")
    tutti.write("verdict", "none")
    execution = tutti.run(task("a"), review={"mode": "independent", "agentTargetId": "two"})
    execution.at("initial_schedule")
    execution.command("schedule", task_ids_json='["a"]')
    assert execution.at("task_settled")["tasks"][0]["acceptanceState"] == "agent_claimed"
    execution.command("acknowledge")
    found = execution.until(lambda found: "self-review" in str(found["waitingFor"]))["execution"]

    path = f"issues/{execution.id}/tutti-mode-review/self"
    body = {"checkpointId": found["activeCheckpointId"], "requestId": "1", "reason": "It is down"}
    body |= {"expectedGraphRevision": found["graphRevision"]}
    first, again = tutti.ok("POST", path, body), tutti.ok("POST", path, body)
    assert (first["reviewMode"], first["replayed"]) == ("self", False)
    assert again == first | {"replayed": True}

    assert execution.command("stop", reason="Not needed").body["reason"] == "Not needed"
    assert execution.reaches("archived")["execution"]["archiveReason"] == "Not needed"
    assert execution.files()["a.txt"] == "a"

    tutti.ok("DELETE", f"agent-sessions/{execution.source}")
    with closing(sqlite3.connect(tutti.state.database)) as db:
        assert db.execute("select status from deletions").fetchall() == [("finalized",)] * 3
