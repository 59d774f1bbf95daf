"""Attention beside int8 products: a request at a time and unpadded, with the source's keys and values in int8."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor

from ray_summ.decoding.ancestry import Ancestry, visible
from ray_summ.decoding.attention import Pass
from ray_summ.decoding.int8 import attention_loops as loops
from ray_summ.decoding.int8.threads import is_threaded
from ray_summ.decoding.int8.tile import COLUMNS, HEADER
from ray_summ.models.hardware import unshared_tensor

Packed = tuple[np.ndarray, np.ndarray, np.ndarray]  # keys, values and their evening


@dataclass
class RequestCache:
    pages: np.ndarray
    source: list[Packed]  # for each layer, in `pages`
    summary: np.ndarray  # (layers, heads, places, 2, depth)
    ancestry: Ancestry = field(default_factory=Ancestry)


class Int8Attention:
    def __init__(self) -> None:
        self.threaded = False
        self.steps: list[tuple[RequestCache, slice, np.ndarray, np.ndarray]] = []
        self.spare_pages: list[np.ndarray] = []  # new ones cost a fault each

    def run_encoder(self, run: Pass, inputs: Tensor) -> Tensor:
        return run(inputs)

    def within_source(self, projected: Tensor) -> Tensor:
        return self_attention(projected)

    def admit(self, source: Iterable[Tensor], layers: int, bias: Tensor | None) -> RequestCache:
        kept: list[Packed] = []
        for layer, projected in enumerate(source):
            tokens, _, heads, depth = projected.shape
            words = _words(tokens, heads, depth)
            if layer == 0:
                pages = self._pages(layers * words)
                added = np.zeros(tokens, np.float32) if bias is None else bias.clamp(min=loops.HIDDEN / 2).numpy()
            kept.append(_pack(projected.numpy(), added, pages[layer * words :]))
        return RequestCache(pages, kept, np.empty((layers, heads, 0, 2, depth), np.float32))

    def run_decoder(
        self, run: Pass, inputs: Tensor, handles: Sequence[RequestCache], parents: Sequence[list[int]]
    ) -> Tensor:
        self.steps, self.threaded = [], is_threaded()
        for own, rows, bounds in zip(handles, parents, pairwise(accumulate(map(len, parents), initial=0)), strict=True):
            places, (layers, heads, had, *rest) = np.array(own.ancestry.extend(rows)), own.summary.shape
            if had < own.ancestry.places:
                grown = torch.empty(layers, heads, own.ancestry.places, *rest).numpy()
                grown[:, :, :had], own.summary = own.summary, grown
            ancestors = (
                visible(own.ancestry.rows, own.ancestry.used).nonzero()[1].astype(np.uint32).reshape(len(rows), -1)
            )
            self.steps.append((own, slice(*bounds), places, ancestors))
        return run(inputs)

    def to_summary(self, layer: int, projected: Tensor) -> Tensor:
        given, out = projected.numpy(), np.empty((len(projected), *projected.shape[2:]), np.float32)
        for own, rows, places, ancestors in self.steps:
            loops.attend_to_summary[self.threaded](given[rows], own.summary[layer], places, ancestors, out[rows])
        return torch.from_numpy(out.reshape(len(out), -1))

    def to_source(self, layer: int, queries: Tensor) -> Tensor:
        out = np.empty_like(given := queries.numpy())
        for own, rows, _, _ in self.steps:
            loops.attend_to_source[self.threaded](given[rows], *own.source[layer], out[rows], torch.get_num_threads())
        return torch.from_numpy(out.reshape(len(out), -1))

    def release(self, handle: RequestCache) -> None:
        self.steps = []
        self.spare_pages.append(handle.pages)

    def free_memory(self) -> None:
        self.spare_pages = []

    def _pages(self, words: int) -> np.ndarray:
        spare = self.spare_pages.pop() if self.spare_pages else np.empty(0)
        return spare if len(spare) >= words else unshared_tensor((words,), torch.int32).numpy()


def self_attention(projected: Tensor) -> Tensor:
    """(tokens, 3, heads, depth) to (tokens, width)."""
    given, (tokens, _, heads, depth) = projected.numpy(), projected.shape
    pages = torch.empty(_words(tokens, heads, depth), dtype=torch.int32).numpy()
    packed, out = _pack(given[:, 1:], np.zeros(tokens, np.float32), pages), torch.empty(tokens, heads, depth)
    loops.attend_to_source[is_threaded()](given[:, 0], *packed, out.numpy(), torch.get_num_threads())
    return out.flatten(1)


def _shapes(tokens: int, heads: int, depth: int) -> list[tuple[int, ...]]:
    keys = heads, -(-tokens // COLUMNS), HEADER + depth // 4, COLUMNS
    values = heads, -(-depth // COLUMNS), HEADER + -(-tokens // 4), COLUMNS
    return [keys, values, (heads, 4, depth)]


def _words(tokens: int, heads: int, depth: int) -> int:
    return sum(map(math.prod, _shapes(tokens, heads, depth)))


def _pack(projected: np.ndarray, bias: np.ndarray, pages: np.ndarray) -> Packed:
    shapes = _shapes(len(projected), *projected.shape[2:])
    parts = np.split(pages, list(accumulate(map(math.prod, shapes))))
    keys, values, evening = (part.reshape(shape) for part, shape in zip(parts, shapes, strict=False))
    loops.pack_source[is_threaded()](projected, bias, keys, values, evening.view(np.float32))
    return keys, values, evening.view(np.float32)
