import pytest

from tests.fake_model import FakeModel, in_order


@pytest.fixture
def model():
    with FakeModel(in_order()) as model:
        yield model
