"""Attention on a GPU: every request has a padded slot, so that one fused kernel serves them all."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ray_summ.decoding.ancestry import Ancestry
from ray_summ.decoding.attention import fused_self_attention


@dataclass
class Slot:
    index: int
    source_length: int
    bias: Tensor | None
    ancestry: Ancestry = field(default_factory=Ancestry)


class SlotAttention:
    def __init__(self, slots: int, layers: int, heads: int, depth: int, like: Tensor) -> None:
        self.free = list(range(slots))
        # Both are (layers, 2, slots, heads, places, depth), and grow with the requests.
        self.source = like.new_zeros(layers, 2, 0, heads, 0, depth)
        self.summary = like.new_zeros(layers, 2, 0, heads, 0, depth)

    def within_source(self, projected: Tensor) -> Tensor:
        return fused_self_attention(projected)

    def admit(self, source: Iterable[Tensor], layers: int, bias: Tensor | None) -> Slot:
        stacked = torch.stack(list(source))  # (layers, tokens, 2, heads, depth)
        slot = Slot(self.free[0], stacked.shape[1], bias)
        self.source = _grown(self.source, slot.index + 1, slot.source_length, place_step=256)
        self.source[:, :, slot.index, :, : slot.source_length] = stacked.permute(0, 2, 3, 1, 4)
        heapq.heappop(self.free)
        return slot

    def begin_step(self, handles: Sequence[Slot], parents: Sequence[list[int]]) -> None:
        places = [slot.ancestry.extend(rows) for slot, rows in zip(handles, parents, strict=True)]
        slots, self.beams = max(slot.index for slot in handles) + 1, max(map(len, parents))
        summary_places = max(slot.ancestry.places for slot in handles)
        source_places = _round_up(max(slot.source_length for slot in handles), 16)
        self.summary = _grown(self.summary, slots, summary_places, place_step=64)
        in_summary = np.zeros((slots, 1, self.beams, summary_places), dtype=bool)
        in_source = np.zeros((slots, 1, 1, source_places), dtype=bool)
        in_summary[..., 0] = in_source[..., 0] = True  # padding rows attend to something, to stay finite
        for slot in handles:
            visible = slot.ancestry.visible
            in_summary[slot.index, 0, : len(visible), : visible.shape[1]] = visible
            in_source[slot.index, ..., : slot.source_length] = True
        rows = [
            (slot.index, beam, place)
            for slot, slot_places in zip(handles, places, strict=True)
            for beam, place in enumerate(slot_places.tolist())
        ]
        self.row_slots, self.row_beams, self.row_places = torch.tensor(rows, device=self.source.device).T
        self.summary_mask, self.source_mask = self._additive(in_summary), self._additive(in_source)
        for slot in handles:
            if slot.bias is not None:
                self.source_mask[slot.index, ..., : slot.source_length] = slot.bias

    def to_summary(self, layer: int, projected: Tensor) -> Tensor:
        self.summary[layer][:, self.row_slots, :, self.row_places] = projected[:, 1:]
        return self._attend(projected[:, 0], self.summary[layer], self.summary_mask)

    def to_source(self, layer: int, queries: Tensor) -> Tensor:
        return self._attend(queries, self.source[layer], self.source_mask)

    def release(self, handle: Slot) -> None:
        heapq.heappush(self.free, handle.index)

    def _attend(self, queries: Tensor, cache: Tensor, mask: Tensor) -> Tensor:
        slots, places = mask.shape[0], mask.shape[3]
        padded = queries.new_zeros(slots, self.beams, *queries.shape[1:])  # (slots, beams, heads, depth)
        padded[self.row_slots, self.row_beams] = queries
        keys, values = cache[:, :slots, :, :places]
        attended = F.scaled_dot_product_attention(padded.transpose(1, 2), keys, values, mask, scale=1.0)
        return attended[self.row_slots, :, self.row_beams].flatten(1)

    def _additive(self, visible: np.ndarray) -> Tensor:
        hidden = torch.from_numpy(~visible).to(self.source.device)
        return self.source.new_zeros(hidden.shape).masked_fill_(hidden, float("-inf"))


def _round_up(number: int, step: int) -> int:
    return -(-number // step) * step


def _grown(cache: Tensor, slots: int, places: int, place_step: int) -> Tensor:
    more_slots = max(0, _round_up(slots, 16) - cache.shape[2])
    more_places = max(0, _round_up(places, place_step) - cache.shape[4])
    return F.pad(cache, (0, 0, 0, more_places, 0, 0, 0, more_slots)) if more_slots or more_places else cache
