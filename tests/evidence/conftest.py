import pytest

from tests.evidence.ground import Ground


@pytest.fixture
def ground(tmp_path):
    ground = Ground(tmp_path)
    yield ground
    ground.close()
