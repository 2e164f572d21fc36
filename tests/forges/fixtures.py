"""Fixtures for any test that needs a forge. Import the ones you use into a conftest.py."""

import pytest

from tests.forges.fake_github import FakeGitHub
from tests.forges.fake_gitlab import FakeGitLab

FAKES = {"github": FakeGitHub, "gitlab": FakeGitLab}


@pytest.fixture(params=FAKES)
def forge(request, tmp_path):
    """Each fake in turn. For one: `parametrize("forge", ["github"], indirect=True)`."""
    with FAKES[request.param](tmp_path / "forge") as fake:
        yield fake
