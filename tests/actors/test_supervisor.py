import itertools
import time

from actors import ChildStatus, RestartPolicy, Supervisor
from tests.waiting import until


def dies(times):
    lives = itertools.count()

    def child(stopping):
        if next(lives) < times:
            raise RuntimeError("boom")
        stopping.wait()

    return child


def test_a_child_that_keeps_dying_backs_off_is_given_up_and_spares_its_sibling():
    supervisor = Supervisor(RestartPolicy(limit=3, first_delay=0.01))
    began = time.monotonic()
    supervisor.start("doomed", dies(100))
    supervisor.start("sibling", dies(0))
    until(lambda: supervisor.statuses()[0].state == "failed")
    assert time.monotonic() - began >= 0.01 + 0.02 + 0.04
    assert supervisor.statuses() == [
        ChildStatus("doomed", "failed", 3, "RuntimeError('boom')"),
        ChildStatus("sibling"),
    ]
    supervisor.restart("doomed")
    assert supervisor.statuses()[0].state != "failed"
    supervisor.stop()
    assert supervisor.statuses()[1].state == "stopped"


def test_deaths_after_a_healthy_life_do_not_count_toward_the_limit():
    supervisor = Supervisor(RestartPolicy(limit=1, healthy_after=0))
    supervisor.start("child", dies(5))
    until(lambda: supervisor.statuses()[0].restarts == 5)
    assert supervisor.statuses()[0].state == "running"
    supervisor.stop()


def test_stopping_does_not_wait_out_a_backoff():
    supervisor = Supervisor(RestartPolicy(first_delay=3600, longest_delay=3600))
    supervisor.start("child", dies(1))
    until(lambda: supervisor.statuses()[0].state == "restarting")
    supervisor.stop()
    assert supervisor.statuses()[0].state == "stopped"
