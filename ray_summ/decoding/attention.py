"""What the transformer step needs from its key-value cache. Queries arrive already scaled."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from torch import Tensor
from torch.nn import functional as F

Pass = Callable[[Tensor], Tensor]  # whole numbers for each token or row, to their hidden states


class Attention(Protocol):
    def run_encoder(self, run: Pass, inputs: Tensor) -> Tensor:
        """`run(inputs)` on the device, during which `within_source` may be called."""

    def within_source(self, projected: Tensor) -> Tensor:
        """The encoder's self-attention: (tokens, 3, heads, depth) to (tokens, width)."""

    def admit(self, source: Iterable[Tensor], layers: int, bias: Tensor | None) -> Any:
        """Keep a request's keys and values, (tokens, 2, heads, depth) for each layer, and return their handle.

        `bias` (tokens,), on the CPU, is added to the scores of cross-attention.
        """

    def run_decoder(self, run: Pass, inputs: Tensor, handles: Sequence[Any], parents: Sequence[list[int]]) -> Tensor:
        """`run(inputs)` on the device, during which `to_summary` and `to_source` may be called."""

    def to_summary(self, layer: int, projected: Tensor) -> Tensor:
        """The decoder's self-attention: (rows, 3, heads, depth) to (rows, width)."""

    def to_source(self, layer: int, queries: Tensor) -> Tensor:
        """Cross-attention: (rows, heads, depth) to (rows, width)."""

    def release(self, handle: Any) -> None: ...

    def free_memory(self) -> None:
        """Called when every handle has been released."""


def fused_self_attention(projected: Tensor, mask: Tensor | None = None) -> Tensor:
    queries, keys, values = projected.permute(1, 2, 0, 3)[:, None]  # each (1, heads, tokens, depth)
    return F.scaled_dot_product_attention(queries, keys, values, mask, scale=1.0)[0].transpose(0, 1).flatten(1)
