import pytest

from tests.executions.world import MENU, add, spec
from tutti.executions import commands, views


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


def red(check, **fields):
    return [check.model_copy(update={"status": "fail", "on_base": "pass"} | fields)]


def waited_for(world):
    (wait,) = world.snapshot.waiting_for
    assert wait.on == "user"
    return wait.what


@pytest.mark.parametrize(
    ("fields", "taken"),
    [
        ({"on_base": "fail"}, False),
        ({"status": "error", "on_base": "error"}, False),
        ({"on_base": "fail", "only_old_failures": True}, True),
        ({"status": "pass", "changed_files": ["package.json"]}, False),
    ],
)
def test_auto_accept_has_no_excuse_but_a_report(world, fields, taken):
    world.judge = lambda held, check: red(check, **fields)
    world.create(spec("a", auto_accept=True), managed=False).finish("a")
    assert world.merged == ["a"] * taken
    world.tell(commands.AcceptTask("a"))
    assert (world.status, world.merged) == ("completed", ["a"])


def test_an_accept_does_not_hold_for_a_merge_that_turns_red(world):
    world.judge = lambda held, check: red(check) if held == {"a", "b"} else [check]
    world.create(spec("a"), spec("b"), managed=False)
    world.finish("a")
    world.finish("b")
    world.tell(commands.AcceptTask("a"))
    world.tell(commands.AcceptTask("b"))
    assert (world.status, world.merged) == ("running", ["a"])
    assert waited_for(world).endswith("Failing checks: tests.")
    world.tell(commands.AcceptTask("b"))
    assert (world.status, world.merged) == ("completed", ["a", "b"])


def test_an_accept_of_one_failure_does_not_hold_for_another(world):
    world.breaking = {"a", "b"}
    world.create(spec("a"), spec("b"), managed=False)
    world.finish("a")
    world.finish("b")
    world.tell(commands.AcceptTask("a"))
    world.tell(commands.AcceptTask("b"))
    assert world.merged == ["a"]


@pytest.mark.parametrize("breaks", [True, False])
def test_an_accept_before_the_verdict_holds_only_for_a_green_one(world, breaks):
    world.breaking, world.stalled = {"a"} if breaks else set(), {"verify"}
    world.create(spec("a"), managed=False).finish("a")
    world.tell(commands.AcceptTask("a"))
    world.stalled = set()
    world.settle()
    assert world.statuses() == {"a": "pending_acceptance" if breaks else "completed"}


def test_an_issue_whose_last_check_is_red_waits_and_can_be_checked_again_or_mended(world):
    verdicts = iter(["pass", "fail", "fail", "pass", "pass"])
    world.judge = lambda held, check: red(check, status=next(verdicts))
    world.create(spec("a", auto_accept=True), managed=False).finish("a")
    assert "the result is not green. Failing checks: tests." in waited_for(world)
    world.tell(commands.ResumeDispatch())
    assert world.status == "running"
    world.tell(editing(add("b", autoAccept=True)))
    world.finish("b")
    assert (world.status, next(verdicts, None)) == ("completed", None)


def test_work_in_place_is_checked_before_it_is_accepted_or_its_folder_is_used_again(world):
    world.judge, world.stalled = lambda held, check: red(check), {"verify"}
    tasks = [spec(id, auto_accept=True) for id in "ab"]
    world.create(*tasks, managed=False, base=None).finish("a")
    assert world.statuses() == {"a": "pending_acceptance", "b": "not_started"}
    world.stalled = set()
    world.settle()
    assert world.statuses() == {"a": "pending_acceptance", "b": "running"}


def test_every_task_keeps_its_run_however_many_came_later(world, monkeypatch):
    monkeypatch.setattr(views, "RECENT_RUNS", 2)
    world.create(*(spec(id) for id in "abc"), managed=False)
    detail = views.issue_detail(world.state)
    assert [run.task_id for run in (*detail.recent_runs, *detail.earlier_runs)] == ["c", "b", "a"]
