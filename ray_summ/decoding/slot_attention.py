"""Attention on a GPU: every request has a padded slot, so that one fused kernel serves them all.

Sizes are rounded up to a few values, so that each pass is recorded once and then replayed.
"""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn import functional as F

from ray_summ.decoding.ancestry import Ancestry, visible
from ray_summ.decoding.attention import Pass, fused_self_attention
from ray_summ.decoding.replays import Replays

TOKEN_STEP, SOURCE_STEP, SUMMARY_STEP, SLOT_STEP, BEAM_STEP = 64, 256, 64, 16, 4


@dataclass
class Slot:
    index: int
    source_length: int
    ancestry: Ancestry = field(default_factory=Ancestry)


class SlotAttention:
    def __init__(self, slots: int, positions: int, like: Tensor, encoder: Replays, decoder: Replays) -> None:
        """`like` is (layers, 2, 0, heads, 0, depth). The caches grow from it, in slots and in places."""
        self.free, self.positions, self.encoder, self.decoder = list(range(slots)), positions, encoder, decoder
        self.source = self.summary = self.empty = like
        self.source_bias = like.new_zeros(slots, 1, 1, _round_up(positions, SOURCE_STEP))

    def run_encoder(self, run: Pass, inputs: Tensor) -> Tensor:
        def masked(padded: Tensor, is_real: Tensor) -> Tensor:
            self.token_mask = self._additive(is_real)[None, None, None]
            return run(padded)

        size = min(_round_up(len(inputs), TOKEN_STEP), self.positions)
        padded = F.pad(inputs, (0, 0, 0, size - len(inputs)))
        return self.encoder.run(size, masked, padded, torch.arange(size) < len(inputs))[: len(inputs)]

    def within_source(self, projected: Tensor) -> Tensor:
        return fused_self_attention(projected, self.token_mask)

    def admit(self, source: Iterable[Tensor], layers: int, bias: Tensor | None) -> Slot:
        stacked = torch.stack(list(source))  # (layers, tokens, 2, heads, depth)
        index, tokens = self.free[0], stacked.shape[1]
        self.source = self._grown(self.source, self._slots_up_to(index), _round_up(tokens, SOURCE_STEP))
        self.source[:, :, index, :, :tokens] = stacked.permute(0, 2, 3, 1, 4)
        added = torch.full(self.source_bias.shape[-1:], float("-inf"))
        added[:tokens] = 0 if bias is None else bias
        self.source_bias[index, 0, 0].copy_(added, non_blocking=True)
        return Slot(heapq.heappop(self.free), tokens)

    def run_decoder(self, run: Pass, inputs: Tensor, handles: Sequence[Slot], parents: Sequence[list[int]]) -> Tensor:
        new_places = [
            place for slot, rows in zip(handles, parents, strict=True) for place in slot.ancestry.extend(rows)
        ]
        slots, beams = self._slots_up_to(max(s.index for s in handles)), _round_up(max(map(len, parents)), BEAM_STEP)
        source_places = _round_up(max(slot.source_length for slot in handles), SOURCE_STEP)
        summary_places = _round_up(max(slot.ancestry.used for slot in handles) + 1, SUMMARY_STEP)
        self.summary = self._grown(self.summary, slots, summary_places)
        # A padding row writes to the last place, which nothing sees, and attends to the first, to stay finite.
        seen, real = [1] * (slots * beams), list[int]()
        for slot in handles:
            first, rows = slot.index * beams, slot.ancestry.rows
            seen[first : first + len(rows)] = rows
            real += range(first, first + len(rows))
        real_rows, padded = torch.tensor(real), inputs.new_zeros(slots * beams, inputs.shape[1] + 1)
        padded[:, -1] = summary_places - 1
        padded[real_rows] = torch.column_stack([inputs, torch.tensor(new_places)])

        def masked(padded: Tensor, is_visible: Tensor) -> Tensor:
            self.new_places = padded[:, -1].view(slots, 1, beams, 1)
            self.summary_mask = self._additive(is_visible).view(slots, 1, beams, summary_places)
            self.source_mask = self.source_bias[:slots, ..., :source_places]
            return run(padded[:, :-1])

        key = slots, beams, source_places, summary_places
        hidden = self.decoder.run(key, masked, padded, torch.from_numpy(visible(seen, summary_places)))
        return hidden[real_rows.to(hidden.device, non_blocking=True)]

    def to_summary(self, layer: int, projected: Tensor) -> Tensor:
        slots = len(self.new_places)
        new = projected[:, 1:].unflatten(0, (slots, -1)).permute(2, 0, 3, 1, 4)  # (2, slots, heads, beams, depth)
        self.summary[layer, :, :slots].scatter_(3, self.new_places.expand_as(new), new)
        return _attend(projected[:, 0], self.summary[layer], self.summary_mask)

    def to_source(self, layer: int, queries: Tensor) -> Tensor:
        return _attend(queries, self.source[layer], self.source_mask)

    def release(self, handle: Slot) -> None:
        heapq.heappush(self.free, handle.index)

    def free_memory(self) -> None:
        self.encoder.forget()
        self.decoder.forget()
        self.source = self.summary = self.empty

    def _slots_up_to(self, index: int) -> int:
        return min(_round_up(index + 1, SLOT_STEP), 1 << index.bit_length(), len(self.source_bias))

    def _additive(self, is_visible: Tensor) -> Tensor:
        return self.source.new_full(is_visible.shape, float("-inf")).masked_fill_(is_visible, 0)

    def _grown(self, cache: Tensor, slots: int, places: int) -> Tensor:
        layers, pair, had_slots, heads, had_places, depth = cache.shape
        if slots <= had_slots and places <= had_places:
            return cache
        grown = cache.new_zeros(layers, pair, max(slots, had_slots), heads, max(places, had_places), depth)
        grown[:, :, :had_slots, :, :had_places] = cache
        self.decoder.forget()
        return grown


def _attend(queries: Tensor, cache: Tensor, mask: Tensor) -> Tensor:
    slots, places = mask.shape[0], mask.shape[3]
    keys, values = cache[:, :slots, :, :places]
    by_slot = queries.unflatten(0, (slots, -1)).transpose(1, 2)  # (slots, heads, beams, depth)
    return (
        F.scaled_dot_product_attention(by_slot, keys, values, mask, scale=1.0).transpose(1, 2).reshape(len(queries), -1)
    )


def _round_up(number: int, step: int) -> int:
    return -(-number // step) * step
