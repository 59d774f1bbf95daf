"""Attention on a CPU beside int8 products: the source's keys and values in int8, read by compiled loops."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate, pairwise

import numba
import numpy as np
import torch
from torch import Tensor

from ray_summ.decoding import attention_loops as loops
from ray_summ.decoding.ancestry import Ancestry
from ray_summ.decoding.attention import attend, fused_self_attention, merge_heads
from ray_summ.models.hardware import unshared_tensor

HEADS_AT_ONCE = 2  # for each thread; their scores stay in the processor's cache


@dataclass
class RequestCache:
    source: list[tuple[np.ndarray, ...]]  # for each layer: levels, scales, centres and the bias
    summary: np.ndarray  # (layers, 2, heads, places, depth)
    ancestry: Ancestry = field(default_factory=Ancestry)


class CompiledAttention:
    def __init__(self, in_bfloat16: bool) -> None:
        self.in_bfloat16, self.threaded = in_bfloat16, False
        self.steps: list[tuple[RequestCache, slice, np.ndarray, np.ndarray]] = []

    def within_source(self, projected: Tensor) -> Tensor:
        if not self.in_bfloat16:
            return fused_self_attention(projected)
        # In bfloat16 two plain products are nearly three times as fast as torch's fused kernel.
        by_head = projected.permute(1, 2, 0, 3).to(torch.bfloat16, memory_format=torch.contiguous_format)
        groups = by_head.split(HEADS_AT_ONCE * torch.get_num_threads(), dim=1)
        return merge_heads([attend(queries, keys.mT, values) for queries, keys, values in groups], dim=0)

    def admit(self, source: Iterable[Tensor], layers: int, bias: Tensor | None) -> RequestCache:
        threaded = _follow_torch()
        kept: list[tuple[np.ndarray, ...]] = []
        for layer, projected in enumerate(source):
            tokens, *shape = projected.shape  # (2, heads, depth)
            if layer == 0:
                padded = -(-tokens // loops.TOKEN_STEP) * loops.TOKEN_STEP
                levels = unshared_tensor((layers, *shape, padded), torch.int8).numpy()
                added = np.full(padded, loops.HIDDEN)
                added[:tokens] = 0 if bias is None else bias.numpy()
            scales, centres = np.empty((2, *shape), np.float32)
            flat = levels[layer].reshape(-1, padded), scales.reshape(-1), centres.reshape(-1)
            loops.quantize_source[threaded](projected.flatten(1).numpy(), *flat)
            kept.append((levels[layer], scales, centres, added))
        return RequestCache(kept, np.empty((layers, 2, shape[1], 0, shape[2]), np.float32))

    def begin_step(self, handles: Sequence[RequestCache], parents: Sequence[list[int]]) -> None:
        self.steps, self.threaded = [], _follow_torch()
        for own, rows, bounds in zip(handles, parents, pairwise(accumulate(map(len, parents), initial=0)), strict=True):
            places = own.ancestry.extend(rows)
            if missing := own.ancestry.places - own.summary.shape[3]:
                own.summary = np.pad(own.summary, [(0, 0)] * 3 + [(0, missing), (0, 0)])
            ancestors = own.ancestry.visible.nonzero()[1].astype(np.uint32).reshape(len(rows), -1)
            self.steps.append((own, slice(*bounds), places, ancestors))

    def to_summary(self, layer: int, projected: Tensor) -> Tensor:
        given, out = projected.numpy(), np.empty((len(projected), *projected.shape[2:]), np.float32)
        for own, rows, places, ancestors in self.steps:
            loops.attend_to_summary[self.threaded](given[rows], own.summary[layer], places, ancestors, out[rows])
        return torch.from_numpy(out.reshape(len(out), -1))

    def to_source(self, layer: int, queries: Tensor) -> Tensor:
        out = np.empty_like(given := queries.numpy())
        for own, rows, _, _ in self.steps:
            loops.attend_to_source[self.threaded](given[rows], *own.source[layer], out[rows])
        return torch.from_numpy(out.reshape(len(out), -1))

    def release(self, handle: RequestCache) -> None:
        self.steps = []


def _follow_torch() -> bool:
    """Whether the loops use several threads. numba's number of them is set for each thread that calls it."""
    if (threads := torch.get_num_threads()) == 1 or not _has_openmp():
        return False
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    return True


@cache
def _has_openmp() -> bool:
    """Any other pool of threads would compete with torch's."""
    threads, numba.config.THREADING_LAYER = torch.get_num_threads(), "omp"
    try:
        numba.get_num_threads()
    except ValueError:
        return False
    torch.set_num_threads(threads)  # which numba's start has changed
    return numba.threading_layer() == "omp"
