"""The exponential and GELU on lanes, far more precisely than int8 keeps them."""

import numpy as np
from numba import prange
from numpy import float32

from ray_summ.decoding.int8.compiling import alone_and_threaded, inner
from ray_summ.decoding.int8.lanes import LANES, fma, higher, load, lower, magnitude, splat, store

# A least-squares fit of log Φ(-x) from 0 to 6, highest power first. With it GELU is within 2e-5.
LOG_TAIL = (0.0026054451, -0.0301161343, -0.3252501894, -0.7946748142, -0.6936197543)


@inner
def exp(x: float32) -> float32:
    """For lanes of at most 0, as (e^(x/32))^32, which is within a millionth."""
    x = higher(x, splat(-32.0)) * splat(1 / 32)
    y = fma(fma(fma(fma(x, splat(1 / 24), splat(1 / 6)), x, splat(1 / 2)), x, splat(1.0)), x, splat(1.0))
    for _ in range(5):
        y = y * y
    return y


@inner
def _gelu_row(row: np.ndarray) -> None:
    for at in range(0, len(row), LANES):
        x, log_tail = load(row, at), splat(0.0)
        size = lower(splat(6.0), magnitude(x))
        for coefficient in LOG_TAIL:
            log_tail = fma(log_tail, size, splat(coefficient))
        store(row, at, higher(splat(0.0), x) - size * exp(log_tail))


@alone_and_threaded
def gelu(rows: np.ndarray) -> None:
    for row in prange(len(rows)):
        _gelu_row(rows[row])
