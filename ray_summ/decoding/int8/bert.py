"""A selector of BERT's architecture on the int8 kernels, with no padding."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ray_summ.decoding.int8.attention import self_attention
from ray_summ.decoding.step_weights import Stack


@dataclass(frozen=True)
class Bert:
    words: Tensor
    types: Tensor  # its one row serves a tokenizer that gives none
    encoder: Stack
    head: list[tuple[Tensor, Tensor]]  # a cross-encoder's pooler and classifier

    def __call__(self, tokens: Tensor, types: Tensor, mask: Tensor) -> Tensor:
        lengths, positions = mask.sum(1).tolist(), mask.nonzero()[:, 1]
        vectors = self.words[tokens[mask]] + self.types[types[mask].clamp(max=len(self.types) - 1)]
        hidden = self.encoder.encode(
            vectors + self.encoder.positions[positions],
            lambda projected: torch.cat(list(map(self_attention, projected.split(lengths)))),
        )
        if not self.head:
            return hidden.new_zeros(*mask.shape, hidden.shape[1]).index_put_((mask,), hidden)
        return F.linear(F.linear(hidden[positions == 0], *self.head[0]).tanh(), *self.head[1])
