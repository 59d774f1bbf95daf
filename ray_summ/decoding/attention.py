"""What the transformer step needs from its key-value cache. Queries arrive already scaled."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn import functional as F


class Attention(Protocol):
    def within_source(self, projected: Tensor) -> Tensor:
        """The encoder's self-attention: (tokens, 3, heads, depth) to (tokens, width)."""

    def admit(self, source: Iterable[Tensor], layers: int, bias: Tensor | None) -> Any:
        """Keep a request's keys and values, (tokens, 2, heads, depth) for each layer, and return their handle.

        `bias` (tokens,) is added to the scores of cross-attention.
        """

    def begin_step(self, handles: Sequence[Any], parents: Sequence[list[int]]) -> None: ...

    def to_summary(self, layer: int, projected: Tensor) -> Tensor:
        """The decoder's self-attention: (rows, 3, heads, depth) to (rows, width)."""

    def to_source(self, layer: int, queries: Tensor) -> Tensor:
        """Cross-attention: (rows, heads, depth) to (rows, width)."""

    def release(self, handle: Any) -> None: ...


def fused_self_attention(projected: Tensor) -> Tensor:
    queries, keys, values = projected.permute(1, 2, 0, 3)[:, None]  # each (1, heads, tokens, depth)
    return F.scaled_dot_product_attention(queries, keys, values, scale=1.0)[0].transpose(0, 1).flatten(1)


def attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None) -> Tensor:
    scores = torch.bmm(queries, keys)
    return torch.bmm((scores if bias is None else scores.add_(bias)).softmax(-1), values)


def merge_heads(parts: list[Tensor], dim: int) -> Tensor:
    """Parts of (heads, rows, depth) to (rows, width)."""
    joined = torch.cat(parts, dim).transpose(0, 1)
    return joined.to(torch.float32, memory_format=torch.contiguous_format).flatten(1)
