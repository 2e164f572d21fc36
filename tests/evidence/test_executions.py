"""Executions and Runs, whose records follow them in the same transaction."""

from contextlib import closing

import pytest

from tests.executions.world import World, spec
from tutti.evidence import index
from tutti.evidence.model import Ref
from tutti.evidence.records import Filter, Records
from tutti.evidence.subject import Subject
from tutti.executions import commands
from tutti.jobs.host import Jobs
from tutti.lib.errors import Refusal
from tutti.runtime.aggregate import Provided
from tutti.server.acting import message_for


@pytest.fixture
def world(caplog):
    with closing(World()) as world:
        world.index = index.Index(world.db, world.config)
        world.db.before_commit.append(world.index.before_commit)
        yield world
    assert not caplog.get_records("call")


def records(world):
    """Of the latest execution and of each task's latest Run, by title."""
    with world.db.read() as reader:
        page = Records(reader, Jobs(world.db.path.parent)).page(Filter(), None, 50)
    return {each.title: each for each in reversed(page.records) if each.ref.kind != "session"}


def related(world, record):
    with world.db.read() as reader:
        return Subject.open(reader, world.index, record.ref).contents.related


def offered(world, ref):
    """By name, each as the message that its confirmation would send."""
    with world.db.read() as reader:
        controls = Subject.open(reader, world.index, ref).controls
    return {
        name: Provided(
            lambda tx, n=name, t=token: Subject.open(tx, world.index, ref).control(n, t),
            message_for(world.db, action, ""),
        )
        for token, (name, action) in controls.items()
    }


def test_an_execution_waits_while_its_conversation_or_a_pause_holds_it_up(world):
    world.create(spec("a"))
    ref = Ref(kind="execution", id=world.id)
    world.end_turn()
    world.switch_mode(on=False)
    assert records(world)["Plan"].verdict.reason.startswith("Tutti Mode is off")
    assert records(world)["Plan"].status == "waiting"
    world.switch_mode(on=True)
    assert records(world)["Plan"].verdict.label == "Needs you"
    world.tell(commands.ResumeDispatch())
    assert records(world)["Plan"].status == "running"

    before = offered(world, ref)
    world.tell(before["pause"])
    assert records(world)["Plan"].status == "waiting"
    with pytest.raises(Refusal, match="its status is now waiting"):
        world.tell(before["archive"])
    world.tell(offered(world, ref)["archive"])
    assert (records(world)["Plan"].status, offered(world, ref)) == ("cancelled", {})


def test_a_run_says_what_is_wrong_with_it_and_only_the_latest_can_be_retried(world):
    world.breaking, world.conflicting = {"red"}, {"clash"}
    world.create(*(spec(id) for id in ("red", "clash", "slow")), managed=False)
    world.finish("red")
    world.finish("clash")
    world.finish("slow", "timed_out")
    found = records(world)
    assert {title: (each.status, each.verdict.tone) for title, each in found.items()} == {
        "Plan": ("waiting", "warning"),
        "red": ("completed", "warning"),
        "clash": ("completed", "warning"),
        "slow": ("timed_out", "error"),
    }
    assert found["red"].verdict.reason == "Failing checks: tests."
    assert found["clash"].verdict.reason == "It conflicts in shared.txt."
    assert [title for title, each in found.items() if each.capabilities.can_retry] == [
        "clash",
        "slow",
    ]

    retry = offered(world, found["slow"].ref)["retry"]
    world.tell(retry)
    assert records(world)["slow (try 2)"].status == "running"
    assert related(world, found["slow"]) == {"The next try": records(world)["slow (try 2)"].ref}
    assert related(world, records(world)["slow (try 2)"]) == {"The try before": found["slow"].ref}
    with world.db.read() as reader:
        assert index.find(reader, found["slow"].ref.key).entry.controls == []
    with pytest.raises(Refusal, match="Nothing was done"):
        world.tell(retry)
