"""Attention on a CPU in float32: a request at a time and unpadded, with its beams as the query rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ray_summ.decoding.ancestry import Ancestry, visible
from ray_summ.decoding.attention import Pass, fused_self_attention
from ray_summ.models.hardware import unshared_tensor


@dataclass
class RequestCache:
    source: list[tuple[Tensor, Tensor]]  # for each layer: keys (heads, depth, tokens), values (heads, tokens, depth)
    summary: Tensor  # (layers, 2, heads, places, depth)
    bias: Tensor | None  # (tokens,)
    ancestry: Ancestry = field(default_factory=Ancestry)


@dataclass
class StepViews:
    places: Tensor  # (rows,)
    mask: Tensor  # (rows, used places)
    stores: Sequence[Tensor]
    keys: Sequence[Tensor]
    values: Sequence[Tensor]


class RaggedAttention:
    def __init__(self) -> None:
        self.caches: Sequence[RequestCache] = ()
        self.views: list[StepViews] = []
        self.rows: list[int] = []

    def run_encoder(self, run: Pass, inputs: Tensor) -> Tensor:
        return run(inputs)

    def within_source(self, projected: Tensor) -> Tensor:
        return fused_self_attention(projected)

    def admit(self, source: Iterable[Tensor], layers: int, bias: Tensor | None) -> RequestCache:
        for layer, projected in enumerate(source):
            tokens, _, heads, depth = projected.shape
            if layer == 0:
                kept = unshared_tensor((layers, 2, heads, tokens, depth), torch.float32)
            kept[layer] = projected.permute(1, 2, 0, 3)
        return RequestCache([(keys.mT, values) for keys, values in kept], torch.zeros(layers, 2, heads, 0, depth), bias)

    def run_decoder(
        self, run: Pass, inputs: Tensor, handles: Sequence[RequestCache], parents: Sequence[list[int]]
    ) -> Tensor:
        self.caches, self.rows, self.views = handles, [len(rows) for rows in parents], []
        for cache, rows in zip(handles, parents, strict=True):
            ancestry = cache.ancestry
            places = torch.tensor(ancestry.extend(rows))
            if missing := ancestry.places - cache.summary.shape[3]:
                cache.summary = F.pad(cache.summary, (0, 0, 0, missing))
            mask = np.where(visible(ancestry.rows, ancestry.used), np.float32(0), np.float32("-inf"))
            keys, values = cache.summary[:, :, :, : ancestry.used].unbind(1)
            views = cache.summary.unbind(), keys.mT.unbind(), values.unbind()
            self.views.append(StepViews(places, torch.from_numpy(mask), *views))
        return run(inputs)

    def to_summary(self, layer: int, projected: Tensor) -> Tensor:
        by_head = projected.permute(1, 2, 0, 3)  # (3, heads, rows, depth)
        results = []
        parts = by_head[0].split_with_sizes(self.rows, 1), by_head[1:].split_with_sizes(self.rows, 2)
        for views, queries, new in zip(self.views, *parts, strict=True):
            views.stores[layer].index_copy_(2, views.places, new)
            scores = torch.baddbmm(views.mask, queries, views.keys[layer])  # (heads, rows, places)
            results.append(torch.bmm(scores.softmax(-1), views.values[layer]))
        return _merge_heads(results)

    def to_source(self, layer: int, queries: Tensor) -> Tensor:
        parts = queries.transpose(0, 1).split_with_sizes(self.rows, 1)
        results = [
            _attend(part.contiguous(), *cache.source[layer], cache.bias)
            for part, cache in zip(parts, self.caches, strict=True)
        ]
        return _merge_heads(results)

    def release(self, handle: RequestCache) -> None:
        self.caches, self.views = (), []

    def free_memory(self) -> None:
        """A cache goes with its request."""


def _attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> Tensor:
    scores = torch.bmm(queries, keys)
    return torch.bmm((scores if bias is None else scores.add_(bias)).softmax(-1), values)


def _merge_heads(parts: list[Tensor]) -> Tensor:
    """Parts of (heads, rows, depth) to (rows, width)."""
    return torch.cat(parts, 1).transpose(0, 1).flatten(1)
