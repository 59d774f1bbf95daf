"""Attention for one request as compiled loops. Heads are independent, so the number of threads changes no result.

A source's keys and values are packed as the weights of two int8 products. A head's depth is a multiple of LANES.
"""

import numpy as np
from numba import prange
from numpy import float32

from ray_summ.decoding.int8.compiling import alone_and_threaded, inner
from ray_summ.decoding.int8.curves import exp
from ray_summ.decoding.int8.lanes import (
    LANES,
    fma,
    higher,
    highest,
    load,
    lower,
    prefetch,
    rounded,
    splat,
    store,
    store_halves,
    store_quads,
    total,
)
from ray_summ.decoding.int8.product_loops import TINY, even_out, multiply_panel, pack_row, round_row, share
from ray_summ.decoding.int8.tile import BIAS, COLUMNS, HEADER, ROWS, SCALE, START, WEIGHT_LEVELS

HIDDEN = -1e9  # the score of padding
# Most of a head's attention may rest on one token, and a byte would round the others to nothing. So a weight has two.
HALF, TOP_WEIGHT = 128, 128 * 128 - 1
FACTOR, SHIFT, QUERY_FACTOR, NO_SHIFT = range(4)  # the rows of a head's `evening`


@inner
def _peak(scores: np.ndarray) -> float32:
    peaks = load(scores, 0)
    for at in range(LANES, len(scores), LANES):
        peaks = higher(peaks, load(scores, at))
    return highest(peaks)


@inner
def _gather(rows: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(rows)):
        for at in range(0, rows.shape[1], LANES):
            prefetch(rows[min(row + 8, len(rows) - 1)], at)
            store(out[row], at, load(rows[row], at))


@inner
def _pack_keys(keys: np.ndarray, bias: np.ndarray, panels: np.ndarray, evening: np.ndarray, words: np.ndarray) -> None:
    """Their mean adds the same to every score, so it is left out. Part of a channel's spread moves to the queries."""
    tokens, depth = keys.shape
    for at in range(0, depth, LANES):
        sums = squares = splat(0.0)
        first = load(keys[0], at)
        for token in range(tokens):
            key = load(keys[token], at) - first
            sums, squares = sums + key, fma(key, key, squares)
        mean = sums / splat(float32(tokens))
        store(evening[SHIFT], at, mean + first)
        store(evening[QUERY_FACTOR], at, squares / splat(float32(tokens)) - mean * mean)
    for at in range(depth):
        spread = np.sqrt(np.sqrt(max(evening[QUERY_FACTOR, at], float32(1e-4))))
        evening[FACTOR, at], evening[QUERY_FACTOR, at], evening[NO_SHIFT, at] = 1 / spread, spread, 0
        evening[SHIFT, at] /= -spread
    for token in range(tokens):
        even_out(keys[token], evening[FACTOR], evening[SHIFT], keys[token])
    for token in range(tokens):
        pack_row(keys[token], bias[token], panels, token, words)
    for token in range(tokens, len(panels) * COLUMNS):
        pack_row(keys[0], float32(HIDDEN), panels, token, words)


