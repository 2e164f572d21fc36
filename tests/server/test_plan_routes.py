import hashlib

from tests.harness import OFF, ON, plan, task
from tests.waiting import until


def test_a_refused_plan_names_every_problem_with_its_line_and_stores_nothing(tutti):
    session, token = tutti.held_turn(mode=ON | {"effect": 70})

    def propose(text):
        return tutti.invoke("plan propose", token=token, content=text, request_id="1")

    mismatch = propose(plan(task("a")))
    assert mismatch.refusal == (400, "preference_mismatch")
    assert "`effect: 70`" in mismatch.message

    right = {
        "execution": {"effect": 70, "speed": 50},
        "review": {"mode": "independent", "agentTargetId": "ghost"},
    }
    text = plan(
        task("a", agentTargetId="nobody"),
        task("b", model="huge", permissionModeId="yolo", modelPlanId="none"),
        task("c", after=["a"], executionDirectory=str(tutti.script)),
        task("d", executionDirectory="missing"),
        **right,
    )
    refused = propose(text)
    assert refused.refusal == (400, "invalid_plan")
    lines = [
        text.splitlines()[each["line"] - 1].strip()
        for each in refused.body["error"]["params"]["problems"]
    ]
    assert sorted(lines) == [
        "agentTargetId: ghost",
        "agentTargetId: nobody",
        f"executionDirectory: {tutti.script}",
        "executionDirectory: missing",
        "model: huge",
        "modelPlanId: none",
        "permissionModeId: yolo",
    ]

    good = plan(task("a"), execution=right["execution"])
    (tutti.repo / ".tutti.yaml").write_text("check: [x]\n")
    assert (propose(good).refusal, "checks" in propose(good).message) == (
        (400, "invalid_config"),
        True,
    )
    (tutti.repo / ".tutti.yaml").unlink()
    tutti.git("checkout", "--quiet", "--orphan", "unborn")
    assert (propose(good).refusal, "git commit" in propose(good).message) == (
        (400, "invalid_repository"),
        True,
    )
    assert tutti.get(f"workflows?sourceSessionId={session}")["workflows"] == []
    assert not tutti.state.plans.exists()


def test_proposals_are_replayed_revised_and_canceled_by_the_switch(tutti):
    session, token = tutti.held_turn()
    _, stranger = tutti.held_turn()
    text = "\ufeff" + plan(task("a")).replace("\n", "\r\n")

    def propose(text, request_id="1", **flags):
        words = "plan revise" if flags else "plan propose"
        return tutti.invoke(words, token=token, content=text, request_id=request_id, **flags)

    first = propose(text).body
    assert (first["status"], first["nextAction"], first["replayed"]) == (
        "pending_review",
        "stop",
        False,
    )
    assert first["revision"]["sha256"] == hashlib.sha256(text.encode()).hexdigest()
    assert (tutti.state.root / first["revision"]["documentPath"]).read_bytes() == text.encode()
    assert propose(plan(task("a"))).refusal == (400, "request_id_conflict")
    assert propose(text, "é" * 129).refusal == (400, "malformed_request")
    id = first["workflowId"]
    old = tutti.get(f"workflows/{id}")

    (tutti.script / "plan.md").write_text(plan(task("b")))
    revised = tutti.invoke(
        "plan revise",
        token=token,
        workflow_id=id,
        request_id="1",
        file=str(tutti.script / "plan.md"),
    )
    assert revised.body["revision"]["sequence"] == 2
    assert tutti.decide(old, "accepted").refusal == (404, "workspace_workflow_not_found")
    assert [each["status"] for each in tutti.get(f"workflows/{id}")["checkpoints"]] == [
        "superseded",
        "pending",
    ]
    assert tutti.invoke("plan get", token=stranger, workflow_id=id).refusal == (
        400,
        "execution_not_found",
    )
    foreign = tutti.invoke(
        "plan revise", token=stranger, workflow_id=id, request_id="9", content=text
    )
    assert foreign.refusal == (400, "execution_not_found")
    rejected = tutti.get(f"workflows/{propose(text, '2').body['workflowId']}")
    tutti.decide(rejected, "rejected", reason="No")
    assert (
        tutti.invoke("plan get", token=token, workflow_id=rejected["workflow"]["id"]).body[
            "nextAction"
        ]
        == "revise_task_graph"
    )
    pending = f"workflows?sourceSessionId={session}&checkpointStatus=pending"
    assert [each["workflow"]["id"] for each in tutti.get(pending)["workflows"]] == [id]

    tutti.ok("PUT", f"agent-sessions/{session}/tutti-mode-activation", OFF)
    assert propose(text, "3").refusal == (400, "tutti_mode_inactive")
    assert propose(text).body == first | {"replayed": True}
    until(
        lambda: (
            tutti.invoke("plan get", token=token, workflow_id=id).body["nextAction"] == "canceled"
        )
    )
    path = f"workflows/{rejected['workflow']['id']}"
    until(lambda: tutti.get(path)["operations"][0]["status"] == "canceled")


