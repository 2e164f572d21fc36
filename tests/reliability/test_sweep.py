"""A seeded sample of what `tools/crash-sweep` runs in full."""

import pytest

from tests.reliability import sweep

pytestmark = pytest.mark.timeout(900)


def test_the_scenario_ends_the_same_after_deaths_at_a_sample_of_points(tmp_path):
    deaths = sweep.one_pass(tmp_path / "pass", tmp_path / "deaths", share=0.15, seed=1)
    # A mechanism that the points no longer enclose would otherwise drop out of the sweep unseen.
    operations = {sweep.operation(label) for label in deaths}
    assert operations >= {"commit", "performing", "git", "link", "spawn"}


def test_a_rejection_under_a_queue_that_has_looked_ahead_ends_the_same_too(tmp_path):
    assert sweep.one_pass(tmp_path / "t", tmp_path / "deaths", share=0.02, seed=1, story="ahead")


def test_random_kills_lose_nothing_and_repeat_nothing(tmp_path):
    sweep.storm(tmp_path / "storm", seed=1)
