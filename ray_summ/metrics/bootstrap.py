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
    return _difference(float(differences.mean()), means)


def difference_over_seeds(a: ArrayLike, b: ArrayLike, resamples: int = RESAMPLES) -> Difference:
    """`paired_difference` for scores (seeds, rows). The luck of training counts too, where there are seeds to tell it.

    A bootstrap of two or three seeds would understate it, so it is drawn from Student's t.
    """
    first, second = np.asarray(a, dtype=np.float64), np.asarray(b, dtype=np.float64)
    differences = first.mean(axis=0) - second.mean(axis=0)
    means, random = _resampled_means(differences, SEED, resamples), np.random.default_rng(SEED + 1)
    by_seed = [scores.mean(axis=1) for scores in (first, second)]
    if freedom := sum(len(seeds) - 1 for seeds in by_seed):
        pooled = sum(float(((seeds - seeds.mean()) ** 2).sum()) for seeds in by_seed) / freedom
        means += np.sqrt(pooled * (1 / len(first) + 1 / len(second))) * random.standard_t(freedom, resamples)
    return _difference(float(differences.mean()), means)


def _difference(mean: float, means: NDArray[np.float64]) -> Difference:
    as_extreme = int(np.count_nonzero(np.abs(means - mean) >= abs(mean)))
    return Difference(mean, _percentile_interval(means), (as_extreme + 1) / (len(means) + 1))


def _resampled_means(values: NDArray[np.float64], seed: int, resamples: int = RESAMPLES) -> NDArray[np.float64]:
    rows = len(values)
    if not rows:
        raise UserError("There are no scores to resample: give at least one row.")
    random = np.random.default_rng(seed)
    at_once = max(1, (1 << 16) // rows)  # memory stays that of one resample, or a megabyte
    sizes = [min(at_once, resamples - done) for done in range(0, resamples, at_once)]
    return np.concatenate([values[random.integers(rows, size=(size, rows))].mean(axis=1) for size in sizes])


def _percentile_interval(means: NDArray[np.float64]) -> tuple[float, float]:
    low, high = np.percentile(means, [50 - CONFIDENCE / 2, 50 + CONFIDENCE / 2])
    return float(low), float(high)
