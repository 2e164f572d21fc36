"""Valid, stale and repeated commands, settlements and clock moves, in any order."""

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.executions.world import CHECK, MENU, PARALLEL, SOURCE, World, add, rework, spec
from tutti.checks.model import needs_a_decision
from tutti.config.profile import ReviewPolicy
from tutti.executions import commands
from tutti.executions.rules import admission
from tutti.lib.errors import Refusal
from tutti.rounds import rules as rounds

index = st.integers(0, 100)
endings = st.sampled_from(["completed"] * 4 + ["failed", "canceled", "interrupted", "timed_out"])
ROUNDS = {
    f"{kind} {stage}"
    for kind in ("try", "repair")
    for stage in ("preparing", "working", "saving", "ended")
}


def pick(choices, number):
    choices = list(choices)
    return choices[number % len(choices)]


class Machine(RuleBasedStateMachine):
    managed = True
    reached = set()

    def __init__(self):
        super().__init__()
        self.world = World(limits={"runsPerWorkspace": 2, "addedTasks": 2, "reworksPerTask": 1})
        self.answered, self.made = [], []

    def teardown(self):
        self.world.close()

    @initialize(
        edges=st.lists(
            st.tuples(st.sets(st.integers(0, 2), max_size=1), st.booleans(), st.booleans()),
            min_size=1,
            max_size=3,
        ),
        independent=st.booleans(),
        check=st.sampled_from([CHECK, PARALLEL]),
    )
    def create(self, edges, independent, check):
        tasks = [
            spec(
                f"t{n}", *(f"t{m}" for m in after if m < n), parallelizable=beside, auto_accept=auto
            )
            for n, (after, beside, auto) in enumerate(edges)
        ]
        review = (
            ReviewPolicy(mode="independent", agent_target_id="two")
            if independent and self.managed
            else ReviewPolicy()
        )
        self.world.create(*tasks, review=review, managed=self.managed, repairs=2, checks=[check])

    def send(self, command):
        """Effects are left for other steps, so commands meet every state in between."""
        world, before = self.world, self.world.db._writer.total_changes
        self.made.append(command)
        try:
            reply = world.executions.handle(world.id, command)
        except Refusal as refusal:
            assert world.db._writer.total_changes == before
            self.reached.add(refusal.reason)
            return None
        if isinstance(command, commands.Fenced) and not reply.replayed:
            self.answered.append((command, reply))
        return reply

    def task_id(self, number):
        return pick([*self.world.state.tasks, "unknown"], number)

    @rule(number=index)
    def one_worker_reports(self, number):
        if due := self.world.claim():
            lease = pick(due, number)
            only_merges = lease.kind == "verify" and number % 3 == 0
            (self.world.merge if only_merges else self.world.perform)(lease)

    @rule(
        number=index,
        ending=endings,
        conflicts=st.sampled_from([False, False, False, True]),
        repair=st.sampled_from(["mends", "changes", "nothing", "markers"]),
        then_all=st.booleans(),
    )
    def a_turn_ends(self, number, ending, conflicts, repair, then_all):
        self.world.repairing = dict.fromkeys(self.world.state.tasks, repair)
        self.world.conflicting = set(self.world.state.tasks) if conflicts else set()
        self.world.claim()
        if jobs := self.world.jobs():
            self.world.end_job(pick(jobs, number), ending)
        if then_all:
            self.world.settle()

    @rule(seconds=st.sampled_from([1, 300, 86_400]))
    def time_passes(self, seconds):
        self.world.clock.advance(seconds)

    @rule(number=index)
    def the_user_steers(self, number):
        resume = [commands.ResumeDispatch()] * 6
        self.send(
            pick(
                [*resume, commands.PauseDispatch(), commands.CancelRuns(), commands.Halt()], number
            )
        )

    @precondition(lambda self: len(self.made) > 12)
    @rule()
    def the_user_archives(self):
        self.send(commands.Archive("1", "Enough"))

    @rule(steps=st.integers(1, 8))
    def all_goes_well_for_a_while(self, steps):
        for _ in range(steps):
            self.step_forward()
            self.invariants_hold()

    @invariant()
    def invariants_hold(self):
        if not self.world.id:
            return
        state = self.world.state
        self.world.assert_invariants()
        accepted = {
            task.latest_run_id for task in state.tasks.values() if task.status == "completed"
        }
        merged = state.issue.head_commit.split("+")[1:]
        assert sorted(id for id in merged if state.runs[id].task_id in state.tasks) == sorted(
            accepted
        )
        assert sum(each.has_slot for each in state.rounds) <= 2
        self.reached.add(state.issue.execution_status)
        if any(
            each.onto not in (None, state.issue.head_commit) for each in state.queued_checkpoints
        ):
            self.reached.add("looked ahead")
        self.reached.update(
            each.kind for each in state.checkpoints.values() if each.status == "active"
        )


