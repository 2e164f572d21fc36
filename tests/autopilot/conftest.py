import pytest

pytest.register_assert_rewrite("tests.autopilot.pilot")

from tests.autopilot.pilot import Pilot, use_scripted_agents  # noqa: E402
from tests.forges.fixtures import FAKES  # noqa: E402


@pytest.fixture
def forge(request, tmp_path):
    """GitLab, whose library loads faster, unless a test asks for another."""
    with FAKES[getattr(request, "param", "gitlab")](tmp_path / "forge") as fake:
        yield fake


@pytest.fixture
def pilot(stopped, forge):
    """A running daemon, and a project that is ready to be `run`."""
    use_scripted_agents(stopped)
    pilot = Pilot(stopped, forge)
    stopped.start()
    return pilot
