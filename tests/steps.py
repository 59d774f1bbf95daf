"""The decoder's step for each kind of kernel. Without a GPU, a tape of operations stands in for a CUDA graph."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ray_summ.decoding.conversion import convert
from ray_summ.decoding.kernels import choose_kernels, slot_kernels
from ray_summ.decoding.replays import Recording
from ray_summ.decoding.transformer_step import TransformerGenerator

ON_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
SLOTS = ["slots on a tape", pytest.param("slots on a GPU", marks=ON_GPU)]
# These read from a tensor on the host, or make one there, which a graph cannot replay.
NOT_RECORDABLE = {"_local_scalar_dense", "lift_fresh", "nonzero", "masked_select", "is_nonzero", "equal"}


class Tape(TorchDispatchMode):
    """As in a CUDA graph, a replay runs no Python of the function, and uses the tensors that it used when recorded."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        assert operation.overloadpacket.__name__ not in NOT_RECORDABLE
        result = operation(*arguments, **options or {})
        self.operations.append((operation, arguments, options or {}, result))
        return result

    def replay(self):
        for operation, arguments, options, recorded in self.operations:
            result = operation(*arguments, **options)
            for old, new in zip(*((x,) if torch.is_tensor(x) else x for x in (recorded, result)), strict=True):
                if old.data_ptr() != new.data_ptr():
                    old.copy_(new)


def record_on_tape(function, is_first):
    with Tape() as tape:
        output = function()
    output.fill_(float("nan"))  # recording a graph computes nothing
    return Recording(tape.replay, output)


def make_generator(model, kind, settings=None, dtype=torch.float32, slots=3):
    config = model.config.to_dict()
    if kind == "slots on a GPU":
        kernels = slot_kernels(config, torch.device("cuda", 0), dtype, slots)
    elif kind == "slots on a tape":
        kernels = slot_kernels(config, torch.device("cpu"), dtype, slots, lambda device: record_on_tape)
    else:
        kernels = choose_kernels(config, torch.device("cpu"), exact=kind == "exact")
    return TransformerGenerator(convert(model, kernels), settings, kernels)
