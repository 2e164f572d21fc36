import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.register_assert_rewrite(
    *(
        f"tests.reliability.{name}"
        for name in ("random_kills", "results", "scenario", "solo", "tickets")
    )
)

from tests.waiting import until  # noqa: E402


@pytest.fixture
def stopped(stopped):
    """Here the daemon can be steered, and checks the invariants at every commit."""
    stopped.daemon_module = "tests.reliability.steered_daemon"
    yield stopped
    assert not (noted := stopped.script / "violations").exists(), noted.read_text()


class Gate:
    """Stops the next message of one type just before its actor's mailbox."""

    def __init__(self, tutti, message):
        self._folder = tutti.script / f"gate-{message}-{uuid.uuid4()}"
        self._folder.mkdir()

    def reached(self):
        until((self._folder / "reached").exists)

    def open(self):
        """Returns `handled`, or the name of the error that the message met."""
        (self._folder / "open").touch()
        until((self._folder / "fate").is_symlink)
        return str((self._folder / "fate").readlink())


@pytest.fixture
def gate(stopped):
    return lambda message: Gate(stopped, message)


@pytest.fixture
def jump(stopped):
    """Moves the daemon's clock by some seconds."""
    return lambda seconds: stopped.write(f"jump-{uuid.uuid4()}.{seconds * 1000}")


@pytest.fixture
def meanwhile():
    """Starts a call that will block, and gives its future."""
    pool = ThreadPoolExecutor()
    yield pool.submit
    pool.shutdown(wait=False)
