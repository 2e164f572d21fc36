"""The real rules, stores and outbox on SQLite, with the test in the place of workers and agents.

A commit here is a string that lists the Runs whose work it holds.
"""

import itertools
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
import yaml

from tutti.agents.catalog import Catalog
from tutti.agents.interface import AgentOptions, Choice, PermissionMode, Quota, Settings, Usage
from tutti.agents.menu import Menu, Offer
from tutti.checks.model import CheckResult
from tutti.config.live import LiveConfig
from tutti.config.project import Command, Project
from tutti.config.settings import ModelPlan
from tutti.executions import commands, promises, store, views
from tutti.executions.actor import Executions
from tutti.executions.agent_effects import AgentEffects
from tutti.executions.evidence import Verification
from tutti.executions.invariants import violations
from tutti.executions.model import Bounds, Issue, TaskSpec
from tutti.git import Diffstat
from tutti.jobs.model import Outcome
from tutti.lib.clock import Clock
from tutti.lib.errors import Refusal
from tutti.rounds import messages as stages
from tutti.rounds.effects import RoundEffects
from tutti.rounds.invariants import violations as round_violations
from tutti.runtime import outbox
from tutti.runtime.aggregate import Leased
from tutti.sessions import messages, workspaces
from tutti.sessions.actor import Sessions
from tutti.sessions.model import Session
from tutti.storage.database import Database
from tutti.worktrees.model import Footing

SOURCE = "source"
OPTIONS = AgentOptions(
    models=[Choice(id=id, label=id) for id in ("small", "large")],
    permission_modes=[
        PermissionMode(id=id, label=id, semantic=id) for id in ("auto", "full-access")
    ],
    defaults=Settings(permission_mode_id="auto"),
)
MENU = Menu(
    {id: Offer("acp", OPTIONS) for id in ("one", "two")},
    {"big": ModelPlan(agent="two", model="large")},
)
CHECK = Command(name="tests", argv=["tests"])
PARALLEL = CHECK.model_copy(update={"parallel": True})


def spec(id, *after, **fields):
    defaults = {"agent_target_id": "one", "parallelizable": True}
    return TaskSpec(task_id=id, title=id, dependency_task_ids=list(after), **defaults | fields)


def rework(old, new, **fields):
    return {"kind": "rework", "taskId": old, "task": {"taskId": new, **fields}}


def add(id, **fields):
    return {"kind": "add", "task": {"taskId": id, "title": id, "agentTargetId": "one"} | fields}


class StillClock(Clock):
    def now(self):
        return 1_000_000 + self._offset


@cache
def _empty_database():
    with tempfile.TemporaryDirectory() as folder:
        Database(path := Path(folder) / "db").close()
        return path.read_bytes()


