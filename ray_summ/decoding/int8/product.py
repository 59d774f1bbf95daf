"""A linear layer in int8, with a scale for each row of the input and for each output."""

import os
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ray_summ.decoding.int8 import curves
from ray_summ.decoding.int8 import product_loops as loops
from ray_summ.decoding.int8.threads import is_threaded
from ray_summ.decoding.int8.tile import BIAS, COLUMNS, HEADER, SCALE, ZERO
from ray_summ.models.hardware import keep_few_kernels

SMOOTHING = 0.65
_IS_LIMITED = os.environ.keys() & {"ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA"}  # perhaps to kernels whose sums saturate
HAS_AMX = torch.backends.mkldnn.is_available() and torch.cpu._is_amx_tile_supported() and not _IS_LIMITED


def gelu(rows: Tensor) -> Tensor:
    """In place. torch's keeps a compiled kernel for each shape, which pins the heap."""
    curves.gelu[is_threaded()](rows.numpy())
    return rows


class Int8:
    def __init__(self, weight: Tensor, bias: Tensor, typical: Tensor | None) -> None:
        self.outputs, inputs = weight.shape
        centre, spread = torch.zeros(inputs), torch.ones(inputs)
        if typical is not None:
            # A few inputs are far larger than the rest and would use up the levels. Their usual value moves into the
            # bias and part of their spread into the weight (after Xiao et al.'s SmoothQuant).
            centre = typical.median(dim=0).values
            spread = (typical - centre).abs().amax(dim=0)
            spread = (spread / spread.median().clamp(min=1e-12)).clamp_(min=1) ** SMOOTHING
        self.evening = torch.stack([1 / spread, -centre / spread])
        self.panels = torch.zeros(-(-self.outputs // COLUMNS), HEADER + inputs // 4, COLUMNS, dtype=torch.int32)
        given = weight.contiguous(), torch.stack([spread, torch.zeros(inputs)]), torch.addmv(bias, weight, centre)
        loops.pack(*(tensor.detach().numpy() for tensor in given), self.panels.numpy())

    def __call__(self, rows: Tensor) -> Tensor:
        given, threaded, (evening, panels) = rows.contiguous().numpy(), is_threaded(), self._arrays
        levels, scales = np.empty(given.shape, np.uint8), np.empty(len(given), np.float32)
        loops.round_rows[threaded](given, evening, levels, scales, torch.get_num_threads())
        if HAS_AMX:
            return self._multiply_in_onednn(torch.from_numpy(levels), torch.from_numpy(scales))
        out = torch.empty(len(given), len(panels) * COLUMNS)
        loops.multiply[threaded](levels, scales, panels, out.numpy())
        return out[:, : self.outputs].contiguous() if self.outputs % COLUMNS else out

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray]:
        return self.evening.numpy(), self.panels.numpy()

    def _multiply_in_onednn(self, levels: Tensor, scales: Tensor) -> Tensor:
        """It has kernels for AMX, which does several times the arithmetic of VNNI."""
        *weight, bias = self._for_onednn
        sums = torch.ops.onednn.qlinear_pointwise.default(
            levels, 1.0, ZERO, *weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(bias, sums, scales[:, None], out=sums)

    @cached_property
    def _for_onednn(self) -> tuple[Tensor, ...]:
        keep_few_kernels()
        by_output = self.panels.transpose(1, 2).flatten(0, 1)[: self.outputs]
        scales, bias = (by_output[:, row].contiguous().view(torch.float32) for row in (SCALE, BIAS))
        levels = by_output[:, HEADER:].contiguous().view(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(levels, [32, levels.shape[1]])
        return packed, scales, torch.zeros(self.outputs, dtype=torch.long), bias
