"""The next result is checked while the source decides about this one."""

import pytest

from tests.executions.world import CHECK, PARALLEL, rework, spec
from tutti.admin import restoring
from tutti.checks.model import Tally
from tutti.config.project import Project
from tutti.config.settings import Config
from tutti.executions import commands, guidance, store
from tutti.runtime import outbox
from tutti.runtime.change import Change


@pytest.fixture
def checked(world, monkeypatch):
    """The tasks that each checked commit held, in order."""
    seen, judge = [], world.judge

    def noting(held, check):
        seen.append("".join(sorted(held)))
        return judge(held, check)

    monkeypatch.setattr(world, "judge", noting)
    return seen


def finish(world, ids, check=CHECK, **fields):
    world.create(*map(spec, ids), checks=[check], **fields).schedule(*ids)
    for id in ids:
        world.finish(id)


def verdict(world, task_id):
    state = world.state
    return state.runs[state.tasks[task_id].latest_run_id].verification


def test_one_turn_clears_the_queue_and_no_merge_is_checked_twice(world, checked):
    finish(world, "abc")
    assert (checked, world.merged) == (["a", "ab", "abc", "abc"], [])
    assert verdict(world, "b") is None

    world.stalled = {"verify"}
    for _ in "abc":
        assert guidance.next_steps(world.state)[0].verb == "acknowledge"
        assert "read `next`" in world.acknowledge().hint
    assert (world.status, world.merged) == ("pending_goal_review", ["a", "b", "c"])
    assert len(checked) == 4


def test_a_rejection_drops_the_verdicts_that_were_reached_on_top_of_it(world, checked):
    finish(world, "abc")
    world.mutate(rework("a", "d"))
    world.schedule("d")
    world.acknowledge()
    world.acknowledge()
    assert (checked[4:], world.merged) == (["b", "bc"], ["b", "c"])


def test_a_red_verdict_starts_no_repair_until_the_work_under_it_is_accepted(world):
    world.breaking = {"b"}
    finish(world, "abc", repairs=2)
    assert not world.state.live_runs
    world.acknowledge()
    assert [run.task_id for run in world.state.live_runs] == ["b"]
    assert world.active == ("task_settled", "c")


def test_red_that_came_from_rejected_work_is_never_shown_or_repaired(world):
    world.judge = lambda held, check: [
        check.model_copy(update={"status": "fail", "on_base": "pass"}) if len(held) > 1 else check
    ]
    finish(world, "ab", repairs=2)
    world.mutate({"kind": "supersede", "taskId": "a"})
    world.acknowledge()
    assert [check.status for check in verdict(world, "b").checks] == ["pass"]
    assert not world.state.live_runs


def test_a_restored_copy_uses_no_verdict_that_the_original_reached_ahead(world, checked):
    """The last of them names the original's worktree, in which a reviewer would then work."""
    finish(world, "a")
    with world.db.write() as tx:
        restoring._stop(state := store.load(tx, world.state.issue, Config()), change := Change(0))
        store.save(tx, state)
        outbox.apply(tx, change)
    assert checked == ["a", "a"]
    world.tell(commands.ResumeDispatch())
    world.acknowledge()
    assert (checked, world.status) == (["a", "a", "a"], "pending_goal_review")


def test_a_reload_drops_the_verdicts_that_were_reached_ahead(world):
    finish(world, "ab")
    world.breaking = {"b"}
    world.tell(commands.ResumeDispatch(project=Project(checks=[CHECK])))
    world.acknowledge()
    assert [check.status for check in verdict(world, "b").checks] == ["fail"]


def test_parallel_checks_overlap_in_lanes_and_stop_above_a_red_one(world):
    world.stalled, world.breaking = {"verify"}, {"b"}
    finish(world, "abcd", PARALLEL)
    for count in (1, 2, 3):
        assert len(world.checks()) == count
        world.merge(world.checks()[-1])
    assert [lease.effect().lane for lease in world.checks()] == [0, 1, 2, 3]

    world.perform(world.checks()[1])
    assert [each.called_off for each in world.state.being_checked] == [False, True, True]
    world.stalled = set()
    world.settle()
    assert world.active == ("task_settled", "a")


def test_other_checks_take_turns_and_a_pause_starts_none_ahead(world):
    world.stalled = {"verify"}
    finish(world, "ab")
    world.merge(world.checks()[0])
    assert len(world.checks()) == 1
    world.tell(commands.PauseDispatch())
    world.perform(world.checks()[0])
    assert not world.checks()


def test_a_failure_that_the_work_before_had_mended_is_new_also_when_found_ahead(world):
    def judge(held, check):
        if held != {"mends"}:
            check.status = check.on_base = "fail"
            check.tests = Tally(passed=1, failed=1, failed_names=["old"])
            check.only_old_failures = True
        return [check]

    world.judge, world.stalled = judge, {"verify"}
    tasks = [spec(id, auto_accept=True) for id in ("mends", "breaks")]
    world.create(*tasks, checks=[PARALLEL], managed=False)
    world.finish("mends")
    world.finish("breaks")
    world.merge(world.checks()[0])
    for lease in world.checks()[::-1]:
        world.perform(lease)
    assert world.statuses() == {"mends": "completed", "breaks": "pending_acceptance"}
    assert verdict(world, "breaks").checks[0].passed_before
