"""The project actor on a real database, with no worker: the test reports in their place."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tutti.autopilot import messages, store, upkeep
from tutti.autopilot.actor import Projects
from tutti.autopilot.model import Ending, Setup
from tutti.autopilot.progress import project_progress
from tutti.autopilot.settings import DAY_MS, ProjectSettings
from tutti.config.live import LiveConfig
from tutti.forges import Ticket
from tutti.lib.errors import Refusal
from tutti.runtime import outbox
from tutti.storage.database import Database
from tutti.worktrees import slots


class Clock:
    time = 1_700_000_000_000

    def now(self):
        return self.time


class World:
    def __init__(self, folder):
        self.clock = Clock()
        self.db = Database(folder / "db", self.clock)
        self.projects = Projects(self.db, LiveConfig(folder / "config.yaml"))

    def tell(self, message, project="p"):
        reply = self.projects.ask(project, message)
        with self.db.read() as reader:
            assert not list(upkeep.violations(reader))
        return reply

    def register(self, project="p", checkout=None, config="c", **settings):
        required = {"forge": "f.py:f", "agent": {"provider": "codex"}}
        required |= {"id": project, "checkout": "/c", "gitIdentity": {"name": "n", "email": "e"}}
        settings = ProjectSettings.model_validate(required | settings)
        setup = Setup(settings=settings, config_id=config, config_path=f"/{config}.yaml")
        self.tell(messages.Register(checkout or project, setup), project)

    def poll(self, *tickets, gone=(), project="p", forge="forge"):
        listed = [each if isinstance(each, Ticket) else ticket(each) for each in tickets]
        self.tell(messages.Polled(forge, listed, list(gone)), project)

    def end(self, number, outcome="completed", **ending):
        id = self.attempt(number).id
        self.tell(messages.PassEnded(id, ending=Ending(outcome=outcome, **ending)))
        self.tell(messages.WoundUp(id))

    def attempt(self, name):
        with self.db.read() as reader:
            return store.find_attempt(reader, str(name))

    def statuses(self):
        with self.db.read() as reader:
            return [(each.ticket.number, each.status) for each in store.ATTEMPTS.select(reader)]

    def project(self):
        with self.db.read() as reader:
            return store.require_project(reader, "p")

    def promised(self, kind):
        with self.db.read() as reader:
            return [each.status for each in outbox.open_effects(reader) if each.kind == kind.kind]

    def refusal(self, message):
        with pytest.raises(Refusal) as refused:
            self.tell(message)
        return refused.value.message


def ticket(number, member=True, body=""):
    return Ticket(number=number, title="Do it", body=body, author_is_member=member)


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    world.projects.stop()
    world.db.close()


def test_tickets_start_in_ascending_order_and_each_only_once(world):
    world.register(concurrency=2)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: world.poll(3, 1, 2), range(8)))
    assert world.statuses() == [(1, "running"), (2, "running"), (3, "queued")]
    world.end(1)
    world.end(2, "failed")
    world.poll(1, 2, 3)
    assert world.statuses() == [(1, "completed"), (2, "failed"), (3, "running")]


def test_a_ticket_waits_for_the_open_ones_that_block_it(world):
    world.register()
    blocked = ticket(1, member=False).model_copy(update={"blocked_by": ["#2"]})
    world.poll(blocked, 2)
    world.tell(messages.Approve(world.attempt(1).id))
    world.end(2)
    assert world.statuses() == [(1, "queued"), (2, "completed")]
    assert world.attempt(1).blocked_since_unix_ms == world.clock.time
    world.poll(ticket(1, member=False))
    assert (world.attempt(1).status, world.attempt(1).blocked_since_unix_ms) == ("running", None)


def test_no_attempt_starts_while_the_forge_is_down(world):
    world.register()
    world.poll(1, 2)
    world.tell(messages.PollFailed("503", needs_user=False))
    world.end(1)
    assert world.attempt(2).status == "queued"
    world.poll(2)
    assert world.attempt(2).status == "running"


def test_a_ticket_is_known_by_its_forge_and_not_by_its_project(world):
    for project in "pqr":
        world.register(project)
    world.poll(1)
    world.poll(1, project="q")
    world.poll(1, project="r", forge="another instance")
    assert len(world.statuses()) == 2
    assert world.attempt("r#1").forge == "another instance"
    with pytest.raises(Refusal, match="PROJECT#NUMBER"):
        world.attempt(1)


def test_the_daily_limit_holds_a_backlog_for_24_hours(world):
    world.register(maxAttemptsPerDay=2)
    world.poll(1, 2, 3)
    world.end(1)
    world.end(2, "failed")
    world.clock.time += DAY_MS - 1
    world.poll(3)
    assert (world.project().status, world.attempt(3).status) == ("limited", "queued")
    with world.db.read() as reader:
        project = world.project()
        waits = project_progress(project, store.unsettled(reader, project)).waits
    limit, failure = waits
    assert "maxAttemptsPerDay" in limit.what
    assert failure.subject.id == world.attempt(2).id
    world.clock.time += 1
    world.poll(3)
    assert (world.project().status, world.attempt(3).status) == ("watching", "running")


def test_attempts_share_the_workspaces_slots_with_other_work(world):
    world.register(concurrency=8)
    with world.db.write() as tx:
        slots.store(tx, "p", "an Issue", dict.fromkeys("abc", True))
    world.poll(1, 2)
    assert world.statuses() == [(1, "running"), (2, "queued")]
    assert world.promised(messages.RoomFreed) == ["held"]
    with world.db.write() as tx:
        assert slots.line(tx, "p", "an Issue", 4).taken_by_others == 1
        slots.store(tx, "p", "an Issue", {})
    assert world.promised(messages.RoomFreed) == ["pending"]
    world.tell(messages.RoomFreed("p", 0))
    assert world.attempt(2).status == "running"


def test_an_outsiders_ticket_waits_and_its_approval_freezes_the_text_that_was_read(world):
    world.register()
    world.poll(first := ticket(1, False, "first"), 2)
    assert world.statuses() == [(1, "awaiting_approval"), (2, "running")]
    id = world.attempt(1).id
    world.poll(second := ticket(1, False, "second"))
    assert "was edited" in world.refusal(messages.Approve(id, first))
    world.tell(messages.Approve(id, second))
    world.poll(ticket(1, False, "third"))
    world.tell(messages.Stop(id))
    world.tell(messages.Retry(id, "again"))
    world.poll(ticket(1, False, "fourth"))
    assert (world.attempt(1).status, world.attempt(1).ticket.body) == ("queued", "second")
    assert "needs no approval" in world.refusal(messages.Approve(world.attempt(2).id))


def test_stopping_and_retrying_is_no_way_around_approval_but_trusting_all_is(world):
    world.register()
    world.poll(ticket(1, False))
    world.tell(messages.Stop(id := world.attempt(1).id))
    world.tell(messages.Retry(id, "again"))
    assert world.statuses() == [(1, "canceled"), (1, "awaiting_approval")]
    world.register(trustAuthors="all")
    world.poll(ticket(2, False))
    assert [world.attempt(number).status for number in (1, 2)] == ["running", "queued"]
    world.register(concurrency=2)
    assert world.attempt(2).status == "awaiting_approval"


def test_only_a_ticket_that_really_left_is_dropped_and_taken_again(world):
    world.register()
    world.poll(1, 2)
    world.poll()
    assert world.attempt(2).status == "queued"
    world.poll(gone=[2])
    world.end(1, "ineligible")  # by a workflow's own judgement
    world.poll(1, 2)
    assert world.statuses() == [(1, "ineligible"), (2, "ineligible"), (2, "running")]


def test_replayed_and_competing_retries_give_one_attempt(world):
    world.register()
    world.poll(1, 2)
    old = world.attempt(1)
    assert "is running" in world.refusal(messages.Retry(old.id, "early"))
    world.end(1, "failed", reason="It broke.")

    def retry(request_id):
        try:
            return world.tell(messages.Retry(old.id, request_id)).attempt_id, request_id
        except Refusal:
            return None

    with ThreadPoolExecutor() as pool:
        ((id, winner),) = set(filter(None, pool.map(retry, "abcabc")))
    new = world.attempt(1)
    assert (new.id, new.number, new.retry_of) == (id, 2, old.id)
    assert "It broke." in new.earlier_failure
    world.end(2, "failed")
    assert "already used" in world.refusal(messages.Retry(world.attempt(2).id, winner))
    assert world.attempt(1).branch == "agent/1-2"
    world.end(1)
    assert "later attempt" in world.refusal(messages.Retry(old.id, "late"))
    assert "is completed" in world.refusal(messages.Retry(id, "late"))


def test_a_retry_lifts_tuttis_pause_but_not_the_users(world):
    world.register()
    world.poll(1, 2)
    world.end(1, "blocked", reason="The base is red.", pauses_project=True)
    assert (world.project().reason, world.attempt(2).status) == ("The base is red.", "queued")
    assert not world.promised(messages.WatchTickets)
    world.tell(messages.Retry(world.attempt(1).id, "a"))
    world.tell(messages.Pause())
    world.end(2, "failed")
    world.tell(messages.Retry(world.attempt(2).id, "b"))
    assert [world.attempt(number).status for number in (1, 2)] == ["queued", "queued"]
    world.tell(messages.Resume())
    assert (world.attempt(1).status, world.promised(messages.WatchTickets)) == (
        *("running", ["pending"]),
    )


def test_withdrawing_cancels_what_runs_and_keeps_what_waits(world):
    world.register()
    world.poll(1, 2)
    world.tell(messages.Withdraw())
    world.end(1, "completed")
    assert world.statuses() == [(1, "canceled"), (2, "queued")]
    assert (world.project().status, world.promised(messages.WatchTickets)) == ("stopped", [])
    world.register()
    assert world.attempt(2).status == "running"


def test_a_new_workflow_version_blocks_the_attempts_that_have_begun(world):
    world.register(workflowVersion="1")
    world.poll(1, 2)
    world.register(workflowVersion="1", maxRepairs=9)
    assert (world.attempt(1).ending, world.attempt(1).setup.settings.max_repairs) == (None, 2)
    world.register(workflowVersion="2")
    world.end(1)
    assert world.statuses() == [(1, "blocked"), (2, "running")]
    assert "workflowVersion '1'" in world.attempt(1).reason


def test_a_checkout_and_a_projects_id_have_one_owner_each(world):
    world.register()
    with pytest.raises(Refusal, match="'p' already works in"):
        world.register("q", checkout="p")
    with pytest.raises(Refusal, match=r"/c\.yaml already runs"):
        world.register(config="other")
    world.tell(messages.Withdraw())
    world.register("q", checkout="p")
