"""Matrix products for inference. Each row's result depends on that row alone."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from ray_summ.models.hardware import keep_few_kernels

Linear = Callable[[Tensor], Tensor]  # (rows, inputs) to (rows, outputs)
# Made from a weight (outputs, inputs), a bias, and perhaps some typical input rows.
Product = Callable[[Tensor, Tensor, Tensor | None], Linear]


def dense_product(device: torch.device, dtype: torch.dtype) -> Product:
    def make(weight: Tensor, bias: Tensor, typical: Tensor | None) -> Linear:
        outputs, extra = len(weight), -len(weight) % 8  # a GPU's quickest kernels need aligned rows
        weight, bias = F.pad(weight.to(device, dtype), (0, 0, 0, extra)), F.pad(bias.to(device, dtype), (0, extra))
        return lambda rows: (
            F.linear(rows, weight, bias)[:, :outputs].contiguous() if extra else F.linear(rows, weight, bias)
        )

    return make


class PackedFloat32:
    """oneDNN with the weight laid out once, which is twice as fast as `F.linear` on AMD processors."""

    def __init__(self, weight: Tensor, bias: Tensor, typical: Tensor | None) -> None:
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, 32)
        self.bias = bias.clone()

    def __call__(self, rows: Tensor) -> Tensor:
        if len(rows) == 1:  # a single row takes another kernel, which rounds differently
            return self(rows.repeat(2, 1))[:1]
        return torch.ops.mkldnn._linear_pointwise(rows, self.weight, self.bias, "none", [], "")


def float32_product() -> Product:
    """For a CPU."""
    keep_few_kernels()
    is_x86 = torch.backends.mkldnn.is_available() and torch.cpu._is_avx2_supported()
    return PackedFloat32 if is_x86 else dense_product(torch.device("cpu"), torch.float32)