def test_a_decision_is_checked_made_once_and_materializes_without_a_run(stopped):
    stopped.configure(modelPlans={"other": {"agent": "two"}})
    tutti = stopped.start()
    tutti.write("silent")
    tutti.commit({".tutti.yaml": "checks: [first]\n"})
    (tutti.repo / "draft.txt").touch()
    workflow = tutti.propose(plan(task("a"), task("b", modelPlanId="other")))
    preview = tutti.get(f"workflows/{workflow['workflow']['id']}/preview")
    assert (preview["footing"]["leftOutFiles"], preview["footing"]["baseLabel"]) == (
        ["draft.txt"],
        "trunk",
    )

    for decision, fields in [
        ("rejected", {"reason": " "}),
        ("maybe", {}),
        ("canceled", {"taskAssignments": [{"taskId": "a"}]}),
        ("accepted", {"taskAssignments": [{"taskId": "nope"}]}),
        ("accepted", {"taskAssignments": [{"taskId": "a", "model": "huge"}]}),
        ("accepted", {"taskAssignments": [{"taskId": "a", "dependencyTaskIds": []}]}),
    ]:
        assert tutti.decide(workflow, decision, **fields).refusal == (
            400,
            "invalid_workspace_workflow_request",
        )

    execution = tutti.accept(workflow, taskAssignments=[{"taskId": "a", "permissionModeId": ""}])
    assert execution.id == f"tutti-mode-plan-{workflow['workflow']['id']}"
    assert tutti.accept(workflow) == execution
    assert tutti.decide(workflow, "canceled").refusal == (
        409,
        "workspace_workflow_decision_conflict",
    )
    standing = tutti.invoke(
        "plan get", execution.source, workflow_id=workflow["workflow"]["id"]
    ).body
    assert (standing["nextAction"], standing["operations"][0]["issueId"]) == (
        "issue_created",
        execution.id,
    )
    snapshot = execution.at("initial_schedule")
    launches = [(each["agentTargetId"], each["permissionModeId"]) for each in snapshot["tasks"]]
    assert (launches, execution.runs()) == ([("one", ""), ("two", "full-access")], {})

    for method, path in (
        ("PATCH", ""),
        ("DELETE", ""),
        ("POST", "/tasks"),
        ("PATCH", "/tasks/a"),
        ("POST", "/tasks/a/accept"),
    ):
        error = tutti.http(method, f"issues/{execution.id}{path}", {"title": "New"}).body["error"]
        assert (error["code"], error["reason"]) == (
            "workspace_issue_resource_exists",
            "tutti_issue_managed",
        )
        assert error["params"]["recommendedAction"] == "open_source_session"

    other, _ = tutti.held_turn()
    for reply, reason in [
        (
            execution.command("schedule", task_ids_json='["a"]', issue_id="nope"),
            "execution_not_found",
        ),
        (
            execution.command("schedule", task_ids_json='["a"]', session=other),
            "wrong_source_session",
        ),
        (tutti.invoke("plan issue get", other, issue_id=execution.id), "wrong_source_session"),
        (execution.command("schedule", task_ids_json="a"), "malformed_request"),
        (execution.command("schedule", task_ids_json="[]"), "malformed_request"),
        (execution.command("acknowledge", expected_graph_revision="one"), "malformed_request"),
        (execution.command("acknowledge", colour="red"), "malformed_request"),
        (execution.command("complete", decision="done"), "malformed_request"),
        (execution.command("mutate", operations_json="[]"), "invalid_mutation_operation"),
        (
            execution.command("mutate", operations_json='[{"kind":"add","x":1}]'),
            "invalid_mutation_operation",
        ),
    ]:
        assert reply.refusal == (400, reason)

    assert execution.post("pause").body["dispatchPaused"]
    assert not tutti.invoke("plan issue resume", execution.source, issue_id=execution.id).body[
        "dispatchPaused"
    ]
    assert execution.post("cancel-execution").body == {"canceledRunCount": 0}
    assert not execution.post("resume").body["dispatchPaused"]
    assert execution.command("stop", reason="Never mind").body["reason"] == "Never mind"
    execution.reaches("archived")
