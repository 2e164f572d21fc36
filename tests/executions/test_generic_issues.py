import pytest

from tests.executions.world import MENU, add, spec
from tutti.executions import commands


def editing(operation):
    return commands.EditTasks([commands.Mutation.model_validate(operation)], MENU)


def test_ready_tasks_start_by_themselves_and_auto_accept_needs_unbroken_checks(world):
    world.breaking = {"c"}
    auto = {"auto_accept": True}
    world.create(spec("a", **auto), spec("b", "a", **auto), spec("c", "a", **auto), managed=False)
    world.finish("a")
    assert world.statuses() == {"a": "completed", "b": "running", "c": "running"}
    world.finish("c")
    world.finish("b")
    assert world.statuses() == {"a": "completed", "b": "completed", "c": "pending_acceptance"}
    world.tell(commands.AcceptTask("c"))
    states = [task.acceptance_state for task in world.state.tasks.values()]
    assert states == ["auto_checked", "auto_checked", "user_accepted"]
    assert (world.status, world.merged, world.wakes()) == ("completed", ["a", "b", "c"], [])


def test_work_accepted_after_the_head_moved_is_merged_again_and_may_conflict(world):
    world.create(spec("a"), spec("b"), managed=False)
    world.finish("a")
    world.finish("b")
    world.tell(commands.AcceptTask("b"))
    world.conflicting = {"a"}
    world.tell(commands.AcceptTask("a"))
    assert (world.statuses()["a"], world.merged) == ("failed", ["b"])

    world.conflicting = set()
    world.tell(commands.ReworkTask("a", "Mind b"))
    prompt = world.said(world.session_of("a"))[0]
    assert "> Mind b" in prompt
    assert "shared.txt" in prompt
    world.finish("a")
    assert world.statuses()["a"] == "pending_acceptance"
    world.tell(commands.AcceptTask("a"))
    assert world.merged == ["b", "a"]


def test_urgent_tasks_go_first_and_the_rest_wait_for_capacity_across_issues(make_world):
    world = make_world(limits={"runsPerWorkspace": 1})
    occupant = world.create(spec("x"), managed=False).session_of("x")
    world.create(spec("low", priority="low"), spec("high", priority="high"), managed=False)
    assert not world.state.runs
    world.end_turn(occupant)
    assert world.statuses() == {"low": "not_started", "high": "running"}
    world.finish("high", "failed")
    assert world.statuses() == {"low": "running", "high": "failed"}


def test_a_task_without_an_agent_waits_and_a_new_task_reopens_a_completed_issue(world):
    world.create(spec("a", agent_target_id="", auto_accept=True), managed=False)
    assert world.snapshot.tasks[0].blocker_reason == "missing_agent_target"
    world.tell(editing({"kind": "update", "taskId": "a", "task": {"agentTargetId": "two"}}))
    assert world.refused(commands.DeleteTask("a")) == "tutti_execution_active"
    assert world.refused(commands.DeleteIssue()) == "tutti_execution_active"
    world.finish("a")
    assert world.status == "completed"
    world.tell(editing(add("b", dependencyTaskIds=["a"])))
    assert (world.status, world.statuses()["b"]) == ("running", "running")
    world.finish("b")
    assert world.refused(commands.DeleteTask("a")) == "invalid_task_graph"
    world.tell(commands.DeleteTask("b"))
    assert (world.status, world.merged) == ("completed", ["a"])


@pytest.mark.parametrize(
    "write",
    [
        commands.EditIssue(title="New"),
        commands.DeleteIssue(),
        editing(add("b")),
        commands.DeleteTask("a"),
        commands.AcceptTask("a"),
        commands.ReworkTask("a", ""),
    ],
)
def test_a_plans_issue_refuses_every_generic_write(world, write):
    assert world.create(spec("a")).refused(write) == "tutti_issue_managed"
