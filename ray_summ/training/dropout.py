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
        return (_dropout if func is F.dropout else func)(*args, **(kwargs or {}))


def _dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    dropped_levels = round(p * LEVELS)
    if not training or not dropped_levels:
        return input
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(input.numel() // 4 + 1)
    kept = torch.from_numpy(bits.view(np.uint16)[: input.numel()] >= dropped_levels).view(torch.uint8)
    return input * kept.view(input.shape).to(input.dtype) * (LEVELS / (LEVELS - dropped_levels))