class PlanMachine(Machine):
    reached = set()

    def step_forward(self):
        world = self.world
        world.settle()
        state = world.state
        actions = world.snapshot.allowed_actions
        if state.working_reviews and state.latest_review.status == "prepared":
            self.send(world.giving_verdict())
        elif "plan issue complete" in actions and len(self.made) > 8:
            self.send(commands.Complete(world.fence(), "Reason"))
        elif "plan issue schedule" in actions and (ready := admission.startable(state)):
            assert self.send(world.scheduling(*(task.task_id for task in ready)))
        elif "plan issue acknowledge" in actions:
            assert self.send(commands.Acknowledge(world.fence()))
        elif jobs := world.jobs():
            world.end_job(next(iter(jobs)))

    @rule(
        numbers=st.lists(index, min_size=1, max_size=2),
        stale=st.sampled_from([{}, {}, {"graph_revision": 1}]),
    )
    def schedule_anything(self, numbers, stale):
        command = self.world.scheduling(*map(self.task_id, numbers), **stale)
        if not self.send(command):
            self.send(commands.AwaitRoom(command.fence.checkpoint_id, command.task_ids))

    @rule(number=index)
    def resolve(self, number):
        fence = self.world.fence()
        choices = (
            commands.Acknowledge(fence),
            commands.Complete(fence),
            commands.SwitchToSelfReview(fence, "Why"),
        )
        self.send(pick(choices, number))

    @rule(kind=index, number=index)
    def mutate(self, kind, number):
        old, new = self.task_id(number), f"n{len(self.made)}"
        operations = [
            add(new),
            add(new, dependencyTaskIds=[old]),
            rework(old, new),
            {"kind": "supersede", "taskId": old},
            {"kind": "update", "taskId": old, "task": {"dependencyTaskIds": [self.task_id(kind)]}},
        ]
        self.send(self.world.mutating(pick(operations, kind)))

    @rule(scheduling=st.booleans())
    def everyone_falls_silent(self, scheduling):
        if scheduling:
            self.step_forward()
        self.world.settle()
        while SOURCE in self.world.jobs():
            self.world.end_turn()
        self.world.wait(1200)

    @rule(number=index)
    def the_user_speaks_or_switches(self, number):
        if number % 2:
            self.world.user_says("How is it going?")
        else:
            self.world.switch_mode(on=number % 6 != 2)

    @precondition(lambda self: self.answered)
    @rule(number=index)
    def a_replay_returns_the_first_answer(self, number):
        command, first = pick(self.answered, number)
        before = self.world.db._writer.total_changes
        assert self.send(command) == first.model_copy(update={"replayed": True})
        assert self.world.db._writer.total_changes == before

    @precondition(lambda self: self.answered)
    @rule(number=index)
    def an_old_decision_comes_late(self, number):
        command, _ = pick(self.answered, number)
        fence = command.fence.model_copy(
            update={"request_id": f"late-{len(self.made)}", "session_id": SOURCE}
        )
        self.send(commands.Acknowledge(fence))


class GenericMachine(Machine):
    managed = False
    reached = set()

    def __init__(self):
        super().__init__()
        self.world.breaking = {"t1"}

    @invariant()
    def nothing_red_is_accepted_unasked(self):
        state = self.world.id and self.world.state
        for task in state.tasks.values() if state else ():
            if task.acceptance_state == "auto_checked":
                assert not needs_a_decision(state.runs[task.latest_run_id].verification.checks)

    def step_forward(self):
        self.world.settle()
        if waiting := [
            id for id, status in self.world.statuses().items() if status == "pending_acceptance"
        ]:
            self.send(commands.AcceptTask(waiting[-1]))
        if jobs := self.world.jobs():
            self.world.end_job(next(iter(jobs)))

    @rule(kind=st.sampled_from(range(4)), number=st.sampled_from(range(4)))
    def a_person_edits(self, kind, number):
        id = self.task_id(number)
        new = commands.Mutation.model_validate(add(f"n{len(self.made)}", parallelizable=True))
        choices = (
            commands.AcceptTask(id),
            commands.ReworkTask(id, "Again"),
            commands.DeleteTask(id),
            commands.EditTasks([new], MENU),
        )
        self.send(pick(choices, kind))


@pytest.fixture(autouse=True)
def stages_are_noted(monkeypatch):
    enter = rounds.enter

    def noting(state, round, stage, change):
        machine = PlanMachine if state.issue.managed else GenericMachine
        machine.reached.add(f"{'repair' if round.repair else 'try'} {stage}")
        enter(state, round, stage, change)

    monkeypatch.setattr(rounds, "enter", noting)


def explore(machine, examples, wanted):
    """Hypothesis also draws on the source's constants, so one seed may stop reaching a state."""
    for number, count in enumerate([examples, *[50] * 6]):
        chosen = settings(
            max_examples=count,
            stateful_step_count=40,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        run_state_machine_as_test(seed(2026 + number)(machine), settings=chosen)
        if machine.reached >= wanted:
            break
    assert wanted - machine.reached == set()


def test_a_plans_execution_keeps_its_invariants():
    states = {"completed", "archived", "pending_goal_review"}
    checkpoints = {"watchdog", "task_failed", "task_canceled"}
    refusals = {
        "stale_graph_revision",
        "inactive_checkpoint",
        "dispatch_paused",
        "tutti_mode_inactive",
    }
    explore(PlanMachine, 150, states | checkpoints | refusals | ROUNDS | {"looked ahead"})


def test_a_generic_issue_keeps_its_invariants():
    explore(GenericMachine, 100, {"completed", "archived", "tutti_execution_active"} | ROUNDS)
