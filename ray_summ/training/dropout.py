"""Dropout for CPUs, where drawing torch's random numbers takes a sixth of a training step."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

LEVELS = 2**16


class QuickDropout(TorchFunctionMode):
    """Within it, `F.dropout` draws 16 bits an element from numpy, seeded from torch's generator."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is F.scaled_dot_product_attention and kwargs.get("dropout_p"):
            return _attention(*args, **kwargs)
        return (_dropout if func is F.dropout else func)(*args, **kwargs)


def _dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    dropped_levels = round(p * LEVELS)
    if not training or not dropped_levels:
        return input
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(input.numel() // 4 + 1)
    kept = torch.from_numpy(bits.view(np.uint16)[: input.numel()] >= dropped_levels).view(torch.uint8)
    return input * kept.view(input.shape).to(input.dtype) * (LEVELS / (LEVELS - dropped_levels))


def _attention(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    """With dropout, torch's own leaves its fused kernel for float32 and its slow random numbers."""
    scores = ((queries * (scale or queries.shape[-1] ** -0.5)) @ keys.mT).float()
    if is_causal:
        attn_mask = torch.ones(scores.shape[-2:], dtype=torch.bool).tril()
    if attn_mask is not None:
        scores = scores + (torch.where(attn_mask, 0, -1e9) if attn_mask.dtype == torch.bool else attn_mask)
    return _dropout(scores.softmax(-1).to(values.dtype), dropout_p) @ values
