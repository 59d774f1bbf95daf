"""The decoder's attention for one request as compiled loops. In torch, its few rows run far below memory speed.

Each inner loop runs along contiguous memory, where the compiler vectorises it. Heads are independent, so the number of
threads changes no result.
"""

from types import FunctionType
from typing import Any

import numpy as np
from numba import njit, prange
from numpy import float32

CHANNELS = 4  # that share each pass over the source, with two rows
TOKEN_STEP = 64  # a source is padded to a multiple of this, so that no loop has a remainder
HIDDEN = float32(-1e4)


def _compiled(function: Any, **options: Any) -> Any:
    options |= {"fastmath": True, "nogil": True, "error_model": "numpy"}
    try:
        return njit(function, cache=True, **options)
    except RuntimeError:  # there is nowhere to keep the machine code
        return njit(function, **options)


def _inner(function: Any) -> Any:
    return _compiled(function, inline="always")


def _alone_and_threaded(function: Any) -> tuple[Any, Any]:
    """On one thread it needs no OpenMP, which some systems lack and a forked process cannot use."""
    twin = FunctionType(function.__code__, function.__globals__)
    twin.__qualname__ = f"{function.__qualname__}_threaded"  # the name under which its machine code is kept
    return _compiled(function), _compiled(twin, parallel=True)


@_compiled
def _exponentiate(scores: np.ndarray) -> float32:
    """The softmax's numerators, in place. Returns their sum."""
    peak, total = HIDDEN, float32(0)
    for at in range(len(scores)):
        peak = scores[at] if scores[at] > peak else peak
    for at in range(len(scores)):
        # The library's exp does not vectorise. This is (e^(x/32))^32, within a millionth of the peak.
        x = max(scores[at] - peak, float32(-32)) * float32(1 / 32)
        y = float32(1) + x * (float32(1) + x * (float32(1 / 2) + x * (float32(1 / 6) + x * float32(1 / 24))))
        for _ in range(5):
            y *= y
        scores[at] = y
        total += y
    return total


