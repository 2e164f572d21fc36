import pytest

from tests.released import surface


def test_routes_replies_commands_and_the_python_api_are_as_released():
    for part, lines in surface.current().items():
        released = surface.released(part)
        assert surface.breaks(released, lines) == []
        assert lines == released, "Record the additions with `tools/snapshot surface`."


@pytest.mark.parametrize(
    ("now", "broken"),
    [
        ({"run: --a (required)", "run: --b", "run: --c"}, []),
        ({"run: --a", "run: --b", "new: --c (required)"}, []),
        ({"run: --a (required)"}, ["run: --b"]),
        ({"run: --a (required)", "run: --b", "run: --c (required)"}, ["run: --c (required)"]),
    ],
)
def test_a_removal_or_a_new_demand_is_a_break(now, broken):
    assert surface.breaks({"run: --a (required)", "run: --b"}, now) == broken
