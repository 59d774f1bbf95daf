"""Matrix products in int8, as compiled loops. Sums are exact, so no result depends on the other rows or on threads.

The number of inputs is a multiple of LANES.
"""

import numpy as np
from numba import prange
from numpy import float32

from ray_summ.decoding.int8.compiling import alone_and_threaded, compiled, inner
from ray_summ.decoding.int8.lanes import (
    LANES,
    fma,
    higher,
    highest,
    load,
    magnitude,
    rounded,
    splat,
    store,
    store_bytes,
    total,
)
from ray_summ.decoding.int8.tile import BIAS, COLUMNS, HEADER, ROWS, SCALE, START, WEIGHT_LEVELS, ZERO, multiply_tile

TINY = 1e-12


@inner
def share(count: int, part: int, threads: int) -> tuple[np.int64, np.int64]:
    """One thread's items. It brings its scratch: in a Ray worker, threads that allocate wait for each other."""
    return np.int64(part) * count // threads, (np.int64(part) + 1) * count // threads


@inner
def even_out(row: np.ndarray, factor: np.ndarray, shift: np.ndarray, out: np.ndarray) -> None:
    """`row * factor + shift`, with each value then mixed with up to fifteen others by a Hadamard matrix.

    Both sides of a product are turned alike, which leaves it unchanged, and no single value uses up the levels
    (after Ashkboos et al.'s QuaRot).
    """
    for at in range(0, len(row), LANES):
        store(out, at, fma(load(row, at), load(factor, at), load(shift, at)))
    half = splat(0.5)
    for step in (LANES, 4 * LANES):
        for start in range(0, len(row) - 4 * step + 1, 4 * step):
            for at in range(start, start + step, LANES):
                a, b, c, d = load(out, at), load(out, at + step), load(out, at + 2 * step), load(out, at + 3 * step)
                a, b, c, d = a + b, a - b, c + d, c - d
                store(out, at, (a + c) * half)
                store(out, at + step, (b + d) * half)
                store(out, at + 2 * step, (a - c) * half)
                store(out, at + 3 * step, (b - d) * half)


@inner
def round_row(row: np.ndarray, is_weight: bool, out: np.ndarray) -> tuple[float32, float32]:
    """Fills `out` with the row's levels. Returns their scale and their sum."""
    top, zero = (float32(WEIGHT_LEVELS), splat(0.0)) if is_weight else (float32(127), splat(float32(ZERO)))
    peaks, sums = splat(TINY), splat(0.0)
    for at in range(0, len(row), LANES):
        peaks = higher(magnitude(load(row, at)), peaks)
    peak = highest(peaks)
    inverse = splat(top / peak)
    for at in range(0, len(row), LANES):
        levels = rounded(fma(load(row, at), inverse, zero))
        store_bytes(out, at, levels)
        sums = sums + levels
    return peak / top + float32(0) * total(sums), total(sums)  # so that a NaN is passed on


@inner
def pack_row(row: np.ndarray, bias: float32, panels: np.ndarray, number: int, words: np.ndarray) -> None:
    """Makes `row` the weights of output `number`. `words` is scratch."""
    scale, summed = round_row(row, True, words.view(np.uint8))
    column = panels[number // COLUMNS, :, number % COLUMNS]
    column[START], column[SCALE], column[BIAS] = -ZERO * np.int32(summed), _bits(scale), _bits(bias)
    for at in range(len(words)):
        column[HEADER + at] = words[at]


@inner
def _bits(value: float32) -> np.int32:
    return float32(value).view(np.int32)


@inner
def multiply_panel(levels: np.ndarray, scales: np.ndarray, panel: np.ndarray, out: np.ndarray) -> None:
    """The tiles share out the prefetching of the next panel, so that memory and arithmetic work at the same time."""
    tiles = -(-len(levels) // ROWS)
    stride = 4 * COLUMNS // tiles
    for tile in range(tiles):
        first, ahead = tile * ROWS, len(panel) * (4 * COLUMNS + tile * stride)
        multiply_tile(levels[first : first + ROWS], scales[first:], panel, out[first:], ahead, stride)


@compiled
def pack(weight: np.ndarray, evening: np.ndarray, bias: np.ndarray, panels: np.ndarray) -> None:
    """`evening` is a factor and a shift for each input."""
    even, words = np.empty(weight.shape[1], float32), np.empty(weight.shape[1] // 4, np.int32)
    for number in range(len(weight)):
        even_out(weight[number], evening[0], evening[1], even)
        pack_row(even, bias[number], panels, number, words)


@alone_and_threaded
def round_rows(rows: np.ndarray, evening: np.ndarray, levels: np.ndarray, scales: np.ndarray, threads: int) -> None:
    even = np.empty((threads, rows.shape[1]), float32)
    for part in prange(threads):
        for row in range(*share(len(rows), part, threads)):
            even_out(rows[row], evening[0], evening[1], even[part])
            scales[row] = round_row(even[part], False, levels[row])[0]


@alone_and_threaded
def multiply(levels: np.ndarray, scales: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None:
    """`out` has room for every column of the panels."""
    for number in prange(len(panels)):
        multiply_panel(levels, scales, panels[number], out[:, number * COLUMNS :])
