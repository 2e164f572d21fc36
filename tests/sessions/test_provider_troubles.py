"""A turn whose provider does not serve it, as rules alone."""

from tests.sessions.test_reports import Worker
from tutti.agents.interface import ConversationOpened
from tutti.agents.journal import Said
from tutti.jobs.model import Outcome
from tutti.sessions import messages
from tutti.sessions.progress import turn_waits


def meets(worker, trouble, *entries):
    """The seconds for which the turn then waits, if it does."""
    turn = worker.turn
    worker.tell(messages.Journaled(turn.turn_id, list(entries), 1))
    worker.tell(messages.JobEnded(turn.turn_id, Outcome("failed", "Why", {"trouble": trouble})))
    wait = turn.provider_wait
    return wait and (wait.until_unix_ms - wait.since_unix_ms) // 1000


def goes_on(worker):
    worker.tell(messages.RetryProvider("s", worker.turn.job_id))


def test_an_outage_is_waited_out_with_backoff_for_about_six_hours():
    worker, waits = Worker(), []
    while seconds := meets(worker, "outage"):
        assert [wait.on for wait in turn_waits(worker.turn, "one")] == ["provider"]
        waits.append(seconds)
        goes_on(worker)

    assert waits[:10] == [5, 10, 20, 40, 80, 160, 320, 640, 900, 900]
    assert round(sum(waits) / 3600) == 6
    assert (worker.settled.outcome, worker.settled.error) == ("failed", "Why")


def test_the_backoff_starts_again_once_the_agent_has_worked():
    worker = Worker()
    meets(worker, "outage")
    goes_on(worker)

    assert meets(worker, "outage", Said(number=1, kind="tool_call", text="ls")) == 5


def test_empty_credit_waits_for_the_user():
    worker = Worker()

    assert meets(worker, "credit") == 900
    (wait,) = turn_waits(worker.turn, "one")
    assert (wait.on, wait.command) == ("user", "tutti agent resume one")


def test_an_overflow_fails_the_turn_and_gives_up_only_that_conversation():
    worker = Worker()
    session = worker.conversation.session
    session.role = "source"

    assert not meets(worker, "context", ConversationOpened(conversation_id="long"))
    assert (worker.settled.outcome, session.outgrown) == ("failed", True)

    worker.tell(messages.Submit(session_id="s", submit_id="2", text="Again"))
    opened = [ConversationOpened(conversation_id="new")]
    worker.tell(messages.Journaled(worker.conversation.active_turn.turn_id, opened, 1))
    assert (session.conversation_id, session.outgrown) == ("new", False)