@_alone_and_threaded
def quantize_source(projected: np.ndarray, levels: np.ndarray, scales: np.ndarray, centres: np.ndarray) -> None:
    """(tokens, channels) to `levels` (channels, padded tokens), with a centre and a scale for each channel."""
    tokens, channels = projected.shape
    for block in prange(-(-channels // 64)):
        first, count = 64 * block, min(64, channels - 64 * block)
        low, high = projected[0, first : first + count].copy(), projected[0, first : first + count].copy()
        for token in range(tokens):
            row = projected[token, first : first + count]
            for at in range(count):
                low[at], high[at] = min(low[at], row[at]), max(high[at], row[at])
        factors = np.empty(count, float32)
        for at in range(count):
            centres[first + at], scales[first + at] = (low[at] + high[at]) / 2, max(high[at] - low[at], 1e-12) / 254
            factors[at] = 1 / scales[first + at]
        rounded = np.zeros((levels.shape[1], count), np.int8)
        for token in range(tokens):
            row, target = projected[token, first : first + count], rounded[token]
            for at in range(count):
                target[at] = np.int32((row[at] - low[at]) * factors[at] + float32(0.5)) - 127
        for at in range(count):
            column = levels[first + at]
            for token in range(len(column)):
                column[token] = rounded[token, at]


@_inner
def _add_scores(q: np.ndarray, r: np.ndarray, keys: np.ndarray, c: int, scores: np.ndarray) -> None:
    """Adds to `scores` (2, tokens) what the channels from `c` on give to the queries `q` and `r`."""
    q0, q1, q2, q3, r0, r1, r2, r3 = q[c], q[c + 1], q[c + 2], q[c + 3], r[c], r[c + 1], r[c + 2], r[c + 3]
    for at in range(keys.shape[1]):
        k0, k1 = float32(keys[c, at]), float32(keys[c + 1, at])
        k2, k3 = float32(keys[c + 2, at]), float32(keys[c + 3, at])
        scores[0, at] += q0 * k0 + q1 * k1 + q2 * k2 + q3 * k3
        scores[1, at] += r0 * k0 + r1 * k1 + r2 * k2 + r3 * k3


@_inner
def _weigh_values(weights: np.ndarray, values: np.ndarray, c: int, sums: np.ndarray) -> None:
    """Fills the channels from `c` on of `sums` (2, depth), from `weights` (2, tokens)."""
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = float32(0)
    for at in range(values.shape[1]):
        v0, v1, a = float32(values[c, at]), float32(values[c + 1, at]), weights[0, at]
        v2, v3, b = float32(values[c + 2, at]), float32(values[c + 3, at]), weights[1, at]
        a0, a1, a2, a3 = a0 + a * v0, a1 + a * v1, a2 + a * v2, a3 + a * v3
        b0, b1, b2, b3 = b0 + b * v0, b1 + b * v1, b2 + b * v2, b3 + b * v3
    sums[0, c], sums[0, c + 1], sums[0, c + 2], sums[0, c + 3] = a0, a1, a2, a3
    sums[1, c], sums[1, c + 1], sums[1, c + 2], sums[1, c + 3] = b0, b1, b2, b3


@_alone_and_threaded
def attend_to_source(
    queries: np.ndarray, levels: np.ndarray, scales: np.ndarray, centres: np.ndarray, bias: np.ndarray, out: np.ndarray
) -> None:
    """`queries` and `out` are (rows, heads, depth), and `levels` is (2, heads, depth, tokens).

    The keys' centres add the same to every score, so they are left out.
    """
    rows, heads, depth = queries.shape
    for head in prange(heads):
        keys, values = levels[0, head], levels[1, head]
        scores, pair = np.empty((2, len(bias)), float32), np.empty((2, depth), float32)
        for first in range(0, rows, 2):
            for side in range(2):
                for c in range(depth):
                    pair[side, c] = queries[min(first + side, rows - 1), head, c] * scales[0, head, c]
                for at in range(len(bias)):
                    scores[side, at] = bias[at]
            q, r = pair[0], pair[1]
            for c in range(0, depth, CHANNELS):
                _add_scores(q, r, keys, np.uint32(c), scores)
            shares = 1 / _exponentiate(scores[0]), 1 / _exponentiate(scores[1])
            for c in range(0, depth, CHANNELS):
                _weigh_values(scores, values, np.uint32(c), pair)
            for side in range(min(2, rows - first)):
                for c in range(depth):
                    out[first + side, head, c] = pair[side, c] * shares[side] * scales[1, head, c] + centres[1, head, c]


@_alone_and_threaded
def attend_to_summary(
    projected: np.ndarray, cache: np.ndarray, places: np.ndarray, ancestors: np.ndarray, out: np.ndarray
) -> None:
    """Stores the keys and values of `projected` (rows, 3, heads, depth) in `cache` (2, heads, places, depth).

    Then each row attends to its `ancestors` (rows, steps), which are places.
    """
    rows, _, heads, depth = projected.shape
    for head in prange(heads):
        keys, values, scores = cache[0, head], cache[1, head], np.empty(ancestors.shape[1], float32)
        for row in range(rows):
            place = places[row]
            for c in range(depth):
                keys[place, c], values[place, c] = projected[row, 1, head, c], projected[row, 2, head, c]
            query, result = projected[row, 0, head], out[row, head]
            for step in range(len(scores)):
                score, place = float32(0), ancestors[row, step]
                for c in range(depth):
                    score += query[c] * keys[place, c]
                scores[step] = score
            share = 1 / _exponentiate(scores)
            result[:] = 0
            for step in range(len(scores)):
                weight, place = float32(scores[step] * share), ancestors[row, step]
                for c in range(depth):
                    result[c] += weight * values[place, c]