@inner
def _pack_values(values: np.ndarray, panels: np.ndarray) -> None:
    """Each channel has its own centre and scale. The two halves of a weight add half of the centre each."""
    last = len(values) - 1
    for at in range(0, values.shape[1], LANES):
        panel, column = panels[at // COLUMNS], at % COLUMNS
        low = high = load(values[0], at)
        for token in range(len(values)):
            value = load(values[token], at)
            low, high = lower(low, value), higher(high, value)
        centre, scale = (low + high) * splat(0.5), higher(high - low, splat(TINY)) / splat(2.0 * WEIGHT_LEVELS)
        store(panel[START], column, splat(0.0))
        store(panel[SCALE], column, scale)
        store(panel[BIAS], column, centre * splat(0.5))
        inverse, bottom = splat(1.0) / scale, splat(float32(-WEIGHT_LEVELS))
        for token in range(0, len(values), 4):
            a = rounded(fma(load(values[token], at) - low, inverse, bottom))
            b = rounded(fma(load(values[min(token + 1, last)], at) - low, inverse, bottom))
            c = rounded(fma(load(values[min(token + 2, last)], at) - low, inverse, bottom))
            d = rounded(fma(load(values[min(token + 3, last)], at) - low, inverse, bottom))
            store_quads(panel[HEADER + token // 4], column, a, b, c, d)


@alone_and_threaded
def pack_source(
    projected: np.ndarray, bias: np.ndarray, keys: np.ndarray, values: np.ndarray, evening: np.ndarray
) -> None:
    """`projected` is (tokens, 2, heads, depth). `keys` and `values` get each head's panels."""
    for head in prange(len(keys)):
        words = np.empty(projected.shape[3] // 4, np.int32)
        own = np.empty((len(projected), projected.shape[3]), float32)  # side by side, for the passes over them
        _gather(projected[:, 0, head], own)
        _pack_keys(own, bias, keys[head], evening[head], words)
        _gather(projected[:, 1, head], own)
        _pack_values(own, values[head])


@inner
def _attend_rows(
    queries: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    evening: np.ndarray,
    out: np.ndarray,
    levels: np.ndarray,
    floats: np.ndarray,
) -> None:
    rows, depth = queries.shape
    scales, results, places = floats[-1], floats[:-1], len(keys) * COLUMNS
    for row in range(rows):
        even_out(queries[row], evening[QUERY_FACTOR], evening[NO_SHIFT], results[row])
        scales[row] = round_row(results[row, :depth], False, levels[row])[0]
    for number in range(len(keys)):
        multiply_panel(levels[:rows], scales, keys[number], results[:, number * COLUMNS :])
    for row in range(rows):
        scores, sums = results[row, :places], splat(0.0)
        peak = splat(_peak(scores))
        for at in range(0, places, LANES):
            weights = rounded(exp(load(scores, at) - peak) * splat(float32(TOP_WEIGHT)))
            store_halves(levels[2 * row], levels[2 * row + 1], at, weights)
            sums = sums + weights
        scales[2 * row], scales[2 * row + 1] = HALF / total(sums), 1 / total(sums)
    for number in range(len(values)):
        multiply_panel(levels[: 2 * rows], scales, values[number], results[:, number * COLUMNS :])
    for row in range(rows):
        for at in range(0, depth, LANES):
            store(out[row], at, load(results[2 * row], at) + load(results[2 * row + 1], at))


@alone_and_threaded
def attend_to_source(
    queries: np.ndarray, keys: np.ndarray, values: np.ndarray, evening: np.ndarray, out: np.ndarray, threads: int
) -> None:
    """`queries` and `out` are (rows, heads, depth)."""
    width = max(keys.shape[1], values.shape[1]) * COLUMNS
    levels, floats = np.empty((threads, 2 * ROWS, width), np.uint8), np.empty((threads, 2 * ROWS + 1, width), float32)
    for part in prange(threads):
        for head in range(*share(len(keys), part, threads)):
            for first in range(0, len(queries), ROWS):
                some, target = queries[first : first + ROWS, head], out[first:, head]
                _attend_rows(some, keys[head], values[head], evening[head], target, levels[part], floats[part])


@inner
def _attend_row(query: np.ndarray, cache: np.ndarray, places: np.ndarray, scores: np.ndarray, out: np.ndarray) -> None:
    for step in range(len(scores)):
        scores[step] = HIDDEN
    for step in range(len(places)):
        key, sums = cache[places[step], 0], splat(0.0)
        for at in range(0, len(query), LANES):
            sums = fma(load(query, at), load(key, at), sums)
            prefetch(key, cache.size + at)  # the next head's
            prefetch(key, cache.size + len(query) + at)
        scores[step] = total(sums)
    peak, sums = splat(_peak(scores)), splat(0.0)
    for at in range(0, len(scores), LANES):
        store(scores, at, exp(load(scores, at) - peak))
        sums = sums + load(scores, at)
    inverse = splat(1 / total(sums))
    for at in range(0, len(query), LANES):
        sums = splat(0.0)
        for step in range(len(places)):
            sums = fma(splat(scores[step]), load(cache[places[step], 1], at), sums)
        store(out, at, sums * inverse)


@inner
def _attend_head(
    projected: np.ndarray,
    cache: np.ndarray,
    places: np.ndarray,
    ancestors: np.ndarray,
    scores: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(projected)):
        for at in range(0, out.shape[1], LANES):
            store(cache[places[row], 0], at, load(projected[row, 1], at))
            store(cache[places[row], 1], at, load(projected[row, 2], at))
        _attend_row(projected[row, 0], cache, ancestors[row], scores, out[row])


@alone_and_threaded
def attend_to_summary(
    projected: np.ndarray, cache: np.ndarray, places: np.ndarray, ancestors: np.ndarray, out: np.ndarray
) -> None:
    """Stores the keys and values of `projected` (rows, 3, heads, depth) in `cache` (heads, places, 2, depth).

    Then each row attends to its `ancestors` (rows, steps), which are places.
    """
    scores = np.empty((len(cache), -(-ancestors.shape[1] // LANES) * LANES), float32)
    for head in prange(len(cache)):
        _attend_head(projected[:, :, head], cache[head], places, ancestors, scores[head], out[:, head])
