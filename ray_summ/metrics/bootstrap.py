"""Seeded bootstrap intervals, and the paired test of two systems."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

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


def seed_variance(systems: Iterable[Sequence[float]]) -> tuple[float, int]:
    """How much a system's mean score varies with its seed, pooled over systems, and the degrees of freedom."""
    deviations = [np.subtract(scores, np.mean(scores)) for scores in systems]
    freedom = sum(len(own) - 1 for own in deviations)
    return sum(float(own @ own) for own in deviations) / max(freedom, 1), freedom


def difference_over_seeds(a: ArrayLike, b: ArrayLike, seeds: tuple[float, int], resamples: int) -> Difference:
    """`paired_difference` for scores (seeds, rows), with the luck of training from `seed_variance`.

    A bootstrap understates the spread of a few rows or seeds, so both are widened as Student's t is.
    """
    first, second = np.asarray(a, dtype=np.float64), np.asarray(b, dtype=np.float64)
    differences, random = first.mean(axis=0) - second.mean(axis=0), np.random.default_rng(SEED + 1)
    rows, mean = len(differences), float(differences.mean())
    luck = _resampled_means(differences, SEED, resamples) - mean
    luck *= np.sqrt(rows / random.chisquare(max(rows - 1, 1), resamples))
    variance, freedom = seeds
    if freedom:
        luck += np.sqrt(variance * (1 / len(first) + 1 / len(second))) * random.standard_t(freedom, resamples)
    found = _difference(mean, mean + luck)
    all_one_way = min(1.0, 2.0 ** (1 - int(np.count_nonzero(differences))))  # by chance; no test can claim less
    return replace(found, p_value=max(found.p_value, all_one_way))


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
