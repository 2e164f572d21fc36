"""Hypothesis, giving the same examples on every run. `tools/fuzz` asks for more, or for others."""

import os

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.internal.conjecture import providers

SEED = int(os.environ.get("FUZZ_SEED", 1))
DEPTH = int(os.environ.get("FUZZ_DEPTH", 1))

# It would mix in the literals of whatever modules are loaded, which vary with the order of tests.
providers._get_local_constants = lambda: providers._local_constants


def examples(strategy, count):
    found = []

    @seed(SEED)
    @settings(
        max_examples=count * DEPTH,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy)
    def collect(example):
        found.append(example)

    collect()
    return found
