import pytest

from tests.executions.world import World


@pytest.fixture
def make_world():
    made = []

    def make(**settings):
        made.append(World(**settings))
        return made[-1]

    yield make
    for world in made:
        world.close()


@pytest.fixture
def world(make_world):
    return make_world()
