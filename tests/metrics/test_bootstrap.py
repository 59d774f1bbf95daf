import tracemalloc

import numpy as np
import pytest

from ray_summ.errors import UserError
from ray_summ.metrics.bootstrap import Difference, mean_interval, paired_difference

SCORES = np.random.default_rng(1).normal(40, 10, 400)


def test_the_interval_is_near_the_normal_one():
    half_width = 1.96 * SCORES.std() / 20
    assert mean_interval(SCORES) == pytest.approx((SCORES.mean() - half_width, SCORES.mean() + half_width), abs=0.12)


def test_intervals_are_seeded():
    assert mean_interval(SCORES) == mean_interval(SCORES) != mean_interval(SCORES, seed=1)


def test_memory_does_not_hold_every_resample():
    values = np.ones(20_000)
    tracemalloc.start()
    try:
        assert mean_interval(values) == (1, 1)
        assert tracemalloc.get_traced_memory()[1] < 20 * values.nbytes
    finally:
        tracemalloc.stop()


def test_pairing_finds_a_gain_far_smaller_than_the_spread():
    noise = np.random.default_rng(2).normal(0, 0.5, 400)
    noise -= noise.mean()
    gain = paired_difference(SCORES + noise + 0.2, SCORES)
    assert 0 < gain.interval[0] < gain.mean == pytest.approx(0.2)
    assert gain.p_value < 0.01
    assert paired_difference(SCORES, SCORES + noise + 0.2).p_value == gain.p_value
    assert paired_difference(SCORES + noise + 0.01, SCORES).p_value > 0.5


def test_a_system_does_not_differ_from_itself():
    assert paired_difference(SCORES, SCORES) == Difference(0, (0, 0), 1)


@pytest.mark.parametrize(("a", "b"), [([1, 2], [1]), ([], [])])
def test_rows_must_pair_up(a, b):
    with pytest.raises(UserError):
        paired_difference(a, b)
