import re

import pytest

from tests.executions.world import add, rework, spec
from tutti.executions import commands


def update(id, **fields):
    return {"kind": "update", "taskId": id, "task": fields}


def supersede(id):
    return {"kind": "supersede", "taskId": id}


def test_all_four_operations_apply_together_and_keep_the_checkpoint(world):
    world.create(spec("a", model="large", content="Text"), spec("b", "a"), spec("c"))
    reply = world.mutate(
        add("n", dependencyTaskIds=["b"]), update("b", title="B"), rework("a", "a2"), supersede("c")
    )
    assert (reply.added_task_ids, reply.updated_task_ids, reply.superseded_task_ids) == (
        ["n", "a2"],
        ["b"],
        ["a", "c"],
    )
    state = world.state
    assert (reply.graph_revision, state.active_checkpoint.graph_revision) == (2, 2)
    assert (world.status, world.active) == ("awaiting_main", ("initial_schedule", None))
    assert (state.tasks["a2"].model, state.tasks["a2"].content) == ("large", "Text")
    assert (state.tasks["b"].title, state.tasks["b"].dependency_task_ids) == ("B", ["a2"])
    assert state.tasks["a"].superseded_by_task_id == "a2"
    assert re.search(r"--at \w+\.\d+\.2 ", reply.hint)


def test_a_new_agent_or_model_plan_blanks_the_settings_that_are_not_given_again(world):
    settings = {"model": "small", "permission_mode_id": "auto"}
    world.create(
        spec("a", **settings), spec("b", **settings), spec("c", agent_target_id="two", **settings)
    )
    world.mutate(
        update("a", agentTargetId="two"),
        update("b", agentTargetId="two", model="large"),
        update("c", modelPlanId="big"),
    )
    found = [(task.model, task.permission_mode_id) for task in world.state.tasks.values()]
    assert found == [("", ""), ("large", ""), ("large", "auto")]


@pytest.mark.parametrize(
    ("operation", "reason"),
    [
        (add("done"), "duplicate_task"),
        ({"kind": "add", "task": {"taskId": "x"}}, "invalid_mutation_operation"),
        (add("x", agentTargetId=""), "missing_agent_target"),
        (add("x", agentTargetId="nobody"), "invalid_agent_settings"),
        (add("x", model="huge"), "invalid_agent_settings"),
        (add("x", dependencyTaskIds=["nope"]), "invalid_task_graph"),
        (add("x", dependencyTaskIds=["done"], executionDirectory="/x"), "invalid_task_graph"),
        (update("next", dependencyTaskIds=["last"]), "invalid_task_graph"),
        (update("next", dependencyTaskIds=["next"]), "invalid_task_graph"),
        (update("next"), "invalid_mutation_operation"),
        (update("nope", title="T"), "task_not_found"),
        (update("running", title="T"), "task_not_started"),
        (rework("running", "x"), "invalid_mutation_operation"),
        (rework("done", "x"), "invalid_mutation_operation"),
        (rework("next", "next"), "duplicate_task"),
        (supersede("running"), "invalid_mutation_operation"),
        (supersede("next"), "invalid_task_graph"),
        (supersede("last") | {"task": {}}, "invalid_mutation_operation"),
    ],
)
def test_one_bad_operation_undoes_the_others(world, operation, reason):
    world.create(spec("done"), spec("running"), spec("offered"), spec("next"), spec("last", "next"))
    world.schedule("done", "running", "offered")
    world.finish("done")
    world.acknowledge()
    world.finish("offered")
    assert world.refused(world.mutating(add("fine"), operation)) == reason


def test_the_last_task_cannot_be_superseded(world):
    assert world.create(spec("a")).refused(world.mutating(supersede("a"))) == "invalid_task_graph"


def test_superseded_work_is_never_merged_wherever_its_checkpoint_stands(world):
    world.create(spec("a"), spec("b")).schedule("a", "b")
    world.finish("a")
    world.finish("b")
    world.mutate(rework("a", "a2"), supersede("b"))
    world.schedule("a2")
    assert world.active == ("task_settled", "b")
    world.acknowledge()
    world.finish("a2")
    world.acknowledge()
    assert (world.merged, world.status) == (["a2"], "pending_goal_review")


def test_the_one_terminal_checkpoint_is_rearmed_behind_new_work(world):
    world.create(spec("a")).schedule("a")
    world.finish("a", "failed")
    assert world.state.terminal_checkpoint.status == "pending"
    world.mutate(rework("a", "b"))
    assert world.state.terminal_checkpoint.status == "superseded"
    world.schedule("b")
    world.finish("b")
    world.acknowledge()
    assert (world.status, world.state.terminal_checkpoint.graph_revision) == (
        "pending_goal_review",
        2,
    )

    world.mutate(add("c"))
    assert world.status == "awaiting_main"
    assert world.refused(commands.Complete(world.fence())) == "goal_review_required"
    world.mutate(supersede("c"))
    assert world.status == "pending_goal_review"
    world.mutate(add("d"))
    world.schedule("d")
    world.finish("d")
    world.acknowledge()
    world.complete()
    assert sum(each.requires_goal_review for each in world.state.checkpoints.values()) == 1


@pytest.mark.parametrize(
    ("within", "beyond", "cause"),
    [
        (
            [rework("a", "a2"), rework("a2", "a3"), rework("a3", "a4")],
            rework("a4", "x"),
            "rework number 4",
        ),
        ([add(f"n{n}") for n in range(10)], add("x"), "added 11 tasks"),
        (
            [add("n", permissionModeId="auto")],
            add("x", permissionModeId="full-access"),
            "wider permissions",
        ),
        ([add("n")], add("x", executionDirectory="/elsewhere"), "/elsewhere"),
    ],
)
def test_going_beyond_what_was_approved_pauses_until_the_user_resumes(world, within, beyond, cause):
    world.create(spec("a")).mutate(*within)
    assert not world.snapshot.dispatch_paused
    assert cause in world.mutate(beyond).hint
    assert world.refused(world.scheduling("x")) == "dispatch_paused"
    assert world.refused(commands.ResumeDispatch("source")) == "dispatch_paused"
    world.tell(commands.PauseDispatch())
    assert world.refused(commands.ResumeDispatch("source")) == "dispatch_paused"
    assert [wait.on for wait in world.snapshot.waiting_for] == ["user"]
    world.tell(commands.ResumeDispatch())
    world.mutate(update("x", title="What the user resumed is now approved"))
    world.schedule("x")
