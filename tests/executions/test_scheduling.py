import json

import pytest

from tests.executions.world import CHECK, add, rework, spec
from tutti.config.profile import Budget, ExecutionProfile
from tutti.executions import commands, promises, views
from tutti.rounds import messages as stages
from tutti.runtime.aggregate import Leased


def test_a_diamond_takes_the_commands_of_the_contract(world):
    world.create(spec("a"), spec("b", "a"), spec("c", "a"), spec("d", "b", "c"))
    assert (world.status, world.state.runs) == ("awaiting_schedule", {})
    world.schedule("a")
    assert world.status == "running"
    world.finish("a")
    assert (world.status, world.statuses()["a"]) == ("awaiting_main", "pending_acceptance")
    assert (world.merged, world.snapshot.ready_task_ids) == ([], ["b", "c"])

    world.schedule("b", "c")
    head = world.state.issue.head_commit
    assert {run.start_commit for run in world.state.running_runs} == {head}
    assert world.state.tasks["a"].acceptance_state == "user_accepted"
    world.finish("c")
    world.finish("b")
    assert [each.status for each in world.snapshot.checkpoints] == ["active", "pending"]
    reply = world.acknowledge()
    assert (reply.next_checkpoint_kind, reply.next_checkpoint_state) == ("task_settled", "active")

    world.schedule("d")
    world.finish("d")
    reply = world.acknowledge()
    assert (reply.next_checkpoint_kind, reply.next_checkpoint_state) == (
        "all_tasks_terminal",
        "active",
    )
    assert world.status == "pending_goal_review"
    world.complete()
    assert (world.status, world.merged) == ("completed", ["a", "c", "b", "d"])
    assert world.state.held_sessions == []


def test_a_wake_begins_with_its_marker_and_ids_follow_the_contract(world):
    world.create(spec("a"))
    checkpoint = f"tutti-execution:{world.id}:checkpoint:initial-schedule"
    marker = {
        "v": 1,
        "kind": "initial_schedule",
        "issueId": world.id,
        "checkpointId": checkpoint,
        "graphRevision": 1,
    }
    compact = json.dumps(marker, separators=(",", ":"))
    assert world.wakes()[0].splitlines()[0] == f"<!-- TUTTI_MODE_CHECKPOINT_WAKE {compact} -->"
    submit_id = world.state.around.turns["source"].client_submit_id
    assert submit_id == f"tutti-execution-wake:{checkpoint}:wake:main:1"


def test_fences_are_checked_in_order(world):
    world.create(spec("a"))
    wrong = {"session_id": "other", "graph_revision": 9, "checkpoint_id": "old"}
    assert world.refused(world.scheduling("a", **wrong)) == "wrong_source_session"
    del wrong["session_id"]
    assert world.refused(world.scheduling("a", **wrong)) == "stale_graph_revision"
    assert world.refused(world.scheduling("a", checkpoint_id="old")) == "inactive_checkpoint"
    world.tell(commands.Archive("1", "Enough"))
    assert world.refused(world.scheduling("a", **wrong)) == "stale_graph_revision"
    assert world.refused(world.scheduling("a", checkpoint_id="old")) == "inactive_execution"


@pytest.mark.parametrize(
    ("ids", "reason"),
    [
        (["b", "nope"], "task_not_found"),
        (["b", "b"], "duplicate_task"),
        (["b", "a"], "task_not_started"),
        (["b", "dropped"], "task_superseded"),
        (["b", "c"], "dependency_unsatisfied"),
        (["b", "alone"], "parallelism_rejected"),
        (["b", "x", "y"], "capacity_exhausted"),
    ],
)
def test_a_refused_set_starts_nothing_and_accepts_nothing(make_world, ids, reason):
    world = make_world(limits={"runsPerWorkspace": 2})
    others = spec("alone", parallelizable=False), spec("dropped"), spec("x"), spec("y")
    world.create(spec("a"), spec("b", "a"), spec("c", "b"), *others)
    world.mutate({"kind": "supersede", "taskId": "dropped"})
    world.schedule("a")
    world.finish("a")
    assert world.refused(world.scheduling(*ids)) == reason


