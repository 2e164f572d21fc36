"""Deaths around landing and the draft's loop. `tools/crash-sweep` has all the others."""

import pytest

from tests.reliability import results, sweep

pytestmark = pytest.mark.timeout(900)

AROUND_THE_MOVE = r"^land_result (1 .*(before|during) git merge$|3 .*after git merge$|. reports)"


def test_a_landing_moves_the_branch_once_whenever_the_daemon_dies_near_that(tmp_path):
    with sweep.stage(tmp_path / "t") as tutti:
        results.land(tutti, None, 1, 0, AROUND_THE_MOVE)
    deaths = (tutti.folder / "deaths").read_text()
    assert all(f"{when} git merge\n" in deaths for when in ("before", "during", "after"))


def test_the_loop_pushes_and_answers_once_whenever_the_daemon_dies_near_that(tmp_path):
    with sweep.stage(tmp_path / "t") as tutti:
        results.loop("github", tutti, None, 1, 0, r"^push_result .*(after forge|after git push)")
    assert "answer:" in (tutti.folder / "deaths").read_text()