class World:
    def __init__(self, **settings):
        self._folder = tempfile.TemporaryDirectory()
        folder = Path(self._folder.name)
        agents = {id: {"provider": "acp", "command": ["/bin/sh"]} for id in ("one", "two")}
        (folder / "config.yaml").write_text(yaml.safe_dump({"agents": agents} | settings))
        self.config, self.clock = LiveConfig(folder / "config.yaml"), StillClock()
        (folder / "db").write_bytes(_empty_database())
        self.db, self._loaded = Database(folder / "db", self.clock), (None, None)
        self.db._writer.execute("pragma synchronous = off")
        self.sessions, self.executions = Sessions(self.db), Executions(self.db, self.config)
        effects = AgentEffects(
            self.db, self.executions, self.sessions, Catalog(self.config, None), self.config
        )
        rounds = RoundEffects({"issue": effects}, self.sessions, benches=None).performers()
        performers = [*effects.performers(), *(each for each in rounds if each.lane == "fast")]
        self._performers, self.repairing = {each.effect: each for each in performers}, {}
        self.workspace = workspaces.register(self.db, folder.resolve(), search_path="/nowhere")
        self.leases, self._numbers, self.id = [], itertools.count(1), None
        self.conflicting, self.breaking, self.unsavable, self.stalled = set(), set(), set(), set()
        session = Session(
            id=SOURCE,
            workspace_id=self.workspace.id,
            agent_target_id="one",
            provider="acp",
            cwd="/",
        )
        on = messages.ModeRequest(status="active", source="slash_command")
        self.sessions.handle(
            SOURCE,
            messages.Open(
                session_id=SOURCE, submit_id="goal", text="Goal", session=session, mode=on
            ),
        )
        self.settle()
        self.end_turn(SOURCE)

    def close(self):
        self.sessions.stop()
        self.executions.stop()
        self.db.close()
        self._folder.cleanup()

    def create(self, *tasks, managed=True, checks=(CHECK,), base="base", repairs=0, **fields):
        key = f"{next(self._numbers):08}"
        self.id = f"issue-{key}"
        issue = Issue(
            issue_id=self.id,
            key=key,
            workspace_id=self.workspace.id,
            workspace_path=self.workspace.path,
            topic_id="default",
            title="Plan",
            planning_source="tutti_mode_plan" if managed else "manual",
            source_session_id=SOURCE if managed else None,
            workflow_id=key if managed else None,
            footing=Footing(
                base_commit=base,
                result_branch="result",
                project=Project(checks=checks, repairs=repairs),
            ),
            bounds=Bounds(permission_width=MENU.permission_width(spec("any"))),
            **fields,
        )
        self.tell(commands.Create(issue, list(tasks)))
        return self

    # Looking

    @property
    def state(self):
        """Loaded again only when something that it depends on has changed."""
        version = self.id, self.db._commits, self.clock.now(), self.config.current
        if version != self._loaded[0]:
            with self.db.read() as reader:
                issue = store.ISSUES.require(reader, self.id)
                self._loaded = version, store.load(reader, issue, self.config.current)
        return self._loaded[1]

    @property
    def status(self):
        return self.state.issue.execution_status

    @property
    def active(self):
        checkpoint = self.state.active_checkpoint
        return checkpoint and (checkpoint.kind, checkpoint.subject_task_id)

    @property
    def snapshot(self):
        return views.snapshot(self.state)

    @property
    def merged(self):
        """The tasks whose work the head holds."""
        state = self.state
        return [state.runs[id].task_id for id in state.issue.head_commit.split("+")[1:]]

    def statuses(self):
        return {task.task_id: task.status for task in self.state.active_tasks}

    def said(self, session=SOURCE):
        with self.db.read() as reader:
            return reader.column(
                "select text from messages where session_id = ? order by sequence", session
            )

    def wakes(self):
        return [text for text in self.said() if text.startswith("<!--")]

    def dump(self):
        return self.db._writer.serialize()

    # Commands

    def fence(self, **changes):
        state = self.state
        fields = {
            "session_id": SOURCE,
            "issue_id": self.id,
            "checkpoint_id": state.active_checkpoint.checkpoint_id
            if state.active_checkpoint
            else "none",
            "graph_revision": state.issue.graph_revision,
            "request_id": f"request-{next(self._numbers)}",
        }
        return commands.Fence(**fields | changes)

    def tell(self, message):
        reply = self.executions.handle(self.id, message)
        self.settle()
        return reply

    def refused(self, message):
        """The reason, after making sure that the refusal changed nothing."""
        before = self.dump()
        with pytest.raises(Refusal) as caught:
            self.executions.handle(self.id, message)
        assert self.dump() == before
        return caught.value.reason

    def scheduling(self, *ids, **fence):
        return commands.Schedule(self.fence(**fence), list(ids))

    def mutating(self, *operations):
        return commands.Mutate(
            self.fence(), [commands.Mutation.model_validate(each) for each in operations], MENU
        )

    def schedule(self, *ids):
        return self.tell(self.scheduling(*ids))

    def mutate(self, *operations):
        return self.tell(self.mutating(*operations))

    def acknowledge(self):
        return self.tell(commands.Acknowledge(self.fence()))

    def complete(self, reason=""):
        return self.tell(commands.Complete(self.fence(), reason))

    def giving_verdict(self, verdict="goal_satisfied"):
        review = self.state.latest_review
        fence = self.fence(session_id=review.session_id)
        return commands.GiveVerdict(fence, review.submit_id, review.review_id, verdict, "Looked")

    def switch_mode(self, on):
        status, source = ("active", "slash_command") if on else ("inactive", "badge_remove")
        self.sessions.handle(
            SOURCE, messages.SetMode(messages.ModeRequest(status=status, source=source))
        )

    def user_says(self, text):
        submit = messages.Submit(
            session_id=SOURCE, submit_id=f"user-{next(self._numbers)}", text=text
        )
        self.sessions.handle(SOURCE, submit)

    # Agents and time

    def jobs(self):
        return {
            lease.effect().session_id: lease
            for lease in self.leases
            if lease.kind == messages.RunJob.kind
        }

    def journal(self, session, *entries):
        lease = self.jobs()[session]
        page = messages.Journaled(lease.effect().turn_id, list(entries), next(self._numbers))
        self.sessions.handle(session, Leased(lease, page, final=False))

    def end_job(self, session, status="completed", **result):
        lease = self.jobs()[session]
        self.leases.remove(lease)
        ended = messages.JobEnded(
            lease.effect().turn_id,
            Outcome(status, "" if status in ("completed", "canceled") else status, result),
        )
        self.sessions.handle(session, Leased(lease, ended, final=True))

    def end_turn(self, session=SOURCE, status="completed", **result):
        self.end_job(session, status, **result)
        self.settle()

    def session_of(self, task_id):
        state = self.state
        return state.runs[state.tasks[task_id].latest_run_id].agent_session_id

    def finish(self, task_id, status="completed", tokens=0, quota=None):
        session = self.session_of(task_id)
        if tokens:
            self.journal(
                session,
                Usage(
                    input_tokens=tokens - 3,
                    output_tokens=1,
                    cache_read_tokens=1,
                    cache_write_tokens=1,
                ),
            )
        if quota is not None:
            self.journal(
                session,
                Quota(remaining_percent=quota, resets_at_unix_ms=self.clock.now() + 3_600_000),
            )
        self.end_turn(session, status)

    def wait(self, seconds):
        self.clock.advance(seconds)
        self.settle()

    # Workers

    def claim(self):
        """The leases of all due effects that a worker can carry out at once."""
        with self.db.write() as tx:
            self.leases += outbox.claim(tx, list(messages.Effect.kinds), 1000, 10**9)
        return [
            each
            for each in self.leases
            if each.kind not in self.stalled
            and (each.kind != messages.RunJob.kind or self._interrupted(each))
        ]

    def settle(self):
        while due := self.claim():
            self.perform(due[0])
        if self.id and self._exists():
            self.assert_invariants()

    def assert_invariants(self):
        state = self.state
        with self.db.read() as reader:
            assert [*violations(state), *round_violations(reader, state)] == []

    def perform(self, lease):
        effect = lease.effect()
        if isinstance(effect, messages.RunJob):
            self.end_job(effect.session_id, "canceled")
            return
        self.leases.remove(lease)
        with suppress(outbox.LeaseLost):
            interrupted = self._interrupted(lease)
            if report := self._report(effect, interrupted):
                actors, id, message = report
                actors.handle(id, Leased(lease, message, final=True))
            else:
                with self.db.write() as tx:
                    outbox.finish(tx, lease)

    def merge(self, lease):
        """What the worker of a check says before it runs any."""
        effect = lease.effect()
        with self.db.read() as reader:
            checkpoint = store.CHECKPOINTS.get(reader, effect.checkpoint_id)
            run = store.RUNS.get(reader, (checkpoint and checkpoint.subject_run_id) or "")
        if run and (commit := self._verify(effect.head, run).candidate):
            merged = promises.Merged(effect.checkpoint_id, effect.number, commit)
            self.executions.handle(effect.subject, Leased(lease, merged, final=False))

    def checks(self):
        """The leases of the checks that are under way."""
        self.claim()
        return [each for each in self.leases if each.kind == promises.Verify.kind]

    def _exists(self):
        with self.db.read() as reader:
            return store.ISSUES.get(reader, self.id)

    def _interrupted(self, lease):
        with self.db.read() as reader:
            outbox.fence(reader, lease)
            return outbox.held_leases(reader)[lease.token]

    def _report(self, effect, interrupted):
        if performer := self._performers.get(type(effect)):
            report = performer.perform(effect, None)
            return report.actors, report.id, report.message
        if isinstance(effect, messages.CancelAll | messages.RetryProvider):
            return self.sessions, effect.subject, effect
        with self.db.read() as reader:
            checkpoint = store.CHECKPOINTS.get(reader, getattr(effect, "checkpoint_id", ""))
            run = store.RUNS.get(reader, (checkpoint and checkpoint.subject_run_id) or "")
            if isinstance(effect, stages.RoundEffect):
                issue = store.ISSUES.require(reader, effect.subject)
                run, round = store.round_of(reader, issue, effect.number)
        match effect:
            case messages.TurnSettled():
                message = effect
            case stages.Prepare():
                folder = "/worktree" if run.start_commit else None
                message = stages.PrepareReport(round.number, folder, folder)
            case stages.Save() if run.task_id in self.unsavable:
                message = stages.FailureReport(round.number, "Git failed.", work_at_risk=True)
            case stages.Save():
                message = self._save(run, round)
            case promises.Verify():
                result = None if interrupted else self._verify(effect.head, run)
                message = promises.Verified(effect.checkpoint_id, effect.number, result)
            case promises.PublishHead():
                message = promises.Published(effect.commit, None)
            case _:
                return None
        return self.executions, effect.subject, message

    def _save(self, run, round):
        """What a repair achieves comes from `repairing`: by default it mends the task."""
        since = round.repair.onto if round.repair else run.start_commit
        effect = self.repairing.get(run.task_id, "mends") if round.repair else "changes"
        if effect == "mends":
            self.breaking, self.conflicting = (
                self.breaking - {run.task_id},
                self.conflicting - {run.task_id},
            )
        return stages.SaveReport(
            round.number,
            f"{since}+{run.run_id}",
            since,
            Diffstat(files_changed=1),
            changed=effect != "nothing",
            markers=("shared.txt",) * (effect == "markers"),
        )

    def _verify(self, head, run):
        if run and run.task_id in self.conflicting:
            return Verification(head=head, conflict_paths=["shared.txt"])
        candidate = f"{head}+{run.run_id}" if run and head else head
        with self.db.read() as reader:
            held = {
                store.RUNS.require(reader, id).task_id for id in (candidate or "").split("+")[1:]
            }
        broken = ", ".join(sorted(held & self.breaking))
        check = CheckResult(name="tests", command="tests", status="pass")
        if broken:
            check.status, check.on_base, check.detail = "fail", "pass", f"Broken by {broken}"
        return Verification(head=head, candidate=candidate, checks=self.judge(held, check))

    def judge(self, held, check):
        """Tests replace this, to give the verdict on a commit that holds those tasks."""
        return [check]