def test_a_repeat_gets_the_first_answer_even_with_the_mode_off(world):
    world.create(spec("a"), spec("b"))
    command = world.scheduling("a")
    first = world.tell(command)
    world.switch_mode(on=False)
    assert world.tell(command) == first.model_copy(update={"replayed": True})
    assert world.refused(commands.Schedule(command.fence, ["b"])) == "request_id_conflict"
    world.finish("a")
    assert world.refused(world.scheduling("b")) == "tutti_mode_inactive"
    assert world.refused(world.mutating(add("c"))) == "tutti_mode_inactive"


def test_acknowledge_needs_something_in_flight_and_complete_needs_goal_review(world):
    world.create(spec("a"))
    assert world.refused(commands.Acknowledge(world.fence())) == "nothing_in_flight"
    assert world.refused(commands.Complete(world.fence())) == "goal_review_required"
    world.schedule("a")
    world.finish("a")
    world.acknowledge()
    assert world.refused(commands.Acknowledge(world.fence())) == "goal_review_required"


def test_nothing_activates_while_the_front_is_checked_and_a_conflict_fails_the_task(world):
    world.create(spec("a"), spec("b"))
    world.schedule("a", "b")
    world.stalled, world.conflicting = {promises.Verify.kind}, {"a"}
    world.finish("a")
    world.finish("b", "failed")
    assert (world.active, world.status) == (None, "running")
    assert "End your turn" in world.snapshot.recovery_hint
    world.stalled = set()
    world.settle()
    active = world.snapshot.active_checkpoint
    assert (active.kind, active.creation_reason, active.conflict_paths) == (
        "task_failed",
        "merge_conflict",
        ["shared.txt"],
    )
    assert world.state.runs[active.subject_run_id].status == "completed"
    world.acknowledge()
    assert (world.statuses(), world.merged) == ({"a": "failed", "b": "failed"}, [])


@pytest.mark.parametrize(
    ("ending", "run", "kind"),
    [
        ("completed", "completed", "task_settled"),
        ("canceled", "canceled", "task_canceled"),
        ("failed", "failed", "task_failed"),
        ("interrupted", "failed", "task_failed"),
        ("timed_out", "failed", "task_failed"),
    ],
)
def test_the_turns_outcome_decides_the_run_and_its_work_is_saved_regardless(
    world, ending, run, kind
):
    world.create(spec("a")).schedule("a")
    world.finish("a", ending)
    (found,) = world.state.runs.values()
    assert (found.status, world.active, bool(found.result_commit)) == (run, (kind, "a"), True)


def test_completing_over_a_failing_check_or_task_needs_a_reason_that_is_kept(world):
    world.breaking = {"a"}
    world.create(spec("a"), spec("b")).schedule("a", "b")
    world.finish("a")
    world.finish("b", "failed")
    world.acknowledge()
    world.acknowledge()
    assert world.statuses()["a"] == "completed"
    assert world.refused(commands.Complete(world.fence())) == "disagreement_reason_required"
    world.end_turn()
    assert "check 'tests' fails; task 'b' is failed" in world.wakes()[-1]
    world.complete("Red on purpose")
    assert [each.reason for each in world.state.issue.audit] == ["Red on purpose"]


def test_final_checks_run_before_goal_review(world):
    world.create(spec("a"), checks=[CHECK.model_copy(update={"when": "final"})]).schedule("a")
    world.finish("a")
    assert world.state.issue.final is None
    assert world.acknowledge().next_checkpoint_state == "active"
    assert (world.status, world.state.issue.final.head) == (
        "pending_goal_review",
        world.state.issue.head_commit,
    )


