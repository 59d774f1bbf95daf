"""Matrix products for inference. Each row's result depends on that row alone."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

from ray_summ.models.hardware import keep_few_kernels

Linear = Callable[[Tensor], Tensor]  # (rows, inputs) to (rows, outputs)
# Made from a weight (outputs, inputs), a bias, and perhaps some typical input rows.
Product = Callable[[Tensor, Tensor, Tensor | None], Linear]

SMOOTHING = 0.65
ZERO_POINT = 128
# Adding 1.5 * 2**23 rounds a float32 to an integer, which is then the low byte of its bits.
ROUNDING_OFFSET = 1.5 * 2**23 + ZERO_POINT


def dense_product(device: torch.device, dtype: torch.dtype) -> Product:
    def make(weight: Tensor, bias: Tensor, typical: Tensor | None) -> Linear:
        weight, bias = weight.to(device, dtype), bias.to(device, dtype)
        return lambda rows: F.linear(rows, weight, bias)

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


def quantize(weight: Tensor, bias: Tensor, typical: Tensor | None) -> dict[str, Tensor]:
    """What `Int8` is made from."""
    evening = {}
    if typical is not None:
        # A few inputs are far larger than the rest and would use up the levels. Their usual value moves into the
        # bias and part of their spread into the weight (after Xiao et al.'s SmoothQuant).
        centre = typical.median(dim=0).values
        spread = (typical - centre).abs().amax(dim=0)
        spread = (spread / spread.median().clamp(min=1e-12)).clamp_(min=1) ** SMOOTHING
        evening = {"shift": -centre / spread, "factor": 1 / spread}
        weight, bias = weight * spread, torch.addmv(bias, weight, centre)
    scales = weight.abs().amax(dim=1).clamp_(min=1e-12) / weight_levels()
    levels = (weight / scales[:, None]).round_().to(torch.int8)
    return {"levels": levels, "scales": scales / 127, "bias": bias.clone(), **evening}


class Int8:
    """A scale for each row of the input and for each output, and exact integer sums."""

    def __init__(self, quantized: dict[str, Tensor]) -> None:
        outputs, inputs = quantized["levels"].shape
        self.weight = _pack(quantized["levels"])
        own = {name: tensor.clone() for name, tensor in quantized.items() if name != "levels"}  # not a file's pages
        self.scales, self.bias = own["scales"], own["bias"]
        self.evening = (own["shift"], own["factor"]) if "shift" in own else None
        self.zeros, self.offset = torch.zeros(outputs, dtype=torch.long), torch.full((inputs,), ROUNDING_OFFSET)

    def __call__(self, rows: Tensor) -> Tensor:
        if self.evening:
            rows = torch.addcmul(self.evening[0], rows, self.evening[1])
        peaks = rows.abs().amax(dim=1, keepdim=True).clamp_(min=1e-12)  # (rows, 1)
        levels = torch.addcmul(self.offset, rows, 127 / peaks).view(torch.int32).to(torch.uint8)
        sums = _multiply(levels, self.weight, self.scales, self.zeros)
        return torch.addcmul(self.bias, sums, peaks, out=sums)


def int8_product(weight: Tensor, bias: Tensor, typical: Tensor | None) -> Linear:
    return Int8(quantize(weight, bias, typical))


def cpu_product(quantized: bool) -> Product:
    keep_few_kernels()
    if not (torch.backends.mkldnn.is_available() and torch.cpu._is_avx2_supported()):
        return dense_product(torch.device("cpu"), torch.float32)
    return int8_product if quantized else PackedFloat32


@cache
def weight_levels() -> int:
    """Without VNNI, pairs of products are summed in 16 bits, which only 7-bit weights cannot overflow."""
    weight = _pack(torch.full((64, 64), 127, dtype=torch.int8))
    sums = _multiply(torch.full((4, 64), 255, dtype=torch.uint8), weight, torch.ones(64), torch.zeros(64).long())
    return 127 if bool((sums == 64 * 127 * (255 - ZERO_POINT)).all()) else 63


def _pack(weight: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_prepack(weight, [32, weight.shape[1]])


def _multiply(levels: Tensor, weight: Tensor, scales: Tensor, zeros: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_pointwise.default(
        levels, 1.0, ZERO_POINT, weight, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )
