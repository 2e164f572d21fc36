"""Random lives of a conversation and its plans, on the real actors and database."""

import itertools
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from tests.evidence.ground import Ground
from tutti.admin.accounts import Accounts
from tutti.agents.interface import Question
from tutti.agents.journal import Asked
from tutti.config.live import LiveConfig
from tutti.jobs.model import Outcome
from tutti.plans import messages as plans
from tutti.plans.actor import PLANS, Workflows
from tutti.plans.model import Plan, Workflow
from tutti.progress import inbox
from tutti.progress.actions import WorkRef
from tutti.progress.model import unaccounted
from tutti.server.acting import message_for
from tutti.sessions import messages, store
from tutti.sessions.model import TurnRecord
from tutti.sessions.progress import ends_with_a_question

SESSION = WorkRef(kind="session", id="s")
ON = messages.SetMode(messages.ModeRequest(status="active", source="slash_command"))


class Conversation(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.ground = ground = Ground(Path(self.folder.name))
        self.numbers = itertools.count(1)
        ground.db.clock.now = self.numbers.__next__
        self.accounts = Accounts(ground.db, LiveConfig(ground.state.config))
        ground.db.before_commit.insert(0, self.accounts.before_commit)
        self.workflows = Workflows(ground.db)
        ground.open("s")
        ground.sessions.handle("s", ON)
        self.dismissed = False

    def teardown(self):
        self.workflows.stop()
        self.ground.close()
        self.folder.cleanup()

    def read(self, what):
        with self.ground.db.read() as reader:
            return what(reader)

    @property
    def turn(self):
        return self.read(lambda reader: store.current_turn(reader, "s"))

    def plans(self, *statuses):
        return [each for each in self.read(PLANS.select) if each.workflow.status in statuses]

    def progress(self, ref=SESSION):
        return self.read(lambda reader: self.accounts.progress(reader, ref))

    def has_a_job(self):
        return self.turn and not self.turn.provider_wait

    @rule()
    def the_user_writes(self):
        self.ground.send("s", f"{next(self.numbers)} more")

    @precondition(has_a_job)
    @rule(words=st.sampled_from(["Done.", "Which one?"]))
    def the_agent_speaks(self, words):
        self.ground.say("s", words)

    @precondition(has_a_job)
    @rule()
    def the_agent_asks(self):
        question = Question(kind="question", title="Which?")
        asked = Asked(question_id=str(next(self.numbers)), question=question)
        self.ground.sessions.handle("s", messages.Journaled(self.turn.turn_id, [asked], 1))

    @precondition(has_a_job)
    @rule()
    def the_agent_goes_silent(self):
        seen = messages.WentSilent(self.turn.turn_id, self.turn.active_at_unix_ms)
        self.ground.sessions.handle("s", seen)

    @precondition(has_a_job)
    @rule()
    def the_agent_proposes(self):
        id, turn_id = str(next(self.numbers)), self.turn.turn_id
        workflow = Workflow(
            id=id, workspace_id="here", source_session_id="s", source_turn_id=turn_id
        )
        id = next((each.workflow.id for each in self.plans("in_progress")), id)
        revision = plans.AddRevision(
            "s", turn_id, workflow.id, "Plan", workflow.id, new=Plan(workflow=workflow)
        )
        self.workflows.handle(id, revision)

    @precondition(has_a_job)
    @rule(
        status=st.sampled_from(["completed", "failed", "canceled", "interrupted", "timed_out"]),
        trouble=st.sampled_from([None, None, "login", "usage_limit"]),
    )
    def the_job_ends(self, status, trouble):
        outcome = Outcome(status, "Why", {"trouble": trouble})
        self.ground.sessions.handle("s", messages.JobEnded(self.turn.turn_id, outcome))

    @precondition(lambda self: self.plans("pending_review"))
    @rule(decision=st.sampled_from(["rejected", "rejected", "canceled"]))
    def the_user_decides(self, decision):
        plan = self.plans("pending_review")[0]
        review = plan.checkpoints[-1].id
        self.workflows.handle(plan.workflow.id, plans.Decide(review, decision, "u", "No", [], None))
        self.all_is_accounted_for()
        if decision == "rejected":
            feedback = messages.Submit(session_id="s", submit_id=review, text="No", origin="tutti")
            self.ground.sessions.handle("s", feedback)

    @rule(data=st.data())
    def the_user_takes_an_action_and_its_wait_ends(self, data):
        offers = [
            (wait, action)
            for wait in self.progress().waits
            for action in wait.actions
            if action.how == "send"
        ]
        if offers:
            wait, action = data.draw(st.sampled_from(offers))
            actors = self.workflows if action.subject.kind == "plan" else self.ground.sessions
            actors.handle(action.subject.id, message_for(self.ground.db, action, "Yes"))
            self.dismissed |= action.kind == "dismiss"
            assert wait.id not in [each.id for each in self.progress().waits]

    @invariant()
    def all_is_accounted_for(self):
        refs = [WorkRef(kind="plan", id=each.workflow.id) for each in self.read(PLANS.select)]
        every = [self.progress(ref) for ref in (SESSION, *refs)]
        assert not [fault for progress in every for fault in unaccounted(progress)]
        on_user = {w.id: w.text for progress in every for w in progress.waits if w.on == "user"}
        assert {item.id: item.text for item in self.read(inbox.items)} == on_user
        if not (self.turn or refs or self.dismissed):
            assert on_user, "the goal has no plan, and nobody is at work on one"


TestConversation = Conversation.TestCase
TestConversation.settings = settings(
    max_examples=12, stateful_step_count=40, deadline=None, derandomize=True, database=None
)


@pytest.mark.parametrize(
    ("words", "asks"),
    [
        ("Shall I drop the old flag?", True),
        ("Which of these?\n\n1. CSV\n2. TSV", True),
        ("**Keep it?** Tell me.", True),
        ("どちらにしますか\uff1f", True),
        ("It reads a?.b from /items?page=2.", False),
        ("Why? It was slow.\n\nI fixed it.\n\nAll is done.", False),
    ],
)
def test_a_question_is_told_from_other_question_marks(words, asks):
    turn = TurnRecord(
        turn_id="t",
        agent_session_id="s",
        client_submit_id="1",
        origin="user",
        prompt="",
        summary=words,
    )
    assert ends_with_a_question(turn) == asks


@pytest.mark.parametrize("pieces", [1, 7, 300])
def test_a_question_at_the_end_of_a_long_message_is_kept(tmp_path, pieces):
    with closing(Ground(tmp_path)) as ground:
        ground.open("s")
        ground.say("s", "First this. ")
        for _ in range(pieces):
            ground.say("s", "Much to say. " * (900 // pieces), more=True)
        ground.say("s", "Which one?", more=True)
        turn = ground.turn("s")
    start, end = turn.summary.split(" […] ")
    assert (start[:11], len(turn.summary) <= 4000) == ("First this.", True)
    assert ("Much to say. " * 900 + "Which one?").endswith(end)
    assert (ends_with_a_question(turn), len(end) > 1000) == (True, True)