def test_a_fixed_budget_reserves_an_allowance_for_each_running_run(world):
    budget = Budget(mode="fixed", token_limit=3 * 48_000)
    world.create(*map(spec, "abcd"), budget=budget)
    assert world.refused(world.scheduling(*"abcd")) == "budget_unavailable"
    world.schedule("a", "b")
    world.finish("a", tokens=48_001)
    assert world.refused(world.scheduling("c")) == "budget_unavailable"
    world.acknowledge()
    world.finish("b", tokens=47_999)
    assert world.refused(world.scheduling("c", "d")) == "budget_unavailable"
    world.schedule("c")
    world.finish("c", tokens=4)
    shown = views.issue_view(world.state).budget
    assert (shown.consumed_tokens, shown.status) == (96_004, "exhausted")


def test_low_quota_refuses_until_it_resets_and_then_wakes(world):
    world.create(spec("a"), spec("b"), spec("other", agent_target_id="two")).schedule("a")
    world.finish("a", quota=10)
    world.end_turn()
    assert world.refused(world.scheduling("b")) == "budget_unavailable"
    assert '["other"]' in world.snapshot.recovery_hint
    world.tell(commands.AwaitRoom(world.fence().checkpoint_id, ["b"]))
    world.end_turn()
    world.wait(3599)
    assert (len(world.wakes()), world.state.issue.watchdog.unanswered) == (2, 0)
    world.wait(1)
    assert len(world.wakes()) == 3
    world.schedule("b")


def test_capacity_spans_issues_and_a_freed_slot_wakes_the_checkpoint(make_world):
    world = make_world(limits={"runsPerWorkspace": 1})
    occupant = world.create(spec("x"), managed=False).session_of("x")
    world.create(spec("a"))
    assert world.refused(world.scheduling("a")) == "capacity_exhausted"
    world.tell(commands.AwaitRoom(world.fence().checkpoint_id, ["a"]))
    world.end_turn()
    world.wait(86_400)
    assert len(world.wakes()) == 1
    world.end_turn(occupant)
    assert len(world.wakes()) == 2
    world.schedule("a")


def test_tasks_in_place_never_share_a_directory_and_never_move_the_head(world):
    here = {"execution_directory": "/here"}
    occupant = world.create(spec("x", **here), managed=False).session_of("x")
    world.create(spec("a", **here), spec("b", execution_directory="/here/../here"), spec("c"))
    assert world.refused(world.scheduling("a")) == "parallelism_rejected"
    world.end_turn(occupant)
    assert world.refused(world.scheduling("a", "b")) == "parallelism_rejected"
    world.schedule("a", "c")
    world.finish("a")
    world.schedule("b")
    assert (world.statuses()["a"], world.merged) == ("completed", [])


def test_parallel_mode_overlaps_tasks_that_are_not_marked(world):
    tasks = (spec(id, execution_directory=f"/{id}", parallelizable=False) for id in "ab")
    world.create(*tasks, profile=ExecutionProfile(mode="parallel"))
    assert (
        world.refused(world.mutating(rework("a", "a2", executionDirectory="/b")))
        == "invalid_task_graph"
    )
    assert len(world.schedule("a", "b").run_ids) == 2


def test_a_launch_shows_each_state_of_its_intent(world):
    def intent(task):
        state = world.state
        return views.run_view(state, state.runs[state.tasks[task].latest_run_id]).launch_status

    world.create(spec("a"), spec("b"))
    world.executions.handle(world.id, world.scheduling("a", "b"))
    assert intent("a") == "prepared"
    first, second = (each for each in world.claim() if each.kind == stages.Prepare.kind)
    assert intent("a") == "leased"
    world.leases.remove(second)
    failure = stages.PrepareReport(second.effect().number, error="Setup failed")
    world.executions.handle(world.id, Leased(second, failure, final=True))
    world.perform(first)
    world.settle()
    assert (intent("a"), intent("b")) == ("dispatched", "failed")
    assert world.snapshot.active_checkpoint.creation_reason == "setup_failed"

    world.mutate(rework("b", "c"))
    world.stalled = {stages.StartTurn.kind}
    world.schedule("c")
    world.tell(commands.CancelRuns())
    world.stalled = set()
    world.settle()
    assert (intent("c"), world.said(world.session_of("c"))) == ("canceled", [])
