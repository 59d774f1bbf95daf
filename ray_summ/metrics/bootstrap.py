"""Seeded bootstrap intervals, and the paired test of two systems."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ray_summ.errors import UserError

CONFIDENCE = 95
RESAMPLES = 1000
SEED = 0


@dataclass(frozen=True, slots=True)
class Difference:
    """The mean of `a - b`, its interval, and the two-sided p-value of there being no difference."""

    mean: float
    interval: tuple[float, float]
    p_value: float


def mean_interval(values: ArrayLike, seed: int = SEED) -> tuple[float, float]:
    """The percentile interval of the mean."""
    return _percentile_interval(_resampled_means(np.asarray(values, dtype=np.float64), seed))


def paired_difference(a: ArrayLike, b: ArrayLike, seed: int = SEED) -> Difference:
    """Compares two systems by their scores on the same rows, in the same order."""
    first, second = np.asarray(a, dtype=np.float64), np.asarray(b, dtype=np.float64)
    if first.shape != second.shape:
        raise UserError(f"Cannot pair {first.size} scores with {second.size}: score both systems on the same rows.")
    differences = first - second
    means = _resampled_means(differences, seed)
    mean = float(differences.mean())
    as_extreme = int(np.count_nonzero(np.abs(means - mean) >= abs(mean)))
    return Difference(mean, _percentile_interval(means), (as_extreme + 1) / (RESAMPLES + 1))


def _resampled_means(values: NDArray[np.float64], seed: int) -> NDArray[np.float64]:
    rows = len(values)
    if not rows:
        raise UserError("There are no scores to resample: give at least one row.")
    random = np.random.default_rng(seed)
    at_once = max(1, (1 << 16) // rows)  # memory stays that of one resample, or a megabyte
    sizes = [min(at_once, RESAMPLES - done) for done in range(0, RESAMPLES, at_once)]
    return np.concatenate([values[random.integers(rows, size=(size, rows))].mean(axis=1) for size in sizes])


def _percentile_interval(means: NDArray[np.float64]) -> tuple[float, float]:
    low, high = np.percentile(means, [50 - CONFIDENCE / 2, 50 + CONFIDENCE / 2])
    return float(low), float(high)
