import pytest

from tests.hardening.soak import NOISE, levels, rising


@pytest.mark.parametrize("leak", NOISE)
def test_a_soak_forgives_the_warm_up_and_spikes_but_not_a_steady_rise(leak):
    steady = [0] * 60 + [100, 100, 100, 900] * 60
    samples = [dict.fromkeys(NOISE, each) for each in steady]
    assert rising(levels(samples)) == []
    leaking = [each | {leak: each[leak] + n / 5} for n, each in enumerate(samples)]
    assert rising(levels(leaking)) == [leak]
