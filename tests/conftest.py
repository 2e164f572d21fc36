import gc
import signal

import pytest

# Every worker imports all the tests, and would search those modules for garbage again and again.
gc.set_threshold(50_000)
# A shell starts background jobs with Ctrl-C ignored, which every child would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
pytest.register_assert_rewrite("tests.harness", "tests.reliability.aftermath")

from tests.harness import Tutti  # noqa: E402


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture
def stopped(tmp_path):
    """A state folder, repository and agent, with no daemon yet."""
    tutti = Tutti(tmp_path / "t")
    yield tutti
    tutti.close()
    log = tutti.state.log.read_text() if tutti.state.log.exists() else ""
    print(log)
    assert "Internal error" not in log


@pytest.fixture
def tutti(stopped):
    return stopped.start()
