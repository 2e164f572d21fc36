import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from actors import Directory, MailboxFull, Message, Stopped
from tests.waiting import until


@dataclass
class Do(Message):
    action: object


@pytest.fixture
def directory():
    made = []

    def make(**options):
        def build(key):
            state = []
            return lambda message: message.action(state)

        made.append(Directory(build, **options))
        return made[-1]

    yield make
    for each in made:
        each.stop()


def append(value):
    return Do(lambda state: state.append(value) or list(state))


def test_each_key_has_its_own_state_and_order(directory):
    actors = directory()
    replies = [actors.ask(key, append(n)) for n in range(3) for key in "ab"]
    assert [reply.result() for reply in replies[-2:]] == [[0, 1, 2], [0, 1, 2]]


def test_a_handler_that_raises_fails_that_message_and_is_rebuilt(directory):
    actors = directory()
    actors.ask("a", append(1))
    failing = actors.ask("a", Do(lambda state: 1 / 0))
    following = actors.ask("a", append(2))
    assert isinstance(failing.exception(), ZeroDivisionError)
    assert following.result() == [2]


def test_a_handler_that_cannot_be_built_fails_only_its_own_key():
    actors = Directory(lambda key: {"good": lambda message: "fine"}[key])
    assert isinstance(actors.ask("bad", Message()).exception(), KeyError)
    assert actors.ask("good", Message()).result() == "fine"
    actors.stop()


def test_an_idle_actor_stops_and_starts_again_on_demand(directory):
    actors = directory(idle_seconds=0.01)
    actors.ask("a", append(1)).result()
    until(lambda: len(actors) == 0)
    assert actors.ask("a", append(2)).result() == [2]


def test_messages_racing_the_idle_stop_are_neither_lost_nor_overlapped(directory):
    actors = directory(idle_seconds=0)
    inside, lives = threading.Lock(), set()

    def alone(state):
        assert inside.acquire(blocking=False)
        lives.add(threading.current_thread().name)
        inside.release()
        return 1

    def send_through_many_stops(_):
        sent = handled = 0
        while len(lives) < 30:
            sent, handled = sent + 1, handled + actors.ask("a", Do(alone)).result(30)
        return sent - handled

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(send_through_many_stops, range(2))) == [0, 0]


def test_a_full_mailbox_refuses_without_holding_up_other_actors(directory):
    actors = directory(capacity=2)
    gate = threading.Event()
    waiting = [actors.ask("a", Do(lambda state: gate.wait())) for _ in range(2)]
    with pytest.raises(MailboxFull):
        actors.ask("a", append(1))
    assert actors.ask("b", append(1)).result() == [1]
    gate.set()
    waiting[-1].result()
    assert actors.ask("a", append(2)).result() == [2]


def test_awaiting_a_reply_leaves_the_loop_free_and_cancelling_keeps_the_message(directory):
    actors = directory()
    gate = threading.Event()

    async def scenario():
        actors.ask("a", Do(lambda state: gate.wait()))
        abandoned = asyncio.create_task(actors.call("a", append(1)))
        await asyncio.sleep(0)
        abandoned.cancel()
        asyncio.get_running_loop().call_soon(gate.set)
        return await actors.call("a", append(2))

    assert asyncio.run(scenario()) == [1, 2]


def test_stopping_handles_what_was_taken_and_refuses_the_rest(directory):
    actors = directory()
    replies = [actors.ask("a", append(n)) for n in range(200)]
    actors.stop()
    assert replies[-1].result(0) == list(range(200))
    with pytest.raises(Stopped):
        actors.ask("a", append(0))
