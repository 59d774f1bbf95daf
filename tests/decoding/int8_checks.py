"""The compiled loops against numpy. It needs no torch, so that it starts quickly for each instruction set."""

import numpy as np

from ray_summ.decoding.int8 import attention_loops, product_loops
from ray_summ.decoding.int8.tile import COLUMNS, HEADER, HOST


def product(rows, weight, bias):
    evening = np.stack([np.ones_like(rows[0]), np.zeros_like(rows[0])])
    panels = np.zeros((-(-len(weight) // COLUMNS), HEADER + weight.shape[1] // 4, COLUMNS), np.int32)
    levels, scales = np.empty(rows.shape, np.uint8), np.empty(len(rows), np.float32)
    out = np.empty((len(rows), len(panels) * COLUMNS), np.float32)
    product_loops.pack(weight, evening, bias, panels)
    product_loops.round_rows[False](rows, evening, levels, scales, 3)
    product_loops.multiply[False](levels, scales, panels, out)
    return out[:, : len(weight)]


def check_products(random):
    ones = np.ones((70, 4096), np.float32)
    np.testing.assert_allclose(product(ones[:4], ones, ones[0, :70]), 4097, rtol=1e-5)  # no sum saturates
    weight, bias, rows = (random.standard_normal(shape, np.float32) for shape in ((70, 80), 70, (13, 80)))
    together = product(rows, weight, bias)
    assert (together - rows @ weight.T - bias).std() < 0.02 * together.std()
    for count in range(1, 8):
        np.testing.assert_array_equal(product(rows[-count:], weight, bias), together[-count:])


def check_attention(random, tokens=75, heads=2, depth=80):
    source, queries = (random.standard_normal(s, np.float32) for s in ((tokens, 2, heads, depth), (7, heads, depth)))
    keys = np.empty((heads, -(-tokens // COLUMNS), HEADER + depth // 4, COLUMNS), np.int32)
    values = np.empty((heads, -(-depth // COLUMNS), HEADER + -(-tokens // 4), COLUMNS), np.int32)
    evening, out = np.empty((heads, 4, depth), np.float32), np.empty_like(queries)
    attention_loops.pack_source[False](source, np.zeros(tokens, np.float32), keys, values, evening)
    attention_loops.attend_to_source[False](queries / 5, keys, values, evening, out, 3)
    weights = np.exp(np.einsum("rhd,thd->rht", queries / 5, source[:, 0]))
    expected = np.einsum("rht,thd->rhd", weights / weights.sum(-1, keepdims=True), source[:, 1])
    assert (out - expected).std() < 0.04 * expected.std()


if __name__ == "__main__":
    check_products(np.random.default_rng(0))
    check_attention(np.random.default_rng(0))
    print(HOST.feature)
